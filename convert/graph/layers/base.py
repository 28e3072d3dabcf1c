"""What every layer says of itself."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from convert.graph.tensor import Constant, Row, Tensor


class Step(NamedTuple):
    """One call of a kernel."""

    reads: tuple[Row | None, ...]
    writes: Row | None
    arguments: tuple[int, ...] = ()
    after: tuple[Row, ...] = ()  # rows that it waits for, though it does not read them


@dataclass(frozen=True, eq=False, kw_only=True)
class BaseLayer(ABC):
    """Only `compute` and `steps` decide the answer. The rest allow a cheaper one."""

    name: str
    inputs: tuple[Tensor, ...]
    output: Tensor

    @abstractmethod
    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        """The output's values in order, from the inputs' as int64. Every kernel is held to this."""

    def steps(self) -> Iterator[Step]:
        """The rows that each step reads, and the one that it writes."""
        return self.row_by_row()

    @property
    def title(self) -> str:
        """Its kind, in the words that users know."""
        return type(self).__name__.lower()

    @property
    def macs(self) -> int:
        return 0

    @property
    def taps(self) -> int:
        """The inputs that go into one output value, where they are many."""
        return 0

    @property
    def accumulates(self) -> bool:
        """Whether it takes its input into sums, a row at a time, and writes only at the end."""
        return False

    @property
    def is_elementwise(self) -> bool:
        """Whether it would give the same values if its tensors all had any other one shape."""
        return False

    def with_axes_swapped(self) -> Self | None:
        """Its settings for tensors whose height and width are exchanged, if it has any."""
        return None

    def signature(self) -> Hashable:
        """Equal for two layers that differ only in their names and in which tensors they join."""
        settings = (getattr(self, each.name) for each in fields(self) if each.name != "name")
        return type(self), *map(_comparable, settings)

    def row_by_row(self, indexed: bool = False) -> Iterator[Step]:
        """Steps that each read the same row of every input. An input of one row is broadcast."""
        for row in self.output.rows:
            reads = tuple(tensor.row(row.y % tensor.shape[0]) for tensor in self.inputs)
            yield Step(reads, row, (row.y,) if indexed else ())

    def into_sums(self) -> Iterator[Step]:
        """The steps of a layer that accumulates."""
        rows = self.inputs[0].rows
        for y, row in enumerate(rows):
            yield Step((row,), self.output.row(0) if y == len(rows) - 1 else None, (y,))


def _comparable(setting: object) -> Hashable:
    match setting:
        case np.ndarray():
            return setting.shape, setting.tobytes()
        case Constant():
            return _comparable(setting.values), setting.zero_point
        case Tensor():
            return setting.shape, setting.zero_point
        case (Tensor(), *_):
            return tuple(map(_comparable, setting))
    return setting
