"""A plain integer interpreter of the graph: the oracle that works on every system."""

from collections.abc import Sequence

import numpy as np

from convert.graph import Graph, Layer, Tensor


class Interpreter:
    """Keeps a model's state from one run to the next, as the compiled code does."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.reset()

    def reset(self) -> None:
        self.state = [state.initial for state in self.graph.states]

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The int8 value of each output, in the shape that the file declares."""
        values = self.evaluate(inputs)
        return [values[port.tensor].reshape(port.shape) for port in self.graph.outputs]

    def evaluate(self, inputs: Sequence[np.ndarray]) -> dict[Tensor, np.ndarray]:
        graph = self.graph
        given = zip(graph.sources, [*inputs, *self.state], strict=True)
        values = _Values({tensor: np.reshape(array, tensor.shape) for tensor, array in given})
        for layer in graph.layers:
            values[layer.output] = run_layer(layer, [values[tensor] for tensor in layer.inputs])
        self.state = [values[state.after] for state in graph.states]
        return values


class _Values(dict[Tensor, np.ndarray]):
    def __missing__(self, view: Tensor) -> np.ndarray:
        return np.stack([self[row.tensor][row.y] for row in view.borrowed])


def run(graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """One run, from a reset. So are the next two."""
    return Interpreter(graph).run(inputs)


def trace(graph: Graph, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The int8 output of each group of layers, as height, width and channels."""
    values = evaluate(graph, inputs)
    return [np.concatenate([values[each.output] for each in alike]) for alike in graph.groups]


def evaluate(graph: Graph, inputs: Sequence[np.ndarray]) -> dict[Tensor, np.ndarray]:
    return Interpreter(graph).evaluate(inputs)


def run_layer(layer: Layer, inputs: Sequence[np.ndarray]) -> np.ndarray:
    wide = [values.astype(np.int64) for values in inputs]
    return layer.compute(wide).astype(np.int8).reshape(layer.output.shape)
