"""Turn a checked model into the compiler's graph."""

from dataclasses import replace
from typing import Any

from convert.graph import Graph, Port, Tensor
from convert.read import limits
from convert.read.builder import Builder, as_rows
from convert.read.check import quantised_side
from convert.read.lookup_tables import lower_function
from convert.read.names import distinct, layer_name, port_name
from convert.read.operators.recurrent.variables import variable_states
from convert.read.source import Operand, Source
from convert.read.supported import support_for


def lower(source: Source) -> tuple[Graph, dict[Operand, Tensor]]:
    graph = Builder()
    labels = [port_name(operand, "input") for operand in source.inputs]
    labels += [port_name(operand, "output") for operand in source.outputs]
    names = iter(distinct(labels))

    inputs = []
    for operand in source.inputs:
        name = next(names)
        shape = (1, operand.size, 4) if operand.dtype == "int32" else as_rows(operand.shape)
        tensor = Tensor(name, shape, _side(source, operand).zero_point)
        graph.tensors[operand] = tensor
        inputs.append(_port(source, operand, name, tensor))

    for operator in source.operators:
        graph.name = layer_name(operator)
        support = support_for(operator)
        if operator.root and support.function:
            lower_function(support.function, operator, graph)
        else:
            assert support.lower, "its rules give it a root"
            support.lower(operator, graph)

    outputs: list[Port] = []
    for operand, graph.name in zip(source.outputs, names, strict=True):
        tensor = graph.view(operand)
        # Each output gets a tensor of its own, which some layer writes.
        if any(port.tensor is tensor for port in inputs + outputs):
            tensor = graph.reshape(tensor, tensor.shape)
        outputs.append(_port(source, operand, graph.name, tensor))

    limits.STEPS.check(sum(layer.output.size * layer.taps for layer in graph.layers))
    named = zip(graph.layers, distinct(layer.name for layer in graph.layers), strict=True)
    layers = tuple(replace(layer, name=name) for layer, name in named)
    states = (*graph.states, *variable_states(graph))
    return Graph(tuple(inputs), tuple(outputs), layers, states), graph.tensors


def _side(source: Source, operand: Operand) -> Operand:
    return quantised_side(source, operand) or operand


def _port(source: Source, operand: Operand, name: str, tensor: Tensor) -> Port:
    dtype: Any = operand.dtype
    return Port(name, tensor, operand.shape, dtype, _side(source, operand).scale)
