"""Record examples of one class, from the microphone or from a board's sensor.

examples:
  kibinet record my-sounds yes --speaker anna
  kibinet record my-sounds background --count 1 --seconds 60
  kibinet record my-moves wave --port auto --columns ax ay az
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from host.options import add_sensor_options
from kibinet.errors import KibinetError
from kibinet.system.arguments import add_number
from kibinet.system.command import make_parser, run, say
from kibinet.system.files import make_folder, write_file

if TYPE_CHECKING:
    from host.sensors.serial_lines import Sample

PAUSE = 1.0  # seconds before each recording
FAINT, LOUD = 30, 32_700  # steps of a 16-bit sample
CLIPPED = 0.005  # the share of loud samples from which a recording is distorted
NAME = re.compile(r'[^./\\:*?"<>|\0-\37][^/\\:*?"<>|\0-\37]{0,99}(?<![. ])')


class Take(NamedTuple):
    content: bytes
    remark: str


def record(given: dict[str, Any]) -> None:
    """Each file is saved as soon as it is whole, and none is ever replaced."""
    folder, suffix = given["folder"] / given["label"], ".csv" if given["port"] else ".wav"
    # Training keeps the files of one speaker, or else of one sitting, on one side of its split.
    speaker = given["speaker"] or time.strftime("take%Y%m%dT%H%M%S")
    paths = (folder / f"{speaker}_{number:03}{suffix}" for number in count(1))
    unused = (path for path in paths if not path.exists())

    def prompts() -> Iterator[None]:
        make_folder(folder)
        for number in range(1, given["count"] + 1):
            say(f"{number} of {given['count']}: {given['label']}, now!")
            yield

    for take in (_motions if given["port"] else _sounds)(given, prompts()):
        write_file(path := next(unused), take.content)
        say(f"  Saved {path}. {take.remark}".rstrip())


def _sounds(given: dict[str, Any], prompts: Iterator[None]) -> Iterator[Take]:
    import numpy as np

    from host.sensors.microphone import hear
    from kibinet.datasets.recordings.sounds import wav_bytes
    from kibinet.frontends.sound.spectrogram import RATE

    with closing(hear(RATE, given["microphone"])) as pieces:

        def heard(seconds: float) -> np.ndarray:
            kept, missing = [], round(seconds * RATE)
            while missing > 0:
                kept.append(next(pieces)[:missing])
                missing -= len(kept[-1])
            return np.concatenate(kept)

        heard(PAUSE)
        for _ in prompts:
            samples = heard(given["seconds"])
            sizes, remark = np.abs(samples.astype(int)), ""
            if sizes.max() < FAINT:
                remark = "It is silent: is the microphone muted, or closed to this program?"
            elif np.mean(sizes > LOUD) > CLIPPED:
                remark = "It is too loud: move away from the microphone."
            yield Take(wav_bytes(samples, RATE), remark)
            heard(PAUSE)


def _motions(given: dict[str, Any], prompts: Iterator[None]) -> Iterator[Take]:
    from host.sensors.serial_lines import read_samples

    with closing(read_samples(given["port"], given["baud"])) as samples:

        def sensed(seconds: float) -> list[Sample]:
            first = next(samples)
            return [first, *takewhile(lambda one: one.seconds - first.seconds < seconds, samples)]

        width = len(sensed(PAUSE)[0].values)
        columns = given["columns"] or [f"x{number}" for number in range(1, width + 1)]
        if len(columns) != width:
            raise KibinetError(
                f"{given['port']}: it prints {width} numbers in a line, but --columns names "
                f"{len(columns)}. Name each one."
            )
        for _ in prompts:
            rows = sensed(given["seconds"])
            # USB brings lines in bunches, so only the mean step is the board's own.
            step = 1000 * given["seconds"] / len(rows)
            lines = [["time_ms", *columns]]
            lines += [[f"{at * step:.3f}", *map(repr, row.values)] for at, row in enumerate(rows)]
            text = "".join(",".join(line) + "\n" for line in lines)
            yield Take(text.encode(), f"It has {len(rows)} samples, {1000 / step:.0f} a second.")
            sensed(PAUSE)


def _name(text: str) -> str:
    if not NAME.fullmatch(text) or "," in text:
        raise argparse.ArgumentTypeError(f"{text!r} cannot be a name: use letters and digits")
    return text


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("record", __doc__)
    add = parser.add_argument
    add("folder", metavar="FOLDER", type=Path, help="the data set, which gets a folder for LABEL")
    add("label", metavar="LABEL", type=_name, help="the class")
    add_number(add, "--count", 1, 10_000, "of recordings", default=20)
    add_number(add, "--seconds", 1, 3600, "of each", default=2, type=float, metavar="S")
    add("--speaker", type=_name, metavar="NAME", help="who speaks or moves, for the files' names")
    add("--port", help="a board that prints a line of numbers for each sample: COM4, or auto")
    add("--columns", nargs="+", type=_name, metavar="NAME", help="headings for those numbers")
    add_sensor_options(parser)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    record(vars(arguments().parse_args(argv)))


if __name__ == "__main__":
    sys.exit(run(main))
