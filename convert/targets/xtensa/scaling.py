"""TFLite's requantisation as the Xtensa's kernels do it. targets/scalar/scaling.py has the formula.

A sum comes out multiplied by 2^gain, so that the upper word of its product with the multiplier
holds all that the two roundings depend on. A factor of a half or more is rounded only once, after
the sum has been shifted left.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convert.graph import Conv, Scale
from convert.graph.ranges import largest_sums
from convert.targets.weights import folded_bias

LEAST_GAIN = 2
BYTE_GAIN = 8  # which a weight has in the upper byte of a halfword
LARGEST_SHIFT_AT_BYTE_GAIN = 15


@dataclass(frozen=True, eq=False)
class XtensaScaling:
    layer: Conv  # as given, but that an output which never changes has no weights

    @cached_property
    def bias(self) -> np.ndarray:
        """For inputs as they are stored."""
        return folded_bias(self.layer)

    @property
    def record_bytes(self) -> int:
        return 24 if self.layer.has_large_factors else 16

    @cached_property
    def takes_byte_gain(self) -> bool:
        usual = (
            not self.layer.has_large_factors
            and self.layer.shifts.min() >= -LARGEST_SHIFT_AT_BYTE_GAIN
        )
        return bool(usual and largest_sums(self.layer).max() < 1 << 31 - BYTE_GAIN)

    def records(self, bias: np.ndarray, gain: int) -> np.ndarray:
        """For each output, its bias and its factors.

        With large factors, two more words: what first multiplies the sum, and the sign bit if a
        negative sum is rounded away from zero.
        """
        words = [bias << gain, *factors(self.layer.scales, self.layer.output.zero_point, gain)]
        if self.layer.has_large_factors:
            words += [1 << self.layer.shifts.clip(min=0), (self.layer.shifts < 0) << 31]
        return np.stack(words, axis=1).astype("<i4")


def factors(scales: Sequence[Scale], zero_point: int, gain: int) -> list[np.ndarray]:
    """The multipliers, what to add to the upper word of each product, and how far to shift that."""
    multipliers, shifts = np.array([(scale.multiplier, max(-scale.shift, 0)) for scale in scales]).T
    half = 1 << gain - 2
    rounding = half * (shifts > 0) + ((2 * zero_point + 1) * half << shifts)
    return [multipliers, rounding, gain - 1 + shifts]
