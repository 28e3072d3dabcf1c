"""Undo what TensorFlow's converter does when the batch size is left open, as Keras leaves it."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from math import prod

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from convert.read.rules import is_indices
from convert.read.source import RESHAPES, Operand, Operator, Source, swapped


def fix_rows(source: Source) -> Source:
    """A dense layer on a series puts its steps in the open axis, whose stated length is 1."""
    fixed: dict[Operand, Operand] = {}
    operators = []
    for stated in source.operators:
        operator = stated.swap(fixed)
        if operator.inputs and len(operator.outputs) == 1 and operator.output.open_batch:
            output = operator.output
            shape = (_rows(operator, stated), *output.shape[1:])
            if shape != output.shape:
                fixed[output] = replace(output, shape=shape)
                operator = replace(operator, outputs=(fixed[output],))
        operators.append(operator)
    return Source(source.inputs, swapped(source.outputs, fixed), tuple(operators))


def _rows(operator: Operator, stated: Operator) -> int:
    row = max(1, prod(operator.output.shape[1:]))
    if operator.kind in RESHAPES:
        return operator.input.size // row
    if operator.kind == "FULLY_CONNECTED" and len(operator.inputs) > 1:
        weights = operator.inputs[1]
        depth = max(1, prod(weights.shape[1:]))
        return operator.input.size // depth * (weights.size // depth) // row
    pairs = zip(operator.inputs, stated.inputs, strict=True)
    return next((new.shape[0] for new, old in pairs if new is not old), operator.output.shape[0])


def join_dilations(operators: Iterable[Operator]) -> Iterator[Operator]:
    """A dilated convolution arrives as a plain one between SPACE_TO_BATCH_ND and its inverse."""
    writers: dict[Operand, Operator] = {}
    for operator in operators:
        joined = None
        if operator.kind == "BATCH_TO_SPACE_ND" and _is_regrouping(operator):
            conv = writers.get(operator.input)
            spread = writers.get(conv.input) if conv and _is_plain(conv) else None
            if conv and spread and spread.kind == "SPACE_TO_BATCH_ND" and _is_regrouping(spread):
                joined = _dilated(spread, conv, operator)
        yield from joined or [operator]
        # A reshape stands for whatever wrote its input.
        through = operator.kind in RESHAPES and operator.inputs
        writer = writers.get(operator.input, operator) if through else operator
        writers.update(dict.fromkeys(operator.outputs, writer))


def _is_regrouping(operator: Operator) -> bool:
    """Of one series or one image, by a constant block size and constant margins."""
    if len(operator.inputs) != 3 or len(operator.outputs) != 1:
        return False
    source, block, margins = operator.inputs
    axes = len(source.shape) - 2
    return (
        axes in (1, 2)
        and len(operator.output.shape) == axes + 2
        and (block.shape, margins.shape) == ((axes,), (axes, 2))
        and all(map(is_indices, (block, margins)))
        and all(0 <= value < 2**15 for each in (block, margins) for value in each.values.flat)
    )


def _is_plain(conv: Operator) -> bool:
    options = conv.options
    return (
        conv.kind in ("CONV_2D", "DEPTHWISE_CONV_2D")
        and len(conv.inputs) > 1
        and len(conv.inputs[1].shape) == 4
        and options.padding == Padding.VALID
        and {options.strideH, options.strideW, options.dilationHFactor, options.dilationWFactor}
        == {1}
    )


def _dilated(spread: Operator, conv: Operator, gather: Operator) -> list[Operator] | None:
    """Padding and a dilated convolution that compute the same bytes."""
    block = spread.inputs[1].values
    if not np.array_equal(block, gather.inputs[1].values):
        return None

    def as_image(lengths: Iterable[int], height: int = 1) -> np.ndarray:
        """A series is one row."""
        return np.array([height, *lengths][-2:], np.int64)

    dilation = as_image(block)
    inputs, outputs = as_image(spread.input.shape[1:-1]), as_image(gather.output.shape[1:-1])
    before = as_image(spread.inputs[2].values[:, 0] - gather.inputs[2].values[:, 0], 0)
    padded = outputs + np.subtract(conv.inputs[1].shape[1:3], 1) * dilation
    paddings = np.array([[0, *before, 0], [0, *(padded - inputs - before), 0]], np.int64).T

    def image(like: Operand, size: np.ndarray, channels: int) -> Operand:
        return replace(like, shape=(1, *size.tolist(), channels), open_batch=False)

    source = image(conv.input, inputs, spread.input.shape[-1])
    framed = image(conv.input, padded, spread.input.shape[-1])
    result = image(conv.output, outputs, gather.output.shape[-1])
    margins = replace(spread.inputs[2], shape=paddings.shape, data=paddings)
    options = copy(conv.options)
    options.dilationHFactor, options.dilationWFactor = dilation.tolist()
    return [
        Operator("RESHAPE", (spread.input,), (source,), None),
        Operator("PAD", (source, margins), (framed,), None),
        Operator(conv.kind, (framed, *conv.inputs[1:]), (result,), options),
        Operator("RESHAPE", (result,), gather.outputs, None),
    ]
