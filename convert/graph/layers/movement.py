"""Layers that move bytes and compute nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from convert.graph.layers.base import BaseLayer, Step
from convert.graph.tensor import Shape


class Reshape(BaseLayer):
    """The same bytes in the same order."""

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return inputs[0]

    def steps(self) -> Iterator[Step]:
        """Copies that stay within one row on both sides: where from, where to, and how many."""
        source, output = self.inputs[0], self.output
        source_row, output_row = source.size // source.shape[0], output.size // output.shape[0]
        cuts = {*range(0, source.size + 1, source_row), *range(0, source.size, output_row)}
        for start, stop in pairwise(sorted(cuts)):
            arguments = start % source_row, start % output_row, stop - start
            reads = (source.row(start // source_row),)
            yield Step(reads, output.row(start // output_row), arguments)

    def with_axes_swapped(self) -> Self:
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Transpose(BaseLayer):
    """NumPy's reshape to `axes`, then its transpose by `order`."""

    axes: tuple[int, ...]
    order: tuple[int, ...]

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return inputs[0].reshape(self.axes).transpose(self.order)

    def steps(self) -> Iterator[Step]:
        """The rewrites have made its input one row. The argument is the output's row."""
        return self.row_by_row(indexed=True)

    def with_axes_swapped(self) -> Self:
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Pad(BaseLayer):
    before: Shape  # the output's shape implies what comes after
    value: int

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        after = np.subtract(self.output.shape, inputs[0].shape) - self.before
        return np.pad(inputs[0], np.transpose([self.before, after]), constant_values=self.value)

    def steps(self) -> Iterator[Step]:
        """The argument is whether the row holds any of the input."""
        inside = dict(enumerate(self.inputs[0].rows, start=self.before[0]))
        for row in self.output.rows:
            yield Step((inside.get(row.y),), row, (int(row.y in inside),))

    def with_axes_swapped(self) -> Self:
        above, left, channels = self.before
        return replace(self, before=(left, above, channels))


@dataclass(frozen=True, eq=False, kw_only=True)
class Concatenate(BaseLayer):
    axis: int  # 0 to 2. Along axis 0 it never runs: the rewrites make its output a view

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(inputs, self.axis)

    def with_axes_swapped(self) -> Self:
        return replace(self, axis=(1, 0, 2)[self.axis])


@dataclass(frozen=True, eq=False, kw_only=True)
class Gather(BaseLayer):
    """Slices, tiles and nearest neighbours: output[y, x, c] = input[rows[y], columns[x], ...]."""

    rows: np.ndarray
    columns: np.ndarray
    channels: np.ndarray

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return inputs[0][np.ix_(self.rows, self.columns, self.channels)]

    def steps(self) -> Iterator[Step]:
        for y, row in zip(self.rows.tolist(), self.output.rows, strict=True):
            yield Step((self.inputs[0].row(y),), row)

    @property
    def keeps_rows_whole(self) -> bool:
        _, width, channels = self.inputs[0].shape
        return np.array_equal(self.columns, range(width)) and np.array_equal(
            self.channels, range(channels)
        )

    def with_axes_swapped(self) -> Self:
        return replace(self, rows=self.columns, columns=self.rows)


@dataclass(frozen=True, eq=False, kw_only=True)
class Embedding(BaseLayer):
    """Each pixel is a token, and becomes a row of the table. Later tokens take the last row.

    One channel is an int8, whose row is 128 more. Four are the bytes of an int32, low byte first,
    whose row is 1 more; the first row serves every negative one.
    """

    table: np.ndarray  # int8 [row, channel]

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        (tokens,), first = inputs, -128
        if tokens.shape[2] == 4:
            tokens, first = tokens.astype(np.int8, "C").view("<i4").astype(np.int64), -1
        return self.table.take(tokens[..., 0] - first, axis=0, mode="clip")

    def with_axes_swapped(self) -> Self:
        return self


@dataclass(frozen=True, eq=False, kw_only=True)
class Literal(BaseLayer):
    """A constant where a layer takes a tensor, such as an RNN's first state. It has no input."""

    title = "constant"

    values: np.ndarray  # int8

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        return self.values

    def steps(self) -> Iterator[Step]:
        return self.row_by_row(indexed=True)
