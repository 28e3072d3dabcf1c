"""An add or subtract as one sum of two products, proved against the exact one for every input."""

from dataclasses import dataclass

import numpy as np

from convert.graph import Binary
from convert.targets.quick_sum import every_sum
from convert.targets.xtensa.by_lane import DIGIT, DIGIT_BITS, LANES

WORD_DROPPED = 9  # bits that the upper word of a product loses, when a byte is moved to the top
LARGEST_FACTOR = 8


@dataclass(frozen=True)
class Addition:
    """With stored bytes a and b, the signed output before its clamp is

    ((a * factors[0] >> dropped) + (b * factors[1] >> dropped) + offset) >> shift
    """

    factors: tuple[int, int]
    offset: int
    shift: int

    def lanes(self, layer: Binary) -> np.ndarray:
        """For PIE: the factors' digits, and then vectors of the limits and the offset's digits."""
        low, high = np.array(self.factors) & DIGIT, np.array(self.factors) >> DIGIT_BITS
        upper = self.offset + (128 << self.shift) >> DIGIT_BITS  # for the output as it is stored
        numbers = [*low, *high, 1, 256, 0, 0]
        limits = [limit + 128 for limit in layer.limits]
        vectors = [*limits, upper & 255, upper >> 8, self.offset & DIGIT]
        return np.append(numbers, np.repeat(vectors, LANES)).astype("<i2")


def in_words(layer: Binary) -> Addition | None:
    return _prove(layer, factor_bits=30, dropped=WORD_DROPPED)


def in_lanes(layer: Binary) -> Addition | None:
    return _prove(layer, factor_bits=2 * DIGIT_BITS - 1, dropped=0)


def _prove(layer: Binary, factor_bits: int, dropped: int) -> Addition | None:
    """None if no offset gives every exact result, as where ties are rounded away from zero."""
    if layer.operand_scales is None or not layer.is_elementwise:
        return None
    (reals, exact), values = every_sum(layer), np.arange(256)
    largest = max(*map(abs, reals), 1)
    if largest >= LARGEST_FACTOR:
        return None
    fraction_bits = factor_bits - int(largest).bit_length()
    first, second = (round(real * 2**fraction_bits) for real in reals)
    products = np.add.outer(values * first >> dropped, values * second >> dropped)

    (least, greatest), shift = layer.limits, fraction_bits - dropped
    # Each result bounds the offset from below and from above, unless the clamp hides the error.
    bounds = (exact << shift) - products
    above, below = bounds[exact > least], bounds[exact < greatest] + (1 << shift)
    if not above.size or not below.size or above.max() >= below.min():
        return None
    return Addition((first, second), int(above.max()), shift)
