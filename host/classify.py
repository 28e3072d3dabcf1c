"""Classify pictures or recordings, and show the five likeliest classes of each."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from host.options import add_find_option, add_port_options, check_drawing, find_files, save
from kibinet.model.overrides import MODEL_HELP, add_override_options, pop_overrides
from kibinet.system.command import make_parser, print_json, run
from kibinet.system.text import printable

if TYPE_CHECKING:
    from host.inference.classifiers import Classified
    from kibinet.chain import FrontEnd

BAR_COLUMNS = 20
DRAWN_FORMATS = (".png", ".jpg", ".jpeg", ".svg", ".pdf")


def print_results(results: Sequence[Classified]) -> None:
    from rich.text import Text

    from kibinet.system.console import Terminal

    console = Terminal()
    block = "#" if console.options.ascii_only else "█"
    for result in results:  # as plain lines: a table takes longer to lay out than a model to run
        where = "; box {}, {} to {}, {}".format(*result.box) if result.box else ""
        text = Text.assemble(
            f"{result.file}: ",
            (result.verdict, "bold"),
            (f"  ({result.seconds * 1e3:.1f} ms{where})", "dim"),
        )
        for prediction in result.top:
            bar = block * round(prediction.probability * BAR_COLUMNS)
            text.append(f"\n{prediction.probability:8.1%}  ")
            text.append(bar, "green" if result.accepted else "yellow")
            text.append(f"{' ' * (BAR_COLUMNS - len(bar))}  {prediction.label}")
        console.print(text, soft_wrap=True)


def draw_results(results: Sequence[Classified], front_end: FrontEnd, file_format: str) -> bytes:
    """Each picture, with its box, beside the bars of its likeliest classes."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    from host.inference.classifiers import read_input
    from kibinet.frontends.stream import Stream

    with rc_context({"text.parse_math": False}):  # a label may hold a dollar sign
        figure = Figure(figsize=(9, 2 * len(results)), layout="constrained")
        rows = figure.subplots(len(results), 2, squeeze=False, width_ratios=(1, 2))
        for (left, right), result in zip(rows, results, strict=True):
            image = read_input(Path(result.file), front_end)
            if isinstance(front_end, Stream):
                image = front_end.draw(front_end.prepare(image))
            step = max(image.shape) // 400 + 1
            left.imshow(image[::step, ::step], extent=(0, image.shape[1], image.shape[0], 0))
            if box := result.box:
                outline = Rectangle(box[:2], box.width, box.height, fill=False, color="lime", lw=2)
                left.add_artist(outline)
            left.set_title(printable(Path(result.file).name), fontsize=9)
            left.axis("off")
            bars = right.barh(
                range(len(result.top)),
                [prediction.probability for prediction in result.top],
                tick_label=[printable(prediction.label) for prediction in result.top],
                color="seagreen" if result.accepted else "goldenrod",
            )
            right.bar_label(bars, fmt="{:.1%}", padding=3)
            right.set(xlim=(0, 1.15), ylim=(len(result.top) - 0.5, -0.5), xticks=[])
            right.set_title(printable(result.verdict), loc="left", fontweight="bold")
            right.spines[["top", "right", "bottom"]].set_visible(False)
        drawn = io.BytesIO()
        figure.savefig(drawn, format=file_format)
    return drawn.getvalue()


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("classify", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="pictures or recordings, or folders of them"
    )
    add_port_options(parser)
    add_find_option(parser)
    parser.add_argument("--picture", type=Path, metavar="PNG", help="also draw the results here")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_override_options(parser, floats=False)
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    given = arguments().parse_args(argv)

    from convert.containers.opening import open_model
    from host.inference.classifiers import classify, read_input
    from host.inference.runner import open_runner
    from kibinet.datasets.recordings import kind_for
    from kibinet.model.card import Card

    model = open_model(given.model, pop_overrides(vars(given)))
    front_end = (model.card or Card()).front_end
    paths = find_files(given.files, kind_for(front_end))
    if given.picture:
        check_drawing(given.picture, paths, DRAWN_FORMATS)
    with open_runner(model, given.port, given.board, find=given.find) as runner:
        results = [classify(runner, read_input(path, front_end), str(path)) for path in paths]
    if given.picture:
        save(given.picture, draw_results(results, front_end, given.picture.suffix[1:]))
    if given.json:
        print_json([asdict(result) for result in results])
    else:
        print_results(results)


if __name__ == "__main__":
    sys.exit(run(main))
