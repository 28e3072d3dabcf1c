"""Layers that weigh the channels of each pixel against each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from convert.graph.fixed_point import (
    SUM_BITS,
    Scale,
    apply_scale,
    inverse_square_root,
    logarithm,
    multiply_and_shift,
    normalise,
    shift_right,
)
from convert.graph.layers.base import BaseLayer


class OverChannels(BaseLayer):
    def with_axes_swapped(self) -> Self:
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Softmax(OverChannels):
    """To a scale of 1/256 and a zero point of -128."""

    exponentials: np.ndarray  # int64 [greatest input - input], 256 of Q0.31; 0 past the cut-off

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        below_greatest = inputs[0].max(axis=-1, keepdims=True) - inputs[0]
        return np.minimum(normalise(self.exponentials[below_greatest]), 255) - 128


@dataclass(frozen=True, eq=False, kw_only=True)
class LogSoftmax(OverChannels):
    """To a scale of 1/16 and a zero point of 127."""

    title = "log-softmax"

    exponentials: np.ndarray  # as Softmax has them
    scale: Scale  # from the input's steps to Q5.26
    radius: int  # an input further than this below the greatest gives the least output

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        below_greatest = inputs[0].max(axis=-1, keepdims=True) - inputs[0]
        total = shift_right(self.exponentials[below_greatest], SUM_BITS).sum(axis=-1, keepdims=True)
        logs = shift_right(apply_scale(-below_greatest, self.scale) - logarithm(total), 22) + 127
        return np.where(below_greatest > self.radius, -128, logs).clip(-128, 127)


class L2Norm(OverChannels):
    """Each pixel over its Euclidean length, to a scale of 1/128 and a zero point of 0."""

    title = "L2 normalisation"

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        centred = inputs[0] - self.inputs[0].zero_point
        multiplier, shift = inverse_square_root((centred**2).sum(axis=-1, keepdims=True))
        return multiply_and_shift(centred, multiplier, shift + 7).clip(-128, 127)


class ArgMax(OverChannels):
    """The index of the first greatest channel, plus the output's zero point."""

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return inputs[0].argmax(axis=-1) + self.output.zero_point
