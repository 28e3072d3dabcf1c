"""Two layers that one can stand for."""

from dataclasses import replace

import numpy as np

from convert.graph import Conv, Gather, Layer, Lookup, Pad, Pool, Reshape, Transpose, Window
from convert.graph.ranges import may_wrap

LARGEST_FUSED_POOL = 4  # a window's sums must fit in the AVR's registers


def fuse_lookup(first: Lookup | Conv, second: Lookup) -> Layer | None:
    if isinstance(first, Lookup):
        return replace(first, output=second.output, table=second.table[first.table + np.int16(128)])
    low, high = int(second.table[0]), int(second.table[-1])
    clamps = np.array_equal(second.table, np.arange(-128, 128).clip(low, high))
    if clamps and first.output.zero_point == second.output.zero_point:
        return replace(first, output=second.output, limits=_within(first.limits, (low, high)))
    return None


def fuse_gathers(first: Gather, second: Gather) -> Gather:
    return replace(
        first,
        output=second.output,
        rows=first.rows[second.rows],
        columns=first.columns[second.columns],
        channels=first.channels[second.channels],
    )


def fuse_transpose(first: Reshape | Transpose, dense: Conv) -> Conv | None:
    """A dense layer takes its input in any order, if its weights are in that order too."""
    if not dense.is_dense:
        return None
    source = first.inputs[0]
    weights = dense.weights.reshape(-1, source.size)
    if isinstance(first, Transpose):
        origins = np.arange(source.size).reshape(first.axes).transpose(first.order)
        weights = weights[:, np.argsort(origins, axis=None)]
    shaped = weights.reshape(-1, *source.shape)
    return replace(dense, inputs=first.inputs, weights=shaped, window=Window(source.shape[:2]))


def fuse_padding(pad: Pad, conv: Conv) -> Conv | None:
    source = pad.inputs[0]
    with_zeros = pad.value == source.zero_point == pad.output.zero_point
    if not with_zeros or source.shape[2] != pad.output.shape[2]:
        return None
    above, left = conv.window.padding
    window = replace(conv.window, padding=(above + pad.before[0], left + pad.before[1]))
    return replace(conv, inputs=pad.inputs, window=window)


def fuse_pooling(conv: Conv, pool: Pool) -> Conv | None:
    """Take the greatest sum of each window, and requantise that one alone."""
    size = pool.window.size
    axes = zip(pool.output.shape, pool.window.stride, size, strict=False)
    if (
        pool.kind != "max"
        or not all(count == 1 or stride == side for count, stride, side in axes)
        or pool.is_padded
        or max(size) > LARGEST_FUSED_POOL
        or (conv.pool, conv.window.dilation) != ((1, 1), (1, 1))
        or conv.output.zero_point != pool.output.zero_point
        or may_wrap(conv)
    ):
        return None
    return replace(conv, output=pool.output, pool=size, limits=_within(conv.limits, pool.limits))


def _within(inner: tuple[int, int], outer: tuple[int, int]) -> tuple[int, int]:
    """The one clamp that does what these two do in turn."""
    low, high = (min(max(limit, outer[0]), outer[1]) for limit in inner)
    return low, high
