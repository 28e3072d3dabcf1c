"""`model_feed` of a model of sound or motion, on a simulated chip."""

from pathlib import Path

import numpy as np

from bench.avr import Measured, run_on_avr
from bench.cores import Stopwatch, build
from convert.program import Program
from kibinet.hardware.processors import Architecture

MAIN = Path(__file__).with_name("main.c")
BUFFERS = 2 << 16  # bytes that main.c holds on a 32-bit chip


def run_stream(program: Program, samples: np.ndarray, stride: int, echo: bool = False) -> Measured:
    """`samples` are whole strides, and the cycles those of the slowest.

    With `echo` the network is left out, and its input comes before each answer. Otherwise the
    misses of a flash cache are counted too.
    """
    assert program.options.board
    processor, flags = program.options.board.processor, ["-Os", *["-DECHO"] * echo]
    files = {
        name: text
        for name, text in program.files.items()
        if not echo or name.endswith((".h", "_feed.c"))
    }
    if processor.architecture is Architecture.AVR:
        return run_on_avr(files, processor.name, samples.tobytes(), flags, MAIN)
    cache = None if echo else program.options.flash_cache
    timed = Stopwatch(processor, build(files, processor, [*flags, MAIN]), cache)
    for at in range(0, len(samples), stride):
        timed.run("given", samples[at : at + stride].tobytes())
    count = int.from_bytes(timed.read("result_count", 4), "little")
    return timed.measured(timed.read("results", count), BUFFERS)
