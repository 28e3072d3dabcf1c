"""Masks, and other tensors of true and false, as arithmetic on 1 and 0, which int8 can do."""

from dataclasses import replace

import numpy as np

from convert.quantise.float_model.operators import MASKED, Appender, elementwise_chains, with_range
from convert.read.operators.elementwise.formulas import COMPARISONS
from convert.read.source import Operand, Operator, Source, constant, swapped

INFINITE = 1e8  # a constant from this size up stands for infinity
SELECTS = ("SELECT", "SELECT_V2")
AS_ARITHMETIC = {"LOGICAL_AND": "MUL", "LOGICAL_OR": "MAXIMUM", "REDUCE_ANY": "REDUCE_MAX"}
ZERO, ONE = constant(0), constant(1)


def without_booleans(source: Source) -> Source:
    """A comparison and a SELECT that are one function of a value stay, to become a table."""
    source = _with_finite_masks(source)
    in_tables = {each for chain in elementwise_chains(source).values() for each in chain}
    numbers = {
        each: constant(each.values) if each.constant else _mask(each)
        for each in source.tensors
        if each.dtype == "bool"
    }
    operators: list[Operator] = []
    for stated in source.operators:
        kind, operator = stated.kind, stated.swap(numbers)
        add = Appender(operators, stated.outputs[0] if stated.outputs else ZERO)
        if kind in COMPARISONS:
            a, b = operator.inputs
            if stated not in in_tables:
                a, b = add("SUB", a, b), ZERO
            operators.append(replace(stated, inputs=(a, b)))
            add("SELECT_V2", stated.output, ONE, ZERO, into=operator.output)
        elif kind in SELECTS and stated in in_tables and stated.output.dtype != "bool":
            operators.append(stated)
        elif kind in SELECTS:
            _append_select(operator, add)
        elif kind == "CAST" and stated.input.dtype == "bool" and stated.output.dtype != "bool":
            numbers[stated.output] = operator.input
        elif kind == "CAST" and stated.output.dtype == "bool":
            is_true = add("NOT_EQUAL", operator.input, ZERO, dtype="bool")
            add("SELECT_V2", is_true, ONE, ZERO, into=operator.output)
        elif kind == "LOGICAL_NOT":
            add("SUB", ONE, operator.input, into=operator.output)
        elif kind == "REDUCE_ALL":
            false = add("SUB", ONE, operator.input, into=_mask(add.tensor(operator.input.shape)))
            any_false = _mask(add.tensor(operator.output.shape))
            inputs = false, operator.inputs[1]
            operators.append(Operator("REDUCE_MAX", inputs, (any_false,), operator.options))
            add("SUB", ONE, any_false, into=operator.output)
        elif kind in ("LOGICAL_AND", "LOGICAL_OR"):
            add(AS_ARITHMETIC[kind], *operator.inputs, into=operator.output)
        else:
            operators.append(replace(operator, kind=AS_ARITHMETIC.get(kind, kind)))
    outputs = swapped(source.outputs, numbers)
    return Source(swapped(source.inputs, numbers), outputs, tuple(operators)).pruned()


def _mask(operand: Operand) -> Operand:
    """The calibration data may never show one of its two values."""
    return with_range(replace(operand, dtype="float32", name=f"{operand.name}_mask"), 0, 1)


def _append_select(select: Operator, add: Appender) -> None:
    (mask, chosen, other), output = select.inputs, select.output

    def inverse() -> Operand:
        if mask.constant:
            return constant(1 - mask.values)
        return add("SUB", ONE, mask, into=_mask(add.tensor(mask.shape)))

    if _is_all(chosen, 0) or _is_all(chosen, MASKED):
        mask, chosen, other = inverse(), other, chosen
    if _is_all(other, 0):
        add("MUL", chosen, mask, into=output)
    elif _is_all(other, MASKED) and mask.constant:
        add("ADD", chosen, constant(MASKED * (1 - mask.values)), into=output)
    elif _is_all(other, MASKED):
        offsets = with_range(add.tensor(mask.shape), MASKED, 0)
        add("ADD", chosen, add("MUL", inverse(), constant(MASKED), into=offsets), into=output)
    else:  # in this form a masked step leaves a recurrent layer's state exactly as it was
        both = chosen.constant and other.constant
        change = constant(chosen.values - other.values) if both else add("SUB", chosen, other)
        add("ADD", other, add("MUL", change, mask), into=output)


def _is_all(operand: Operand, value: float) -> bool:
    return operand.constant and bool((operand.values == value).all())


def _with_finite_masks(source: Source) -> Source:
    """Where "minus infinity" hides values from a softmax or from a maximum."""
    writers = {output: each for each in source.operators for output in each.outputs}
    hiding = {each for each in source.operators if each.kind == "PADV2"}
    for softmax in (each for each in source.operators if each.kind == "SOFTMAX"):
        last = writers.get(softmax.input)
        if last and last.kind in ("ADD", "SUB", *SELECTS):
            before = (writers[each] for each in last.inputs if each in writers)
            hiding |= {last, *(each for each in before if each.kind in ("MUL", *SELECTS))}

    def finite(operator: Operator) -> Operator:
        constants = (each for each in operator.inputs if each.constant and each.dtype == "float32")
        infinite = (each for each in constants if np.abs(each.values).max() >= INFINITE)
        return operator.swap({x: constant(x.values.clip(MASKED, -MASKED)) for x in infinite})

    operators = (finite(each) if each in hiding else each for each in source.operators)
    return replace(source, operators=tuple(operators))
