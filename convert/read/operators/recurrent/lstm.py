"""UNIDIRECTIONAL_SEQUENCE_LSTM, as one layer for each step. They come to share one kernel."""

import math

import numpy as np
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Activation

from convert.graph import Concatenate, Gather, LstmStep, Scale, State, Tensor
from convert.graph.fixed_point import to_scale
from convert.graph.layers.lstm import GATE_FRACTION_BITS, INT16
from convert.read import rules
from convert.read.builder import Builder
from convert.read.rules import Support
from convert.read.source import Operand, Operator

# Among the inputs that a plain LSTM does not leave out.
WEIGHTS, RECURRENT_WEIGHTS, BIASES = slice(1, 5), slice(5, 9), slice(9, 13)
LAST_OUTPUT, CELL = 13, 14


def plain_gates(operator: Operator) -> bool:
    """It has four gates and tanh, with no peepholes, projection or layer normalisation."""
    return len(operator.inputs) == CELL + 1 and (operator.activation == Activation.TANH)


def integer_lstm(operator: Operator) -> bool:
    """Input and weights are int8, each with one scale, the biases int32 and the cells int16."""
    inputs = operator.inputs
    weights = inputs[WEIGHTS] + inputs[RECURRENT_WEIGHTS]
    return (
        rules.is_values(inputs[0])
        and all(each.constant and rules.is_values(each) and not each.zero_point for each in weights)
        and all(each.constant and each.dtype == "int32" for each in inputs[BIASES])
        and [(each.dtype, each.variable) for each in inputs[LAST_OUTPUT:]]
        == [("int8", True), ("int16", True)]
        and rules.has_one_scale(inputs[CELL])
    )


def one_sequence(operator: Operator) -> bool:
    """The batch is 1, and all the tensors agree on the steps, the features and the units."""
    inputs, shape, units = operator.inputs, operator.input.shape, operator.inputs[CELL].size
    return (
        len(shape) == 3
        and shape[int(operator.options.timeMajor)] == 1
        and operator.output.shape == (*shape[:2], units)
        and all(each.shape == (units, shape[2]) for each in inputs[WEIGHTS])
        and all(each.shape == (units, units) for each in inputs[RECURRENT_WEIGHTS])
        and all(each.size == units for each in (*inputs[BIASES], inputs[LAST_OUTPUT]))
    )


def usual_scales(operator: Operator) -> bool:
    """The cells' scale is a power of two from 2^-15 to 2^-1, and the last output's zero point is
    the output's. No product of an input's scale and a weight's reaches 2^10.
    """
    inputs = operator.inputs
    fraction, exponent = math.frexp(inputs[CELL].scale)
    largest = max(each.scale for each in inputs[WEIGHTS] + inputs[RECURRENT_WEIGHTS])
    return (
        fraction == 0.5
        and -14 <= exponent <= 0
        and inputs[LAST_OUTPUT].zero_point == operator.output.zero_point
        and inputs[LAST_OUTPUT].scale > 2**-40
        and largest * max(inputs[0].scale, inputs[LAST_OUTPUT].scale) < 2**10
    )


def _to_gates(source: Operand, weights: tuple[Operand, ...]) -> tuple[Scale, ...]:
    return tuple(to_scale(source.scale * each.scale * 2**GATE_FRACTION_BITS) for each in weights)


def _cell_limits(operator: Operator) -> tuple[int, int]:
    clip = operator.options.cellClip
    if not clip > 0:
        return INT16
    most = int(min(clip / operator.inputs[CELL].scale, INT16[1]))
    return -most, most


def lower_lstm(operator: Operator, graph: Builder) -> None:
    inputs, zero_point = operator.inputs, operator.output.zero_point
    features, units = operator.input.shape[2], inputs[CELL].size
    count = operator.input.size // features
    settings = {
        "weights": np.stack([each.values for each in inputs[WEIGHTS]]),
        "recurrent_weights": np.stack([each.values for each in inputs[RECURRENT_WEIGHTS]]),
        "bias": np.stack([each.values.ravel() for each in inputs[BIASES]]).astype(np.int64),
        "scales": _to_gates(operator.input, inputs[WEIGHTS]),
        "recurrent_scales": _to_gates(inputs[LAST_OUTPUT], inputs[RECURRENT_WEIGHTS]),
        "cell_fraction_bits": -round(math.log2(inputs[CELL].scale)),
        "cell_limits": _cell_limits(operator),
        "output_scale": to_scale(2**-30 / inputs[LAST_OUTPUT].scale),
    }

    def part(tensor: Tensor, row: int, channels: int) -> Tensor:
        picks = {"rows": np.array([row]), "columns": np.arange(1), "channels": np.arange(channels)}
        return graph.append(Gather, [tensor], (1, 1, channels), tensor.zero_point, "_part", **picks)

    sequence = graph.view(operator.input, (count, 1, features))
    before = memory = Tensor("state", (1, 1, 3 * units), zero_point)
    outputs = []
    for step in range(count):
        sample = part(sequence, step, features)
        memory = graph.append(LstmStep, [sample, memory], memory.shape, zero_point, **settings)
        outputs.append(part(memory, 0, units))
    graph.add(Concatenate, outputs, operator.output, (count, 1, units), axis=0)
    initial = np.repeat([zero_point, -128, -128], units).astype(np.int8)
    graph.states.append(State(before, memory, initial))


SUPPORT = {
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Support(
        lower_lstm,
        (rules.one_output, plain_gates, integer_lstm, rules.quantised),
        (one_sequence, usual_scales),
        note="As in TFLite, the model then [keeps state](#state): each run goes on from the last. "
        "Call `model_reset` before each sequence that stands alone.",
    )
}
