"""Pools and reductions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Literal, Self

import numpy as np

from convert.graph.fixed_point import Scale, apply_scale
from convert.graph.layers.base import Step
from convert.graph.layers.window import Windowed


@dataclass(frozen=True, eq=False, kw_only=True)
class Pool(Windowed):
    """Taps that fall on padding do not count.

    max: the greatest tap. average: the sum of the taps over their count, half away from zero.
    mean: scale(sum(tap - input zero point)) + output zero point, with no padding.
    """

    kind: Literal["max", "average", "mean"]
    scale: Scale | None = None  # for mean; it includes any division by the count

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        (values,), shape = inputs, self.output.shape
        greatest, sums, counts = np.full(shape, -128), np.zeros(shape, int), np.zeros(shape, int)
        for _, source, target in self.window.regions(values.shape, shape):
            greatest[target] = np.maximum(greatest[target], values[source])
            sums[target] += values[source]
            counts[target] += 1
        if self.kind == "max":
            pooled = greatest
        elif self.scale is None:
            pooled = np.sign(sums) * ((np.abs(sums) + counts // 2) // counts)
        else:
            centred = sums - counts * self.inputs[0].zero_point
            pooled = apply_scale(centred, self.scale) + self.output.zero_point
        return pooled.clip(*self.limits)

    def steps(self) -> Iterator[Step]:
        """The argument is how many rows the window covers."""
        if self.accumulates:
            yield from self.into_sums()
            return
        window, source_rows = self.window, self.inputs[0].rows
        most = min(window.size[0], len(source_rows))
        for row in self.output.rows:
            top = row.y * window.stride[0] - window.padding[0]
            covered = source_rows[max(top, 0) : top + window.size[0]]
            yield Step((*covered, *[None] * (most - len(covered))), row, (len(covered),))

    @property
    def title(self) -> str:
        return self.kind if self.kind == "mean" else f"{self.kind}-pool"

    @property
    def taps(self) -> int:
        return prod(self.window.size)

    @property
    def accumulates(self) -> bool:
        whole = self.window.size[0] == self.inputs[0].shape[0] and self.window.padding[0] == 0
        return whole and self.window.size[0] > 2 and self.positions == (1, 1)

    def with_axes_swapped(self) -> Self:
        return replace(self, window=self.window.with_axes_swapped())
