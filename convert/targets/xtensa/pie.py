"""The ESP32-S3's back end: PIE's vector kernels, each with a MAC16 one to fall back on."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace

from convert.graph import Binary
from convert.plan.kernel import Kernel, LazyText, Shared
from convert.plan.layout import Layout
from convert.plan.operations import Operation
from convert.targets.assembly import Assembly, Shape
from convert.targets.assembly.listing import without_marks
from convert.targets.render import render, render_kernel
from convert.targets.xtensa.addition import in_lanes
from convert.targets.xtensa.by_lane import LANES, LaneConv, LaneDepthwise
from convert.targets.xtensa.by_output import Mac16Conv, Mac16Depthwise, PieConv
from convert.targets.xtensa.gather import gathers, round_up
from convert.targets.xtensa.mac16 import Mac16
from convert.targets.xtensa.processors import code_bytes
from convert.targets.xtensa.scaling import XtensaScaling
from convert.targets.xtensa.self_test import SelfTest

SELF_TEST = "self-test"  # the routine
SELF_TEST_BYTES, SELF_TEST_STACK = 300, 192
STORED_TEST_BYTES = 90  # of each kernel's, with the C that calls for it
MOST_ROWS = 32  # that a tested step reads

PieShape = PieConv | LaneConv | LaneDepthwise


class Pie(Mac16):
    align = 16

    def depthwise_shapes(self, scaling: XtensaScaling, source: Layout) -> Iterator[Shape]:
        yield from super().depthwise_shapes(scaling, source)
        shape = LaneDepthwise(scaling=scaling, source=source)
        if shape.is_possible and len(scaling.layer.step_rows) <= MOST_ROWS:
            yield shape

    def conv_shapes(self, scaling: XtensaScaling, source: Layout) -> Iterator[Shape]:
        yield from super().conv_shapes(scaling, source)
        layer = scaling.layer
        if len(layer.step_rows) > MOST_ROWS and not layer.accumulates:
            return
        for gather in gathers(layer, source, value_bytes=1, align=16, vectors=True):
            yield PieConv(scaling=scaling, gather=gather)
        for gather in gathers(layer, source, value_bytes=2, align=LANES, vectors=True):
            if (shape := LaneConv(scaling=scaling, gather=gather)).is_possible:
                yield shape

    def convolution(self, operation: Operation, shape: Shape, portable: Kernel) -> Kernel:
        if not isinstance(shape, PieShape):
            return super().convolution(operation, shape, portable)
        fallback, test = _fallback(shape), SelfTest(operation, shape.layer, shape.scratch)
        kernel = Assembly.convolution(self, operation, shape, portable)
        own = shape.tables()
        tables = {key: table for key, table in fallback.tables().items() if key not in own}

        def write() -> str:
            template = "targets/xtensa/fallback.S.j2"
            marked = render_kernel(template, self.name, operation, shape=fallback, tables=tables)
            return f"#if ASSEMBLY\n{without_marks(marked)}#endif\n"

        path = f"targets/{fallback.template}.S.j2"
        size = code_bytes(render_kernel(path, self.name, operation, shape=fallback)) + self.align
        spare = Kernel(
            assembly=LazyText(write),
            tables=tables,
            scratch=fallback.scratch,
            code_bytes=size,
            stack_bytes=0,
        )
        return self._tested(kernel, spare, test, shape.edges)

    def additions(self, operation: Operation, layer: Binary, scalar: Kernel) -> list[Kernel]:
        offers, layouts = super().additions(operation, layer, scalar), operation.sources
        assert operation.target
        ends = [end for each in (*layouts, operation.target) for end in (each.origin, each.values)]
        if any(end % LANES for end in ends) or not (addition := in_lanes(layer)):
            return offers
        tables = {"lanes": addition.lanes(layer)}
        kernel = self.kernel(operation, "xtensa/add_lanes", tables, addition=addition)
        return [self._tested(kernel, scalar, SelfTest(operation, layer, 0)), *offers]

    def _tested(
        self, kernel: Kernel, fallback: Kernel, test: SelfTest, edges: Sequence[int] = (0, 0)
    ) -> Kernel:
        cold = fallback.flash_bytes + STORED_TEST_BYTES
        both = replace(
            kernel,
            assembly=LazyText(lambda: f"{kernel.assembly}{fallback.assembly}"),
            routines=kernel.routines | {SELF_TEST},
            code_bytes=kernel.code_bytes + cold,
            cold_bytes=cold,
            scratch=kernel.slicing.cores
            * round_up(max(test.scratch, fallback.scratch), self.align),
            stack_bytes=kernel.stack_bytes + SELF_TEST_STACK,
        )
        return self.with_caller(both, test.operation, edges, test=test)

    def shared(self, routines: Set[str]) -> Shared:
        shared = super().shared(routines - {SELF_TEST})
        if SELF_TEST not in routines:
            return shared
        c = render("targets/xtensa/self_test.c.j2", name=self.name, most_rows=MOST_ROWS)
        declarations = render("targets/xtensa/self_test.h.j2", name=self.name)
        return Shared(
            shared.c + c, shared.assembly, shared.code_bytes + SELF_TEST_BYTES, declarations
        )


def _fallback(shape: PieShape) -> Mac16Conv | Mac16Depthwise:
    """One that reads a `PieConv`'s own table of weights, so that they are stored only once."""
    if isinstance(shape, LaneDepthwise):
        return Mac16Depthwise(scaling=shape.scaling, source=shape.source)
    gather = replace(shape.gather, value_bytes=2, vectors=False)
    return Mac16Conv(scaling=shape.scaling, gather=gather, weights="bytes")
