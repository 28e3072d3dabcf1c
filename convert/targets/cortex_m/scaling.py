"""TFLite's requantisation in two multiplications, each of which rounds as TFLite's two steps do.

The first is by twice the multiplier. That reads as a negative word, 2 ** 32 too small, so `smmlar`
adds the sum once more. The second is by a divisor, 2 ** (32 - right shift), and adds the zero
point. It rounds ties up, so a negative value first loses one, unless ReLU will clamp it anyway.
"""

from dataclasses import dataclass

import numpy as np

from convert.graph import Conv, Pair
from convert.graph.ranges import largest_sums


@dataclass(frozen=True, eq=False)
class DspScaling:
    columns: np.ndarray  # [channel, word of the table]: any left shift, multiplier, divisor
    uniform: tuple[int, int] | None  # in place of the columns, if every channel has the same two
    large: bool  # a factor of 1/4 or more: the value gains two bits, so that the divisor fits
    signed: bool
    zero: int  # as stored
    limits: Pair

    @property
    def instructions(self) -> int:
        """For one value, with its store."""
        return 4 + self.signed + 2 * self.large


def find_dsp_scaling(layer: Conv) -> DspScaling | None:
    """None if the sums leave no room for the two bits that a large factor needs."""
    multipliers, shifts = layer.multipliers, layer.shifts
    large = bool((shifts[multipliers > 0] > -2).any())
    left, right = np.maximum(shifts, 0), np.maximum(-shifts, 0)
    if large and (largest_sums(layer) >> 29).any():
        return None
    divisors = np.where(multipliers > 0, 1 << (30 if large else 32) >> right, 0)
    columns = np.stack([left, 2 * multipliers, divisors][not large :], axis=1)
    uniform = None
    if not large and (columns == columns[0]).all():
        uniform, columns = (int(columns[0, 0]), int(columns[0, 1])), columns[:, :0]
    zero = layer.output.zero_point + 128
    return DspScaling(columns, uniform, large, layer.is_signed, zero, layer.limits)
