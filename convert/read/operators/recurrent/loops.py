"""LOOP and END_LOOP. The layers between them repeat for each step, and share their kernels."""

from dataclasses import replace

import numpy as np

from convert.graph import Concatenate, Gather, Layer, Shape, Tensor
from convert.read import limits, rules
from convert.read.builder import Builder, as_rows
from convert.read.flatbuffer import damaged
from convert.read.rules import Support
from convert.read.source import Operator


def carries_int8(operator: Operator) -> bool:
    """Its sequences and states are int8."""
    return all(map(rules.is_values, operator.inputs)) and all(map(rules.is_data, operator.outputs))


def steps_fit(operator: Operator) -> bool:
    """Each sequence has the loop's steps, and each state keeps its size, scale and zero point."""
    loop, pairs = operator.options, list(zip(operator.inputs, operator.outputs, strict=True))
    if operator.kind == "LOOP":
        wholes_and_parts, kept = pairs[: loop.sequences], pairs[loop.sequences :]
    else:
        wholes_and_parts, kept = [pair[::-1] for pair in pairs[loop.states :]], pairs[: loop.states]
    return (
        loop.steps > 0
        and all(whole.size == loop.steps * part.size for whole, part in wholes_and_parts)
        and all(one.size == other.size for one, other in kept)
        and all(one.zero_point == other.zero_point for one, other in pairs)
    )


def start_loop(operator: Operator, graph: Builder) -> None:
    """The body is lowered once, on tensors that stand in for any step's."""
    graph.loops[operator.options] = operator
    for operand in operator.outputs:
        graph.tensors[operand] = Tensor(graph.name, as_rows(operand.shape), operand.zero_point)


def end_loop(operator: Operator, graph: Builder) -> None:
    loop = operator.options
    start = graph.loops.pop(loop)
    stand_ins = [graph.tensors[operand] for operand in start.outputs]
    rows, states = stand_ins[: loop.sequences], stand_ins[loop.sequences :]
    shapes = [each.shape for each in states]
    pairs = zip(operator.inputs, states, strict=False)
    if any((new.size, new.zero_point) != (old.size, old.zero_point) for new, old in pairs):
        raise damaged("a loop's state changes its size or scale")
    following = list(map(graph.view, operator.inputs, shapes))
    added = list(map(graph.view, operator.inputs[loop.states :]))
    body = _take_body(graph, stand_ins)
    limits.LAYERS.check(len(graph.layers) + loop.steps * (len(body) + len(rows)))

    sequences = [
        graph.view(operand, _stacked_shape(row, loop.steps))
        for operand, row in zip(start.inputs, rows, strict=False)
    ]
    current = list(map(graph.view, start.inputs[loop.sequences :], shapes))
    stacks: list[list[Tensor]] = [[] for _ in added]
    for step in reversed(range(loop.steps)) if loop.backwards else range(loop.steps):
        parts = [_step_of(*pair, step, graph) for pair in zip(sequences, rows, strict=True)]
        now = dict(zip(stand_ins, parts + current, strict=True))
        for layer in body:
            now[layer.output] = replace(layer.output)
            inputs = tuple(now.get(each, each) for each in layer.inputs)
            graph.layers.append(replace(layer, inputs=inputs, output=now[layer.output]))
        current = [now.get(each, each) for each in following]
        for stack, each in zip(stacks, added, strict=True):
            stack.append(now.get(each, each))

    graph.tensors |= {operand: now[x] for operand, x in graph.tensors.items() if x in now}
    graph.tensors |= dict(zip(operator.outputs, current, strict=False))
    for stack, result in zip(stacks, operator.outputs[loop.states :], strict=True):
        graph.add(Concatenate, stack, result, _stacked_shape(stack[0], loop.steps), axis=0)


def _take_body(graph: Builder, stand_ins: list[Tensor]) -> list[Layer]:
    """Remove the layers that depend on the step."""
    varying, body, others = set(stand_ins), [], []
    for layer in graph.layers:
        if varying.isdisjoint(layer.inputs):
            others.append(layer)
        else:
            varying.add(layer.output)
            body.append(layer)
    graph.layers = others
    return body


def _stacked_shape(part: Tensor, steps: int) -> Shape:
    height, width, channels = part.shape
    return steps * height, width, channels


def _step_of(sequence: Tensor, part: Tensor, step: int, graph: Builder) -> Tensor:
    rows, columns, channels = map(np.arange, part.shape)
    picks = {"rows": step * len(rows) + rows, "columns": columns, "channels": channels}
    return graph.append(Gather, [sequence], part.shape, part.zero_point, "_step", **picks)


def lower_loop(operator: Operator, graph: Builder) -> None:
    (start_loop if operator.kind == "LOOP" else end_loop)(operator, graph)


SUPPORT = dict.fromkeys(
    ("LOOP", "END_LOOP"),
    Support(
        lower_loop,
        (carries_int8, rules.quantised),
        (steps_fit,),
        note="These are kibinet's names for the two ends of a WHILE that takes each step of some "
        "sequences in turn, as a recurrent layer does. It may carry states from step to step, and "
        "collect an output from each.",
    ),
)
