"""Rules that many operators share.

A rule tells whether an operator keeps it. Its docstring is both the error message and the
line in docs/operators.md.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod

import numpy as np

from convert.read.builder import ACTIVATIONS, Builder
from convert.read.lookup_tables import Function
from convert.read.source import Operand, Operator

Rule = Callable[[Operator], bool]


@dataclass(frozen=True)
class Support:
    """What kibinet asks of one kind of operator, and how it turns it into layers."""

    lower: Callable[[Operator, Builder], None] | None  # None if it is always a table
    form: tuple[Rule, ...]  # each of these relies on those before it
    rules: tuple[Rule, ...] = ()  # these rely on the form alone, so all are checked
    note: str = ""
    function: Function | None = None  # for its table, where it is a function of one byte


def wording(rule: Rule) -> str:
    return " ".join(str(rule.__doc__).split())


def is_data(operand: Operand) -> bool:
    return operand.dtype == "int8" and not operand.constant


def is_values(operand: Operand) -> bool:
    """Computed, or a constant that can stand where a computed tensor would."""
    return operand.dtype == "int8" and (not operand.constant or has_one_scale(operand))


def is_indices(operand: Operand) -> bool:
    return operand.dtype in ("int32", "int64") and operand.constant


def has_one_scale(operand: Operand) -> bool:
    return (
        len(operand.scales) == len(operand.zero_points) == 1
        and 1e-18 <= operand.scale <= 1e18
        and -128 <= operand.zero_point <= 127
    )


def one_output(operator: Operator) -> bool:
    """There is one int8 output."""
    return len(operator.outputs) == 1 and is_data(operator.output)


def one_input(operator: Operator) -> bool:
    """There is one int8 input."""
    return len(operator.inputs) == 1 and is_values(operator.input)


def input_and_indices(operator: Operator) -> bool:
    """The inputs are an int8 tensor and a constant list of integers."""
    return (
        len(operator.inputs) == 2 and is_values(operator.input) and is_indices(operator.inputs[1])
    )


def quantised(operator: Operator) -> bool:
    """Each 8-bit tensor but a constant has one positive scale and one zero point in its range."""
    return all(
        has_one_scale(operand)
        for operand in operator.inputs + operator.outputs
        if operand.dtype in ("int8", "uint8") and not operand.constant
    )


def same_size(operator: Operator) -> bool:
    """The output has as many values as the input."""
    return operator.input.size == operator.output.size


def same_shape(operator: Operator) -> bool:
    """The output has the input's shape."""
    return operator.input.shape == operator.output.shape


def same_quantisation(operator: Operator) -> bool:
    """Inputs and output share one scale and zero point."""
    output = operator.output
    return all(
        operand.zero_point == output.zero_point
        and np.isclose(operand.scale, output.scale, atol=1e-6)
        for operand in filter(is_values, operator.inputs + operator.outputs)
    )


def same_zero_point(operator: Operator) -> bool:
    """Input and output share one zero point."""
    return operator.input.zero_point == operator.output.zero_point


def one_batch(operator: Operator) -> bool:
    """The batch, and any other axis before the last three, has a length of 1."""
    return prod(operator.input.shape[:-3]) == prod(operator.output.shape[:-3]) == 1


def known_activation(operator: Operator) -> bool:
    """The fused activation is none, RELU, RELU6 or RELU_N1_TO_1."""
    return operator.activation in ACTIVATIONS


def modest_gain(operator: Operator) -> bool:
    """The product of the inputs' scales is less than 2^29 times the output's scale."""
    scales = [operand.scales for operand in operator.inputs if operand.dtype == "int8"]
    return prod(float(each.max()) for each in scales) < 2**29 * operator.output.scale


UNARY = (one_output, one_input, quantised)
INDEXED = (one_output, input_and_indices, quantised)
