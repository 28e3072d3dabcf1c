"""Shapes and tables for depthwise convolutions, whose rows of weights go in pairs to `smlad`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.cortex_m.scaling import DspScaling
from convert.targets.cortex_m.tiling import (
    LARGEST_OFFSET,
    REGISTERS,
    TiledShape,
    name_registers,
    tilings,
)
from convert.targets.scalar.cores import numbered
from convert.targets.weights import folded_bias

MOST_ROWS = 64  # the code for them is not a loop


class DepthwiseShape(TiledShape):
    template = "cortex_m/depthwise"

    @property
    def whole_blocks(self) -> int:
        return len(self.tiling.layer.weights)

    @property
    def sums(self) -> list[str]:
        return numbered("sum", self.tiling.pixels)

    @property
    def weights(self) -> list[str]:
        return numbered("weight", _weight_registers(self.tiling.layer))

    @property
    def values(self) -> list[str]:
        """With two, the M7 loads one column of inputs while it multiplies the last."""
        return ["value", "next_value"][: 1 + self.dual_issue]

    @property
    def registers(self) -> dict[str, str]:
        """`upper` is a tall window's second pointer. Others serve again to requantise."""
        summing = name_registers(
            ["value", "below", "lower"], self.sums, self.weights, self.values[1:]
        )
        finishing = name_registers(["multiplier", "divisor", "zero"], self.sums, ["bytes"])
        return summing | finishing | {"upper": REGISTERS[-1]}

    @cached_property
    def columns(self) -> list[tuple[int, list[tuple[int, int]]]]:
        """Each column of inputs: its distance from the corner, and its pixels and taps."""
        window, uses = self.tiling.layer.window, defaultdict(list)
        for pixel, (_, place) in enumerate(self.tiling.places):
            for tap in range(window.size[1]):
                offset = place + tap * window.dilation[1] * self.tiling.source.pixel
                uses[offset].append((pixel, tap))
        return sorted(uses.items())

    @cached_property
    def cost(self) -> tuple[float, int]:
        height, width = self.tiling.layer.window.size
        time, size = 0, 0
        for part, count in self.parts:
            tiling = part.tiling
            each = len(part.columns) * 2 * height + 6 * height + 14
            each += tiling.pixels * width * -(-height // 2)
            each += tiling.across * self.scaling.instructions
            time += count * tiling.passes * (tiling.source.channels * each + 15)
            size += 3 * each
        return time, size + self.whole_blocks * (2 * height * width + 16)

    @property
    def table_words(self) -> int:
        return self.tables()["table"].size

    def tables(self) -> dict[str, np.ndarray]:
        layer = self.tiling.layer
        weights = layer.weights[..., 0].astype("<i2")
        channels, height, width = weights.shape
        even = height - height % 2
        pairs = weights[:, :even].reshape(channels, even // 2, 2, width).swapaxes(2, 3)
        last = np.pad(weights[:, even:], [(0, 0), (0, 0), (0, width % 2)])
        halves = np.hstack([pairs.reshape(channels, -1), last.reshape(channels, -1)])
        words = np.ascontiguousarray(halves).view("<u4")
        table = np.column_stack([folded_bias(layer), words, self.scaling.columns])
        return {"table": table.astype(np.uint32), **self.slice_table(1, table.shape[1], 0)}


def depthwise_shapes(
    layer: Conv, source: Layout, scaling: DspScaling, dual_issue: bool
) -> Iterator[DepthwiseShape]:
    height = layer.window.size[0]
    most = len(REGISTERS) - 3 - _weight_registers(layer) - (height > 3) - dual_issue
    for tiling in tilings(layer, source, height, most if height <= MOST_ROWS else 0):
        shape = DepthwiseShape(tiling=tiling, scaling=scaling, dual_issue=dual_issue)
        if tiling.down == 1 and shape.columns[-1][0] <= LARGEST_OFFSET:
            yield shape


def _weight_registers(layer: Conv) -> int:
    height, width = layer.window.size
    return width if height > 1 else -(-width // 2)
