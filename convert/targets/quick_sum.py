"""An add or subtract in two multiplications, proved against the exact one for every input."""

from dataclasses import dataclass

import numpy as np

from convert.graph import Binary
from convert.graph.layers.elementwise import ADD_HEADROOM


@dataclass(frozen=True)
class QuickSum:
    """With stored bytes a and b, let t = a * factors[0] + b * factors[1] + offset.

    The stored output, before its clamp, is t >> 16, unless bits 8 to 15 of t are less than
    `guard`: so near a rounding boundary, only the exact arithmetic can tell.
    """

    factors: tuple[int, int]
    offset: int
    guard: int


def every_sum(layer: Binary) -> tuple[list[float], np.ndarray]:
    """Each operand's real factor, and the int8 output for every two stored bytes."""
    assert layer.operand_scales
    first, second = (x.real * layer.scale.real * 2**ADD_HEADROOM for x in layer.operand_scales)
    a, b = (np.arange(-128, 128) - operand.zero_point for operand in layer.operands)
    return [first, -second if layer.kind == "sub" else second], layer.combine(a[:, None], b)


def quick_sum(layer: Binary) -> QuickSum | None:
    if layer.operand_scales is None:
        return None
    reals, outputs = every_sum(layer)
    factors = [round(real * 2**16) for real in reals]
    if max(map(abs, factors)) >= 1 << 21:  # t must fit 32 bits
        return None
    zeros = [operand.zero_point + 128 for operand in layer.operands]
    zero, exact, values = layer.output.zero_point + 128, outputs + 128, np.arange(256)
    limits = [limit + 128 for limit in layer.limits]
    products = np.add.outer(values * factors[0], values * factors[1])
    for guard in (1, 2, 3, 4, 8, 16):
        offset = (zero << 16) + (1 << 15) + 128 * guard - int(np.dot(zeros, factors))
        t = products + offset
        if (((t >> 16).clip(*limits) == exact) | ((t >> 8 & 255) < guard)).all():
            return QuickSum((factors[0], factors[1]), offset, guard)
    return None
