"""The shapes that a convolution's kernel can take, and what each costs.

A tile of pixels by output channels is summed in registers. A weight, once loaded, serves every
pixel of the tile, and an input serves every tap and output that reads it. One test can then skip
all of an input's products.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import ceil, inf
from typing import ClassVar, NamedTuple

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.avr.cost import REQUANTISE_CYCLES, Cost, feed_cycles, mac_instructions
from convert.targets.avr.tables import scale_records, weight_bytes

# For sums and then weights. r19 has the input, r24 the count, and r25 a signed product's zero.
REGISTERS = (*range(2, 16), *range(20, 24), 16, 17, 18, 25)
X = (26, 27)  # points at the step's rows, unless it is worth more as two of the above
SIGNED_OPERANDS = range(16, 24)  # all that mulsu takes
REACH = 63  # of ldd's displacement
VARIABLES = 17  # bytes at the start of the scratch space
UNROLLS = 1, 2, 3, 4, 8
LARGEST_BODY = 1800  # bytes; with a second, shorter tile, the loops stay within rjmp's reach


class InputLoad(NamedTuple):
    """An input in a register, and the products that it takes part in."""

    column: int
    uses: list[tuple[int, int]]  # the pixel, and the tap's place in its group
    tested: bool  # for zero


@dataclass(frozen=True)
class ConvShape:
    template = "conv"
    four_bit = False
    sums = 0
    weight_cycles: ClassVar[float] = 3  # to bring one into a register
    weight_instructions: ClassVar[float] = 1

    layer: Conv
    source: Layout
    width: int  # bytes in a sum
    pixels: int
    outputs: int
    unroll: int  # input channels in a turn of the inner loop
    # Signed products take a cycle more. Unsigned ones need each window's sum, to correct them.
    signed: bool
    zeros: float  # the share of inputs expected to be 0; if that is none, none is tested

    @property
    def columns(self) -> int:
        """Of the convolution, before any pool."""
        return self.layer.positions[1]

    @property
    def input_columns(self) -> int:
        return self.layer.window.column(self.columns - 1, self.layer.window.size[1] - 1) + 1

    @cached_property
    def _registers(self) -> tuple[int, ...]:
        plain = REGISTERS[:-1] if self.signed else REGISTERS
        return min(plain, plain + X, key=self._passes)

    def _spare(self, registers: tuple[int, ...]) -> list[int]:
        """Those that the sums leave for weights."""
        left = registers[self.pixels * self.outputs * self.width :]
        return [each for each in left if not self.signed or each in SIGNED_OPERANDS]

    def _passes(self, registers: tuple[int, ...]) -> float:
        """How many groups the taps across the window would make."""
        across, spare = self.layer.window.size[1], len(self._spare(registers))
        if self.pixels == 1:  # a weight is used at once, and an unsigned one can pass through r0
            fits = spare if self.signed else self.outputs * self.width <= len(registers)
            return across if fits else inf
        return -(-across // (spare // self.outputs)) if spare >= self.outputs else inf

    @property
    def _has_registers(self) -> bool:
        return self._passes(self._registers) < inf

    @property
    def feeds(self) -> bool:
        """Whether each weight is used as it is loaded, so that a 0 can skip the load too."""
        return self.pixels == 1

    @property
    def _mac_instructions(self) -> int:
        return mac_instructions(2 if self.four_bit else self.width, self.signed)

    @property
    def rows_in_x(self) -> bool:
        return X[0] not in self._registers

    @property
    def weight_registers(self) -> list[int]:
        return [0] if self.pixels == 1 and not self.signed else self._spare(self._registers)

    @cached_property
    def tap_groups(self) -> list[range]:
        """The taps across the window, as many at a time as there are registers for weights."""
        taps = range(self.layer.window.size[1])
        step = 1 if self.feeds else len(self.weight_registers) // self.outputs
        return [taps[first : first + step] for first in taps[::step]]

    def loads(self, taps: range, pixels: int) -> list[InputLoad]:
        """Each input column that these taps read."""
        found: dict[int, list[tuple[int, int]]] = {}
        for pixel, tap in product(range(pixels), taps):
            found.setdefault(self.layer.window.column(pixel, tap), []).append(
                (pixel, tap - taps.start)
            )
        return [
            InputLoad(column, uses, tested=self.zeros > 0 and len(uses) * self.outputs > 1)
            for column, uses in sorted(found.items())
            if not self._is_always_zero(column)
        ]

    def _is_always_zero(self, column: int) -> bool:
        """Where one tile spans the row, its margins are known."""
        inside = 0 <= column - self.layer.window.padding[1] < self.source.width
        return (
            1 < self.pixels == self.columns
            and self.layer.inputs[0].zero_point == -128
            and not inside
        )

    @cached_property
    def tests_product(self) -> bool:
        """Where no weight's byte is 0, the first product's zero flag tests the input for free."""
        return not self.signed and bool(self.layer.weights.min() > -128)

    def registers(self, pixel: int, output: int) -> tuple[int, ...]:
        first = (output * self.pixels + pixel) * self.width
        return self._registers[first : first + self.width]

    def all_registers(self, pixels: int) -> list[int]:
        tile = product(range(self.outputs), range(pixels))
        return [register for output, pixel in tile for register in self.registers(pixel, output)]

    @property
    def pushed_bytes(self) -> int:
        return 0

    @property
    def results_bytes(self) -> int:
        """For one output channel's row."""
        return self.layer.output.shape[1] * self.width

    @property
    def scratch(self) -> int:
        entries = (self.layer.pool[0] - 1) * self.columns + self.input_columns + 1
        corrections = 0 if self.signed else entries * self.width
        return VARIABLES + self.outputs * self.results_bytes + corrections

    @property
    def routines(self) -> set[str]:
        names = ["requantise"] if self.signed else ["requantise", "corrections"]
        return {f"{name}{self.width}" for name in names}

    @property
    def is_possible(self) -> bool:
        channels, height, width, depth = self.layer.weights.shape
        window = self.layer.window
        correctable = (
            self.layer.groups == 1
            and window.dilation[1] == 1
            and max(depth, self.input_columns, max(width, window.stride[1]) * self.width) < 256
        )
        return (
            self.pixels % self.layer.pool[1] == 0
            and self.pixels <= self.columns
            and channels // self.layer.groups % self.outputs == 0
            and self.unroll <= depth < 256 * self.unroll
            and (self.unroll - 1) * self.source.channel + window.column(self.pixels - 1, width - 1)
            <= REACH
            and height * self.layer.pool[0] < 128
            and (self.signed or correctable)
            and self._has_registers
            and self._tile_bytes(self.pixels) <= LARGEST_BODY
        )

    @cached_property
    def cost(self) -> Cost:
        rest = self.columns % self.pixels
        size = self._tile_bytes(self.pixels) + self._tile_bytes(rest) + (not self.signed) * 60
        return Cost(self._step_cycles(self.zeros), self._step_cycles(0), size)

    def _step_cycles(self, zeros: float) -> int:
        channels, height, _, depth = self.layer.weights.shape
        whole, rest = divmod(self.columns, self.pixels)
        tiles = whole * self._tile_cycles(self.pixels, zeros) + self._tile_cycles(rest, zeros)
        rows = self.layer.pool[0]
        group = rows * (tiles + 20) + 25
        requantise = channels * (55 + self.layer.output.shape[1] * REQUANTISE_CYCLES)
        correct = rows * (self.input_columns * (height * (10 * depth + 12) + 55) + 60)
        return round(
            channels // self.outputs * group + requantise + 200 + (not self.signed) * correct
        )

    def _tile_cycles(self, pixels: int, zeros: float) -> float:
        if not pixels:
            return 0
        _, height, _, depth = self.layer.weights.shape
        turns = depth // self.unroll
        row = depth * self._channel_cycles(pixels, zeros) + (6 * turns if turns > 1 else 0)
        row += 14 if self.rows_in_x or height == 1 else 26
        sums = pixels * self.outputs * self.width
        return height * row + (3 * sums + 28 if self.signed else 4 * sums + 36)

    def _channel_cycles(self, pixels: int, zeros: float) -> float:
        """For one input channel's share of a row of the window."""
        across = self.layer.window.size[1]
        mac = self._mac_instructions + 1
        if self.feeds:
            products = self.outputs * (self.weight_cycles + mac)
            return across * (2 + feed_cycles(products, zeros if self.zeros else None))
        test, skip = (1, 4) if self.tests_product else (2, 3)
        cycles = self.weight_cycles * across * self.outputs
        for load in self._all_loads(pixels):
            products = len(load.uses) * self.outputs * mac
            cycles += 2 + (
                zeros * skip + (1 - zeros) * (test + products) if load.tested else products
            )
        return cycles

    def _tile_bytes(self, pixels: int) -> int:
        if not pixels:
            return 0
        _, _, across, depth = self.layer.weights.shape
        test = 4 if self.feeds else 1 if self.tests_product else 2
        channel = ceil(across * self.outputs * self.weight_instructions) + sum(
            1 + test * load.tested + len(load.uses) * self.outputs * self._mac_instructions
            for load in self._all_loads(pixels)
        )
        edges = 2 * pixels * self.outputs * self.width
        return 2 * ((self.unroll + depth % self.unroll) * channel + edges) + 50

    def _all_loads(self, pixels: int) -> list[InputLoad]:
        return [load for taps in self.tap_groups for load in self.loads(taps, pixels)]

    @property
    def group_weight_bytes(self) -> int:
        """In the table, for one group of outputs."""
        return self.outputs * self.layer.weights[0].size

    def _ordered(self, weights: np.ndarray) -> np.ndarray:
        """As [group of outputs, down, input channel, the order in which the kernel loads them]."""
        channels, height, width, depth = weights.shape
        groups = channels // self.outputs
        weights = weights.reshape(groups, self.outputs, height, width, depth)
        weights = weights.transpose(0, 2, 4, 1, 3)
        parts = [weights[..., taps].reshape(groups, height, depth, -1) for taps in self.tap_groups]
        return np.concatenate(parts, axis=3)

    def table(self) -> np.ndarray:
        """What `corrections` needs, then for each group of outputs its weights and its scales."""
        weights = self._ordered(weight_bytes(self.layer.weights, self.signed))
        records = scale_records(self.layer, self.width)
        body = np.hstack([part.reshape(len(weights), -1) for part in (weights, records)])
        rows = range(0 if self.signed else self.layer.pool[0])
        return np.append(np.frombuffer(b"".join(map(self._window_record, rows)), np.uint8), body)

    def _window_record(self, pooled_row: int) -> bytes:
        _, height, width, depth = self.layer.weights.shape
        window = self.layer.window
        return struct.pack(
            "<BBHHBBBBB",
            2 * pooled_row * self.layer.row_step,
            height,
            (self.source.origin - window.padding[1]) & 0xFFFF,
            self.source.channel & 0xFFFF,
            depth,
            self.input_columns,
            self.columns,
            window.stride[1] * self.width,
            width * self.width,
        )


def conv_shapes(layer: Conv, source: Layout, width: int, zeros: float) -> Iterator[ConvShape]:
    most = len(REGISTERS + X) // width
    tiles = [(pixels, n) for pixels in range(1, most) for n in range(1, most // pixels + 1)]
    for tile, unroll, signed, share in product(tiles, UNROLLS, (True, False), {0, zeros}):
        shape = ConvShape(layer, source, width, *tile, unroll, signed, share)
        if shape.is_possible:
            yield shape
