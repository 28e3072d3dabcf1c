"""Remove what needs no computing: operators on constants, and the arithmetic of shapes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from convert.read.flatbuffer import damaged, parse
from convert.read.fold.axes import settle_shapes
from convert.read.fold.batch import fix_rows, join_dilations
from convert.read.fold.while_loops import open_loops
from convert.read.operators.slices import PICKS, data_input
from convert.read.source import RESHAPES, Operand, Operator, Source, swapped

# The parser expands sparse tensors, and what reads dequantised weights is judged by their own type.
UNPACKERS = ("DENSIFY", "DEQUANTIZE")


def read_operators(data: bytes) -> Source:
    source = settle_shapes(open_loops(parse(data)))
    folded = _dequantise_late(join_dilations(_fold_constants(source.operators)))
    operators = replace(source, operators=tuple(folded)).pruned().operators
    written = set(source.inputs)
    for operator in operators:
        if any(operand in written or operand.constant for operand in operator.outputs):
            raise damaged("a tensor is written twice")
        written.update(operator.outputs)
    return fix_rows(replace(source, operators=operators))


def _fold_constants(operators: tuple[Operator, ...]) -> Iterator[Operator]:
    known: dict[Operand, Operand] = {}
    for operator in operators:
        inputs = swapped(operator.inputs, known)
        if operator.kind in RESHAPES:
            # The output's shape is in the file, so whatever computes it at run time is not needed.
            inputs = inputs[:1]
        if operator.kind == "FILL" and _fills_with_a_constant(operator):
            value, shape = operator.inputs[1], operator.output.shape
            values = np.broadcast_to(value.values.reshape(()), shape)
            known[operator.output] = replace(value, shape=shape, data=values)
            continue
        if (
            operator.kind in RESHAPES + UNPACKERS
            and len(inputs) == len(operator.outputs) == 1
            and inputs[0].constant
            and inputs[0].values.size == operator.output.size
        ):
            shape = operator.output.shape
            stated = operator.output if operator.kind == "DENSIFY" else inputs[0]
            if stated.dtype == inputs[0].dtype:
                values = inputs[0].values.reshape(shape)
                known[operator.output] = replace(stated, shape=shape, data=values)
                continue
        yield replace(operator, inputs=inputs)


def _fills_with_a_constant(operator: Operator) -> bool:
    values = operator.inputs[1:]
    return (
        len(values) == len(operator.outputs) == 1
        and values[0].constant
        and values[0].values.size == 1
    )


def _dequantise_late(operators: Iterable[Operator]) -> Iterator[Operator]:
    """Values that are only moved may as well be moved as int8, and turned to float afterwards."""
    quantised: dict[Operand, Operand] = {}
    for operator in operators:
        moves = operator.kind in (*PICKS, *RESHAPES, "TRANSPOSE") and operator.inputs
        if moves and (source := quantised.get(data_input(operator))):
            inputs = swapped(operator.inputs, quantised)
            for each in operator.outputs:
                quantised[each] = replace(source, shape=each.shape, open_batch=each.open_batch)
            yield replace(operator, inputs=inputs, outputs=swapped(operator.outputs, quantised))
            yield from (
                Operator("DEQUANTIZE", (quantised[x],), (x,), None) for x in operator.outputs
            )
            continue
        types = [each.dtype for each in operator.inputs + operator.outputs]
        if (
            operator.kind == "DEQUANTIZE"
            and types == ["int8", "float32"]
            and len(operator.outputs) == 1
            and not operator.input.constant
        ):
            quantised[operator.output] = operator.input
        yield operator


def index_as_byte(source: Source) -> Source:
    """Where an output is ARG_MAX's index, which the file has as an int32 or an int64."""
    read = {operand for operator in source.operators for operand in operator.inputs}
    as_byte = {
        operator.output: replace(
            operator.output,
            dtype="int8" if max(operator.input.shape[-1:], default=1) <= 128 else "uint8",
            scales=np.ones(1, np.float32),
            zero_points=np.zeros(1, np.int64),
        )
        for operator in source.operators
        if operator.kind == "ARG_MAX" and operator.inputs and operator.outputs
        if operator.output not in read
    }
    return source.swap(as_byte)
