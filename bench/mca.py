"""Hold the simulator's Cortex-M7 cycles to llvm-mca, version 19 or later, from the PATH.

Each block of instructions is given to llvm-mca as a loop, and counts as often as it runs.
"""

import argparse
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bench.cores import build_alone
from convert.compiler import compile_model
from convert.program import Options
from host.virtual.cores.machine import Machine
from host.virtual.cores.toolchain import Image
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.system.command import run, say

BOARD = BOARDS["teensy41"]
TURNS = 10
JUMP = re.compile(r"(b(l|l?x)?([a-z]{2})?|cbn?z|tb[bh])(\.[nw])?\t(?!r\d+, (r|#|[a-z]))")


class BlockCounter(Machine):
    def __init__(self, image: Image) -> None:
        super().__init__(BOARD.processor, image)
        self.runs: Counter[tuple[int, int]] = Counter()

    def _count(self, core: object, address: int, size: int, data: object) -> None:
        super()._count(core, address, size, data)
        self.runs[address, size] += 1

    def listing(self, address: int, size: int) -> str:
        """With one plain branch for any kind, since llvm-mca takes a call for 100 cycles."""
        texts = [self._code[at][0] for at in range(address, address + size) if at in self._code]
        conditional = len(texts) > 1 and texts[-2].startswith("it")
        if JUMP.match(texts[-1]):
            texts[-1 - conditional :] = ["b ."]
        return re.sub(r"\.[nw]\t", "\t", "\n".join(texts))


def cycles(files: Mapping[str, str], input_bytes: int) -> tuple[int, int]:
    """By llvm-mca, and by the simulator."""
    image = build_alone(files, BOARD.processor, ["-Os", "-DWHOLE_INPUT"])
    machine = BlockCounter(image)
    machine.write(image.symbols["input"], np.random.default_rng(0).bytes(input_bytes))
    machine.call("main")
    regions = (f"@ LLVM-MCA-BEGIN\n{machine.listing(*at)}\n@ LLVM-MCA-END\n" for at in machine.runs)
    command = f"llvm-mca -mtriple=thumbv7em -mcpu=cortex-m7 -iterations={TURNS} -all-views=0"
    source = ".syntax unified\n" + "".join(regions)
    command += " -summary-view -skip-unsupported-instructions=lack-sched"  # it has no `it`
    report = subprocess.run(
        command.split(), input=source, capture_output=True, text=True, check=True
    ).stdout
    totals = map(int, re.findall(r"Total Cycles: +(\d+)", report))
    pairs = zip(totals, machine.runs.values(), strict=True)
    return sum(total * count for total, count in pairs) // TURNS, machine.meter.cycles


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.mca", description=__doc__)
    parser.add_argument("models", nargs="+", help="int8 .tflite files, or shipped names")
    for name in parser.parse_args(argv).models:
        program = compile_model(load_model(name), Options("cortex-m", BOARD))
        theirs, ours = cycles(program.files, program.graph.inputs[0].tensor.size)
        say(f"{name}: llvm-mca {theirs:,}, simulator {ours:,}, estimate {program.cycles:,}")


if __name__ == "__main__":
    sys.exit(run(main))
