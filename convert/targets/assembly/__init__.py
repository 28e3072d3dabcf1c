"""What the 32-bit targets share: kernels in assembly, each with its portable C beside it.

So code that was made for one processor still builds for any other.
"""

from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from convert.graph import Conv, Graph
from convert.plan.backend import Backend, Driver
from convert.plan.kernel import Kernel, LazyText, Shared
from convert.plan.operations import Fill, Operation
from convert.program import Options
from convert.targets.assembly.listing import (
    Price,
    count_cycles,
    thumb_1_bytes,
    thumb_price,
    without_marks,
)
from convert.targets.assembly.shapes import Shape as Shape
from convert.targets.assembly.shapes import shortlist
from convert.targets.portable import Portable
from convert.targets.render import ENVIRONMENT, render, render_kernel
from kibinet.hardware.timing import Timing

FALLBACK = "fallback: "  # marks a routine that only the C beside the assembly calls
LONGEST_LOOP = 4096  # bytes

ENVIRONMENT.globals["thumb_1_bytes"] = thumb_1_bytes  # to see how far a branch must reach


@dataclass(frozen=True, kw_only=True)
class InstructionSet:
    title: str  # of the processors that have it
    condition: str  # for the preprocessor
    timing: Timing
    header: str  # the template of what all kernels share
    macros: str  # the template that gives its instructions to the kernels in targets/scalar
    saved_bytes: int  # on the stack
    code_bytes: Callable[[str], int]  # of some assembly
    shared_bytes: int = 0
    price: Price = thumb_price
    reorder: Callable[[str], str] = str  # for a processor that gains by another order


class Assembly(Backend):
    """A backend. A target adds the shapes of its convolutions, and any other kernels."""

    align = 4

    def __init__(self, options: Options, instructions: InstructionSet) -> None:
        self.options, self.name, self.instructions = options, options.name, instructions
        self.portable = Portable(options)
        self.portable.timing = instructions.timing  # even with no board named
        cache = options.flash_cache
        self.loop_bytes = min((cache and cache.code_size) or LONGEST_LOOP, LONGEST_LOOP)

    def shapes(self, operation: Operation, layer: Conv) -> Iterable[Shape]:
        raise NotImplementedError

    def kernels(self, operation: Operation) -> list[Kernel]:
        if isinstance(operation.job, Fill):
            return [self.kernel(operation, "scalar/fill", core=self.instructions)]
        offers, memo = self.portable.kernels(operation), self.options.memo
        if isinstance(layer := operation.job, Conv):
            key = operation, self.instructions.title, self.loop_bytes
            shapes = memo.get(key, lambda: list(self.shapes(operation, layer)))
            in_c = {kernel.slicing: kernel for kernel in offers}
            for shape in shortlist(shapes, operation, self.options):
                if shape.slicing not in in_c:
                    in_c[shape.slicing] = self.portable.kernel(operation, shape.slicing)
                write = partial(self.convolution, operation, shape, in_c[shape.slicing])
                offers.append(memo.get((shape, self.name), write))
        return sorted(offers, key=lambda kernel: kernel.cycles or 0)

    def kernel(
        self,
        operation: Operation,
        template: str,
        tables: Mapping[str, np.ndarray] | None = None,
        portable: Kernel | None = None,
        **context: Any,
    ) -> Kernel:
        tables, portable = tables or {}, portable or self.portable.kernel(operation)
        marked = render_kernel(f"targets/{template}.S.j2", self.name, operation, **context)
        marked, timing = self.instructions.reorder(marked), self.instructions.timing
        cycles = count_cycles(marked, timing, self.instructions.price)
        either = partial(render_kernel, "targets/assembly/either.c.j2", self.name, operation)
        return Kernel(
            c=LazyText(partial(either, tables=tables, portable=portable, align=self.align)),
            assembly=f"#if ASSEMBLY\n{without_marks(marked)}#endif\n",
            routines=frozenset(FALLBACK + routine for routine in portable.routines),
            sums=portable.sums,
            code_bytes=self.instructions.code_bytes(marked),
            embedded_bytes=sum(
                table.nbytes + -table.nbytes % self.align for table in tables.values()
            ),
            stack_bytes=self.instructions.saved_bytes,
            cycles=round(len(operation.steps) * cycles),
        )

    def shared(self, routines: Set[str]) -> Shared:
        always = {routine for routine in routines if not routine.startswith(FALLBACK)}
        others = {routine.removeprefix(FALLBACK) for routine in routines} - always
        portable, fallback = self.portable.shared(always), self.portable.shared(others)
        context = {"instructions": self.instructions, "name": self.name}
        c = render(
            "targets/assembly/shared.c.j2", always=portable.c, fallback=fallback.c, **context
        )
        assembly = render("targets/assembly/shared.S.j2", **context)
        return Shared(c, assembly, portable.code_bytes + self.instructions.shared_bytes)

    def driver(self, graph: Graph, operations: int) -> Driver:
        return self.portable.driver(graph, operations)

    def convolution(self, operation: Operation, shape: Shape, portable: Kernel) -> Kernel:
        kernel = self.kernel(operation, shape.template, shape.tables(), portable, shape=shape)
        steps, slicing = len(operation.steps), shape.slicing
        return replace(
            kernel,
            cycles=round(steps * slicing.elapsed((kernel.cycles or 0) / steps, shape.whole_blocks)),
            scratch=slicing.scratch(shape.scratch),
            stack_bytes=kernel.stack_bytes + shape.frame_bytes,
            spends_ram=shape.spends_ram,
            sweeps=shape.sweeps,
            slicing=slicing,
        )
