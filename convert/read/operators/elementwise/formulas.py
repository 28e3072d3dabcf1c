"""Operators whose lookup table is computed from a formula in real numbers."""

import math
from collections.abc import Callable
from inspect import signature

import numpy as np

from convert.graph.fixed_point import (
    apply_scale,
    multiply,
    multiply_and_shift,
    one_over_one_plus,
    to_scale,
)
from convert.read import rules
from convert.read.builder import ACTIVATIONS, fused_limits
from convert.read.lookup_tables import Function, dequantise, quantise
from convert.read.rules import Support
from convert.read.source import Operator


def _gelu(options: object, x: np.ndarray) -> np.ndarray:
    if getattr(options, "approximate", False):
        return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return 0.5 * x * np.vectorize(math.erfc)(-x / math.sqrt(2))


def _select(_: object, condition: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.where(condition, a, b)


# Each takes the operator's options, and then its inputs.
FORMULAS: dict[str, Callable[..., np.ndarray]] = {
    "ABS": lambda _, x: np.abs(x),
    "ADD": lambda _, a, b: a + b,
    "CAST": lambda _, x: np.trunc(x),
    "COS": lambda _, x: np.cos(x),
    "DIV": lambda _, a, b: a / b,
    "ELU": lambda _, x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "EXP": lambda _, x: np.exp(x),
    "GELU": _gelu,
    "HARD_SWISH": lambda _, x: x * np.clip(x + 3, 0, 6) / 6,
    "LEAKY_RELU": lambda options, x: np.maximum(x, 0) + options.alpha * np.minimum(x, 0),
    "LOG": lambda _, x: np.log(x),
    "LOGISTIC": lambda _, x: 1 / (1 + np.exp(-x)),
    "MAXIMUM": lambda _, a, b: np.maximum(a, b),
    "MINIMUM": lambda _, a, b: np.minimum(a, b),
    "MUL": lambda _, a, b: a * b,
    "NEG": lambda _, x: -x,
    "POW": lambda _, a, b: a**b,
    "RELU": lambda _, x: np.maximum(x, 0),
    "RELU6": lambda _, x: np.clip(x, 0, 6),
    "RELU_0_TO_1": lambda _, x: np.clip(x, 0, 1),
    "RELU_N1_TO_1": lambda _, x: np.clip(x, -1, 1),
    "RSQRT": lambda _, x: 1 / np.sqrt(x),
    "SELECT": _select,
    "SELECT_V2": _select,
    "SIN": lambda _, x: np.sin(x),
    "SQRT": lambda _, x: np.sqrt(x),
    "SQUARE": lambda _, x: x * x,
    "SQUARED_DIFFERENCE": lambda _, a, b: (a - b) ** 2,
    "SUB": lambda _, a, b: a - b,
    "TANH": lambda _, x: np.tanh(x),
}
COMPARISONS = {
    "EQUAL": np.equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "NOT_EQUAL": np.not_equal,
}


def in_reals(operator: Operator, *inputs: np.ndarray) -> np.ndarray:
    if operator.kind in COMPARISONS:
        return COMPARISONS[operator.kind](*inputs)
    activation = ACTIVATIONS[operator.activation]
    return FORMULAS[operator.kind](operator.options, *inputs).clip(*activation)


def by_formula(operator: Operator, *inputs: np.ndarray) -> np.ndarray:
    reals = (each.astype(np.float64) for each in map(dequantise, inputs, operator.inputs))
    result, output = in_reals(operator, *reals).astype(np.float32), operator.output
    if output.dtype == "float32":
        return result
    return quantise(result * (1 / np.float32(output.scale)), output)


def compare(operator: Operator, *inputs: np.ndarray) -> np.ndarray:
    """TFLite compares int8 values in whole 256ths."""
    a, b = (
        apply_scale(values - operand.zero_point << 8, to_scale(min(operand.scale, 2**14)))
        if operand.dtype == "int8"
        else values
        for values, operand in zip(inputs, operator.inputs, strict=True)
    )
    return COMPARISONS[operator.kind](a, b)


def divide(operator: Operator, *inputs: np.ndarray) -> np.ndarray:
    """In int8, TFLite multiplies by a reciprocal in fixed point. A divisor of 0 is taken as 1."""
    a, b = (values - each.zero_point for values, each in zip(inputs, operator.inputs, strict=True))
    a, b = np.where(b < 0, -a, a), np.maximum(np.abs(b), 1)
    bits, headroom = np.frexp(b)[1], 31 - np.frexp(np.where(a < 0, ~a, a))[1]
    reciprocal = one_over_one_plus((b << 32 - bits) - 2**31)
    scale = to_scale(_quotient_factor(operator))
    shift = np.maximum(scale.shift - (bits - 1) - headroom, -62)
    quotient = multiply_and_shift(multiply(a << headroom, reciprocal), scale.multiplier, shift)
    return (quotient + operator.output.zero_point).clip(*fused_limits(operator))


def _quotient_factor(operator: Operator) -> float:
    a, b = (each.scale for each in operator.inputs)
    return a / (b * operator.output.scale)


def quotient_in_range(operator: Operator) -> bool:
    """The first input's scale is less than 2^22 times the product of the other two."""
    return _quotient_factor(operator) < 2**22


def of_one_tensor(operator: Operator) -> bool:
    """Each input is a single constant, or follows value by value from the same int8 tensor."""
    return operator.root is not None


def usual_operands(operator: Operator) -> bool:
    """It has its usual inputs and no unusual activation, in int8 or float32 but for a condition."""
    kind, types = operator.kind, [operand.dtype for operand in operator.inputs + operator.outputs]
    count = 3 if kind in COMPARISONS else len(signature(FORMULAS[kind]).parameters)
    if len(types) != count or operator.activation not in ACTIVATIONS:
        return False
    if kind in COMPARISONS or kind.startswith("SELECT"):
        condition = types.pop(-1 if kind in COMPARISONS else 0)
        if condition != "bool":
            return False
    scaled = all(rules.has_one_scale(each) for each in operator.inputs if each.dtype == "int8")
    return scaled and set(types) in ({"int8"}, {"float32"})


def in_float(operator: Operator) -> bool:
    """It is in float32, between a DEQUANTIZE and a QUANTIZE."""
    return operator.output.dtype == "float32"


def _table(function: Function, *own: rules.Rule, note: str = "") -> Support:
    return Support(None, (of_one_tensor, usual_operands, rules.quantised), own, note, function)


IN_FLOAT = _table(
    by_formula,
    in_float,
    note="So may be any activation above, and ADD, SUB, MUL, DIV, MINIMUM, MAXIMUM and "
    "SQUARED_DIFFERENCE. The whole stretch becomes one table, and the chip uses no floating point.",
)
_INT8_TOO = _table(by_formula)
_FLOAT_ONLY = ("COS", "NEG", "POW", "SIN", "SQRT", "SQUARE")

SUPPORT = {
    **dict.fromkeys(("ELU", "EXP", "GELU", "LOG", "SELECT", "SELECT_V2"), _INT8_TOO),
    "DIV": _table(divide, quotient_in_range),
    **dict.fromkeys(COMPARISONS, _table(compare)),
    **dict.fromkeys(_FLOAT_ONLY, IN_FLOAT),
}
