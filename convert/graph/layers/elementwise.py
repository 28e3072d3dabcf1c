"""Layers whose every output depends on one value of each input."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from convert.graph.fixed_point import Scale, apply_scale
from convert.graph.layers.base import BaseLayer, Step
from convert.graph.tensor import Constant, Pair, Tensor

ADD_HEADROOM = 20  # bits by which add and sub widen their operands
SQUARE_HEADROOM = 7


@dataclass(frozen=True, eq=False, kw_only=True)
class Lookup(BaseLayer):
    """Any function of one byte: activations, requantisation, arithmetic with a scalar."""

    is_elementwise = True

    table: np.ndarray  # int8 [input + 128]

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return self.table[inputs[0] + 128]

    def with_axes_swapped(self) -> Self:
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Broadcast(BaseLayer):
    """A layer of two operands. Each axis of an operand is as long as the output's, or 1."""

    constant: Constant | None = None  # stands in for one of the two inputs
    constant_first: bool = False

    @property
    def operands(self) -> tuple[Tensor | Constant, ...]:
        if self.constant is None:
            return self.inputs
        return (
            (self.constant, *self.inputs) if self.constant_first else (*self.inputs, self.constant)
        )

    def centred(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The values of both operands, less their zero points."""
        given = iter(inputs)
        return [
            (operand.values.astype(np.int64) if isinstance(operand, Constant) else next(given))
            - operand.zero_point
            for operand in self.operands
        ]

    def steps(self) -> Iterator[Step]:
        """The argument, if any, is the constant's row."""
        return self.row_by_row(indexed=self.constant is not None and self.constant.shape[0] > 1)

    @property
    def is_elementwise(self) -> bool:
        return self.constant is None and self.inputs[0].shape == self.inputs[1].shape

    def with_axes_swapped(self) -> Self:
        if self.constant is None:
            return self
        values = self.constant.values.swapaxes(0, 1)
        return replace(self, constant=replace(self.constant, values=values))


@dataclass(frozen=True, eq=False, kw_only=True)
class Binary(Broadcast):
    """With a and b less their zero points:

    add, sub: scale(operand_scales[0](a << 20) +- operand_scales[1](b << 20)). mul: scale(a * b).
    The output zero point is then added, and the result clamped.
    """

    kind: Literal["add", "sub", "mul"]
    operand_scales: tuple[Scale, Scale] | None = None
    scale: Scale
    limits: Pair

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return self.combine(*self.centred(inputs))

    def combine(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if self.operand_scales is None:
            combined = a * b
        else:
            a = apply_scale(a << ADD_HEADROOM, self.operand_scales[0])
            b = apply_scale(b << ADD_HEADROOM, self.operand_scales[1])
            combined = a + b if self.kind == "add" else a - b
        return (apply_scale(combined, self.scale) + self.output.zero_point).clip(*self.limits)

    @property
    def title(self) -> str:
        return self.kind


@dataclass(frozen=True, eq=False, kw_only=True)
class MinMax(Broadcast):
    """The lesser or the greater of two operands with the output's scale and zero point."""

    kind: Literal["minimum", "maximum"]

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        pick = np.minimum if self.kind == "minimum" else np.maximum
        a, b = self.centred(inputs)
        return pick(a, b) + self.output.zero_point

    @property
    def title(self) -> str:
        return self.kind


@dataclass(frozen=True, eq=False, kw_only=True)
class Prelu(Broadcast):
    """With x and its slope less their zero points: above(x), or below(x * slope) for x < 0."""

    above: Scale
    below: Scale

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        x, slope = self.centred(inputs)
        scaled = np.where(x >= 0, apply_scale(x, self.above), apply_scale(x * slope, self.below))
        return (scaled + self.output.zero_point).clip(-128, 127)


@dataclass(frozen=True, eq=False, kw_only=True)
class SquaredDifference(Broadcast):
    """scale((operand_scales[0](a << 7) - operand_scales[1](b << 7)) ** 2), much as `Binary`."""

    title = "squared difference"

    operand_scales: tuple[Scale, Scale]
    scale: Scale

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        a, b = (
            apply_scale(values << SQUARE_HEADROOM, scale)
            for values, scale in zip(self.centred(inputs), self.operand_scales, strict=True)
        )
        return (apply_scale((a - b) ** 2, self.scale) + self.output.zero_point).clip(-128, 127)
