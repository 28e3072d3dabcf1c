"""Pools, and reductions along any axes."""

from math import prod

from convert.graph import Pair, Pool, Scale, Shape, Tensor, Transpose, Window
from convert.graph.fixed_point import to_scale
from convert.read import rules
from convert.read.builder import INT8, Builder, as_rows, fused_limits
from convert.read.operators.windows import WINDOWED, window, window_fits
from convert.read.rules import Support
from convert.read.source import Operator


def _reduced_axes(operator: Operator) -> list[int]:
    """Without axes of length 1, which make no difference."""
    shape = operator.input.shape
    axes = {int(axis) % len(shape) for axis in operator.inputs[1].values.flat}
    return sorted(axis for axis in axes if shape[axis] > 1)


def _reduced_count(operator: Operator) -> int:
    return prod(operator.input.shape[axis] for axis in _reduced_axes(operator))


def same_channels(operator: Operator) -> bool:
    """The output has the input's channels."""
    return operator.input.shape[3] == operator.output.shape[3]


def axes_exist(operator: Operator) -> bool:
    """The axes to reduce are axes of the input."""
    rank, axes = len(operator.input.shape), operator.inputs[1].values
    return axes.size <= 2 * rank and all(-rank <= axis < rank for axis in axes.flat)


def reduced_size(operator: Operator) -> bool:
    """The output holds what the axes leave, and each value sums up fewer than 2^23."""
    count = _reduced_count(operator)
    return operator.output.size * count == operator.input.size and count < 2**23


def lower_pool(operator: Operator, graph: Builder) -> None:
    kind, limits = "max" if operator.kind == "MAX_POOL_2D" else "average", fused_limits(operator)
    graph.add_unary(Pool, operator, kind=kind, window=window(operator), limits=limits)


def lower_reduction(operator: Operator, graph: Builder) -> None:
    tensor, (down, across) = _arrange(operator, graph)
    height, width, channels = tensor.shape
    mean = operator.kind != "REDUCE_MAX"
    graph.add(
        Pool,
        [tensor],
        operator.output,
        (height // down, width // across, channels),
        kind="mean" if mean else "max",
        window=Window((down, across), stride=(down, across)),
        limits=INT8,
        scale=_mean_scale(operator) if mean else None,
    )


def _arrange(operator: Operator, graph: Builder) -> tuple[Tensor, Pair]:
    """A view of the input, and a window on it that covers just the reduced axes."""
    shape, axes, count = operator.input.shape, _reduced_axes(operator), _reduced_count(operator)
    height, width, _ = as_rows(shape)
    down = prod(shape[axis] for axis in axes if axis < len(shape) - 2)
    across = width if len(shape) - 2 in axes else 1
    if down in (1, height) and down * across == count:
        return graph.view(operator.input), (down, across)
    if prod(shape[axes[0] : axes[-1] + 1]) == count:
        view: Shape = prod(shape[: axes[0]]), count, prod(shape[axes[-1] + 1 :])
        return graph.view(operator.input, view), (1, count)
    source, view = graph.view(operator.input), (operator.output.size, count, 1)
    order = (*(axis for axis in range(len(shape)) if axis not in axes), *axes)
    moved = graph.append(
        Transpose, [source], view, source.zero_point, "_axes", axes=shape, order=order
    )
    return moved, (1, count)


def _mean_scale(operator: Operator) -> Scale:
    """TFLite Micro divides the multiplier by the count, and does not normalise it again."""
    scale = to_scale(operator.input.scale / operator.output.scale)
    count = _reduced_count(operator) if operator.kind == "MEAN" else 1
    shift = min(count.bit_length() - 1, 31 + scale.shift)
    return Scale((scale.multiplier << shift) // count, scale.shift - shift)


_POOL = Support(
    lower_pool,
    (*rules.UNARY, *WINDOWED),
    (rules.one_batch, window_fits, same_channels, rules.same_quantisation, rules.known_activation),
)
_REDUCTION = (*rules.INDEXED, axes_exist)

SUPPORT = {
    "MAX_POOL_2D": _POOL,
    "AVERAGE_POOL_2D": _POOL,
    **dict.fromkeys(
        ("MEAN", "SUM"), Support(lower_reduction, _REDUCTION, (reduced_size, rules.modest_gain))
    ),
    "REDUCE_MAX": Support(lower_reduction, _REDUCTION, (reduced_size, rules.same_quantisation)),
}
