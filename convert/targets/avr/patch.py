"""A convolution so small that a pixel's whole input fits in registers, as in many first layers.

The weights become instructions. Their signs are then known, so nothing needs correcting, and zeros
cost nothing. It is the fastest shape, and takes some ten bytes of flash for each product.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.avr.conv import REACH
from convert.targets.avr.cost import REQUANTISE_CYCLES, Cost
from convert.targets.avr.tables import scale_records

REGISTERS = 28  # r2 to r29, for the patch and the sums
VARIABLES = 6  # bytes at the start of the scratch space
MOST_RESULT_BYTES = 192
LARGEST_BODY = 3600  # bytes; the loop stays within rjmp's reach


class Tap(NamedTuple):
    weight: int
    inputs: tuple[int, ...]  # a register for each pixel of the pool's window
    carries: bool  # whether the sum so far may need its third byte


@dataclass(frozen=True)
class PatchShape:
    template = "patch"
    routines = frozenset({"requantise3"})
    four_bit = False
    sums = 0
    pushed_bytes = 0

    layer: Conv
    source: Layout
    batch: int  # output channels for each loading of the patch

    @cached_property
    def patch(self) -> dict[tuple[int, int, int], int]:
        """The register of each operand row, channel and column."""
        _, _, width, depth = self.layer.weights.shape
        across = product(range(self.layer.pool[1]), range(width))
        columns = sorted({self.layer.window.column(pixel, tap) for pixel, tap in across})
        places = product(range(len(self.layer.step_rows)), range(depth), columns)
        return {place: 2 + index for index, place in enumerate(places)}

    @property
    def registers(self) -> list[list[int]]:
        """Of each pixel's sum. Only the first must be clear of Y, which then stores it."""
        first = 2 + len(self.patch)
        return [
            [first + 3 * pixel + byte for byte in range(3)] for pixel in range(self.layer.pooled)
        ]

    def taps(self, output: int) -> list[Tap]:
        """The small positive weights first, while two bytes are sure to hold the sum."""
        weights = self.layer.weights[output]
        row_step, column = self.layer.row_step, self.layer.window.column
        window = list(product(*map(range, self.layer.pool)))
        taps, most = [], 0
        for y, x, c in sorted(np.argwhere(weights), key=lambda at: weights[tuple(at)].view("u1")):
            weight = int(weights[y, x, c])
            most += 255 * abs(weight)
            inputs = (self.patch[py * row_step + y, c, column(px, x)] for py, px in window)
            taps.append(Tap(weight, tuple(inputs), carries=weight < 0 or most > 0xFFFF))
        return taps

    @property
    def batches(self) -> list[range]:
        outputs = range(len(self.layer.weights))
        return [outputs[first : first + self.batch] for first in outputs[:: self.batch]]

    @property
    def scratch(self) -> int:
        return VARIABLES + 3 * self.batch * self.layer.output.shape[1]

    @property
    def is_possible(self) -> bool:
        products = self.layer.pooled * self.layer.weights[0].size
        return (
            self.scratch <= VARIABLES + MOST_RESULT_BYTES
            and self.batch * (10 * products + 20 * self.layer.pooled) <= LARGEST_BODY
            and len(self.patch) + max(3 * self.layer.pooled, 5) <= REGISTERS
            and max(column for _, _, column in self.patch) <= REACH
        )

    @cached_property
    def cost(self) -> Cost:
        _, width, channels = self.layer.output.shape
        taps = int(np.count_nonzero(self.layer.weights))
        rows = len(self.layer.step_rows)
        load = len(self.batches) * (2 * len(self.patch) + 6 * rows + 30)
        pixel = taps * (1 + 5 * self.layer.pooled) + channels * (4 * self.layer.pooled + 8) + load
        cycles = width * pixel + channels * (55 + width * REQUANTISE_CYCLES) + 150
        code = (
            taps * (2 + 8 * self.layer.pooled) + channels * (12 * self.layer.pooled + 4) + 2 * load
        )
        return Cost(cycles, cycles, code)

    def table(self) -> np.ndarray:
        return scale_records(self.layer, 3).reshape(-1)


def patch_shapes(layer: Conv, source: Layout, width: int) -> Iterator[PatchShape]:
    if width == 3 and layer.groups == 1 and layer.weights[0].size < REGISTERS:
        for batch in range(2, min(len(layer.weights), 16) + 1):
            if (shape := PatchShape(layer, source, batch)).is_possible:
                yield shape
