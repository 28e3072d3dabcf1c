"""Bilinear resizing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from convert.graph.fixed_point import shift_right
from convert.graph.layers.base import BaseLayer, Step

FRACTION_BITS = 10
WHOLE = 1 << FRACTION_BITS


@dataclass(frozen=True, eq=False, kw_only=True)
class Bilinear(BaseLayer):
    """Each output row and column lies at a position within the input, in 1024ths of a pixel."""

    taps = 4

    rows: np.ndarray
    columns: np.ndarray

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        between_rows = _interpolate(inputs[0], self.rows)
        between_both = _interpolate(between_rows.swapaxes(0, 1), self.columns).swapaxes(0, 1)
        return shift_right(between_both, 2 * FRACTION_BITS)

    def steps(self) -> Iterator[Step]:
        """The rows above and below. The argument is the weight of the one below."""
        source = self.inputs[0]
        for position, row in zip(self.rows.tolist(), self.output.rows, strict=True):
            above, fraction = divmod(position, WHOLE)
            yield Step((source.row(above), source.row(above + (fraction > 0))), row, (fraction,))

    def with_axes_swapped(self) -> Self:
        return replace(self, rows=self.columns, columns=self.rows)


def _interpolate(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Along the first axis, in 1024ths."""
    first, fraction = np.divmod(positions, WHOLE)
    weight = fraction[:, None, None]
    return values[first] * (WHOLE - weight) + values[first + (fraction > 0)] * weight
