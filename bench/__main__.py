"""Measure cycles, flash and RAM for each model and processor, in simulators.

Prints the tables of docs/benchmarks.md. It takes a few minutes for every model.
"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.progress import track

from bench.report.pages import ROOT, pages
from bench.report.tables import tables
from bench.results import Results, check
from bench.suite import OWN, PROCESSORS, PUBLISHED, SHIPPED, WHERE, find_models
from kibinet.errors import KibinetError
from kibinet.model.file import Model
from kibinet.system.command import run, say
from kibinet.system.console import Terminal
from kibinet.system.files import write_files


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    models = _models(arguments.models, arguments.only)
    names = track(models, "Measuring", console=Terminal(stderr=True), transient=True)
    if arguments.check:
        grown = [line for name in names for line in check(name, models[name])]
        say("\n".join(grown) or f"Nothing grew by more than 2% in {len(models)} models.")
        return bool(grown)

    results = Results.committed() if arguments.update else Results()
    for name in names:
        results.add(name, models[name], arguments.on)
    if arguments.update:
        results.keep_only([*OWN, *PUBLISHED, *SHIPPED])
        write_files(ROOT, pages(results))
    results.keep_only(list(models))
    say(tables(results).rstrip())
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument(
        "--models",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="folders that hold the published models, at any depth",
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure these models alone")
    parser.add_argument(
        "--on", nargs="+", choices=PROCESSORS, default=PROCESSORS, help="and these processors alone"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--check", action="store_true", help="fail if the time or the RAM grew by over 2%%"
    )
    action.add_argument(
        "--update",
        action="store_true",
        help="put what is measured in bench/figures.json, docs/benchmarks.md and README.md",
    )
    return parser


def _models(folders: list[Path], only: list[str] | None) -> dict[str, Model]:
    if wrong := [str(folder) for folder in folders if not folder.is_dir()]:
        raise KibinetError(f"{wrong[0]} is not a folder. Give --models the one with the files.")
    models = find_models(folders)
    if unknown := set(only or ()) - {*models, *PUBLISHED}:
        raise KibinetError(f"No model is called {min(unknown)}. Choose from: {', '.join(models)}.")
    if missing := [PUBLISHED[name] for name in only or PUBLISHED if name not in models]:
        say(f"Not found: {', '.join(missing)}. {WHERE}", stderr=True)
    return {name: model for name, model in models.items() if only is None or name in only}


if __name__ == "__main__":
    sys.exit(run(main))
