"""Convolution, depthwise convolution and dense layer alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from convert.graph.fixed_point import Scale, multiply_and_shift, wrap
from convert.graph.layers.base import Step
from convert.graph.layers.window import Window, Windowed
from convert.graph.tensor import PADDING, Pair, Row


@dataclass(frozen=True, eq=False, kw_only=True)
class Conv(Windowed):
    """Output channel o reads the input channels of group o // (output channels / groups), and is
    clamp(scale(bias + sum(weight * (input - its zero point))) + output zero point).
    """

    weights: np.ndarray  # int8 [output channel, down, across, input channel within the group]
    bias: np.ndarray  # int64, within int32
    scales: tuple[Scale, ...]  # one for each output channel
    groups: int = 1
    pool: Pair = (1, 1)  # a fused max-pool whose stride is its size; the output is the pooled one

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        (values,) = inputs
        height, width, channels = self.output.shape
        down, across = self.pool
        # Doubles hold these sums exactly, and multiply far faster than integers do.
        centred = (values - self.inputs[0].zero_point).astype(np.float64)
        grouped = centred.reshape(*values.shape[:2], self.groups, -1)
        weights = self.weights.reshape(self.groups, -1, *self.weights.shape[1:]).astype(np.float64)
        sums = np.zeros((*self.positions, *weights.shape[:2]))
        for (y, x), source, target in self.window.regions(values.shape, sums.shape):
            if self.groups == 1:  # the same sum, which `@` hands to a faster library
                sums[target] += (centred[source] @ weights[0, :, y, x].T)[:, :, None]
            else:
                sums[target] += np.einsum("yxgi,goi->yxgo", grouped[source], weights[:, :, y, x])
        sums = sums.reshape(height, down, width, across, channels).astype(np.int64) + self.bias
        scaled = multiply_and_shift(sums, self.multipliers, self.shifts)
        return wrap(scaled + self.output.zero_point).clip(*self.limits).max(axis=(1, 3))

    def steps(self) -> Iterator[Step]:
        if self.accumulates:
            yield from self.into_sums()
            return
        source, offsets = self.inputs[0], self.step_rows
        rows, padding = dict(enumerate(source.rows)), Row(source, PADDING)
        for row in self.output.rows:
            top = row.y * self.pool[0] * self.window.stride[0] - self.window.padding[0]
            yield Step(tuple(rows.get(top + offset, padding) for offset in offsets), row)

    @property
    def step_rows(self) -> list[int]:
        """The input rows of one step, counted from its first. A pool's rows share what they can."""
        return sorted(
            {
                pooled * self.window.stride[0] + tap * self.window.dilation[0]
                for pooled in range(self.pool[0])
                for tap in range(self.window.size[0])
            }
        )

    @property
    def row_step(self) -> int:
        """Among `step_rows`, from one row of the pool to the next."""
        return min(self.window.stride[0], self.window.size[0])

    @cached_property
    def multipliers(self) -> np.ndarray:
        return np.array([scale.multiplier for scale in self.scales], np.int64)

    @cached_property
    def shifts(self) -> np.ndarray:
        """To the left."""
        return np.array([scale.shift for scale in self.scales], np.int64)

    @cached_property
    def has_large_factors(self) -> bool:
        """Of a half or more."""
        return bool(self.shifts.max() >= 0)

    @property
    def is_signed(self) -> bool:
        """Whether a negative sum can matter."""
        return self.limits[0] < self.output.zero_point

    @property
    def positions(self) -> Pair:
        return self.output.shape[0] * self.pool[0], self.output.shape[1] * self.pool[1]

    @property
    def pooled(self) -> int:
        """Windows for each output value."""
        return prod(self.pool)

    @property
    def is_dense(self) -> bool:
        """Whether every output reads the whole input, once."""
        return (
            self.groups == 1
            and self.positions == (1, 1)
            and self.window == Window(self.inputs[0].shape[:2], self.window.stride)
        )

    @property
    def title(self) -> str:
        if self.is_dense:
            return "dense"
        depthwise = self.groups > 1 and self.weights.shape[3] == 1
        down, across = self.window.size
        title = f"{'depthwise' if depthwise else 'conv'} {down}x{across}"
        return title if self.pool == (1, 1) else f"{title} + max-pool"

    @property
    def taps(self) -> int:
        return self.pooled * self.weights[0].size

    @property
    def macs(self) -> int:
        return self.output.size * self.taps

    @property
    def accumulates(self) -> bool:
        return self.is_dense and self.inputs[0].shape[0] > 1

    def with_axes_swapped(self) -> Self:
        weights, window = self.weights.swapaxes(1, 2), self.window.with_axes_swapped()
        return replace(self, weights=weights, window=window, pool=self.pool[::-1])
