"""Activations in TFLite's integer arithmetic, computed here for all 256 bytes."""

import math
from collections.abc import Callable

import numpy as np

from convert.graph import Scale, fixed_point
from convert.graph.fixed_point import apply_scale, multiply, shift_left, shift_right, to_scale
from convert.read import rules
from convert.read.builder import INT8, level
from convert.read.lookup_tables import Function
from convert.read.rules import Rule, Support
from convert.read.source import Operator

# From the operator and each input less its zero point, to the output before it is clamped.
Curve = Callable[[Operator, np.ndarray], np.ndarray]


def relu(operator: Operator, x: np.ndarray) -> np.ndarray:
    scale = to_scale(operator.input.scale / operator.output.scale)
    return np.maximum(apply_scale(x, scale), 0) + operator.output.zero_point


def bounded_relu(least: float, greatest: float) -> Curve:
    """As LiteRT has it, which divides the scales in float32."""

    def curve(operator: Operator, x: np.ndarray) -> np.ndarray:
        output = operator.output
        scaled = apply_scale(x, _single_ratio(operator)) + output.zero_point
        return scaled.clip(level(least, output), level(greatest, output))

    return curve


def absolute(operator: Operator, x: np.ndarray) -> np.ndarray:
    return apply_scale(np.abs(x), _single_ratio(operator)) + operator.output.zero_point


def _single_ratio(operator: Operator) -> Scale:
    return to_scale(float(np.float32(operator.input.scale) / np.float32(operator.output.scale)))


def inverse_root(operator: Operator, x: np.ndarray) -> np.ndarray:
    """The greatest output stands for infinity, and for the root of a negative number."""
    multiplier, shift = fixed_point.inverse_square_root(np.maximum(x, 0))
    roots = fixed_point.multiply_and_shift(1, multiplier, shift + 20)
    scale = to_scale(_root_factor(operator))
    scaled = fixed_point.multiply_and_shift(roots, scale.multiplier, scale.shift - 20)
    return np.where(x > 0, scaled + operator.output.zero_point, INT8[1])


def _root_factor(operator: Operator) -> float:
    return 1 / float(np.sqrt(np.float32(operator.input.scale)) * np.float32(operator.output.scale))


def leaky_relu(operator: Operator, x: np.ndarray) -> np.ndarray:
    source, result = operator.input.scale, operator.output.scale
    alpha = operator.options.alpha
    above = apply_scale(x, to_scale(source / result))
    below = apply_scale(x, to_scale(source * abs(alpha) / result)) * int(np.sign(alpha))
    return np.where(x >= 0, above, below) + operator.output.zero_point


def hard_swish(operator: Operator, x: np.ndarray) -> np.ndarray:
    """x * relu6(x + 3) / 6, in the 16-bit steps that TFLite Micro takes."""
    fine, fine_scale = x << 7, operator.input.scale / 128
    gate_multiplier, gate_shift = _short_scale(fine_scale / (3 / 32768))
    if gate_shift > 0:
        widened = shift_left(fine, min(gate_shift - 1, 16), 16)
        gate = shift_left(multiply(widened, gate_multiplier, 15), 1, 16)
    else:
        gate = shift_right(multiply(fine, gate_multiplier, 15), -gate_shift)
    multiplier, shift = _short_scale(fine_scale / operator.output.scale)
    product = ((gate + 2**15) >> 1) * multiply(fine, multiplier, 15)
    truncated = np.sign(product) * (np.abs(product) >> 15)
    return shift_right(truncated, -shift) + operator.output.zero_point


def _short_scale(factor: float) -> tuple[int, int]:
    scale = to_scale(factor)
    return min((scale.multiplier + 2**15) >> 16, 2**15 - 1), scale.shift


def logistic(operator: Operator, x: np.ndarray) -> np.ndarray:
    return _saturating(operator, x, lambda q: shift_right(fixed_point.logistic(q), 23) - 128)


def tanh(operator: Operator, x: np.ndarray) -> np.ndarray:
    return _saturating(operator, x, lambda q: shift_right(fixed_point.tanh(q), 24))


def _saturating(
    operator: Operator, x: np.ndarray, curve: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The curve of the input in Q4.27, and the ends of int8 where that cannot hold it."""
    scale = to_scale(operator.input.scale * 2**27)
    most = radius(4, scale.shift)
    return np.select([x <= -most, x >= most], INT8, curve(apply_scale(x, scale)))


def radius(integer_bits: int, shift: int) -> int:
    """The greatest input that is sure to fit the fixed-point format, once scaled."""
    return math.floor(math.ldexp(2**integer_bits - 1, 31 - integer_bits - shift))


def has_output(operator: Operator, scale: float, zero_point: int) -> bool:
    output = operator.output
    return math.isclose(output.scale, scale, rel_tol=0.01) and output.zero_point == zero_point


def unit_output(operator: Operator) -> bool:
    """The output's scale is 1/256 and its zero point -128."""
    return has_output(operator, 1 / 256, -128)


def signed_unit_output(operator: Operator) -> bool:
    """The output's scale is 1/128 and its zero point 0."""
    return has_output(operator, 1 / 128, 0)


def modest_alpha(operator: Operator) -> bool:
    """Alpha is from -100 to 100."""
    return abs(operator.options.alpha) <= 100


def swish_in_range(operator: Operator) -> bool:
    """The input's scale is less than 128 times the output's."""
    return to_scale(operator.input.scale / 128 / operator.output.scale).shift <= 0


def root_in_range(operator: Operator) -> bool:
    """The output's scale times the root of the input's is from 2^-29 to 2^10."""
    return 2**-10 < _root_factor(operator) < 2**29


def table_of(curve: Curve) -> Function:
    return lambda operator, values: curve(operator, values - operator.input.zero_point)


def _activation(curve: Curve, *own: Rule) -> Support:
    form = (rules.one_output, computed_input, rules.quantised)
    return Support(None, form, (rules.same_shape, *own), function=table_of(curve))


def computed_input(operator: Operator) -> bool:
    """There is one int8 input, which is not a constant."""
    return len(operator.inputs) == 1 and rules.is_data(operator.input)


SUPPORT = {
    "LOGISTIC": _activation(logistic, unit_output),
    "TANH": _activation(tanh, signed_unit_output),
    "RELU": _activation(relu, rules.modest_gain),
    "RELU6": _activation(bounded_relu(0, 6), rules.modest_gain),
    "RELU_0_TO_1": _activation(bounded_relu(0, 1), rules.modest_gain),
    "RELU_N1_TO_1": _activation(bounded_relu(-1, 1), rules.modest_gain),
    "LEAKY_RELU": _activation(leaky_relu, rules.modest_gain, modest_alpha),
    "HARD_SWISH": _activation(hard_swish, swish_in_range),
    "ABS": _activation(absolute, rules.modest_gain),
    "RSQRT": _activation(inverse_root, root_in_range),
}
