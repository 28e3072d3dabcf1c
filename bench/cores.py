"""A compiled model alone on a simulated Cortex-M or RISC-V, with no firmware around it."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.avr import Measured
from host.virtual.cores.machine import new_machine
from host.virtual.cores.meter import Counts
from host.virtual.cores.toolchain import Image, build_image
from kibinet.hardware.caches import FlashCache
from kibinet.hardware.processors import Processor
from kibinet.system.files import write_files

FLAGS = "-std=c99", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-fdata-sections"
MAIN = """\
#include "model.h"

int8_t input[MODEL_INPUT_BYTES], output[MODEL_OUTPUT_BYTES];
const uint32_t sizes[] = {sizeof input, sizeof output};

#ifndef WHOLE_INPUT
static int read(void *context, int8_t *to, size_t count)
{
    const int8_t **next = (const int8_t **)context;
    while (count--)
        *to++ = *(*next)++;
    return 0;
}
#endif

int main(void)
{
#ifdef WHOLE_INPUT
    model_run((const void *)input, (void *)output); /* a port may be uint8 */
    return 0;
#else
    const int8_t *next = input;
    return model_run_stream(read, &next, output);
#endif
}
"""


def build(files: Mapping[str, str], processor: Processor, arguments: Sequence[str | Path]) -> Image:
    """`arguments` are flags, and any source beside the files."""
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), files)
        sources = [file for file in files if file.endswith((".c", ".S"))]
        return build_image(Path(name), processor, [*FLAGS, *arguments, *sources])


def build_alone(
    files: Mapping[str, str], processor: Processor, flags: Sequence[str] = ("-Os",)
) -> Image:
    kept = [f"-Wl,--undefined={symbol}" for symbol in ("input", "output", "sizes")]
    return build({**files, "bench_main.c": MAIN}, processor, [*flags, *kept])


class Stopwatch:
    """Calls a program's `main` again and again, and counts each call's cycles."""

    def __init__(self, processor: Processor, image: Image, cache: FlashCache | None = None) -> None:
        self._image, self._machine = image, new_machine(processor, image, cache)
        self._counts: list[Counts] = []

    def run(self, symbol: str, given: bytes) -> None:
        self._machine.write(self._image.symbols[symbol], given)
        before = self._machine.meter.counts
        self._machine.call("main")
        self._counts.append(self._machine.meter.counts - before)

    def read(self, symbol: str, count: int) -> bytes:
        return self._machine.read(self._image.symbols[symbol], count)

    def measured(self, outputs: bytes, buffer_bytes: int = 0) -> Measured:
        return Measured(
            outputs=outputs,
            cycles=max(each.elapsed for each in self._counts),
            mean_cycles=sum(each.elapsed for each in self._counts) // len(self._counts),
            miss_cycles=max(each.misses for each in self._counts),
            stack_bytes=self._machine.stack_bytes,
            flash_bytes=len(self._image.flash),
            static_bytes=self._image.static_bytes - buffer_bytes,
        )


def run_on_core(
    files: Mapping[str, str],
    processor: Processor,
    inputs: bytes,
    flags: Sequence[str] = ("-Os",),
    cache: FlashCache | None = None,
) -> Measured:
    """As `run_on_avr`. On the RISC-V, its `cycles` are instructions."""
    program, outputs = Stopwatch(processor, build_alone(files, processor, flags), cache), b""
    input_bytes, output_bytes = memoryview(program.read("sizes", 8)).cast("I")
    for start in range(0, len(inputs), input_bytes):
        program.run("input", inputs[start : start + input_bytes])
        outputs += program.read("output", output_bytes)
    return program.measured(outputs)
