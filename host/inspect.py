"""Describe a model: its card, what it expects, and its fit and time on every board."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from kibinet.hardware.boards import BOARDS, find_board
from kibinet.model.overrides import MODEL_HELP, add_override_options, pop_overrides
from kibinet.system.command import make_parser, print_json, run

if TYPE_CHECKING:
    from rich.table import Table

    from host.inference.board_fit import Inspection
    from kibinet.model.card import Card

WITH_FRONT_END = "the library's RAM and estimated time with the preprocessing, for"


def print_inspection(result: Inspection) -> None:
    from rich.table import Table

    from kibinet.system.console import Terminal

    console, facts = Terminal(), Table.grid(padding=(0, 2))
    facts.add_column(style="bold", no_wrap=True)
    facts.add_column(overflow="fold")
    for title, text in _facts(result):
        facts.add_row(title, text)
    console.print(facts)
    console.print(_board_table(result))
    if any(fit.frames for fit in result.boards.values()):
        kinds = dict.fromkeys(fit.frames.frame for fit in result.boards.values() if fit.frames)
        console.print(f"{_front_end_title(result)}: {WITH_FRONT_END} {' or '.join(kinds)}.")
    reasons = [line for fit in result.boards.values() for line in (*fit.problems, *fit.notes)]
    if reasons and len(result.boards) > 1:
        reasons = ["With --board, it says what that board lacks."]
    for line in reasons:
        console.print(line)


def _facts(result: Inspection) -> Iterator[tuple[str, str]]:
    yield "Model", f"{result.model}, {result.bytes:,} bytes"
    for title, ports in (("Input", result.inputs), ("Output", result.outputs)):
        for port in ports:
            shape = "x".join(map(str, port["shape"]))
            steps = f"scale {port['scale']:.6g}, zero point {port['zero_point']}"
            yield title, f"{shape} {port['type']}, {steps}"
    for number, step in enumerate(result.expects, 1):
        yield "Expects" if number == 1 else "", f"{number}. {step}"
    if result.card:
        yield from _card_facts(result.card)
    else:
        yield "Card", "None: the file does not say how to prepare an input, or name its outputs."


def _card_facts(card: Card) -> Iterator[tuple[str, str]]:
    yield "Task", card.task
    yield from card.head.describe()
    yield "Firmware", card.app
    if command := card.training.get("command"):
        yield "Trained by", str(command)
    if card.terms:
        yield "Data's terms", card.terms


def _front_end_title(result: Inspection) -> str:
    kind = result.card.front_end.kind if result.card else "tensor"
    return {"tensor": "", "picture": "From a frame"}.get(kind, "From samples")


def _board_table(result: Inspection) -> Table:
    from rich.box import SIMPLE_HEAD
    from rich.table import Table

    takes_frames = _front_end_title(result)
    table = Table("Board", "Verdict", box=SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in ("Flash", "RAM", "Time"):
        table.add_column(title, justify="right", no_wrap=True)
    table.add_column(takes_frames)
    for name, fit in result.boards.items():
        sizes = (f"{size:,}" if size else "" for size in (fit.flash, fit.ram))
        framed = "No" if takes_frames and fit.as_library else ""
        if frames := fit.frames:
            time = _time(frames.cycles and frames.cycles / BOARDS[name].clock)
            parts = f"{frames.ram_bytes:,}", time, "finder" if frames.finder else ""
            framed = ", ".join(filter(None, parts))
        table.add_row(name, fit.verdict, *sizes, _time(fit.seconds if fit.fits else None), framed)
    return table


def _time(seconds: float | None) -> str:
    return f"{seconds * 1e3:,.{0 if seconds >= 0.01 else 2}f} ms" if seconds else ""


def main(argv: Sequence[str] | None = None) -> None:
    parser = make_parser("inspect", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--board", type=find_board, help="this one alone, with what it lacks")
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_override_options(parser, floats=False)
    arguments = parser.parse_args(argv)

    from convert.containers.opening import open_model
    from host.inference.board_fit import inspect
    from kibinet.system.console import Terminal

    model = open_model(arguments.model, pop_overrides(vars(arguments)))
    with Terminal(stderr=True).status("Compiling"):
        result = inspect(model, [arguments.board] if arguments.board else [])
    if arguments.json:
        card = result.card and result.card.as_data() | {"finder_file": None}
        print_json(asdict(result) | {"card": card})
    else:
        print_inspection(result)


if __name__ == "__main__":
    sys.exit(run(main))
