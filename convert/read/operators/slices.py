"""Operators that pick values along each axis: slices, splits and tiles."""

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from math import prod
from typing import Any

import numpy as np

from convert.graph import Gather, Shape
from convert.read import rules
from convert.read.builder import Builder
from convert.read.rules import Support
from convert.read.source import Operand, Operator

Picks = list[np.ndarray]  # for each axis of the input, the indices to take


def data_input(operator: Operator) -> Operand:
    return operator.inputs[-1 if operator.kind == "SPLIT" else 0]


def _settings(operator: Operator) -> list[list[int]]:
    data = data_input(operator)
    return [each.values.ravel().tolist() for each in operator.inputs if each is not data]


def _whole(shape: Sequence[int]) -> Picks:
    return [np.arange(length) for length in shape]


def _along(shape: Sequence[int], axis: int, parts: Sequence[slice]) -> list[Picks]:
    results = [_whole(shape) for _ in parts]
    for picks, part in zip(results, parts, strict=True):
        picks[axis] = picks[axis][part]
    return results


def strided_slice(operator: Operator) -> list[Picks]:
    options, picks = operator.options, _whole(operator.input.shape)
    entries = list(enumerate(zip(*_settings(operator), strict=True)))
    entries = [entry for entry in entries if not options.newAxisMask >> entry[0] & 1]
    axis = 0
    for bit, (begin, end, stride) in entries:
        if options.ellipsisMask >> bit & 1:
            axis += len(picks) - len(entries) + 1
            continue
        if options.shrinkAxisMask >> bit & 1:
            picks[axis] = picks[axis][[0 if options.beginMask >> bit & 1 else begin]]
        else:
            start = None if options.beginMask >> bit & 1 else begin
            stop = None if options.endMask >> bit & 1 else end + begin * options.offset
            picks[axis] = picks[axis][start:stop:stride]
        axis += 1
    return [picks]


def _slice(operator: Operator) -> list[Picks]:
    axes = zip(_whole(operator.input.shape), *_settings(operator), strict=True)
    return [[every[begin : None if size < 0 else begin + size] for every, begin, size in axes]]


def _split(operator: Operator) -> list[Picks]:
    shape, ((axis,),) = data_input(operator).shape, _settings(operator)
    size = shape[axis] // len(operator.outputs)
    return _along(shape, axis, [slice(at, at + size) for at in range(0, shape[axis], size)])


def _split_by_sizes(operator: Operator) -> list[Picks]:
    shape, (sizes, (axis,)) = operator.input.shape, _settings(operator)
    sizes = [shape[axis] - sum(sizes) - 1 if size == -1 else size for size in sizes]
    edges = accumulate(sizes[: len(operator.outputs) + 1], initial=0)
    return _along(shape, axis, [slice(*ends) for ends in pairwise(edges)])


def _unpack(operator: Operator) -> list[Picks]:
    parts = [slice(at, at + 1) for at in range(len(operator.outputs))]
    return _along(operator.input.shape, operator.options.axis, parts)


def _tile(operator: Operator) -> list[Picks]:
    (multiples,) = _settings(operator)
    if min(multiples) < 1 or prod(multiples) * operator.input.size != operator.output.size:
        return []
    return [[np.tile(*each) for each in zip(_whole(operator.input.shape), multiples, strict=True)]]


def _reverse(operator: Operator) -> list[Picks]:
    picks, (axes,) = _whole(operator.input.shape), _settings(operator)
    for axis in axes[: len(picks)]:
        picks[axis] = picks[axis][::-1]
    return [picks]


def _gather(operator: Operator) -> list[Picks]:
    picks, indices = _whole(operator.input.shape), operator.inputs[1]
    if operator.options.batchDims or sum(length > 1 for length in indices.shape) > 1:
        return []
    picks[operator.options.axis] = picks[operator.options.axis][indices.values.ravel()]
    return [picks]


def _mirror_pad(operator: Operator) -> list[Picks]:
    shape, paddings = operator.input.shape, operator.inputs[1].values.reshape(-1, 2)
    if (shape < paddings.T).any():
        return []
    mode: Any = "symmetric" if operator.options.mode else "reflect"
    return [[np.pad(*each, mode) for each in zip(_whole(shape), paddings, strict=True)]]


def _broadcast(operator: Operator) -> list[Picks]:
    shape, wanted = operator.input.shape, operator.output.shape
    if prod(wanted[: -len(shape)]) > 1:
        return []
    lengths = zip(_whole(shape), wanted[-len(shape) :], strict=True)
    return [[np.broadcast_to(*each) for each in lengths]]


# What each output takes. They raise where the settings make no sense.
PICKS: dict[str, Callable[[Operator], list[Picks]]] = {
    "STRIDED_SLICE": strided_slice,
    "SLICE": _slice,
    "SPLIT": _split,
    "SPLIT_V": _split_by_sizes,
    "UNPACK": _unpack,
    "TILE": _tile,
    "REVERSE_V2": _reverse,
    "GATHER": _gather,
    "MIRROR_PAD": _mirror_pad,
    "BROADCAST_TO": _broadcast,
}


def input_and_settings(operator: Operator) -> bool:
    """One input and every output is int8, and the other inputs are constant integers."""
    if not operator.inputs or not operator.outputs:
        return False
    data = data_input(operator)
    return (
        rules.is_values(data)
        and all(map(rules.is_data, operator.outputs))
        and all(rules.is_indices(each) for each in operator.inputs if each is not data)
    )


def picks_fit(operator: Operator) -> bool:
    """The axes and indices exist, and give the shape of each output."""
    try:
        results = PICKS[operator.kind](operator)
    except (ValueError, IndexError, OverflowError):
        return False
    wanted = [[length for length in each.shape if length != 1] for each in operator.outputs]
    return [[len(axis) for axis in picks if len(axis) != 1] for picks in results] == wanted


def lower_picks(operator: Operator, graph: Builder) -> None:
    for picks, result in zip(PICKS[operator.kind](operator), operator.outputs, strict=True):
        add_gather(graph, data_input(operator), picks, result)


def add_gather(graph: Builder, source: Operand, picks: Picks, result: Operand) -> None:
    shape = source.shape
    held = graph.tensors.get(source)
    first, second = _axis_groups(shape, picks, held.shape if held else None)
    groups = slice(first), slice(first, second), slice(second, None)
    rows, columns, channels = (_flatten(picks[group], shape[group]) for group in groups)
    tensor = graph.view(
        source, (prod(shape[:first]), prod(shape[first:second]), prod(shape[second:]))
    )
    lengths = len(rows), len(columns), len(channels)
    graph.add(Gather, [tensor], result, lengths, rows=rows, columns=columns, channels=channels)


def _axis_groups(shape: Sequence[int], picks: Picks, held: Shape | None) -> tuple[int, int]:
    """Where the axes that make the height end, and those that make the width."""
    rank = len(shape)
    cut = [axis for axis in range(rank) if len(picks[axis]) != shape[axis]]
    if cut == [rank - 2] and len(picks[-2]) == 1 == prod(shape[:-2]):
        return rank - 1, rank - 1  # one step of a sequence, which as a row needs no copy
    sizes = {prod(shape[:axis]): axis for axis in range(rank + 1)}  # the last of equal ones
    last = max(rank - 1, 0)
    if held and held[0] in sizes and held[0] * held[1] in sizes and held[2] == prod(shape[-1:]):
        return min(sizes[held[0]], last), min(sizes[held[0] * held[1]], last)
    return max(rank - 2, 0), last


def _flatten(picks: Picks, lengths: Sequence[int]) -> np.ndarray:
    """The indices along several axes, as indices along the one axis that they make together."""
    flat = np.zeros(1, np.int64)
    for indices, length in zip(picks, lengths, strict=True):
        flat = np.add.outer(flat * length, indices).ravel()
    return flat


SUPPORT = dict.fromkeys(
    PICKS,
    Support(
        lower_picks,
        (input_and_settings, rules.quantised),
        (picks_fit, rules.same_quantisation),
        note="They stream by rows. Whole rows, such as the steps of a sequence, are not copied.",
    ),
)
