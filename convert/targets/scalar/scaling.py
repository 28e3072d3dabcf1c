"""TFLite's requantisation, in one multiplication.

With a multiplier M and a right shift s, its two roundings come to one:

    (sum M + 2^30 + 2^(30 + s)) >> (31 + s), less 2^31 inside the brackets for a negative sum

A processor with long products takes the upper word of 4 sum M, adds the rest and shifts.

The Cortex-M0+ has only the lower word. Its sums start from `-base`, so that those which do not
saturate lie from 0 to `limit`. Then `sum * factor` is the byte in 8.24, too high by less than
`guard`. Only where the fraction is no more than that does it need the exact arithmetic.

A factor of a half or more has no right shift. The sum is first shifted left, and is rounded once.
"""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil, floor

import numpy as np

from convert.graph import Conv, Scale
from convert.graph.ranges import fold_constant_outputs, largest_sums, may_wrap
from convert.targets.weights import folded_bias

LARGEST_SHIFT = 21  # so that the sums which do not saturate span under 2^31
SUM_BITS = 28  # Winograd's sums come out eight times too large


@dataclass(frozen=True, eq=False)
class Scaling:
    layer: Conv  # as given, but that an output which never changes has no weights
    bias: np.ndarray  # with the input's zero point in it, and any base
    records: np.ndarray  # [output, word]: only one, if all are the same
    slow: float = 0  # the share of sums that need the exact arithmetic

    @property
    def limits(self) -> tuple[int, int]:
        """As stored."""
        return self.layer.limits[0] + 128, self.layer.limits[1] + 128

    @property
    def step(self) -> int:
        """Bytes from one output's record to the next."""
        return 4 * self.records.shape[1] if len(self.records) > 1 else 0


def for_one_product(layer: Conv) -> Conv | None:
    """With its constant outputs folded. None for the very least factors, and sums of 29 bits."""
    if may_wrap(layer):
        return None
    layer, _ = fold_constant_outputs(layer, bits=2)
    too_wide = (largest_sums(layer) >> SUM_BITS).any()
    return None if too_wide or layer.shifts.min() < -LARGEST_SHIFT else layer


def find_scaling(given: Conv, long_products: bool) -> Scaling | None:
    if not (layer := for_one_product(given)):
        return None
    zero, bias, slow = layer.output.zero_point + 128, folded_bias(layer), 0.0
    if long_products:
        records = np.array([_long_record(scale, zero) for scale in layer.scales])
    else:
        records = np.array([_short_record(scale, zero, layer.is_signed) for scale in layer.scales])
        bias, slow = bias - records[:, -1], float(records[:, 2].mean() / 2**32)
    same = (records == records[0]).all()
    return Scaling(layer, bias, (records[:1] if same else records).astype(np.uint32), slow)


def _long_record(scale: Scale, zero: int) -> tuple[int, int, int]:
    """The multiplier, what to add to the upper word, and the shifts.

    Their low byte is for that word, and the next for the sum. Their upper half is all ones if a
    negative sum is rounded away from zero.
    """
    left, right = max(scale.shift, 0), max(-scale.shift, 0)
    shifts = 0xFFFF0000 * (right > 0) | 2 + left << 8 | right + 1
    return scale.multiplier, (right > 0) + (1 << right) + (zero << right + 1), shifts


def _short_record(scale: Scale, zero: int, signed: bool) -> tuple[int, int, int, int, int]:
    """The factor, the limit, the guard above the zero point and the shift, M, and the base."""
    left, shift = max(scale.shift, 0), max(-scale.shift, 0)
    real = Fraction(scale.multiplier << left, 1 << 31 + shift)
    offset = zero + Fraction(1, 2) + Fraction(shift > 0, 2 << shift)
    base = floor(-offset / real)
    limit = max(ceil((255 - offset) / real), 0) - base
    factor = ceil(real * 2**24)
    error = limit * (factor - real * 2**24) + factor + (signed << 24 - shift)
    guard = ceil(error / 256)
    if guard >= 1 << 15:  # so coarse that the product could overflow
        factor, guard = left, 0xFFFF  # always the exact arithmetic, which takes that left shift
    return factor, limit, guard << 16 | zero << 8 | shift, scale.multiplier, base
