"""A float file's UNIDIRECTIONAL_SEQUENCE_LSTM, which Keras 2 exported, as a loop."""

from dataclasses import replace

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.quantise.float_model.operators import Appender
from convert.read.source import Loop, Operand, Operator, Source, constant
from kibinet.errors import KibinetError

FUSED = "UNIDIRECTIONAL_SEQUENCE_LSTM"
VARIABLES = ("CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE")


def unfuse(source: Source) -> Source:
    operators: list[Operator] = []
    for operator in source.operators:
        if operator.kind in VARIABLES or (operator.kind == FUSED and not _is_plain(operator)):
            raise KibinetError(
                "it keeps state, or has an unusual LSTM, and kibinet cannot quantise that. "
                "Give the Keras model, or export it in int8 with TensorFlow."
            )
        if operator.kind == FUSED:
            _append_loop(operator, Appender(operators, operator.output))
        else:
            operators.append(operator)
    return replace(source, operators=tuple(operators))


def _is_plain(lstm: Operator) -> bool:
    """With its input, four gates of two weights and a bias each, and two states."""
    return (
        len(lstm.inputs) == 15
        and len(lstm.input.shape) == 3
        and lstm.input.shape[int(lstm.options.timeMajor)] == 1
        and lstm.activation == schema.ActivationFunctionType.TANH
    )


def _append_loop(lstm: Operator, add: Appender) -> None:
    features, units = lstm.input.shape[2], lstm.output.shape[2]
    loop = Loop(lstm.input.size // features, sequences=1, states=2)
    x, h, c = (add.tensor((1, length)) for length in (features, units, units))
    zeros = constant(np.zeros(h.shape))
    add.operators.append(Operator("LOOP", (lstm.input, zeros, zeros), (x, h, c), loop))

    def gate(at: int, activation: str) -> Operand:
        weights, recurrent_weights, bias = lstm.inputs[1 + at : 13 : 4]
        fresh = add("FULLY_CONNECTED", x, weights, bias, shape=h.shape)
        recalled = add(
            "FULLY_CONNECTED", h, recurrent_weights, constant([0] * units), shape=h.shape
        )
        return add(activation, add("ADD", fresh, recalled))

    admit, forget, candidate, emit = map(
        gate, range(4), ("LOGISTIC", "LOGISTIC", "TANH", "LOGISTIC")
    )
    c = add("ADD", add("MUL", forget, c), add("MUL", admit, candidate))
    h = add("MUL", emit, add("TANH", c))
    lasts = add.tensor(h.shape), add.tensor(c.shape)
    add.operators.append(Operator("END_LOOP", (h, c, h), (*lasts, lstm.output), loop))
