"""A layer's constants as one stream of bytes, in the order in which its kernel reads them."""

import numpy as np

from convert.graph import Conv
from convert.graph.ranges import accumulator_range, product_range
from convert.targets.weights import folded_bias

ALWAYS_EXACT = 0xFFFFFF  # in place of a quick multiplier, for a factor of a half or more


def sum_bytes(layer: Conv) -> int:
    """Three, where the weights prove that the sums fit; partial sums may wrap on the way."""
    ranges = [accumulator_range(layer)]
    if layer.pool != (1, 1):  # a pool compares sums before they have their bias
        ranges.append(product_range(layer, 0))
    return 3 if np.abs(ranges).max() < 1 << 23 else 4


def weight_bytes(weights: np.ndarray, signed: bool) -> np.ndarray:
    return weights.view(np.uint8) if signed else weights.view(np.uint8) ^ 0x80


def scale_records(layer: Conv, width: int, excess: np.ndarray | int = 0) -> np.ndarray:
    """For each channel: bias, the factor in 2 ** -24ths, then TFLite's multiplier and shift.

    The bias takes back the `excess` that the kernel's sums have.
    """
    multipliers, shifts = layer.multipliers, layer.shifts
    quick = np.where(shifts < 0, multipliers >> 7 - np.minimum(shifts, 0), ALWAYS_EXACT)
    quick[multipliers == 0] = 0
    fields = (folded_bias(layer) - excess, width), (quick, 3), (multipliers, 4), (shifts, 1)
    return np.hstack([little_endian(values, size) for values, size in fields])


def little_endian(values: np.ndarray, size: int) -> np.ndarray:
    return (values[:, None] >> 8 * np.arange(size)).astype(np.uint8)
