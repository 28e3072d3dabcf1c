"""Compile a model to C and assembly, exact to TFLite Micro.

examples:
  kibinet convert asl --target avr --board uno      then: pio run -t upload
  kibinet convert mine.tflite --target cortex-m --out src
  kibinet convert mine.tflite --format arduino --name gestures
  kibinet convert mine.keras --calibration photos --target tflite
  kibinet convert converted_keras.zip --calibration photos --board esp32-s3 --format arduino
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from convert.command.request import Bits, Format, Request, add_budget_options
from kibinet.hardware.boards import BOARDS
from kibinet.model.overrides import (
    MODEL_HELP,
    add_column_options,
    add_override_options,
    pop_overrides,
)
from kibinet.system.command import make_parser, print_json, run


def main(argv: Sequence[str] | None = None) -> None:
    options = vars(arguments().parse_args(argv))
    as_json = options["json"]

    from convert.command.conversion import convert, naming_the_earlier_model, write
    from convert.command.summary import print_summary, summarise
    from kibinet.system.console import Terminal

    with naming_the_earlier_model(options["out"], options["name"]):
        request = make_request(options)
        with Terminal(stderr=True).status("Quantising" if request.calibration else "Compiling"):
            conversion = convert(request)
            written = write(conversion)
    print_summary(Terminal(stderr=as_json), conversion, written)
    if as_json:
        print_json(summarise(conversion, written))


def make_request(given: dict[str, Any]) -> Request:
    del given["json"]
    overrides, calibration = pop_overrides(given), tuple(given.pop("calibration"))
    return Request(calibration=calibration, overrides=overrides, **given)


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("convert", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add(
        "--target",
        metavar="T",
        help="avr, cortex-m, risc-v, xtensa, c or tflite (default: the best)",
    )
    add("--board", metavar="B", help=f"{', '.join(BOARDS)} (default for avr: xplained-mini)")
    add_budget_options(parser)
    add("--app", choices=["simon", "label", "generic"], help="the firmware (default: the card's)")
    add("--out", type=Path, metavar="DIR", help="default: where `pio run` finds the model")
    add("--name", default="model", metavar="N", help="of the files and functions (default: model)")
    add(
        "--format",
        choices=get_args(Format),
        default="source",
        help="plain files (the default), an Arduino or PlatformIO library, a CMake target, "
        "or a PlatformIO project with the firmware",
    )
    add(
        "--calibration",
        type=Path,
        nargs="+",
        action="extend",
        default=[],
        metavar="PATH",
        help="typical inputs, to quantise a float model: images, .npy or CSV",
    )
    add(
        "--bits",
        choices=get_args(Bits),
        default="8",
        help="of the weights: 4 halves their flash, and loses some accuracy; "
        "auto takes 4 in as few layers as make the model fit (default: 8)",
    )
    add("--insist", action="store_true", help="quantise even if the result looks wrong")
    add("--no-find", dest="find", action="store_false", help="leave out the model's finder")
    add("--camera", action="store_true", help="an AVR board's firmware reads an ArduCAM Mini")
    add("--report", type=Path, metavar="FILE", help="write an HTML report of memory and cycles")
    add("--json", action="store_true", help="print the figures as JSON")
    add_override_options(parser)
    add_column_options(parser)
    return parser


if __name__ == "__main__":
    sys.exit(run(main))
