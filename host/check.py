"""Run any model on a board, and compare every byte with the reference.

Also measures cycles by layer and the peak stack, and names the first layer that differs.
The exit status is 1 if anything differs.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convert.command.request import add_budget_options
from host.options import add_port_options
from kibinet.model.overrides import (
    MODEL_HELP,
    add_column_options,
    add_override_options,
    pop_overrides,
)
from kibinet.system.arguments import add_number
from kibinet.system.command import make_parser, print_json, run

if TYPE_CHECKING:
    from host.inference.verify import Check


def print_check(result: Check) -> None:
    from rich.text import Text

    from kibinet.system.console import Terminal, table

    console, total = Terminal(), sum(layer.cycles for layer in result.layers) or 1
    rows = [
        (
            layer.name,
            layer.kind,
            f"{layer.macs:,}" if layer.macs else "",
            f"{layer.cycles:,}",
            f"{layer.cycles / layer.macs:.1f}" if layer.macs else "",
            f"{layer.cycles / total:.0%}",
            "yes" if layer.exact else Text("NO", "bold red"),
        )
        for layer in result.layers
    ]
    if rows:
        header = "Layer", "Kind", "MACs", "Cycles", "Per MAC", "Share", "Exact"
        console.print(table(header, rows, text_columns=2))
    counts = result.counts
    figures = {
        "Cycles in the network": result.cycles,
        "  waiting for flash": (counts and counts.misses) or None,
        "  waiting for the second core": counts.waits if counts and counts.second_core else None,
        "Cycles on the second core": (counts and counts.second_core) or None,
        "At worst, with no zeros": result.worst_cycles,
        "First byte to answer, ms": round(result.seconds * 1e3, 1),
        "Peak stack, bytes": result.stack_bytes,
        "RAM with stack, bytes": result.ram_bytes,
        "Flash, bytes": result.flash_bytes,
    }
    for name, value in figures.items():
        if value is not None:
            console.print(f"{name:30}{value:>12,}")
    if result.exact:
        console.print(f"Exact: every byte equals the reference's, on {result.inputs} inputs.")
    else:
        where = f", first in layer {result.first_difference}" if result.first_difference else ""
        console.print(Text(f"NOT exact: the board differs from the reference{where}.", "bold red"))
    if result.kernels == "PIE":
        console.print("The PIE kernels ran: each passed its self-test.")
    elif result.kernels:
        which = "The" if result.kernels == "MAC16" else "Some"
        console.print(f"{which} PIE kernels failed their self-test, so slower MAC16 kernels ran.")
    if result.note:
        console.print(result.note)


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("check", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_port_options(parser, required=True)
    parser.add_argument(
        "--data",
        type=Path,
        nargs="+",
        default=[],
        metavar="PATH",
        help="your own inputs, in place of random ones: pictures, .npy or CSV",
    )
    meaning = "how many (default: 3, or up to 20 of your own)"
    add_number(parser.add_argument, "--inputs", 1, 10**6, meaning, dest="count")
    parser.add_argument(
        "--app", choices=("simon", "label", "generic"), help="default: the model's own firmware"
    )
    parser.add_argument(
        "--target",
        choices=("avr", "cortex-m", "risc-v", "xtensa", "c"),
        help="default: the board's fastest kernels",
    )
    add_budget_options(parser)
    parser.add_argument(
        "--upload",
        action="store_true",
        help="first replace a real board's firmware with a small one that profiles",
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_override_options(parser, floats=False)
    add_column_options(parser)
    return parser


def check(given: dict[str, Any]) -> Check:
    from convert.containers.opening import open_model
    from host.inference import verify

    del given["json"]
    overrides = pop_overrides(given)
    model = open_model(given.pop("model"), overrides)
    return verify.check(model, overrides=overrides, may_upload=given.pop("upload"), **given)


def main(argv: Sequence[str] | None = None) -> int:
    given = arguments().parse_args(argv)
    result = check(dict(vars(given)))
    if given.json:
        print_json(asdict(result))
    else:
        print_check(result)
    return 0 if result.exact else 1


if __name__ == "__main__":
    sys.exit(run(main))
