"""A model of any number type as plain float32 operators, and running those."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.schema_py_generated import ActivationFunctionType as Fused

from convert.read.names import distinct, layer_name, port_name
from convert.read.operators.elementwise.formulas import COMPARISONS, FORMULAS
from convert.read.operators.slices import strided_slice
from convert.read.source import (
    RESHAPES,
    Operand,
    Operator,
    Source,
    constant,
    reshape,
    swapped,
    tensor,
)

# Where the weights' output channels lie, for the operators that take input, weights and bias.
WEIGHTED = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 0}
MASKED = -1e4  # for minus infinity: far below any logit, and within what int8's ADD takes
OPTIONS = {
    "ADD": schema.AddOptionsT,
    "SUB": schema.SubOptionsT,
    "MUL": schema.MulOptionsT,
    "FULLY_CONNECTED": schema.FullyConnectedOptionsT,
    "L2_NORMALIZATION": schema.L2NormOptionsT,
}


class Appender:
    """Appends operators to a list. Their outputs are named after the tensor that they lead to."""

    def __init__(self, operators: list[Operator], result: Operand) -> None:
        self.operators = operators
        layer = result.name.partition("/")[0]
        self._names = (f"{layer}/part{len(operators)}_{number}" for number in count(1))

    def tensor(self, shape: Sequence[int], dtype: str = "float32") -> Operand:
        return tensor(next(self._names), shape, dtype)

    def __call__(
        self,
        kind: str,
        *inputs: Operand,
        shape: Sequence[int] | None = None,
        dtype: str = "float32",
        into: Operand | None = None,
        options: object = None,
    ) -> Operand:
        """The output's shape is by default that to which the inputs broadcast."""
        output = into or self.tensor(
            shape or np.broadcast_shapes(*(x.shape for x in inputs)), dtype
        )
        options = options or (OPTIONS[kind]() if kind in OPTIONS else None)
        self.operators.append(Operator(kind, inputs, (output,), options))
        return output


def with_range(operand: Operand, least: float, greatest: float) -> Operand:
    """A float tensor whose int8 scale is known without calibration. One end must be 0."""
    scales = np.array([(greatest - least) / 255], np.float32)
    return replace(operand, scales=scales, zero_points=np.array([127 if least else -128]))


def elementwise_chains(source: Source) -> dict[Operand, list[Operator]]:
    """For each tensor, the operators that follow from it alone, value by value."""
    roots: dict[Operand, Operand] = {}
    chains: dict[Operand, list[Operator]] = {}
    for operator in source.operators:
        computed = [operand for operand in operator.inputs if not operand.constant]
        found = {roots.get(operand, operand) for operand in computed}
        constants = (operand.values for operand in operator.inputs if operand.constant)
        if (
            (operator.kind in FORMULAS or operator.kind in COMPARISONS)
            and len(found) == 1
            and all(operand.size == operator.output.size for operand in computed)
            and all(values.min() == values.max() for values in constants)
        ):
            roots[operator.output] = root = found.pop()
            chains.setdefault(root, []).append(operator)
    return chains


def needs_quantising(source: Source) -> bool:
    """Whether it is a float, hybrid, int16 or all-uint8 model, and not an int8 one."""
    weighed = {
        each.input.dtype for each in source.operators if each.kind in WEIGHTED and each.inputs
    }
    has_int8 = any(each.dtype == "int8" and not each.constant for each in source.tensors)
    return not has_int8 or bool(weighed - {"int8"})


def to_float(source: Source) -> Source:
    """With real numbers throughout, a bias for all weights, and a short name for each layer."""
    names = distinct(port_name(operand, "input") for operand in source.inputs)
    twins = {each: _real(each, name) for each, name in zip(source.inputs, names, strict=True)}
    names = distinct(
        "reshape" if operator.kind in RESHAPES else layer_name(operator)
        for operator in source.operators
    )
    operators = []
    for operator, name in zip(source.operators, names, strict=True):
        for operand in operator.inputs:
            if operand not in twins:
                twins[operand] = _real(operand, f"{name}/constant")
        if operator.kind in ("QUANTIZE", "DEQUANTIZE"):
            twins[operator.output] = twins[operator.input]
            continue
        for number, operand in enumerate(operator.outputs):
            twins[operand] = _real(operand, f"{name}/output{number or ''}")
        operators += _plain(replace(operator.swap(twins), options=_options(operator)))
    return Source(swapped(source.inputs, twins), swapped(source.outputs, twins), tuple(operators))


def _real(operand: Operand, name: str) -> Operand:
    is_quantised = bool(operand.scales.any()) and not operand.dtype.startswith("float")
    if not is_quantised and operand.dtype in ("int32", "int64", "bool"):
        return replace(operand, name=name, open_batch=False)
    if not operand.constant:
        return tensor(name, operand.shape)
    values = operand.values.astype(np.float64)
    if is_quantised:
        along = [-1 if axis == operand.channel_axis else 1 for axis in range(values.ndim)]
        along = along if values.ndim > 1 else [-1] * values.ndim
        zero_points = operand.zero_points.reshape(along) if len(operand.zero_points) else 0
        values = (values - zero_points) * operand.scales.reshape(along)
    return constant(values, name=name)


def _options(operator: Operator) -> Any:
    """TensorFlow 1 left out a ReLU that the range of an 8-bit output already applies."""
    output, options = operator.output, operator.options
    clamps = output.dtype == "uint8" and output.scales.any() and not output.zero_points.any()
    if clamps and getattr(options, "fusedActivationFunction", None) == Fused.NONE:
        options = copy(options)
        options.fusedActivationFunction = Fused.RELU6 if output.scale * 255 < 6.01 else Fused.RELU
    return options


def _box(operator: Operator) -> list[Operand]:
    """The corner and the size of what a STRIDED_SLICE takes, if its strides are 1."""
    if not all(x.constant for x in operator.inputs[1:]) or (operator.inputs[3].values != 1).any():
        return []
    (picks,) = strided_slice(operator)
    return [constant(each, "int32") for each in ([x[0] for x in picks], list(map(len, picks)))]


def _plain(operator: Operator) -> list[Operator]:
    """The same, by operators that every runtime has in int8."""
    kind, inputs = operator.kind, operator.inputs
    operators: list[Operator] = []
    if not inputs or not operator.outputs:
        return [operator]
    add, output = Appender(operators, operator.output), operator.output
    if kind in RESHAPES:
        operators.append(reshape(inputs[0], output))
    elif kind == "STRIDED_SLICE" and len(inputs[0].shape) == 5 and (box := _box(operator)):
        # TFLite Micro's takes only four axes, and its SLICE five.
        part = add("SLICE", inputs[0], *box, shape=box[1].values.tolist())
        operators.append(reshape(part, output))
    elif kind in WEIGHTED and len(inputs) == 2:
        operators.append(replace(operator, inputs=(*inputs, constant(np.zeros(output.shape[-1])))))
    elif kind == "RELU6":  # TFLite Micro's own ignores the scale that its output is about to get
        add("MUL", inputs[0], constant([1]), into=output, options=schema.MulOptionsT(Fused.RELU6))
    elif kind in ("NEG", "SQUARE"):
        add("MUL", inputs[0], constant([-1]) if kind == "NEG" else inputs[0], into=output)
    elif kind == "DIV" and output.dtype == "float32" and not inputs[0].constant:
        if inputs[1].constant:
            inverse = constant(1 / inputs[1].values)
        else:
            inverse = add("DIV", constant(1), inputs[1], options=schema.DivOptionsT())
        options = schema.MulOptionsT(operator.activation)
        add("MUL", inputs[0], inverse, into=output, options=options)
    else:
        operators.append(operator)
    return operators
