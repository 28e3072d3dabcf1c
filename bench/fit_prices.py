"""Fit the prices by which `convert` estimates its portable C, and print them as prices.csv.

Each model runs in the simulator on each processor. The prices are those with the least squared
relative error over all kernels. One that no model exercises stays as it is.
"""

import argparse
import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.cores import build_alone
from convert.compiler import compile_model
from convert.firmware.footprint import NOTHING
from convert.plan.assemble import STEP_WORDS
from convert.plan.planner import make_plan
from convert.program import Options
from convert.targets.portable import Portable
from convert.targets.portable.cycles import PRICES, count_work
from convert.targets.portable.recipes import recipe_for
from host.virtual.cores.machine import new_machine
from host.virtual.cores.meter import Meter
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board
from kibinet.hardware.timing import timing_of
from kibinet.model.file import Model, load_model
from kibinet.system.command import run, say

FITTED = ("pico", "blue-pill", "nucleo-f401re", "teensy41", "esp32-c3", "esp32", "esp32-s3")
PLENTY = 1 << 23  # bytes
ROUNDS = 5000

Sample = tuple[dict[str, float], int]  # a kernel's work by kind, and the cycles that it took


class Profiler(Meter):
    """Counts cycles by kernel. A shared routine counts for the kernel that calls it."""

    def __init__(self, symbols: Mapping[str, int]) -> None:
        super().__init__()
        self.spent: Counter[str] = Counter()
        self._kernel, self._counted = "run", 0
        self._starts = sorted((address & ~1, name) for name, address in symbols.items())

    def fetch(self, address: int, size: int) -> None:
        _, name = self._starts[bisect_left(self._starts, (address + 1,)) - 1]
        if entered := re.fullmatch(r"(run|model_[a-z_]+\d+)(\..*)?", name):
            self._kernel = entered[1]
        self.spent[self._kernel] += self.executed - self._counted
        self._counted = self.executed


def samples(model: Model, board: Board) -> Iterator[Sample]:
    options = Options("c", board, ram=PLENTY, flash=PLENTY)
    program, backend = compile_model(model, options), Portable(options)
    image = build_alone(program.files, board.processor, ["-Os", "-DWHOLE_INPUT"])
    machine, size = new_machine(board.processor, image), program.graph.inputs[0].tensor.size
    machine.meter = profiler = Profiler(image.symbols)
    machine.write(image.symbols["input"], np.random.default_rng(0).bytes(size))
    machine.call("main")
    plan = make_plan(program.graph, backend, options, NOTHING)
    calls = Counter(call.operation for call in plan.timeline.calls)
    for operation in plan.kernels:
        once, spent = operation.once, profiler.spent[f"model_{operation.name}"]
        work = count_work(once, recipe_for(once, backend.tuning))
        yield {kind: n * calls[operation] / len(once.steps) for kind, n in work.items()}, spent
    words = sum(STEP_WORDS + len(call.operands) for call in plan.timeline.calls)
    yield {"step word": words}, profiler.spent["run"]


def fit(measured: list[Sample]) -> dict[str, float]:
    """Least squares with no negative price, by multiplicative updates."""
    kinds = sorted({kind for work, _ in measured for kind, n in work.items() if n})
    shares = np.array([[work.get(kind, 0) / cycles for kind in kinds] for work, cycles in measured])
    prices, products, totals = np.ones(len(kinds)), shares.T @ shares, shares.sum(axis=0)
    for _ in range(ROUNDS):
        prices *= totals / (products @ prices)
    return dict(zip(kinds, prices.tolist(), strict=True))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.fit_prices", description=__doc__)
    parser.add_argument("models", type=Path, nargs="+", help="int8 .tflite files")
    parser.add_argument(
        "--on", nargs="+", choices=FITTED, default=FITTED, help="these boards alone"
    )
    given = parser.parse_args(argv)
    table = {kind: dict(row) for kind, row in PRICES.items()}
    for board in (replace(BOARDS[name], flash_cache=None) for name in given.on):
        measured: list[Sample] = []
        for path in given.models:
            with suppress(KibinetError):  # a model that kibinet refuses
                measured += [each for each in samples(load_model(path), board) if each[1]]
        for kind, price in fit(measured).items():
            row = table.setdefault(kind, PRICES["any other"] | {"work": kind})
            row[timing_of(board.processor).name] = f"{round(price, 1):g}"
    rows = [list(PRICES["any other"]), *(list(row.values()) for row in table.values())]
    say("\n".join(map(",".join, rows)))


if __name__ == "__main__":
    sys.exit(run(main))
