"""The product of two computed matrices, as in attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from convert.graph.fixed_point import Scale, apply_scale
from convert.graph.layers.base import BaseLayer


@dataclass(frozen=True, eq=False, kw_only=True)
class MatMul(BaseLayer):
    """Each row of a tensor is one matrix, with a pixel for each of the matrix's rows."""

    transposed: tuple[bool, bool]  # for each input
    scale: Scale

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        left, right = (
            (values.swapaxes(1, 2) if transposed else values) - tensor.zero_point
            for values, tensor, transposed in zip(inputs, self.inputs, self.transposed, strict=True)
        )
        return (apply_scale(left @ right, self.scale) + self.output.zero_point).clip(-128, 127)

    @property
    def taps(self) -> int:
        return self.inputs[0].shape[1 if self.transposed[0] else 2]

    @property
    def macs(self) -> int:
        return self.output.size * self.taps
