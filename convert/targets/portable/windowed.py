"""Convolutions, dense layers and pools in C."""

import numpy as np

from convert.graph import Conv, Pool
from convert.graph.ranges import largest_sums, may_wrap
from convert.plan.layout import Layout
from convert.targets.portable.costs import Tuning
from convert.targets.portable.recipe import NARROW, SCALES, Recipe
from convert.targets.weights import dense_rows, pack_nibbles, scale_tables

OutputRange = tuple[int, int, int]  # first output, end, and how many outputs share each input


def conv_recipe(layer: Conv, source: Layout, tuning: Tuning) -> Recipe:
    if layer.is_dense:
        weights = dense_rows(layer, source)
    else:
        weights = layer.weights.reshape(1, len(layer.weights), -1)
    # The weights of a block of outputs alternate, so one pointer serves them all.
    blocks = _blocks(layer, tuning)
    pieces = [
        row[first:end].reshape(-1, size, row.shape[1]).swapaxes(1, 2)
        for row in weights
        for first, end, size in blocks
    ]
    if tuning.four_bit:
        pieces = [pack_nibbles(piece).view(np.int8) for piece in pieces]
    pixels = _pixels(layer, tuning)
    scaler = "scale_down" if tuning.wide and _only_shrinks(layer) else "scale"
    context = {
        "blocks": blocks,
        "pixels": pixels,
        "unroll": tuning.unroll,
        "per_byte": 2 if tuning.four_bit else 1,
        "clamps_early": not (layer.is_signed or may_wrap(layer)),
        "scaler": scaler,
    }
    return Recipe(
        "dense" if layer.is_dense else "conv",
        SCALES | {scaler},
        tables={"weights": np.concatenate(pieces, axis=None), **scale_tables(layer)},
        context=context,
        parts=sum(
            pixels * size * (1 + _products(layer, source, size, tuning.unroll))
            for *_, size in blocks
        ),
        sums=4 * layer.output.size,
    )


def pool_recipe(layer: Pool, tuning: Tuning) -> Recipe:
    routines = SCALES if layer.kind == "mean" else NARROW
    width = layer.window.size[1]
    unrolled = tuning.wide and not layer.is_padded and width <= 2 * tuning.unroll
    context = {"padded": layer.is_padded, "unrolled": unrolled}
    parts = width if unrolled else 0
    return Recipe("pool", routines, context=context, parts=parts, sums=4 * layer.output.size)


def whole_blocks(layer: Conv, tuning: Tuning) -> int:
    """Those that slices can share out. A dense layer waits for its weights, and gains nothing."""
    _, end, size = _blocks(layer, tuning)[0]
    return 1 if layer.is_dense else end // size


def _only_shrinks(layer: Conv) -> bool:
    shifts_fit = layer.shifts.min() >= -29 and not layer.has_large_factors
    return shifts_fit and largest_sums(layer).max() < 1 << 29


def _pixels(layer: Conv, tuning: Tuning) -> int:
    """Windows side by side that share each weight: two, where four outputs share each input."""
    if tuning.most_pixels == 1:
        return 1
    if layer.pool != (1, 1):
        return 2 - layer.pool[1] % 2
    width = layer.output.shape[1]
    sizes = range(tuning.most_pixels if len(layer.weights) == layer.groups else 2, 1, -1)
    return next((size for size in sizes if -width % size <= width / 7), 1)


def _blocks(layer: Conv, tuning: Tuning) -> list[OutputRange]:
    count = len(layer.weights)
    if (tuning.wide or tuning.four_bit) and layer.groups == 1 and count > 4 and count % 4:
        return [(0, count - count % 4, 4), (count - count % 4, count, count % 4)]
    return [(0, count, next(n for n in (4, 3, 2, 1) if count // layer.groups % n == 0))]


def _products(layer: Conv, source: Layout, block: int, unroll: int) -> int:
    """How many products the templates write out for one output of a block."""
    if layer.is_dense:
        return _unrolled(source.size, 1, unroll)
    _, height, width, depth = layer.weights.shape
    pitch = layer.window.dilation[1] * source.pixel
    if depth == 1 or width == 1 or pitch == depth * source.channel:
        in_row = _unrolled(width * depth, pitch if depth == 1 else source.channel, unroll)
    else:
        in_row = _unrolled(depth, source.channel, unroll)
    return in_row * height if height * width * depth * block <= 3 * unroll else in_row


def _unrolled(count: int, step: int, unroll: int) -> int:
    """One turn of the loop over `count` inputs that lie `step` apart, and those after it."""
    if count < 2 * unroll:
        return count
    last = count % unroll or (unroll if step > 1 else 0)
    return unroll + last
