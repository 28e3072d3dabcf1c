"""The lengths that a file leaves to be found at run time, other than the batch's.

It states 1 for each. The arithmetic of shapes that would find them is done here instead.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import prod

import numpy as np

from convert.read import limits
from convert.read.operators import slices, windows
from convert.read.rules import is_indices
from convert.read.source import Operand, Operator, Source, swapped

LONGEST_SHAPE = 16  # numbers, in anything that the arithmetic of shapes computes
RESIZES = ("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")


def settle_shapes(source: Source) -> Source:
    settled: dict[Operand, Operand] = {}
    operators = tuple(_settle(source.operators, settled))
    return Source(source.inputs, swapped(source.outputs, settled), operators)


def _settle(operators: tuple[Operator, ...], settled: dict[Operand, Operand]) -> Iterator[Operator]:
    for stated in operators:
        operator = stated.swap(settled)
        try:
            if (values := _shape_arithmetic(operator)) is not None:
                settled[operator.output] = replace(operator.output, shape=values.shape, data=values)
                continue
            if len(operator.outputs) == 1 and operator.output.open_axes:
                shape = _with_open_axes(operator.output, _computed_shape(operator))
                settled[operator.output] = replace(operator.output, shape=shape)
                operator = replace(operator, outputs=(settled[operator.output],))
        except (ValueError, LookupError, TypeError, ArithmeticError):
            pass  # it stays as stated, and the rules then say what is wrong with it
        yield operator


def _shape_arithmetic(operator: Operator) -> np.ndarray | None:
    if [each.dtype for each in operator.outputs] not in (["int32"], ["int64"]):
        return None
    if operator.kind == "SHAPE":
        return np.array(operator.input.shape, np.int64)
    if not all(is_indices(each) and each.size <= LONGEST_SHAPE for each in operator.inputs):
        return None
    values = [each.values.astype(np.int64) for each in operator.inputs]
    match operator.kind:
        case "STRIDED_SLICE":
            result = values[0][np.ix_(*slices.strided_slice(operator)[0])]
        case "RESHAPE" | "EXPAND_DIMS" | "SQUEEZE" | "CAST":
            result = values[0]
        case "GATHER":
            result = values[0][values[1]]
        case "REDUCE_PROD":
            result = values[0].prod(keepdims=True)
        case "PACK" | "CONCATENATION":
            result = np.concatenate(values, axis=None)
        case "MUL":
            result = np.multiply(*values[:2])
        case "ADD":
            result = np.add(*values[:2])
        case _:
            return None
    return np.reshape(result, operator.output.shape)


def _computed_shape(operator: Operator) -> list[int]:
    """Right in its open axes. Any operator that is not named here keeps its inputs' lengths."""
    inputs, shape = operator.inputs, list(operator.input.shape)
    numbers = [each.values.ravel()[:LONGEST_SHAPE].tolist() for each in inputs if each.constant]
    match operator.kind:
        case "RESHAPE":
            wanted = inputs[1].values.ravel()[:LONGEST_SHAPE].tolist()
            return [prod(shape) // -prod(wanted) if length == -1 else length for length in wanted]
        case "EXPAND_DIMS":
            return list(np.expand_dims(np.broadcast_to(0, shape), numbers[0][0]).shape)
        case "TRANSPOSE":
            return [shape[axis] for axis in numbers[0]]
        case "TILE":
            return [length * times for length, times in zip(shape, numbers[0], strict=True)]
        case "PAD":
            return [length + sum(numbers[0][2 * axis :][:2]) for axis, length in enumerate(shape)]
        case "STRIDED_SLICE":
            return [len(picks) for picks in slices.strided_slice(operator)[0]]
        case "CONCATENATION":
            shape[operator.options.axis] = sum(each.shape[operator.options.axis] for each in inputs)
        case "TRANSPOSE_CONV":
            return numbers[0]
        case "CONV_2D" | "DEPTHWISE_CONV_2D" | "MAX_POOL_2D" | "AVERAGE_POOL_2D":
            shape[1:3] = (length for length, _ in windows.fit(operator))
        case kind if kind in RESIZES:
            shape[1:3] = numbers[0]
        case "ADD" | "SUB" | "MUL":
            return list(np.broadcast_shapes(*(each.shape for each in inputs)))
    return shape


def _with_open_axes(operand: Operand, computed: list[int]) -> tuple[int, ...]:
    lengths = enumerate(zip(operand.shape, computed, strict=True))
    shape = tuple(int(new) if axis in operand.open_axes else old for axis, (old, new) in lengths)
    if min(shape) < 1 or prod(shape) > limits.TENSOR_VALUES.most:
        raise ValueError(shape)
    return shape
