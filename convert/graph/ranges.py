"""What a convolution's own weights prove about its accumulators."""

from dataclasses import replace

import numpy as np

from convert.graph import Conv
from convert.graph.fixed_point import Scale, multiply_and_shift

VARIES = 1000  # in place of a channel's constant value; no int8 is this


def product_range(layer: Conv, least_input: int) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's least and greatest sum of products, over 256 inputs from `least_input` up."""
    weights = layer.weights.reshape(len(layer.weights), -1).astype(np.int64)
    ends = weights * least_input, weights * (least_input + 255)
    return np.minimum(*ends).sum(axis=1), np.maximum(*ends).sum(axis=1)


def accumulator_range(layer: Conv) -> tuple[np.ndarray, np.ndarray]:
    least, greatest = product_range(layer, -128 - layer.inputs[0].zero_point)
    return least + layer.bias, greatest + layer.bias


def largest_sums(layer: Conv) -> np.ndarray:
    """Each channel's, in size, after any shift to the left."""
    least, greatest = accumulator_range(layer)
    return np.maximum(-least, greatest) << layer.shifts.clip(min=0)


def may_wrap(layer: Conv) -> bool:
    """Whether 32 bits can overflow. If not, a greater sum never gives a lesser output."""
    least, greatest = accumulator_range(layer)
    headroom = 31 - layer.shifts.clip(min=0)
    return bool((np.maximum(-least, greatest) >> headroom).any())


def fold_constant_outputs(layer: Conv, bits: int) -> tuple[Conv, np.ndarray]:
    """Outputs that never change get no weights, and a factor of 2 ** -bits. With their values.

    Pruning leaves such outputs, with vanishing factors and vast biases.
    """
    zero_point, plain = layer.output.zero_point, Scale(1 << 30, 1 - bits)
    scaled = multiply_and_shift(accumulator_range(layer), layer.multipliers, layer.shifts)
    least, greatest = (scaled + zero_point).clip(*layer.limits)
    constant = least == greatest
    folded = replace(
        layer,
        weights=layer.weights * ~constant[:, None, None, None],
        bias=np.where(constant, least - zero_point << bits, layer.bias),
        scales=tuple(plain if c else s for c, s in zip(constant, layer.scales, strict=True)),
    )
    return folded, np.where(constant, least, VARIES)
