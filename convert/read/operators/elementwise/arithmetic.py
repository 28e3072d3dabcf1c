"""Operators of two operands, value by value."""

from typing import Any

import numpy as np

from convert.graph import Binary, Constant, Layer, MinMax, Prelu, SquaredDifference, Tensor
from convert.graph.fixed_point import to_scale
from convert.graph.layers.elementwise import ADD_HEADROOM, SQUARE_HEADROOM
from convert.read import rules
from convert.read.builder import Builder, as_rows, fused_limits
from convert.read.rules import Support
from convert.read.source import Operator


def two_operands(operator: Operator) -> bool:
    """There are two int8 inputs with one scale each."""
    inputs = operator.inputs
    return len(inputs) == 2 and all(x.dtype == "int8" and rules.has_one_scale(x) for x in inputs)


def broadcasts(operator: Operator) -> bool:
    """The inputs broadcast to the output, along all or none of the axes before the last two."""
    shapes = [operand.shape for operand in operator.inputs]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        return False
    return as_rows(shape) == as_rows(operator.output.shape) and all(
        as_rows(each)[0] in (1, as_rows(shape)[0]) for each in shapes
    )


def sum_in_range(operator: Operator) -> bool:
    """Each input's scale is less than 2^19 times the output's."""
    return all(operand.scale < 2**19 * operator.output.scale for operand in operator.inputs)


def square_in_range(operator: Operator) -> bool:
    """The square of each input's scale is less than 2^40 times the output's scale."""
    return all(operand.scale**2 < 2**40 * operator.output.scale for operand in operator.inputs)


def slope_in_range(operator: Operator) -> bool:
    """The input's scale is less than 2^22 times the output's."""
    return operator.input.scale < 2**22 * operator.output.scale


def _layer(operator: Operator) -> tuple[type[Layer], dict[str, Any]]:
    """Its kind and its settings."""
    a, b, output = (operand.scale for operand in (*operator.inputs, operator.output))
    kind, common = operator.kind.lower(), 2 * max(a, b)
    in_common = {"operand_scales": (to_scale(a / common), to_scale(b / common))}
    match operator.kind:
        case "MINIMUM" | "MAXIMUM":
            return MinMax, {"kind": kind}
        case "PRELU":
            return Prelu, {"above": to_scale(a / output), "below": to_scale(a * b / output)}
        case "SQUARED_DIFFERENCE":
            scale = to_scale(common * common / (4**SQUARE_HEADROOM * output))
            return SquaredDifference, {"scale": scale, **in_common}
    settings = {"kind": kind, "limits": fused_limits(operator)}
    if operator.kind == "MUL":
        return Binary, {"scale": to_scale(a * b / output), **settings}
    return Binary, {"scale": to_scale(common / (2**ADD_HEADROOM * output)), **settings, **in_common}


def lower_arithmetic(operator: Operator, graph: Builder) -> None:
    layer, settings = _layer(operator)
    operands = list(operator.inputs)
    if any(operand.constant for operand in operands):
        first = not operands[1].constant
        constant = operands.pop(0 if first else 1)
        values = constant.values.reshape(as_rows(constant.shape))
        settings |= {"constant": Constant(values, constant.zero_point), "constant_first": first}
    graph.add(layer, list(map(graph.view, operands)), operator.output, **settings)


def tabulate(operator: Operator, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    layer, settings = _layer(operator)
    *inputs, output = (
        Tensor("", (1, 1, len(a)), each.zero_point) for each in operator.inputs + operator.outputs
    )
    return layer(name="", inputs=tuple(inputs), output=output, **settings).compute([a, b])


def _support(*own: rules.Rule) -> Support:
    form = (rules.one_output, two_operands, rules.quantised)
    return Support(lower_arithmetic, form, (broadcasts, *own), function=tabulate)


SUPPORT = {
    **dict.fromkeys(("ADD", "SUB"), _support(rules.known_activation, sum_in_range)),
    "MUL": _support(rules.known_activation, rules.modest_gain),
    **dict.fromkeys(("MINIMUM", "MAXIMUM"), _support(rules.same_quantisation)),
    "PRELU": _support(rules.modest_gain, slope_in_range),
    "SQUARED_DIFFERENCE": _support(square_in_range),
}
