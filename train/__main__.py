"""Train a network, quantise it to int8, and write the model and a report.

Run the same command again to resume after an interruption.
`kibinet train TASK --help` lists a task's options.
"""

import argparse
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kibinet.hardware.boards import BOARDS, Board, find_board
from kibinet.system.arguments import add_number
from kibinet.system.command import make_parser, print_json, run, say
from train import progress
from train.tasks import TASKS, task_module

if TYPE_CHECKING:
    from train.task import Request, Result

MOST = 2**32 - 1  # of a seed, of epochs and of steps


def main(argv: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if argv is None else argv)
    given = vars(_parser(words[0] if words else "").parse_args(words))
    from train import pipeline

    explore, as_json, as_lines = (given.pop(key, False) for key in ("explore", "json", "events"))
    request = make_request(given)
    with nullcontext(progress.print_line) if as_lines else progress.terminal() as listen:
        outcome = (pipeline.explore if explore else pipeline.train)(request, listen)
    summary = {"report": str(outcome)} if isinstance(outcome, Path) else outcome.summary()
    if as_lines:
        progress.print_line(progress.Progress("done", result=summary))
    elif as_json:
        print_json(summary)
    elif isinstance(outcome, Path):
        say(f"Report: {outcome}")
    else:
        _print_result(outcome, summary)


def make_request(given: dict[str, Any]) -> "Request":
    from train.task import Request

    common = {key: given.pop(key) for key in Request.__annotations__ if key in given}
    return Request(**common, options=given)


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = make_parser("train", __doc__)
    tasks = parser.add_subparsers(dest="task", metavar="TASK", required=True)
    for name, (_, summary) in TASKS.items():
        task = tasks.add_parser(name, help=summary, description=summary)
        if name == chosen:
            add_task_arguments(task, name)
            task.add_argument(
                "--explore", action="store_true", help="only write a report on the data"
            )
            output = task.add_mutually_exclusive_group().add_argument
            output("--json", action="store_true", help="print the result as JSON")
            output(
                "--events", action="store_true", help="print progress and result as lines of JSON"
            )
    return parser


def add_task_arguments(parser: argparse.ArgumentParser, task: str) -> None:
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("--data", nargs="+", action="extend", type=Path, metavar="PATH", help="folders or archives")
    add(
        "--board",
        type=_board,
        metavar="B",
        help=f"what the model is for: host (a computer), {', '.join(BOARDS)}",
    )
    add("--out", type=Path, metavar="DIR", help="where to write (default: runs/NAME)")
    add("--name", help="of the files (default: the task's)")
    add_number(add, "--seed", 0, MOST, "the same seed gives the same model (default: 0)")
    add_number(add, "--epochs", 1, MOST, "in place of the task's own number")
    add_number(add, "--steps", 1, MOST, "a quick trial of N batches")
    add("--bfloat16", action="store_true", help="train wide networks faster, if the CPU has it")
    if add_options := getattr(task_module(task), "add_options", None):
        add_options(parser, task)


def _board(name: str) -> Board:
    from train.task import HOST

    return HOST if name.lower() == HOST.name else find_board(name)


def _print_result(result: "Result", summary: dict[str, Any]) -> None:
    from kibinet.system.console import Terminal, table
    from train.scoring import figure_table

    figures = figure_table(summary["figures"])
    Terminal().print(table([title.replace(" ", "\n") for title in figures.header], figures.rows))
    if result.cost:
        say(result.cost.refusal or f"It needs {result.cost}.")
    for sentence in summary["advice"]:
        say(f"- {sentence}")
    say(f"Model:  {summary['model']}\nReport: {summary['report']}")


if __name__ == "__main__":
    sys.exit(run(main))
