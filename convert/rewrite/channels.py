"""Training leaves channels that are constant, or that nothing weighs. Neither need exist."""

from dataclasses import replace

import numpy as np

from convert.graph import Conv, Graph, Layer, Lookup, Pool, Tensor
from convert.graph.ranges import VARIES, fold_constant_outputs, may_wrap
from convert.rewrite.edit import substitute


def drop_dead_channels(graph: Graph) -> Graph:
    graph = _fold_constant_channels(graph)
    kept = _channels_needed(graph)
    narrowed = {
        tensor: replace(tensor, shape=(*tensor.shape[:2], int(mask.sum())))
        for tensor, mask in kept.items()
    }
    layers = (_narrow(layer, kept) if isinstance(layer, Conv) else layer for layer in graph.layers)
    return substitute(graph, layers, narrowed)


def _fold_constant_channels(graph: Graph) -> Graph:
    constants: dict[Tensor, np.ndarray] = {}
    layers = []
    for layer in graph.layers:
        known = constants.get(layer.inputs[0]) if layer.inputs else None
        if isinstance(layer, Conv) and not may_wrap(layer):
            layer = layer if known is None else _fold_inputs(layer, known)
            layer, constants[layer.output] = fold_constant_outputs(layer, bits=8)
        elif isinstance(layer, Pool) and layer.kind != "mean" and known is not None:
            constants[layer.output] = np.where(known == VARIES, VARIES, known.clip(*layer.limits))
        layers.append(layer)
    return replace(graph, layers=tuple(layers))


def _fold_inputs(layer: Conv, known: np.ndarray) -> Conv:
    """Move what constant input channels add into the bias."""
    values = known - layer.inputs[0].zero_point
    # Padding reads as zero, so any other constant adds less at the borders.
    foldable = values == 0 if layer.is_padded else known != VARIES
    per_group = len(layer.weights) // layer.groups
    values, foldable = (
        array.reshape(layer.groups, 1, 1, -1).repeat(per_group, axis=0)
        for array in (values, foldable)
    )
    added = (layer.weights * values * foldable).sum(axis=(1, 2, 3))
    return replace(layer, weights=layer.weights * ~foldable, bias=layer.bias + added)


def _channels_needed(graph: Graph) -> dict[Tensor, np.ndarray]:
    # A layer that works channel by channel has one mask for its input and its output.
    masks = {port.tensor: np.ones(port.tensor.shape[2], bool) for port in graph.inputs}
    for layer in graph.layers:
        if _is_channelwise(layer):
            masks[layer.output] = masks[layer.inputs[0]]
        else:
            masks[layer.output] = np.full(layer.output.shape[2], not _mixes_channels(layer))
    for port in graph.outputs:
        masks[port.tensor][:] = True
    for layer in reversed(graph.layers):
        if isinstance(layer, Conv) and _mixes_channels(layer):
            masks[layer.output][0] |= not masks[layer.output].any()  # no tensor is ever empty
            masks[layer.inputs[0]] |= layer.weights[masks[layer.output]].any(axis=(0, 1, 2))
        elif not _is_channelwise(layer):
            for tensor in layer.inputs:
                masks[tensor][:] = True
    return masks


def _mixes_channels(layer: Layer) -> bool:
    return isinstance(layer, Conv) and layer.groups == 1


def _is_channelwise(layer: Layer) -> bool:
    if isinstance(layer, Conv):
        return 1 < layer.groups == layer.inputs[0].shape[2] == layer.output.shape[2]
    return isinstance(layer, Pool | Lookup)


def _narrow(layer: Conv, kept: dict[Tensor, np.ndarray]) -> Conv:
    outputs = np.flatnonzero(kept[layer.output])
    weights = layer.weights[outputs]
    return replace(
        layer,
        weights=weights[..., kept[layer.inputs[0]]] if _mixes_channels(layer) else weights,
        bias=layer.bias[outputs],
        scales=tuple(layer.scales[output] for output in outputs),
        groups=len(outputs) if _is_channelwise(layer) else layer.groups,
    )
