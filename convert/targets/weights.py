"""A convolution's constants, for kernels that read inputs as unsigned bytes."""

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout


def has_four_bits(layer: Conv) -> bool:
    return bool(layer.weights.min() >= -8 and layer.weights.max() <= 7)


def pack_nibbles(values: np.ndarray) -> np.ndarray:
    """Their low four bits, two to a byte along the last axis. The first is the byte's low half."""
    nibbles = values.astype(np.uint8) & 15
    packed = nibbles[..., ::2].copy()
    packed[..., : values.shape[-1] // 2] |= nibbles[..., 1::2] << 4
    return packed


def folded_bias(layer: Conv) -> np.ndarray:
    """The bias with the input's zero point in it. It holds modulo 2 ** 32, as the sums do."""
    weight_sums = layer.weights.sum(axis=(1, 2, 3), dtype=np.int64)
    return layer.bias - (layer.inputs[0].zero_point + 128) * weight_sums


def dense_rows(layer: Conv, source: Layout) -> np.ndarray:
    """Weights as [row, output, byte of the row], with zeros on the row's margins."""
    outputs, height, width, channels = layer.weights.shape
    places = np.arange(width)[:, None] * source.pixel + np.arange(channels) * source.channel
    rows = np.zeros((height, outputs, source.size), np.int8)
    rows[:, :, source.origin + places] = layer.weights.swapaxes(0, 1)
    return rows


def scale_tables(layer: Conv) -> dict[str, np.ndarray]:
    """With one multiplier and one shift, if every channel has the same."""
    count = None if len(set(layer.scales)) > 1 else 1
    return {
        "bias": folded_bias(layer).astype(np.uint32),
        "multiplier": layer.multipliers[:count].astype(np.int32),
        "shift": layer.shifts[:count].astype(np.int8),
    }
