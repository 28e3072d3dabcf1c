"""A WHILE that steps through sequences, as a recurrent layer does, as LOOP ... END_LOOP.

Its body then stands among the other operators, once, so every pass treats it as it does them.
"""

from collections.abc import Iterator
from dataclasses import replace

from convert.read.source import Loop, Operand, Operator, Source, swapped


def open_loops(source: Source) -> Source:
    used = {*source.outputs, *(operand for each in source.operators for operand in each.inputs)}
    operators: list[Operator] = []
    for operator in source.operators:
        try:
            operators += _opened(operator, used) if operator.kind == "WHILE" else [operator]
        except (ValueError, LookupError, TypeError):
            operators.append(operator)  # another kind of loop, which the checks refuse
    return replace(source, operators=tuple(operators))


def _opened(loop: Operator, used: set[Operand]) -> list[Operator]:
    condition, body = loop.options
    variables = list(zip(loop.inputs, body.inputs, body.outputs, loop.outputs, strict=True))
    unchanged = {inner: first for first, inner, following, _ in variables if following is inner}
    body = body.swap(unchanged)
    writers = {output: each for each in body.operators for output in each.outputs}
    counters = {
        inner: (first.values.item(), _increment(writers[following], inner))
        for first, inner, following, _ in variables
        if inner.dtype == "int32" and first.constant and inner not in unchanged
    }
    steps = _count_steps(
        condition.swap(dict(zip(condition.inputs, body.inputs, strict=True))), counters
    )
    gathers = [x for x in body.operators if x.kind == "GATHER" and x.inputs[1] in counters]
    (order,) = {counters[each.inputs[1]] for each in gathers} or {(0, 1)}
    if order not in ((0, 1), (steps - 1, -1)) or any(each.options.axis for each in gathers):
        raise ValueError("it does not take each step in turn")

    states, stacks = [], []
    for first, inner, following, last in variables:
        if inner not in counters and inner not in unchanged:
            if added := _stacked(writers.get(following), inner, writers, order[1] > 0):
                stacks += [(added, last)] if last in used else []
            else:
                states.append((first, inner, following, last))
    firsts, inners, followings, lasts = zip(*states, strict=True) if states else [()] * 4
    settings = Loop(steps, len(gathers), len(states), backwards=order[1] < 0)
    start = Operator(
        "LOOP",
        (*(each.input for each in gathers), *firsts),
        (*(each.output for each in gathers), *inners),
        settings,
    )
    results = swapped((*followings, *(added for added, _ in stacks)), unchanged)
    end = Operator("END_LOOP", results, (*lasts, *(last for _, last in stacks)), settings)
    inside = tuple(each for each in body.operators if each not in gathers)
    inside = Source((), results, inside).pruned().operators
    known = {*unchanged.values(), *start.outputs, *(x for each in inside for x in each.outputs)}
    read = (operand for operator in (*inside, end) for operand in operator.inputs)
    if not all(each.constant or each in known for each in read):
        raise ValueError("its body reads the count of steps")
    if len({each.dtype for each in start.outputs} - {"bool"}) > 1:
        raise ValueError("it is quantised in part")
    return [start, *inside, end]


def _increment(operator: Operator, counter: Operand) -> int:
    if operator.kind != "ADD" or operator.input is not counter or not operator.inputs[1].constant:
        raise ValueError("not a counter")
    return int(operator.inputs[1].values.item())


def _count_steps(condition: Source, counters: dict[Operand, tuple[int, int]]) -> int:
    def bounds() -> Iterator[int]:
        for each in condition.operators:
            if each.kind != "LOGICAL_AND":
                (first, increment), end = counters[each.input], each.inputs[1]
                if increment != {"LESS": 1, "GREATER": -1}[each.kind] or not end.constant:
                    raise ValueError("no fixed count")
                yield (int(end.values.item()) - first) * increment

    return min(bounds())


def _stacked(
    writer: Operator | None, stack: Operand, writers: dict[Operand, Operator], forwards: bool
) -> Operand | None:
    """What a step adds to the variable, if that collects a value from each step.

    TensorFlow writes it at the counter's place. kibinet drops the first row, and appends it.
    """
    if writer and writer.kind == "DYNAMIC_UPDATE_SLICE" and writer.input is stack and forwards:
        return writer.inputs[1]
    if not writer or writer.kind != "CONCATENATION" or writer.options.axis:
        return None
    kept = writers.get(writer.input)
    is_stack = kept and kept.kind == "SLICE" and kept.input is stack
    return writer.inputs[1] if is_stack and (forwards or len(writer.inputs) == 2) else None
