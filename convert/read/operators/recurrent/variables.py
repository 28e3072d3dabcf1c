"""Resource variables, in which a streaming model keeps what it needs of earlier inputs."""

import numpy as np

from convert.graph import Lookup, State, Tensor
from convert.read import rules
from convert.read.builder import EVERY_BYTE, Builder, Variable, as_rows
from convert.read.flatbuffer import damaged
from convert.read.rules import Support
from convert.read.source import Operand, Operator

_TYPES = {  # of the inputs, and of the outputs
    "CALL_ONCE": ([], []),
    "VAR_HANDLE": ([], ["resource"]),
    "READ_VARIABLE": (["resource"], ["int8"]),
    "ASSIGN_VARIABLE": (["resource", "int8"], []),
}


def holds_int8(operator: Operator) -> bool:
    """Each variable holds int8 values."""
    types = tuple([each.dtype for each in side] for side in (operator.inputs, operator.outputs))
    return types == _TYPES[operator.kind] and not any(each.constant for each in operator.outputs)


def sets_constants(operator: Operator) -> bool:
    """What runs once only gives variables their first values, which are constants."""
    return operator.kind != "CALL_ONCE" or all(
        each.kind in ("VAR_HANDLE", "ASSIGN_VARIABLE")
        and holds_int8(each)
        and all(value.constant for value in each.inputs[1:])
        for each in operator.options
    )


def has_scale(operator: Operator) -> bool:
    """What is assigned has one scale and one zero point."""
    return all(map(rules.has_one_scale, operator.inputs[1:]))


def lower_variable(operator: Operator, graph: Builder) -> None:
    match operator.kind:
        case "CALL_ONCE":
            for each in operator.options:
                if each.kind == "VAR_HANDLE":
                    lower_variable(each, graph)
                else:
                    _variable(each, graph).initial = each.inputs[1].values
        case "VAR_HANDLE":
            name = operator.options.container or b"", operator.options.sharedName or b""
            graph.variables[operator.output] = graph.variables.setdefault(name, Variable())
        case "READ_VARIABLE":
            _read(_variable(operator, graph), operator.output, graph)
        case "ASSIGN_VARIABLE":
            value = operator.inputs[1]
            _variable(operator, graph).value = graph.tensors.get(value) or graph.view(value)


def _variable(operator: Operator, graph: Builder) -> Variable:
    if operator.input not in graph.variables:
        raise damaged("a variable has no handle")
    return graph.variables[operator.input]


def _read(variable: Variable, result: Operand, graph: Builder) -> None:
    if variable.value is None:
        variable.value = variable.before = Tensor("state", as_rows(result.shape), result.zero_point)
    value = variable.value
    if value.size != result.size:
        raise damaged("a variable changes its size")
    if value.zero_point == result.zero_point:
        graph.tensors[result] = value
    else:  # the same bytes, which now mean other numbers
        graph.add(Lookup, [value], result, value.shape, table=EVERY_BYTE.astype(np.int8))


def variable_states(graph: Builder) -> list[State]:
    """One for each variable that a run reads before it assigns it."""
    states = []
    for key, variable in graph.variables.items():
        before, after, initial = variable.before, variable.value, variable.initial
        if isinstance(key, Operand) or before is None or after is None:
            continue
        if initial is None:
            initial = np.full(before.size, before.zero_point, np.int8)
        if not before.size == after.size == initial.size:
            raise damaged("a variable changes its size")
        states.append(State(before, after, initial))
    return states


SUPPORT = dict.fromkeys(
    _TYPES,
    Support(
        lower_variable,
        (holds_int8, rules.quantised),
        (sets_constants, has_scale),
        note="The model then [keeps state](#state).",
    ),
)
