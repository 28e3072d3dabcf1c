"""The ESP32's back end. MAC16 multiplies, adds and loads the next operand in one instruction."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from convert.graph import Binary, Conv, Pool, Scale
from convert.graph.layers.movement import Reshape
from convert.plan.kernel import Kernel, LazyText
from convert.plan.layout import Layout
from convert.plan.operations import Fill, Load, Operation
from convert.targets.assembly import Assembly, Shape
from convert.targets.render import render_kernel
from convert.targets.scalar.scaling import LARGEST_SHIFT, for_one_product
from convert.targets.xtensa.addition import in_words
from convert.targets.xtensa.by_output import Mac16Conv, Mac16Depthwise, XtensaShape
from convert.targets.xtensa.gather import gathers, round_up
from convert.targets.xtensa.scaling import LEAST_GAIN, XtensaScaling, factors

MOST_DEPTHWISE_PRODUCTS = 256  # for an output value; they are not a loop
MOST_GROUPS = 8  # that are worth doing as one, with zeros for the weights between them
PIECES = (1, 2, 4, 8, 16)  # in which a long row may be done, for less scratch space
SMALLEST_PIECE, NARROWEST_PIECE = 512, 3  # bytes and pixels
CALLER_BYTES, CALLER_CYCLES = 56, 24  # of the C that gives a kernel its arguments


class Mac16(Assembly):
    def kernels(self, operation: Operation) -> list[Kernel]:
        match job := operation.job:
            case Fill():
                return [self.kernel(operation, "xtensa/fill")]
            case Load():
                return [self.kernel(operation, "xtensa/load")]
            case Reshape():
                return [self.kernel(operation, "xtensa/reshape")]
            case Pool() if _is_plain_mean(job):
                scaled = factors([job.scale or Scale(0, 0)], job.output.zero_point, LEAST_GAIN)
                return [self.kernel(operation, "xtensa/mean", factors=np.concatenate(scaled))]
            case Binary() if addition := in_words(job):
                scalar = self.kernel(operation, "xtensa/add", addition=addition)
                return self.additions(operation, job, scalar)
        return super().kernels(operation)

    def additions(self, operation: Operation, layer: Binary, scalar: Kernel) -> list[Kernel]:
        return [self.with_caller(scalar, operation)]

    def shapes(self, operation: Operation, layer: Conv) -> Iterator[Shape]:
        source, folded = operation.sources[0], for_one_product(layer)
        if folded is None:
            return
        if 1 < layer.groups == source.channels == len(layer.weights):
            if layer.taps <= MOST_DEPTHWISE_PRODUCTS:
                yield from self.depthwise_shapes(XtensaScaling(folded), source)
        elif layer.groups <= MOST_GROUPS:
            as_one = _ungrouped(folded)
            if as_one.accumulates == operation.accumulates:
                yield from self.conv_shapes(XtensaScaling(as_one), source)

    def depthwise_shapes(self, scaling: XtensaScaling, source: Layout) -> Iterator[Shape]:
        yield Mac16Depthwise(scaling=scaling, source=source)

    def conv_shapes(self, scaling: XtensaScaling, source: Layout) -> Iterator[Shape]:
        for whole in gathers(scaling.layer, source, value_bytes=2, align=2):
            most = min(whole.scratch // SMALLEST_PIECE, whole.width // NARROWEST_PIECE)
            for gather in (replace(whole, pieces=n) for n in PIECES if n <= max(most, 1)):
                for weights in ("halfwords", "widened", "bytes"):
                    yield Mac16Conv(scaling=scaling, gather=gather, weights=weights)

    def convolution(self, operation: Operation, shape: Shape, portable: Kernel) -> Kernel:
        assert isinstance(shape, XtensaShape)
        kernel = super().convolution(operation, shape, portable)
        kernel = replace(kernel, scratch=shape.slicing.cores * round_up(shape.scratch, self.align))
        return self.with_caller(kernel, operation, shape.edges)

    def with_caller(
        self, kernel: Kernel, operation: Operation, edges: Sequence[int] = (0, 0), **context: object
    ) -> Kernel:
        """Adds the C that gives the assembly its operands, its scratch space and its channels."""

        def write() -> str:
            template = "targets/xtensa/caller.c.j2"
            caller = render_kernel(
                template, self.name, operation, kernel=kernel, edges=edges, **context
            )
            return f"{kernel.c}{caller}"

        calls = len(operation.steps) * kernel.slicing.turns
        return replace(
            kernel,
            c=LazyText(write),
            code_bytes=kernel.code_bytes + CALLER_BYTES + 32 * (kernel.slicing.count > 1),
            cycles=(kernel.cycles or 0) + calls * CALLER_CYCLES,
        )


def _is_plain_mean(pool: Pool) -> bool:
    """Whether it averages its whole input, with a sum and a factor that suit the kernel."""
    if pool.kind == "max" or pool.is_padded or not pool.accumulates or pool.taps >= 1 << 20:
        return False
    return pool.scale is None or 1 <= -pool.scale.shift <= LARGEST_SHIFT


def _ungrouped(layer: Conv) -> Conv:
    if layer.groups == 1:
        return layer
    outputs, height, width, _ = layer.weights.shape
    own_group = np.repeat(np.eye(layer.groups, dtype=np.int8), outputs // layer.groups, axis=0)
    weights = own_group[:, None, None, :, None] * layer.weights[:, :, :, None, :]
    return replace(layer, weights=weights.reshape(outputs, height, width, -1), groups=1)
