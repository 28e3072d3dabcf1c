"""Measure a model on labelled pictures, boxes, CSV or .npy files; or compare float with int8.

examples:
  kibinet evaluate asl --data my-hands
  kibinet evaluate mine.keras model.tflite --data test.csv --port virtual
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from host.options import add_find_option, add_port_options
from kibinet.model.overrides import (
    MODEL_HELP,
    add_column_options,
    add_override_options,
    pop_overrides,
)
from kibinet.system.command import make_parser, print_json, run, say

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from host.inference.detection import BoxEvaluation
    from host.inference.scores import Evaluation

MATRIX_CLASSES = 12  # with more, the weakest classes and the commonest mistakes are listed
LISTED = 10


def print_evaluation(console: Console, result: Evaluation) -> None:
    from rich.columns import Columns

    results = [*filter(None, [result.compared]), result]
    console.print(_figures(results))
    if result.agreement is not None:
        console.print(f"Both give the same class for {result.agreement:.2%} of the samples.")
    labels = [each.label for each in result.classes]
    answers = (cell.taken_for for each in results for cell in each.confusion)
    labels = list(dict.fromkeys([*labels, *answers]))
    if len(labels) <= MATRIX_CLASSES:
        console.print("\nEach row is a true class, and each column an answer.")
        console.print(Columns([_matrix(each, labels) for each in results], padding=(1, 4)))
    elif min(each.accuracy for each in results) < 1:
        console.print("", _weakest(results), "", _mistakes(results))


def print_box_evaluation(console: Console, result: BoxEvaluation) -> None:
    table = _table(["", "Boxes", "Precision", "Recall", "mAP at 0.5"])
    weakest = sorted(result.classes, key=lambda each: each.map50)[:MATRIX_CLASSES]
    for each in [result.overall, *result.sizes, *weakest]:
        shares = (f"{share:.1%}" for share in (each.precision, each.recall, each.map50))
        table.add_row(each.name, f"{each.count:,}", *shares)
    console.print(table, f"{result.count:,} pictures, {result.seconds * 1e3:.1f} ms each.")


def _table(headings: Sequence[str], text_columns: int = 1) -> Table:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for at, heading in enumerate(headings):
        table.add_column(heading, justify="left" if at < text_columns else "right", overflow="fold")
    return table


def _figures(results: Sequence[Evaluation]) -> Table:
    def share(count: int, result: Evaluation) -> str:
        return f"{count / result.count:.2%}  ({count:,} of {result.count:,})"

    rows: dict[str, Callable[[Evaluation], str]] = {
        "Accuracy": lambda each: share(round(each.accuracy * each.count), each),
        "Rejected": lambda each: share(each.rejected, each),
        "Wrong, accepted": lambda each: share(each.wrong_accepted, each),
        "Time a sample": lambda each: f"{each.seconds * 1e3:.2f} ms",
    }
    table = _table(["", *(f"{Path(each.model).name}, {each.kind}" for each in results)])
    for name, figure in rows.items():
        table.add_row(name, *map(figure, results))
    return table


def _counts(result: Evaluation) -> dict[tuple[str, str], int]:
    return {(cell.label, cell.taken_for): cell.count for cell in result.confusion}


def _matrix(result: Evaluation, labels: Sequence[str]) -> Table:
    table, counts = _table([result.kind, *(label[:8] for label in labels)]), _counts(result)
    for row in result.classes:
        table.add_row(row.label[:20], *(str(counts.get((row.label, each), ".")) for each in labels))
    return table


def _weakest(results: Sequence[Evaluation]) -> Table:
    table = _table(["Weakest classes", "Samples", *(each.kind for each in results)])
    rows = zip(*(each.classes for each in results), strict=True)
    for row in sorted(rows, key=lambda row: row[-1].accuracy)[:LISTED]:
        if min(each.accuracy for each in row) < 1:
            table.add_row(row[0].label, f"{row[0].count:,}", *(f"{x.accuracy:.1%}" for x in row))
    return table


def _mistakes(results: Sequence[Evaluation]) -> Table:
    table = _table(["Class", "Taken for", *(each.kind for each in results)], text_columns=2)
    counts = list(map(_counts, results))
    wrong = dict.fromkeys(pair for each in counts for pair in each if pair[0] != pair[1])
    for pair in sorted(wrong, key=lambda pair: -max(each.get(pair, 0) for each in counts))[:LISTED]:
        table.add_row(*pair, *(f"{each.get(pair, 0):,}" for each in counts))
    return table


def arguments() -> argparse.ArgumentParser:
    parser = make_parser("evaluate", __doc__)
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("other", metavar="OTHER", nargs="?", help="a second, to show beside it")
    parser.add_argument(
        "--data",
        type=Path,
        nargs="+",
        required=True,
        metavar="PATH",
        help="a folder, an archive (its test part, if it has one), CSV or .npy files",
    )
    add_port_options(parser)
    add_find_option(parser)
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    add_override_options(parser)
    add_column_options(parser)
    return parser


def evaluate(given: dict[str, Any], track: Callable[..., Any] = iter) -> Evaluation | BoxEvaluation:
    from convert.containers.opening import open_model
    from host.inference import scores
    from host.inference.detection import boxed_test_set, evaluate_boxes
    from host.inference.runner import open_runner

    overrides, names = pop_overrides(given), filter(None, [given["model"], given["other"]])
    models = [open_model(name, overrides, given["data"]) for name in names]
    if len(models) == 1 and (boxed := boxed_test_set(models[0], given["data"], given["find"])):
        with open_runner(models[0], given["port"], given["board"]) as runner:
            return evaluate_boxes(runner, boxed, track)
    return scores.evaluate(
        models, given["data"], given["port"], given["board"], given["find"], track, overrides
    )


def main(argv: Sequence[str] | None = None) -> None:
    given = arguments().parse_args(argv)

    from rich.progress import track

    from host.inference.detection import BoxEvaluation
    from kibinet.system.console import Terminal

    console = Terminal(stderr=True)
    quiet = not console.is_terminal
    shown = partial(track, description="Samples", console=console, transient=True, disable=quiet)
    result = evaluate(vars(given), shown)
    for note in result.notes:
        say(note, stderr=True)
    if given.json:
        print_json(asdict(result))
    elif isinstance(result, BoxEvaluation):
        print_box_evaluation(Terminal(), result)
    else:
        print_evaluation(Terminal(), result)


if __name__ == "__main__":
    sys.exit(run(main))
