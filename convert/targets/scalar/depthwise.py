"""Depthwise convolutions: one channel of a tile at a time, with each input loaded once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convert.plan.layout import Layout
from convert.targets.scalar.cores import Core, Move
from convert.targets.scalar.direct import MOST_ROWS_UNROLLED, Tiled, words
from convert.targets.scalar.scaling import Scaling

MOST_WEIGHTS = 3  # in registers at once
WIDEST = 12  # a row of the window is not a loop

Uses = list[tuple[int, int]]  # of one input: each a pixel, and the register of a weight
Column = tuple[Move, Uses]


@dataclass(frozen=True, eq=False, kw_only=True)
class Depthwise(Tiled):
    rows_unrolled: bool

    template = "scalar/depthwise"

    @property
    def operands(self) -> tuple[int, int]:
        """Registers for weights and for inputs. Loads in a group overlap on some processors."""
        weights = min(self.layer.window.size[1], MOST_WEIGHTS)
        spare = self.core.free - self.pixels - weights
        return weights, min(spare, 4) if self.core.load_cycles[0] else 1

    @property
    def registers(self) -> dict[str, str]:
        return self.core.name_registers(self.core.name_operands(*self.operands), self.pixels)

    def tap_groups(self, pixels: int) -> list[tuple[range, list[Column]]]:
        """Along a row of the window: the taps whose weights are in registers, and their inputs."""
        width, held = self.layer.window.size[1], self.operands[0]
        tap_groups = [range(first, min(first + held, width)) for first in range(0, width, held)]
        inputs = [self._inputs(pixels, taps) for taps in tap_groups]
        moves = iter(self.core.walk([place for uses in inputs for place in uses], 1))
        return [
            (taps, [(next(moves), users) for users in uses.values()])
            for taps, uses in zip(tap_groups, inputs, strict=True)
        ]

    def _inputs(self, pixels: int, taps: range) -> dict[int, Uses]:
        """By their distance from the corner."""
        uses = defaultdict(list)
        for pixel in range(pixels):
            for register, tap in enumerate(taps):
                across = tap * self.layer.window.dilation[1] * self.source.pixel
                uses[pixel * self.pitch + across].append((pixel, register))
        return dict(sorted(uses.items()))

    def block_bytes(self, outputs: int) -> int:
        taps = self.layer.weights[0].size
        return 4 + taps + -taps % 4

    @cached_property
    def cost(self) -> tuple[float, int]:
        core, (height, width) = self.core, self.layer.window.size
        time, size = 0.0, 0
        for pixels, count in self.tiles:
            loads = width + len(self._inputs(pixels, range(width)))
            row = loads * (core.load_cycles[1] + core.load_cycles[0] / self.operands[1]) + 6
            row += pixels * width * core.product_cycles + 15 * (not self.rows_unrolled)
            time += count * (self.layer.pooled * height * row + 30)
            size += (loads + 2 * pixels * width) * (height if self.rows_unrolled else 1)
            size += 12 * pixels
        tables = len(self.layer.weights) * self.block_bytes(1) + self.scaling.records.nbytes
        return time * len(self.layer.weights), size * core.instruction_bytes + tables

    def tables(self) -> dict[str, np.ndarray]:
        channels = zip(self.scaling.bias.astype("<u4"), self.layer.weights, strict=True)
        table = np.concatenate([words(bias, weights) for bias, weights in channels])
        return {"table": table, **self.common_tables()}


def depthwise_shapes(core: Core, scaling: Scaling, source: Layout) -> Iterator[Depthwise]:
    layer = scaling.layer
    height, width = layer.window.size
    most = min(layer.output.shape[1], core.free - MOST_WEIGHTS - 1, core.most_sums)
    for pixels in range(1, most + 1 if width <= WIDEST else 0):
        for rows_unrolled in (False, True)[height == 1 : 1 + (height <= MOST_ROWS_UNROLLED)]:
            yield Depthwise(
                core=core,
                scaling=scaling,
                source=source,
                pixels=pixels,
                outputs=1,
                rows_unrolled=rows_unrolled,
            )
