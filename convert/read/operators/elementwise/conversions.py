"""QUANTIZE and DEQUANTIZE: a change of scale, or the float or uint8 edge of a model."""

import numpy as np

from convert.graph.fixed_point import apply_scale, to_scale
from convert.read import rules
from convert.read.builder import Builder
from convert.read.lookup_tables import dequantise, quantise
from convert.read.rules import Support
from convert.read.source import Operator

CONVERSIONS = {("float32", "int8"), ("uint8", "int8"), ("int8", "int8"), ("int8", "uint8")}


def _conversion(operator: Operator) -> tuple[str, ...]:
    if len(operator.inputs) != 1 or operator.input.constant:
        return ()
    return tuple(operand.dtype for operand in operator.inputs + operator.outputs)


def to_8_bits(operator: Operator) -> bool:
    """It turns float32, uint8 or int8 into int8, or int8 into uint8."""
    return _conversion(operator) in CONVERSIONS


def to_float(operator: Operator) -> bool:
    """It turns int8 into float32."""
    return _conversion(operator) == ("int8", "float32")


def requantise(operator: Operator, values: np.ndarray) -> np.ndarray:
    source, result = operator.input, operator.output
    if source.dtype == "float32":
        return quantise(values / np.float32(result.scale), result)
    scaled = apply_scale(values - source.zero_point, to_scale(source.scale / result.scale))
    return scaled + result.zero_point


def lower_edge(operator: Operator, graph: Builder) -> None:
    """Only the type changes, which is the port's business, so both sides are one tensor."""
    graph.tensors[operator.output] = graph.tensors[operator.input]


SUPPORT = {
    "QUANTIZE": Support(
        lower_edge,
        (to_8_bits, rules.quantised),
        (rules.same_shape, rules.modest_gain),
        note="From float32 at an input of the model, or at the end of a function of one byte.",
        function=requantise,
    ),
    "DEQUANTIZE": Support(
        None,
        (to_float, rules.quantised),
        (rules.same_shape,),
        note="At an output of the model, or at the start of a function of one byte.",
        function=lambda operator, values: dequantise(values, operator.input),
    ),
}
