"""Kernels in C99, for any processor. They take any layout, so other targets can fall back."""

from collections.abc import Set
from dataclasses import replace
from functools import partial

from convert.graph import Conv, Graph
from convert.plan.backend import Backend, Driver
from convert.plan.kernel import Kernel, LazyText, Shared
from convert.plan.operations import Operation
from convert.plan.slicing import WHOLE, Slicing
from convert.program import Options
from convert.targets.portable.costs import FOR_32_BITS, Tuning
from convert.targets.portable.cycles import estimate, price
from convert.targets.portable.recipes import recipe_for
from convert.targets.portable.windowed import whole_blocks
from convert.targets.render import render, render_kernel
from convert.targets.target import LibraryPart, Target
from convert.targets.weights import has_four_bits
from kibinet.hardware.timing import LX6, LX7, M0_PLUS, timing_of

SLICE_CODE = 64  # bytes, to find the outputs of a slice
UNPACK_CODE = 4  # bytes more for each product, where weights have four bits


class Portable(Backend):
    def __init__(self, options: Options, tuning: Tuning = FOR_32_BITS) -> None:
        self.name, self.tuning, self.cores = options.name, tuning, options.cores_used
        board = options.board if tuning is FOR_32_BITS else None
        self.timing = timing_of(board.processor) if board else None
        if self.timing is M0_PLUS:  # most of its instructions reach only eight registers
            self.tuning = replace(tuning, most_pixels=1)

    def kernels(self, operation: Operation) -> list[Kernel]:
        """A convolution may also be shared between the cores, or have its weights packed."""
        offers, job = [self.kernel(operation)], operation.job
        if isinstance(job, Conv) and has_four_bits(job):
            packed = self.kernel(operation, four_bit=True)
            if packed.flash_bytes < offers[0].flash_bytes:
                # With no estimates to weigh, the smaller comes first.
                offers.insert(0, packed)
        if isinstance(job, Conv) and 1 < self.cores <= whole_blocks(job, self.tuning):
            offers.append(self.kernel(operation, Slicing(self.cores, self.cores)))
        return sorted(offers, key=lambda kernel: kernel.cycles or 0)

    def kernel(
        self, operation: Operation, slicing: Slicing = WHOLE, *, four_bit: bool = False
    ) -> Kernel:
        recipe = recipe_for(operation, replace(self.tuning, four_bit=four_bit))
        template = f"targets/portable/{recipe.template}.c.j2"
        size = self.tuning.sizes[recipe.template]
        each = size.each + UNPACK_CODE * four_bit
        context = {"tables": recipe.tables, "slicing": slicing, **recipe.context}
        cycles = estimate(operation, recipe, self.timing) if self.timing else None
        if cycles and slicing.count > 1 and isinstance(operation.job, Conv):
            steps, blocks = len(operation.steps), whole_blocks(operation.job, self.tuning)
            cycles = round(steps * slicing.elapsed(cycles / steps / slicing.count, blocks))
        return Kernel(
            c=LazyText(partial(render_kernel, template, self.name, operation, **context)),
            tables=recipe.tables,
            routines=recipe.routines,
            scratch=recipe.scratch,
            sums=recipe.sums if operation.accumulates else 0,
            code_bytes=size.code + each * recipe.parts + SLICE_CODE * (slicing.count > 1),
            stack_bytes=size.stack,
            cycles=cycles,
            slicing=slicing,
        )

    def shared(self, routines: Set[str]) -> Shared:
        c = render("targets/portable/shared.c.j2", routines=routines)
        return Shared(c, "", sum(self.tuning.sizes[routine].code for routine in routines))

    def driver(self, graph: Graph, operations: int) -> Driver:
        """On 32 bits, with the division that a Cortex-M0+ takes from the library."""
        ports = len(graph.inputs + graph.outputs)
        word_cycles = price("step word", self.timing) if self.timing else 0
        code, stack = 360 + 10 * operations + 40 * ports, 48 + 16 * ports
        if self.timing in (LX6, LX7):  # literals for each call, and room for its register window
            code, stack = code + 8 * operations, stack + 160
        return Driver(code, stack, word_cycles)


TARGET = Target(
    "c",
    "any processor",
    (),
    Portable,
    library=LibraryPart("portable", "any other processor", "1", ()),
)
