"""Operators that move bytes and compute nothing."""

from math import prod

from convert.graph import Concatenate, Pad, Transpose
from convert.read import rules
from convert.read.builder import Builder, as_rows
from convert.read.rules import Support
from convert.read.source import RESHAPES, Operator


def _order(operator: Operator) -> list[int]:
    rank = len(operator.input.shape)
    return [
        axis + rank if axis < 0 else axis for axis in operator.inputs[1].values.ravel().tolist()
    ]


def permutes(operator: Operator) -> bool:
    """The order names each axis once, and gives the output's shape."""
    shape, order = operator.input.shape, _order(operator)
    return sorted(order) == list(range(len(shape))) and operator.output.shape == tuple(
        shape[axis] for axis in order
    )


def paddings_fit(operator: Operator) -> bool:
    """No padding is negative, and together they give the output's shape."""
    shape, paddings = operator.input.shape, operator.inputs[1].values
    return (
        paddings.shape == (len(shape), 2)
        and bool((paddings >= 0).all())
        and operator.output.shape
        == tuple(length + sum(pair) for length, pair in zip(shape, paddings.tolist(), strict=True))
    )


def input_paddings_and_value(operator: Operator) -> bool:
    """The inputs are an int8 tensor, a constant list of integers and one constant int8 value."""
    values = [(each.dtype, each.constant, each.size) for each in operator.inputs[2:]]
    return (
        values == [("int8", True, 1)]
        and rules.is_values(operator.input)
        and rules.is_indices(operator.inputs[1])
    )


def int8_inputs(operator: Operator) -> bool:
    """The inputs are int8."""
    return bool(operator.inputs) and all(map(rules.is_values, operator.inputs))


def _part_shapes(operator: Operator) -> tuple[int, list[tuple[int, ...]]]:
    """The axis, and the inputs' shapes. Those that are packed gain that axis."""
    axis = operator.options.axis % len(operator.output.shape)
    added = (1,) if operator.kind == "PACK" else ()
    return axis, [(*each.shape[:axis], *added, *each.shape[axis:]) for each in operator.inputs]


def parts_fit(operator: Operator) -> bool:
    """The inputs differ only along the axis, and together give the output's shape."""
    shape = operator.output.shape
    if not -len(shape) <= operator.options.axis < len(shape):
        return False
    axis, parts = _part_shapes(operator)
    return (
        all(len(part) == len(shape) for part in parts)
        and all((*part[:axis], shape[axis], *part[axis + 1 :]) == shape for part in parts)
        and sum(part[axis] for part in parts) == shape[axis]
    )


def no_activation(operator: Operator) -> bool:
    """There is no fused activation."""
    return not operator.activation


def lower_reshape(operator: Operator, graph: Builder) -> None:
    """Whatever reads the result asks for the view that it needs."""
    source = operator.input
    graph.tensors[operator.output] = graph.tensors.get(source) or graph.view(source)


def lower_transpose(operator: Operator, graph: Builder) -> None:
    shape = operator.input.shape
    moved = [axis for axis in _order(operator) if shape[axis] > 1]
    axes = sorted(moved)
    if moved == axes:
        lower_reshape(operator, graph)
        return
    lengths = tuple(shape[axis] for axis in axes)
    graph.add_unary(Transpose, operator, axes=lengths, order=tuple(map(axes.index, moved)))


def lower_pad(operator: Operator, graph: Builder) -> None:
    given, before = operator.inputs[2:], (0, 0, 0, *operator.inputs[1].values[:, 0].tolist())[-3:]
    value = int(given[0].values.item()) if given else operator.output.zero_point
    graph.add_unary(Pad, operator, before=before, value=value)


def lower_concatenation(operator: Operator, graph: Builder) -> None:
    shape, (axis, parts) = operator.output.shape, _part_shapes(operator)
    outer, channels = prod(shape[:axis]), shape[-1]
    if len(parts) == 1:
        lower_reshape(operator, graph)
        return
    if outer == 1 and axis == len(shape) - 2 and all(part[axis] == 1 for part in parts):
        # The steps of a sequence, which as rows need no copy.
        views, along = [(1, 1, channels)] * len(parts), 0
    elif axis >= len(shape) - 2 or outer == 1:
        views, along = list(map(as_rows, parts)), max(0, axis + 3 - len(shape))
    else:
        views, along = [(outer, 1, prod(part) // outer) for part in parts], 2
    height, width, channels = (
        sum(view[along] for view in views) if each == along else views[0][each] for each in range(3)
    )
    inputs = list(map(graph.view, operator.inputs, views))
    graph.add(Concatenate, inputs, operator.output, (height, width, channels), axis=along)


_RESHAPE = Support(
    lower_reshape,
    rules.UNARY,
    (rules.same_size, rules.same_zero_point),
    note="It costs nothing. SHAPE, STRIDED_SLICE, PACK and any other operators that only compute "
    "the new shape fold away.",
)

_PARTS = (rules.one_output, int8_inputs, rules.quantised)
_JOINS = (parts_fit, rules.same_quantisation)
_PADS = (paddings_fit, rules.one_batch, rules.same_zero_point)

SUPPORT = {
    "CONCATENATION": Support(lower_concatenation, _PARTS, (*_JOINS, no_activation)),
    "PACK": Support(lower_concatenation, _PARTS, _JOINS),
    "PAD": Support(lower_pad, rules.INDEXED, _PADS),
    "PADV2": Support(
        lower_pad, (rules.one_output, input_paddings_and_value, rules.quantised), _PADS
    ),
    "TRANSPOSE": Support(lower_transpose, rules.INDEXED, (permutes, rules.same_zero_point)),
    **dict.fromkeys(RESHAPES, _RESHAPE),
}
