"""Portable C as avr-gcc builds it: what it costs, and what the chip cannot do."""

from collections.abc import Iterable
from dataclasses import replace

from convert.graph import Conv, Graph, Layer
from convert.plan.backend import Driver
from convert.plan.kernel import Kernel
from convert.plan.operations import Operation
from convert.plan.steps.calls import StepTable
from convert.program import Options
from convert.targets.portable import Portable
from convert.targets.portable.costs import FOR_8_BITS
from kibinet.hardware.processors import Feature

LARGEST_ARRAY = 32_767  # bytes in a C object
NEAR_FLASH = 60_000  # of the first 64 KB, which is all that C can read


class AvrInC(Portable):
    scale_stack = FOR_8_BITS.sizes["scale"].stack

    def __init__(self, options: Options) -> None:
        super().__init__(options, FOR_8_BITS)
        long_calls = options.board and options.board.processor.has(Feature.LONG_CALLS)
        self.call_bytes = 3 if long_calls else 2  # of a return address

    def kernels(self, operation: Operation) -> list[Kernel]:
        return [self._on_avr(kernel, operation) for kernel in super().kernels(operation)]

    def _on_avr(self, kernel: Kernel, operation: Operation) -> Kernel:
        job = operation.job
        callee = self.scale_stack if "scale" in kernel.routines else 0
        if isinstance(job, Conv):
            cycles = 29 * job.macs + 240 * job.output.size * job.pooled
        elif isinstance(job, Layer):
            cycles = job.output.size * (300 + 40 * job.taps if kernel.routines else 20)
        else:
            cycles = 20 * len(operation.steps) * (operation.target or operation.sources[0]).values
        stack = kernel.stack_bytes + callee + 3 * (self.call_bytes - 2)
        return replace(kernel, stack_bytes=stack, cycles=cycles)

    def driver(self, graph: Graph, operations: int) -> Driver:
        ports = len(graph.inputs + graph.outputs)
        # Past 128 KB the linker adds a stub for each case of the switch, and one for each kernel.
        each = 8 if self.call_bytes == 2 else 16
        stack = 4 + 4 * ports + 2 * self.call_bytes  # the entry point, and the loop that it calls
        return Driver(130 + 60 * ports + each * operations, stack)

    def limits_passed(self, steps: StepTable, kernels: Iterable[Kernel]) -> list[str]:
        near = [steps.flash_bytes, *(t.nbytes for k in kernels if k.c for t in k.tables.values())]
        if steps.bits > 16:
            return ["Any AVR takes up to 253 operations, windows of 250 rows, and 64 KB of RAM."]
        if max(near) > LARGEST_ARRAY or sum(near) > NEAR_FLASH:
            return ["On any AVR, C can read arrays of up to 32 KB, and 60 KB of them in all."]
        return []
