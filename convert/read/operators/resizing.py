"""Resizing a picture."""

import numpy as np

from convert.graph import Bilinear
from convert.graph.layers.resize import WHOLE
from convert.read import rules
from convert.read.builder import Builder
from convert.read.operators.slices import add_gather
from convert.read.rules import Support
from convert.read.source import Operator


def picture_and_size(operator: Operator) -> bool:
    """The inputs are an int8 picture and its new size, which is known beforehand."""
    if len(operator.inputs) != 2 or not rules.is_values(operator.input):
        return False
    size, old, new = operator.inputs[1], operator.input.shape, operator.output.shape
    return (
        rules.is_indices(size)
        and len(old) == 4
        and new == (old[0], *size.values.ravel().tolist()[:3], old[3])
        and len(new) == 4
    )


def _lengths(operator: Operator) -> list[tuple[int, int]]:
    """Down and across: the input's, and the output's."""
    return list(zip(operator.input.shape[1:3], operator.output.shape[1:3], strict=True))


def _spans(operator: Operator, old: int, new: int) -> tuple[int, int]:
    """The two lengths whose ratio is the scale."""
    return (old - 1, new - 1) if operator.options.alignCorners and new > 1 else (old, new)


def _nearest(operator: Operator, old: int, new: int) -> np.ndarray:
    """TFLite computes these in float32."""
    options, (old_span, new_span) = operator.options, _spans(operator, old, new)
    centres = np.arange(new, dtype=np.float32) + np.float32(0.5 * options.halfPixelCenters)
    places = (centres * (np.float32(old_span) / np.float32(new_span))).astype(np.float64)
    return np.floor(places + 0.5 * options.alignCorners).astype(np.int64).clip(0, old - 1)


def _positions(operator: Operator, old: int, new: int) -> np.ndarray:
    old_span, new_span = _spans(operator, old, new)
    step = (WHOLE * old_span + new_span // 2) // new_span
    first = step // 2 - WHOLE // 2 if operator.options.halfPixelCenters else 0
    return (first + step * np.arange(new)).clip(0, WHOLE * (old - 1))


def lower_nearest(operator: Operator, graph: Builder) -> None:
    rows, columns = (_nearest(operator, *lengths) for lengths in _lengths(operator))
    picks = [np.arange(1), rows, columns, np.arange(operator.input.shape[3])]
    add_gather(graph, operator.input, picks, operator.output)


def lower_bilinear(operator: Operator, graph: Builder) -> None:
    rows, columns = (_positions(operator, *lengths) for lengths in _lengths(operator))
    graph.add_unary(Bilinear, operator, rows=rows, columns=columns)


_FORM = (rules.one_output, picture_and_size, rules.quantised)
_RULES = (rules.one_batch, rules.same_quantisation)

SUPPORT = {
    "RESIZE_NEAREST_NEIGHBOR": Support(lower_nearest, _FORM, _RULES),
    "RESIZE_BILINEAR": Support(lower_bilinear, _FORM, _RULES),
}
