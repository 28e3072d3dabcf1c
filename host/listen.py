"""Report each word, sound or gesture once, with its time.

examples:
  kibinet listen runs/sounds/sounds.tflite                  from the microphone, until Ctrl+C
  kibinet listen runs/sounds/sounds.tflite meeting.mp3
  kibinet listen runs/motion/motion.tflite --sensor auto    from a board that prints its sensor
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from host.options import add_port_options, add_sensor_options
from kibinet.errors import KibinetError
from kibinet.model.overrides import MODEL_HELP, add_override_options, pop_overrides
from kibinet.system.command import make_parser, print_json, run, say

if TYPE_CHECKING:
    import numpy as np

    from kibinet.frontends.stream import Stream


@dataclass(frozen=True)
class Event:
    seconds: float | None  # from the start; None if the model knows no rate
    sample: int
    index: int
    label: str
    confidence: float


def listen(given: dict[str, Any]) -> Iterator[Event]:
    from convert.containers.opening import open_model
    from host.inference.listener import Listener, stream_of
    from host.inference.runner import open_runner

    model = open_model(given["model"], pop_overrides(given))
    source = _source(given, stream_of(model))
    with closing(source), open_runner(model, given["port"], given["board"]) as runner:
        for each in Listener(runner).feed_all(source):
            if each.accepted:
                yield Event(each.seconds, each.sample, each.index, each.label, each.confidence)


def _source(given: dict[str, Any], front_end: Stream) -> Generator[np.ndarray, None, None]:
    from host.sensors.microphone import hear
    from host.sensors.serial_lines import sense
    from kibinet.datasets.recordings import stream_recording
    from kibinet.datasets.sources import as_file
    from kibinet.frontends import Motion

    if given["file"]:
        yield from stream_recording(as_file(given["file"]), front_end)
    elif not isinstance(front_end, Motion):
        if given["sensor"]:
            raise KibinetError("This model hears sound, from a FILE or a microphone: no --sensor.")
        say("Listening. Ctrl+C ends it.", stderr=True)
        yield from hear(front_end.rate, given["microphone"])
    elif given["sensor"]:
        say("Watching. Ctrl+C ends it.", stderr=True)
        yield from sense(given["sensor"], given["baud"], front_end)
    else:
        raise KibinetError("Give a CSV FILE, or with --sensor the port of a board that prints one.")


def _line(event: Event) -> str:
    if event.seconds is None:
        return f"sample {event.sample:>8}  {event.confidence:4.0%}  {event.label}"
    minutes, tenths = divmod(round(10 * event.seconds), 600)
    return f"{minutes:3}:{tenths / 10:04.1f}  {event.confidence:4.0%}  {event.label}"


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("listen", __doc__)
    add = parser.add_argument
    add("model", metavar="MODEL", help=MODEL_HELP)
    add("file", metavar="FILE", nargs="?", type=Path, help="a recording of any length")
    add("--sensor", metavar="PORT", help="a board that prints a line of numbers for each sample")
    add_sensor_options(parser)
    add_port_options(parser)
    add("--json", action="store_true", help="print the events as JSON, at the end")
    add_override_options(parser, floats=False)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    given = vars(arguments().parse_args(argv))
    events, count = [], 0
    try:
        for event in listen(given):
            count += 1
            if given["json"]:
                events.append(asdict(event))
            else:
                say(_line(event))
    except KeyboardInterrupt:  # which is how live listening ends
        if given["file"]:
            raise
    if given["json"]:
        print_json(events)
    elif not count:
        say("There were no events.", stderr=True)


if __name__ == "__main__":
    sys.exit(run(main))
