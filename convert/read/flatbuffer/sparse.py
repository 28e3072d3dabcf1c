"""Expand a pruned tensor. A layout that makes no sense raises ValueError or IndexError."""

from math import prod
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema


def densify(stored: np.ndarray, shape: tuple[int, ...], sparsity: Any) -> np.ndarray:
    """The file nests one level for each axis and each axis of a block, either dense or CSR."""
    if sparsity.DimMetadataLength() > 2 * len(shape):
        raise ValueError("too many levels")
    layout = schema.SparsityParametersT.InitFromObj(sparsity)
    order = [int(axis) for axis in layout.traversalOrder[: 2 * len(shape)]]
    levels = dict(zip(order, layout.dimMetadata, strict=True))
    steps = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    for axis in [] if layout.blockMap is None else layout.blockMap:
        steps.append(steps[axis])
        steps[axis] *= levels[len(steps) - 1].denseSize

    places = np.zeros(1, np.int64)
    for axis, level in levels.items():
        if level.format == schema.DimensionType.DENSE:
            if len(places) * level.denseSize > prod(shape):
                raise ValueError("more values than the shape holds")
            places = np.add.outer(places, np.arange(level.denseSize) * steps[axis]).reshape(-1)
        else:
            counts = np.diff(level.arraySegments.values.astype(np.int64))
            indices = level.arrayIndices.values.astype(np.int64)
            if counts.sum() != len(indices):
                raise ValueError("the segments do not cover the indices")
            places = np.repeat(places, counts) + indices * steps[axis]
    dense = np.zeros(prod(shape), stored.dtype)
    dense[places] = stored[: len(places)]
    return dense.reshape(shape)
