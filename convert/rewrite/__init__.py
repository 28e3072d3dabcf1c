"""Rewrites that leave every output byte as it was, and make the graph cheaper to run."""

from dataclasses import replace
from functools import lru_cache

from convert.graph import Graph, Port, Shape, Tensor
from convert.graph.layers.conv import Conv
from convert.graph.layers.elementwise import Lookup
from convert.graph.layers.movement import Gather, Pad, Reshape, Transpose
from convert.graph.layers.pool import Pool
from convert.rewrite import fuse
from convert.rewrite.borrow import borrow_rows
from convert.rewrite.channels import drop_dead_channels
from convert.rewrite.edit import fuse_pairs
from convert.rewrite.shapes import resolve_reshapes, transpose_sequences
from convert.rewrite.trim import crop_unread, drop_unread


@lru_cache(maxsize=8)
def forms(graph: Graph, spend_ram: bool) -> list[Graph]:
    """The rewritten graphs to plan. With RAM to spend, vectors and sequences may stay whole."""
    graphs = [rewrite(graph, spend_ram)]
    if spend_ram:
        graphs += forms(graph, spend_ram=False)
    return list({_shapes(each): each for each in graphs}.values())


def rewrite(graph: Graph, spend_ram: bool = False) -> Graph:
    """With `spend_ram`, vectors and sequences stay whole rather than being cut into rows."""
    new = _states_as_ports(graph)
    new = drop_unread(new)
    new = fuse_pairs(new, Reshape | Transpose, Conv, fuse.fuse_transpose)
    new = transpose_sequences(new, stream=not spend_ram)
    new = resolve_reshapes(new, cut_vectors=not spend_ram)
    new = fuse_pairs(new, Lookup | Conv, Lookup, fuse.fuse_lookup)
    new = fuse_pairs(new, Gather, Gather, fuse.fuse_gathers)
    new = fuse_pairs(new, Pad, Conv, fuse.fuse_padding)
    new = drop_dead_channels(new)
    new = fuse_pairs(new, Conv, Pool, fuse.fuse_pooling)
    new = crop_unread(new)
    new = borrow_rows(new)
    return _ports_as_states(new, graph)


def _shapes(graph: Graph) -> tuple[Shape, ...]:
    return tuple(tensor.shape for layer in graph.layers for tensor in (*layer.inputs, layer.output))


def _states_as_ports(graph: Graph) -> Graph:
    """Within one run, a state is only one more input and one more output."""

    def port(tensor: Tensor) -> Port:
        return Port(tensor.name, tensor, tensor.shape, "int8", 1.0)

    return Graph(
        (*graph.inputs, *(port(state.before) for state in graph.states)),
        (*graph.outputs, *(port(state.after) for state in graph.states)),
        graph.layers,
    )


def _ports_as_states(graph: Graph, original: Graph) -> Graph:
    inputs, outputs = len(original.inputs), len(original.outputs)
    ends = zip(original.states, graph.inputs[inputs:], graph.outputs[outputs:], strict=True)
    states = (replace(state, before=old.tensor, after=new.tensor) for state, old, new in ends)
    return Graph(graph.inputs[:inputs], graph.outputs[:outputs], graph.layers, tuple(states))
