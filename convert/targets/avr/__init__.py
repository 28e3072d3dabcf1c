"""Kernels in assembly for the 8-bit AVR, each shaped for its layer."""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np

from convert.graph import Binary, Conv, Pool, Softmax
from convert.graph.fixed_point import to_scale
from convert.graph.ranges import may_wrap
from convert.plan.kernel import Kernel, Shared
from convert.plan.operations import Fill, Load, Operation, Store
from convert.program import Options
from convert.targets.avr.assembly import code_bytes, drop_unused_names, name_registers
from convert.targets.avr.conv import ConvShape, conv_shapes
from convert.targets.avr.dense import DenseShape, dense_shapes
from convert.targets.avr.four_bit.conv import four_bit_conv_shapes
from convert.targets.avr.four_bit.dense import four_bit_dense_shapes
from convert.targets.avr.in_c import LARGEST_ARRAY, AvrInC
from convert.targets.avr.patch import PatchShape, patch_shapes
from convert.targets.avr.tables import little_endian, sum_bytes
from convert.targets.portable.recipes import exponentials, staging_bytes
from convert.targets.quick_sum import quick_sum
from convert.targets.render import ENVIRONMENT, render, render_kernel
from convert.targets.target import LibraryPart, Target
from convert.targets.weights import has_four_bits
from kibinet.hardware.processors import Feature

KernelShape = ConvShape | DenseShape | PatchShape

PRICES = (0.3, 2, 10, 50, 250, 5000)  # cycles that a byte of flash may be worth
SMALL_RISK = 1.08  # times the least worst case
SAVED_REGISTERS = 18
STEP_CYCLES = 150  # to fetch a step's operands and to save the registers
CALLS = {"requantise3": {"scale", "clamp"}, "requantise4": {"scale", "clamp"}}

ENVIRONMENT.filters.update(avr_bytes=code_bytes, registers=name_registers)


class Avr(AvrInC):
    """What has no kernel in assembly runs in C."""

    planar = True
    scale_stack = 2  # C kernels call the `scale` in assembly

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.memo = options.memo
        self.far = options.board is not None and options.board.processor.has(Feature.FAR_FLASH)

    def kernels(self, operation: Operation) -> list[Kernel]:
        job = operation.job
        offers = []
        match job:
            case Conv() if not may_wrap(job):
                shapes = self.memo.get((Avr, operation), partial(_shapes, job, operation))
                offers = self._shaped(operation, shapes)
            case Pool() if not job.is_padded and prod(job.window.size) < 1 << 16:
                offers = [self._pool(operation, job)]
            case Binary() if job.is_elementwise:
                offers = [self._binary(operation, job)]
            case Softmax():
                offers = [self._softmax(operation, job)]
            case Load() | Store():
                offers = [self._mover(operation, "port", cycles_a_byte=7)]
            case Fill():
                offers = [self._mover(operation, "fill", cycles_a_byte=3)]
        return offers or super().kernels(operation)

    def shared(self, routines: Set[str]) -> Shared:
        needed = set(routines).union(*(CALLS.get(routine, ()) for routine in routines))
        context = {"name": self.name, "routines": needed}
        assembly = render("targets/avr/shared.S.j2", **context)
        c = render("targets/avr/shared.c.j2", **context)
        return Shared(c, assembly, code_bytes(assembly, self.far))

    def _shaped(self, operation: Operation, shapes: list[KernelShape]) -> list[Kernel]:
        steps = len(operation.steps)
        # What four-bit weights save may be risked too: the worst case is held to that of eight.
        eight_bit = _least_steady(shape for shape in shapes if not shape.four_bit)
        allowance = max(eight_bit / (_least_steady(shapes) or 1), 1)
        return [
            replace(
                self._kernel(operation, shape.template, shape.routines, shape.table(), shape=shape),
                scratch=shape.scratch,
                sums=shape.sums,
                stack_bytes=self._stack(calls=2, pushed=max(8, shape.pushed_bytes)),
                cycles=steps * shape.cost.cycles,
                skipped_cycles=steps * (shape.cost.worst_cycles - shape.cost.cycles),
                risk_allowance=allowance if shape.four_bit else 1,
            )
            for shape in _shortlist(shapes, steps, eight_bit)
        ]

    def _pool(self, operation: Operation, pool: Pool) -> Kernel:
        count = prod(pool.window.size)
        # An average is its sum, widened by a byte so that no tie is missed, scaled as a mean's is.
        scale = pool.scale or to_scale(1 / (256 * count))
        width, routines = (1, set()) if pool.kind == "max" else (3, {"scale", "clamp"})
        kernel = self._kernel(operation, "pool", routines, scale=scale, count=count, width=width)
        each = 9 * count + 14 * pool.window.size[0] + (30 if pool.kind == "max" else 270)
        return replace(
            kernel,
            sums=width * pool.output.size * operation.accumulates,
            cycles=pool.output.size * each + STEP_CYCLES * len(operation.steps),
        )

    def _binary(self, operation: Operation, layer: Binary) -> Kernel:
        quick = quick_sum(layer)
        kernel = self._kernel(operation, "binary", {"scale", "clamp"}, quick=quick)
        each = 65 if quick else 260 if layer.kind == "mul" else 750
        return replace(kernel, cycles=layer.output.size * each + STEP_CYCLES * len(operation.steps))

    def _softmax(self, operation: Operation, layer: Softmax) -> Kernel:
        table = little_endian(exponentials(layer), 4)
        kernel = self._kernel(operation, "softmax", {"scale", "clamp"}, table, last=len(table) - 1)
        pixels = layer.output.size // layer.output.shape[2]
        return replace(kernel, scratch=4, cycles=1700 * pixels + 420 * layer.output.size)

    def _mover(self, operation: Operation, template: str, cycles_a_byte: int) -> Kernel:
        """These need so few registers that they save none."""
        assembly = render_kernel(f"targets/avr/{template}.S.j2", self.name, operation)
        row = operation.target or operation.sources[0]
        return Kernel(
            assembly=assembly,
            scratch=staging_bytes(operation),
            code_bytes=code_bytes(assembly),
            stack_bytes=self.call_bytes,
            cycles=len(operation.steps) * (cycles_a_byte * row.size + 80),
        )

    def _kernel(
        self,
        operation: Operation,
        template: str,
        routines: Set[str],
        table: np.ndarray | None = None,
        **context: object,
    ) -> Kernel:
        def write() -> str:
            path = f"targets/avr/{template}.S.j2"
            return drop_unused_names(render_kernel(path, self.name, operation, **context))

        assembly = self.memo.get((Avr, operation, self.name, context.get("shape")), write)
        size, tables = code_bytes(assembly, self.far), {}
        if table is not None:
            table = np.append(table, np.zeros(table.size % 2, np.uint8))  # code may follow it
            if table.size <= LARGEST_ARRAY:
                tables["table"] = table
            else:
                assembly += render_kernel(
                    "targets/avr/table.S.j2", self.name, operation, table=table
                )
                size += table.size
        return Kernel(
            assembly=assembly,
            tables=tables,
            routines=frozenset({"enter", *routines}),
            code_bytes=size,
            stack_bytes=self._stack(calls=1, pushed=4),
        )

    def _stack(self, calls: int, pushed: int) -> int:
        return SAVED_REGISTERS + (2 + calls) * self.call_bytes + pushed


def _shapes(layer: Conv, operation: Operation) -> list[KernelShape]:
    width, source = sum_bytes(layer), operation.sources[0]
    # Only a zero point of -128 is stored as 0. A ReLU's is always that.
    zeros = operation.zeros if layer.inputs[0].zero_point == -128 else 0
    shapes: list[KernelShape]
    if layer.is_dense:
        shapes = [*dense_shapes(layer, source, width, zeros)]
    else:
        shapes = [*conv_shapes(layer, source, width, zeros), *patch_shapes(layer, source, width)]
    if has_four_bits(layer) and width == 3:
        packed = four_bit_dense_shapes if layer.is_dense else four_bit_conv_shapes
        shapes += packed(layer, source, zeros)
    return shapes


def _least_steady(shapes: Iterable[KernelShape]) -> int:
    """A step's cycles with the fastest shape that skips nothing, or 0 if there is none."""
    costs = (shape.cost for shape in shapes)
    return min((cost.cycles for cost in costs if cost.cycles == cost.worst_cycles), default=0)


def _shortlist(shapes: list[KernelShape], steps: int, least: int) -> list[KernelShape]:
    """The best shape at each price of flash, and the one that needs the least RAM.

    That is done for all shapes, for those that risk little by skipping, and for those that skip
    nothing, so that the planner can limit the model's worst case.
    """

    def priced(price: float) -> Callable[[KernelShape], float]:
        return lambda shape: steps * shape.cost.cycles + price * shape.cost.code_bytes

    steady = [shape for shape in shapes if shape.cost.cycles == shape.cost.worst_cycles]
    careful = [shape for shape in shapes if shape.cost.worst_cycles <= SMALL_RISK * least]
    best: set[KernelShape] = set()
    for group in filter(None, (shapes, careful, steady)):
        best.update(min(group, key=priced(price)) for price in PRICES)
        best.add(min(group, key=lambda each: (each.scratch + each.pushed_bytes, priced(50)(each))))
    return sorted(best, key=lambda shape: (shape.cost, shapes.index(shape)))


TARGETS = (
    Target(
        "avr",
        "the 8-bit AVR",
        (Feature.AVR_MULTIPLY,),
        Avr,
        default_boards=("xplained-mini", "atmega1284p", "mega2560"),
        library=LibraryPart("avr", "AVR", "defined(__AVR__)", ("uno", "atmega1284p", "mega2560")),
    ),
    Target("c", "any processor", (Feature.AVR_MULTIPLY,), AvrInC),
)
