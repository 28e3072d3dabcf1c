"""BATCH_MATMUL."""

from math import prod

import numpy as np

from convert.graph import Conv, MatMul, Window
from convert.graph.fixed_point import to_scale
from convert.read import rules
from convert.read.builder import INT8, Builder, as_rows
from convert.read.rules import Support
from convert.read.source import Operator


def two_matrices(operator: Operator) -> bool:
    """There are two int8 inputs with one scale each, and two axes or more."""
    inputs = operator.inputs
    return len(inputs) == 2 and all(rules.is_values(x) and len(x.shape) > 1 for x in inputs)


def matrices_fit(operator: Operator) -> bool:
    """They multiply to the output, over at most 32,767 terms; each is one matrix, or as many."""
    (left, right), options = (operand.shape for operand in operator.inputs), operator.options
    rows, terms = left[:-3:-1] if options.adjX else left[-2:]
    same_terms, columns = right[:-3:-1] if options.adjY else right[-2:]
    batches = {shape[:-2] for shape in (left, right) if prod(shape[:-2]) > 1} or {()}
    return (
        terms == same_terms < 2**15
        and len({tuple(length for length in each if length > 1) for each in batches}) == 1
        and as_rows(operator.output.shape) == (prod(batches.pop()), rows, columns)
    )


def lower_matmul(operator: Operator, graph: Builder) -> None:
    (left, right), options, output = operator.inputs, operator.options, operator.output
    scale = to_scale(left.scale * right.scale / output.scale)
    if not right.constant or right.zero_point or as_rows(right.shape)[0] > 1 or options.adjX:
        inputs, transposed = [graph.view(left), graph.view(right)], (options.adjX, options.adjY)
        graph.add(MatMul, inputs, output, transposed=transposed, scale=scale)
        return
    matrix = right.values.reshape(right.shape[-2:])  # as a dense layer, which is faster
    weights = np.ascontiguousarray(matrix if options.adjY else matrix.T)[:, None, None]
    bias, scales, window = np.zeros(len(weights), np.int64), (scale,) * len(weights), Window((1, 1))
    graph.add_unary(
        Conv, operator, weights=weights, bias=bias, scales=scales, limits=INT8, window=window
    )


SUPPORT = {
    "BATCH_MATMUL": Support(
        lower_matmul,
        (rules.one_output, two_matrices, rules.quantised),
        (matrices_fit, rules.modest_gain),
    )
}
