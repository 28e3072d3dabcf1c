"""Operators along the last axis."""

import numpy as np

from convert.graph import ArgMax, L2Norm, LogSoftmax, Softmax, fixed_point
from convert.graph.fixed_point import apply_scale, to_scale
from convert.read import rules
from convert.read.builder import Builder, as_rows
from convert.read.operators.elementwise.activations import (
    has_output,
    radius,
    signed_unit_output,
    unit_output,
)
from convert.read.rules import Support
from convert.read.source import Operator


def _softmax_factor(operator: Operator) -> float:
    """From a step of the input to Q5.26."""
    return getattr(operator.options, "beta", 1.0) * operator.input.scale * 2**26


def lower_softmax(operator: Operator, graph: Builder) -> None:
    scale, distances = to_scale(min(_softmax_factor(operator), 2**31 - 1)), np.arange(256)
    most = radius(5, scale.shift)
    exponentials = fixed_point.exponential(apply_scale(-distances, scale), 5) * (distances <= most)
    if operator.kind == "SOFTMAX":
        graph.add_unary(Softmax, operator, exponentials=exponentials)
    else:
        graph.add_unary(LogSoftmax, operator, exponentials=exponentials, scale=scale, radius=most)


def lower_l2_norm(operator: Operator, graph: Builder) -> None:
    graph.add_unary(L2Norm, operator)


def lower_arg_max(operator: Operator, graph: Builder) -> None:
    source = graph.view(operator.input)
    graph.add(ArgMax, [source], operator.output, (*source.shape[:2], 1))


def log_output(operator: Operator) -> bool:
    """The output's scale is 1/16 and its zero point 127."""
    return has_output(operator, 1 / 16, 127)


def positive_beta(operator: Operator) -> bool:
    """The input's scale, times any beta, is more than 2^-26."""
    return _softmax_factor(operator) > 1


def few_classes(operator: Operator) -> bool:
    """The last axis has at most 4,095 values."""
    return as_rows(operator.input.shape)[2] < 2**fixed_point.SUM_BITS


def gives_an_output(operator: Operator) -> bool:
    """Its result is an output of the model, which no other operator reads."""
    return [operand.dtype for operand in operator.outputs] in (["int8"], ["uint8"])


def last_axis_of_bytes(operator: Operator) -> bool:
    """It runs along the last axis, which has at most 256 values."""
    source, channels = operator.input, as_rows(operator.input.shape)[2]
    return (
        operator.inputs[1].values.ravel().tolist() in ([-1], [len(source.shape) - 1])
        and channels <= (128 if operator.output.dtype == "int8" else 256)
        and operator.output.size * channels == source.size
    )


_SHARES = (rules.same_shape, positive_beta, few_classes)

SUPPORT = {
    "SOFTMAX": Support(lower_softmax, rules.UNARY, (*_SHARES, unit_output)),
    "LOG_SOFTMAX": Support(lower_softmax, rules.UNARY, (*_SHARES, log_output)),
    "L2_NORMALIZATION": Support(
        lower_l2_norm, rules.UNARY, (rules.same_shape, signed_unit_output, few_classes)
    ),
    "ARG_MAX": Support(
        lower_arg_max,
        (rules.input_and_indices, gives_an_output, rules.quantised),
        (last_axis_of_bytes,),
        note="The index comes as one byte in place of the file's four or eight: an `int8_t`, or a "
        "`uint8_t` where there are more than 128 to choose from.",
    ),
}
