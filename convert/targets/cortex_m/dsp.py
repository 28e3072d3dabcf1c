"""Kernels for the DSP instructions of the Cortex-M4, M7 and M33."""

from collections.abc import Iterable
from dataclasses import replace
from math import prod

from convert.graph import Binary, Conv, Pool
from convert.plan.kernel import Kernel
from convert.plan.operations import Load, Operation, Store
from convert.program import Options
from convert.targets.assembly import Assembly, Shape
from convert.targets.cortex_m.conv import conv_shapes
from convert.targets.cortex_m.cores import DSP
from convert.targets.cortex_m.depthwise import depthwise_shapes
from convert.targets.cortex_m.reorder import reorder
from convert.targets.cortex_m.scaling import find_dsp_scaling
from convert.targets.quick_sum import quick_sum
from convert.targets.scalar.gathered import gathered_shapes
from convert.targets.scalar.scaling import find_scaling
from kibinet.hardware.processors import Feature
from kibinet.hardware.timing import M7

TALLEST_POOL = 32  # the code for its rows is not a loop
DUAL_ISSUE = replace(
    DSP, title=f"{DSP.title}, in the M7's order", timing=M7, reorder=reorder, load_cycles=(0, 0.25)
)


class Dsp(Assembly):
    def __init__(self, options: Options) -> None:
        self.dual_issue = bool(options.board and options.board.processor.has(Feature.DUAL_ISSUE))
        self.core = DUAL_ISSUE if self.dual_issue else DSP
        super().__init__(options, self.core)

    def kernels(self, operation: Operation) -> list[Kernel]:
        match job := operation.job:
            case Pool() if (
                not job.is_padded
                and (operation.accumulates or job.window.size[0] <= TALLEST_POOL)
                and prod(job.window.size) < 1 << 16
            ):
                fits = job.kind == "max" or 255 * prod(job.window.size) < 1 << 16
                lanes = 4 if fits and job.output.shape[2] % 4 == 0 else 1
                return [self.kernel(operation, "cortex_m/pool", lanes=lanes)]
            case Binary() if job.is_elementwise:
                return [self.kernel(operation, "cortex_m/binary", quick=quick_sum(job))]
            case Load() | Store():
                return [self.kernel(operation, "cortex_m/copy")]
        return super().kernels(operation)

    def shapes(self, operation: Operation, layer: Conv) -> Iterable[Shape]:
        source, scaling = operation.sources[0], find_dsp_scaling(layer)
        if scaling and layer.groups == 1:
            yield from conv_shapes(
                layer, source, scaling, operation.accumulates, self.loop_bytes, self.dual_issue
            )
            if one_product := find_scaling(layer, DSP.long_products):
                yield from gathered_shapes(self.core, one_product, source)
        elif scaling and layer.groups == source.channels == len(layer.weights):
            yield from depthwise_shapes(layer, source, scaling, self.dual_issue)
