"""A .tflite file's tensors and operators, as the file states them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

RESHAPES = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")


@dataclass(frozen=True, eq=False)
class Operand:
    """A tensor of the file, of any type and rank."""

    name: str
    dtype: str  # in lower case, such as int8
    shape: tuple[int, ...]
    open_batch: bool  # whether the first axis is left open, to be known only at run time
    scales: np.ndarray  # float32; empty unless quantised
    zero_points: np.ndarray
    channel_axis: int  # the axis that several scales run along
    data: np.ndarray | None  # None unless constant
    open_axes: tuple[int, ...] = ()  # any others that are left open
    variable: bool = False  # whether an operator keeps its state in it

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def constant(self) -> bool:
        return self.data is not None

    @property
    def values(self) -> np.ndarray:
        assert self.data is not None
        return self.data

    @property
    def scale(self) -> float:
        return float(self.scales[0])

    @property
    def zero_point(self) -> int:
        """That of the int8 values: a uint8 tensor is read as int8, less 128."""
        return int(self.zero_points[0]) - (128 if self.dtype == "uint8" else 0)


def tensor(name: str, shape: Sequence[int], dtype: str = "float32") -> Operand:
    return Operand(name, dtype, tuple(shape), False, np.empty(0), np.empty(0), 0, None)


def constant(values: Any, dtype: str = "float32", name: str = "") -> Operand:
    array = np.asarray(values, dtype)
    return replace(tensor(name, array.shape, dtype), data=array)


@dataclass(frozen=True, eq=False)
class Loop:
    """The options of a LOOP and its END_LOOP, which stand for a WHILE over a sequence's steps.

    LOOP turns each sequence into one step of it, and each first state into the current one.
    END_LOOP turns each next state into the last one, and any further input into a sequence.
    """

    steps: int
    sequences: int
    states: int
    backwards: bool = False  # whether it takes the sequences' last steps first


@dataclass(frozen=True, eq=False)
class Operator:
    kind: str  # TFLite's name for it, such as CONV_2D
    inputs: tuple[Operand, ...]  # without the optional ones that are left out
    outputs: tuple[Operand, ...]
    options: Any  # of LiteRT's schema, or None; for CALL_ONCE and WHILE, what they call
    root: Operand | None = None  # the 8-bit tensor of whose bytes its result is a function, if any

    @property
    def input(self) -> Operand:
        return self.inputs[0]

    @property
    def output(self) -> Operand:
        return self.outputs[0]

    @property
    def activation(self) -> int:
        """The fused one, as LiteRT's schema numbers them: 0 is none."""
        return getattr(self.options, "fusedActivationFunction", 0)

    def swap(self, new: Mapping[Operand, Operand]) -> "Operator":
        return replace(self, inputs=swapped(self.inputs, new), outputs=swapped(self.outputs, new))


@dataclass(frozen=True)
class Source:
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]
    operators: tuple[Operator, ...]

    @property
    def tensors(self) -> list[Operand]:
        used = (each for operator in self.operators for each in operator.inputs + operator.outputs)
        return list(dict.fromkeys([*self.inputs, *used]))

    @property
    def readers(self) -> dict[Operand, list[Operator]]:
        found: dict[Operand, list[Operator]] = {operand: [] for operand in self.tensors}
        for operator in self.operators:
            for operand in operator.inputs:
                found[operand].append(operator)
        return found

    def pruned(self) -> "Source":
        """With the operators that an output depends on, and those that exist for their effect."""
        wanted, needed = set(self.outputs), []
        for operator in reversed(self.operators):
            if not operator.outputs or wanted.intersection(operator.outputs):
                needed.append(operator)
                wanted.update(operator.inputs)
        return replace(self, operators=tuple(reversed(needed)))

    def swap(self, new: Mapping[Operand, Operand]) -> "Source":
        """With each tensor in `new` replaced wherever it stands."""
        operators = tuple(operator.swap(new) for operator in self.operators)
        return Source(swapped(self.inputs, new), swapped(self.outputs, new), operators)


def swapped(operands: Iterable[Operand], new: Mapping[Operand, Operand]) -> tuple[Operand, ...]:
    return tuple(new.get(operand, operand) for operand in operands)


def reshape(source: Operand, result: Operand) -> Operator:
    return Operator("RESHAPE", (source, constant(result.shape, "int32")), (result,), None)
