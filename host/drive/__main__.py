"""Drive the Udacity simulator with a steering model, or test the model on a recording.

kibinet drive steering-pilotnet                  then choose Autonomous Mode in the simulator
kibinet drive steering --port auto               the same, computed on a board
kibinet drive steering --replay my-laps          the closed-loop test; needs no simulator
"""

import argparse
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from host.options import add_port_options, save
from kibinet.errors import KibinetError
from kibinet.system.arguments import add_number
from kibinet.system.command import make_parser, print_json, run, say

if TYPE_CHECKING:
    from kibinet.model.file import Model

LOOPBACK, SIMULATOR_PORT = "127.0.0.1", 4567
RECOVERY = 0.2  # seconds to wait for a silent board before the throttle is cut
SERVING = ("listen", "host", "speed", "record")
REPLAYING = ("rows", "plot", "video", "sides", "json")


def main(argv: Sequence[str] | None = None) -> None:
    parser = arguments()
    args = parser.parse_args(argv)
    for name in SERVING if args.replay else REPLAYING:
        if getattr(args, name) is not None:
            parser.error(f"--{name} {'does not go with' if args.replay else 'needs'} --replay")
    from kibinet.model.file import load_model

    (_replay if args.replay else _serve)(load_model(args.model), args)


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("drive", __doc__)
    parser.add_argument("model", metavar="MODEL", help="steering, steering-pilotnet, or a file")
    add_port_options(parser)

    add = parser.add_argument_group("with the simulator").add_argument
    add_number(add, "--listen", 0, 65535, "TCP port (default: 4567)")
    add("--host", metavar="ADDRESS", help="where to listen (default: this computer only)")
    add_number(add, "--speed", 1, 100, "to hold (default: up to 20)", type=float, metavar="MPH")
    add("--record", type=Path, metavar="DIR", help="save the drive there, as a recording")

    add = parser.add_argument_group("with a recording").add_argument
    add("--replay", type=Path, metavar="RECORDING", help="a folder or an archive")
    add("--rows", type=_rows, metavar="A:B", help="from row A, counted from 0, to before row B")
    add("--plot", type=_file(".png", ".svg", ".pdf"), metavar="FILE", help="(default: in runs/)")
    add("--video", type=_file(".mp4", ".avi"), metavar="FILE", help="write what the model saw")
    add("--sides", action="store_true", default=None, help="also test on the real side cameras")
    add("--json", action="store_true", default=None, help="print the result as JSON")
    return parser


def _rows(text: str) -> slice:
    if not (ends := re.fullmatch(r"(\d*):(\d*)", text)):
        raise argparse.ArgumentTypeError("give a stretch such as 0:1800, 500: or :900")
    return slice(*(int(end) if end else None for end in ends.groups()))


def _file(*suffixes: str) -> Callable[[str], Path]:
    def path(text: str) -> Path:
        if Path(text).suffix.lower() not in suffixes:
            raise argparse.ArgumentTypeError(f"the name must end in {' or '.join(suffixes)}")
        return Path(text)

    return path


def _serve(model: "Model", args: argparse.Namespace) -> None:
    import asyncio

    from host.drive.driver import Driver
    from host.drive.pilot import open_pilot
    from host.drive.recorder import Recorder
    from host.drive.server import serve

    host, port = args.host or LOOPBACK, SIMULATOR_PORT if args.listen is None else args.listen

    async def serve_for_ever(driver: Driver) -> None:
        async with serve(driver, host, port) as bound:
            say(f"Listening on {host}:{bound}. Choose Autonomous Mode; Ctrl+C stops.")
            await asyncio.Event().wait()

    recorder = Recorder(args.record) if args.record else None
    with (
        open_pilot(model, args.port, args.board, recovery=RECOVERY) as pilot,
        suppress(KeyboardInterrupt),
    ):
        asyncio.run(serve_for_ever(Driver(pilot, args.speed, recorder, say)))


def _replay(model: "Model", args: argparse.Namespace) -> None:
    from rich.progress import Progress

    from host.drive import show
    from host.drive.pilot import open_pilot
    from host.drive.replay import read_route, replay, side_pairs, steers_back
    from kibinet.datasets.driving import describe_missing
    from kibinet.system.console import Terminal
    from kibinet.system.output import check_output

    recording, frames = read_route(args.replay, args.rows or slice(None))
    if missing := recording.missing.get("center"):
        say(f"{recording.name}: {describe_missing('center', missing)}", stderr=True)
    pairs = side_pairs(frames) if args.sides else []
    if args.sides and not pairs:
        raise KibinetError(f"{recording.log}: no side pictures were found. Leave out --sides.")
    names = Path(model.name).stem, recording.name
    plot = args.plot or Path("runs", "replay", "-".join(names) + ".png")
    for path in filter(None, (plot, args.video)):
        check_output(path)

    console = Terminal(stderr=True)
    with (
        open_pilot(model, args.port, args.board) as pilot,
        show.film(args.video, frames, pilot.preprocess) if args.video else nullcontext() as film,
        Progress(console=console, transient=True, disable=not console.is_terminal) as progress,
    ):
        lap = progress.add_task("Driving", total=len(frames))

        def watch(*seen: Any) -> None:
            progress.advance(lap)
            if film:
                film(*seen)

        result = replay(frames, pilot, watch)
        back = [steers_back(pair, pilot) for pair in progress.track(pairs, description="Sides")]
    save(plot, show.chart(result, " on ".join(names), plot.suffix[1:].lower()))

    summary = result.summary() | {
        "never_steering": replay(frames, None).interventions,
        "side_pairs": len(back),
        "steers_back": sum(back) / len(back) if back else None,
        "plot": str(plot),
        "video": args.video and str(args.video),
    }
    (print_json if args.json else _print_summary)(summary)


def _print_summary(summary: Any) -> None:
    lines = {
        "Driven": f"{summary['seconds']:.0f} s",
        "Interventions": "{interventions} (never steering: {never_steering})".format_map(summary),
        "Autonomy": f"{summary['autonomy']:.1%}",
        "Mean offset": f"{summary['mean_offset']:.2f} m",
    }
    if latency := summary["latency"]:
        lines["Latency"] = f"{latency * 1000:.1f} ms at most, {1 / latency:.1f} frames a second"
    if pairs := summary["side_pairs"]:
        lines["Steers back"] = f"{summary['steers_back']:.1%} of {pairs:,} pairs of side pictures"
    for title, text in (lines | {"Plot": summary["plot"], "Video": summary["video"]}).items():
        if text:
            say(f"{title + ':':15}{text}")


if __name__ == "__main__":
    sys.exit(run(main))
