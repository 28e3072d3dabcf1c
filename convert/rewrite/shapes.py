"""Give each tensor the one shape in which it is stored, so that reshapes cost nothing."""

from dataclasses import replace

from convert.graph import (
    Conv,
    Graph,
    Layer,
    Pool,
    Port,
    Reshape,
    Shape,
    Tensor,
    Transpose,
    Window,
)
from convert.rewrite.edit import readers

LONGEST_STREAMED_SEQUENCE = 512  # each row costs flash in the table of steps
TALLEST_COLUMN = 1024
VECTOR_ROW_BYTES = 96  # long enough that a dense layer's work on a row dwarfs its overhead


def transpose_sequences(graph: Graph, stream: bool) -> Graph:
    """A 1-D layer arrives as one long row, or as a column of one-pixel rows.

    A column streams, but past some length it has too many steps, and a row serves better. A row
    is also faster, since its pixels share each load of a weight.
    """
    layers: list[Layer] = []
    for layer in graph.layers:
        if _is_better_transposed(layer, stream) and (transposed := layer.with_axes_swapped()):
            inputs = tuple(map(_transposed, layer.inputs))
            output = _transposed(layer.output)
            layers += map(_reshape, layer.inputs, inputs)
            layers += (
                replace(transposed, inputs=inputs, output=output),
                _reshape(output, layer.output),
            )
        else:
            layers.append(layer)
    return replace(graph, layers=tuple(layers))


def _is_better_transposed(layer: Layer, stream: bool) -> bool:
    tensors = (*layer.inputs, layer.output)
    height, width = (max(tensor.shape[axis] for tensor in tensors) for axis in (0, 1))
    if isinstance(layer, Conv | Pool) and width == 1:
        return height > (TALLEST_COLUMN if stream else 1)
    return stream and height == 1 and 1 < width <= LONGEST_STREAMED_SEQUENCE


def _transposed(tensor: Tensor) -> Tensor:
    height, width, channels = tensor.shape
    return replace(tensor, shape=(width, height, channels))


def _reshape(source: Tensor, output: Tensor) -> Reshape:
    return Reshape(name="reshape", inputs=(source,), output=output)


def resolve_reshapes(graph: Graph, cut_vectors: bool) -> Graph:
    """Drop every reshape, and copy only where a layer needs rows that its input does not have."""
    read_by = readers(graph)
    layers: list[Layer] = []
    stored: dict[Tensor, Tensor] = {}
    copies: dict[tuple[Tensor, Shape], Tensor] = {}

    def in_shape(tensor: Tensor, shape: Shape) -> Tensor:
        source = stored[tensor]
        if source.shape == shape:
            return source
        key = source, shape
        if key not in copies:
            copies[key] = replace(tensor, shape=shape)
            layers.append(_reshape(source, copies[key]))
        return copies[key]

    for port in graph.inputs:
        shape = _shape_wanted(port.tensor, read_by, cut_vectors)
        stored[port.tensor] = replace(port.tensor, shape=shape)
    for layer in graph.layers:
        held = stored[layer.inputs[0]] if layer.inputs else layer.output
        if isinstance(layer, Reshape):
            stored[layer.output] = held
            continue
        shapes, output = [tensor.shape for tensor in layer.inputs], layer.output
        if layer.is_elementwise:
            shapes, output = [held.shape] * len(shapes), replace(output, shape=held.shape)
        elif isinstance(layer, Transpose):
            shapes = [(1, 1, held.size)]
        elif isinstance(layer, Conv) and layer.is_dense:
            shapes = [held.shape if _streams(layer, held.shape) else (1, 1, held.size)]
            weights = layer.weights.reshape(-1, *shapes[0])
            layer = replace(layer, weights=weights, window=Window(shapes[0][:2]))
        inputs = tuple(map(in_shape, layer.inputs, shapes))
        layers.append(replace(layer, inputs=inputs, output=output))
        stored[layer.output] = output
    return Graph(
        inputs=tuple(replace(port, tensor=stored[port.tensor]) for port in graph.inputs),
        outputs=tuple(replace(port, tensor=stored[port.tensor]) for port in graph.outputs),
        layers=tuple(layers),
    )


def _streams(dense: Conv, shape: Shape) -> bool:
    """Whether a dense layer's sums, at up to four bytes each, take less than gathering its rows."""
    height, width, channels = shape
    return height == 1 or 2 * dense.output.size <= height * width * channels


def _shape_wanted(
    tensor: Tensor, read_by: dict[Tensor, list[Layer | Port]], cut_vectors: bool
) -> Shape:
    """The shape in which the first layer that cares would have an input."""
    reader = next(iter(read_by[tensor]), None)
    while isinstance(reader, Layer) and (isinstance(reader, Reshape) or reader.is_elementwise):
        tensor = reader.output
        reader = read_by[tensor][0]
    whole = 1, 1, tensor.size
    if isinstance(reader, Transpose):
        return whole
    if isinstance(reader, Layer) and not (isinstance(reader, Conv) and reader.is_dense):
        return tensor.shape
    heights = range(1, min(tensor.size * 4 // VECTOR_ROW_BYTES, LONGEST_STREAMED_SEQUENCE) + 1)
    lengths = (tensor.size // height for height in heights if tensor.size % height == 0)
    length = min(lengths, key=lambda n: abs(n - VECTOR_ROW_BYTES), default=tensor.size)
    cut = tensor.size // length, 1, length
    return cut if cut_vectors and (not isinstance(reader, Conv) or _streams(reader, cut)) else whole
