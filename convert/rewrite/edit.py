"""The edits that rewrites are made of."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from convert.graph import Graph, Layer, Port, Tensor


def readers(graph: Graph) -> dict[Tensor, list[Layer | Port]]:
    found: dict[Tensor, list[Layer | Port]] = defaultdict(list)
    for layer in graph.layers:
        for tensor in layer.inputs:
            found[tensor].append(layer)
    for port in graph.outputs:
        found[port.tensor].append(port)
    return found


def substitute(graph: Graph, layers: Iterable[Layer], new: Mapping[Tensor, Tensor]) -> Graph:
    """The graph with these layers, and with each tensor in `new` replaced wherever it stands."""

    def swap(tensor: Tensor) -> Tensor:
        return new.get(tensor, tensor)

    return Graph(
        inputs=tuple(replace(port, tensor=swap(port.tensor)) for port in graph.inputs),
        outputs=tuple(replace(port, tensor=swap(port.tensor)) for port in graph.outputs),
        layers=tuple(
            replace(layer, inputs=tuple(map(swap, layer.inputs)), output=swap(layer.output))
            for layer in layers
        ),
    )


def fuse_pairs(graph: Graph, first: Any, second: Any, fuse: Callable[..., Layer | None]) -> Graph:
    """`fuse` gets each layer and its only reader, of these types. Its result stands for both."""
    read_by = readers(graph)
    writers: dict[Tensor, Layer] = {}
    for layer in graph.layers:
        while layer.inputs and (source := layer.inputs[0]) in writers and len(read_by[source]) == 1:
            matches = isinstance(writers[source], first) and isinstance(layer, second)
            if not matches or (fused := fuse(writers[source], layer)) is None:
                break
            del writers[source]
            layer = fused
        writers[layer.output] = layer
    return replace(graph, layers=tuple(writers.values()))
