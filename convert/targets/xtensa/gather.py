"""A step's input rows, copied to scratch space so that every window is one run of values.

The copy goes column by column. A column holds each row's values in turn, and then any padding
that the next needs to be aligned. Padding is never set: its weights are zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout

PRODUCTS_AT_ONCE = 4  # in MAC16's inner loop


def round_up(count: int, unit: int) -> int:
    return count + -count % unit


@dataclass(frozen=True, eq=False, kw_only=True)
class Gather:
    layer: Conv
    source: Layout
    value_bytes: int  # 2 widens the stored bytes, and 1 makes them signed
    align: int  # of a column, in values
    whole_windows: bool  # whether a column holds a whole window, and not one pixel of each row
    vectors: bool = False  # whether PIE may do the copying
    pieces: int = 1  # of the row, gathered and done in turn. The last may overlap the one before

    @property
    def width(self) -> int:
        """Output pixels in a piece."""
        return -(-self.layer.output.shape[1] // self.pieces)

    @property
    def rows(self) -> int:
        """Of one window. A dense layer that accumulates takes one at each step."""
        return 1 if self.layer.accumulates else self.layer.window.size[0]

    @property
    def span(self) -> int:
        """Pixels from a window's first to its last."""
        window = self.layer.window
        return (window.size[1] - 1) * window.dilation[1] + 1

    @property
    def run(self) -> int:
        """Values from each row in a column."""
        return self.source.channels * (self.span if self.whole_windows else 1)

    @property
    def pitch(self) -> int:
        """Columns from one window to the next."""
        return 1 if self.whole_windows else self.layer.window.stride[1]

    @property
    def columns(self) -> int:
        across = self.width * self.layer.pool[1]
        return across if self.whole_windows else (across - 1) * self.pitch + self.span

    @property
    def source_step(self) -> int:
        """Bytes of a row from one column to the next."""
        return self.source.pixel * (self.layer.window.stride[1] if self.whole_windows else 1)

    @property
    def column_bytes(self) -> int:
        return round_up(self.rows * self.run, self.align) * self.value_bytes

    @property
    def plane_bytes(self) -> int:
        """Each row of a fused pool has a copy of its own."""
        return self.columns * self.column_bytes

    @property
    def scratch(self) -> int:
        return self.layer.pool[0] * self.plane_bytes

    @property
    def first_slots(self) -> list[int]:
        """For each row of the pool, the operand that holds its first row of input."""
        return [down * self.layer.row_step for down in range(self.layer.pool[0])]

    @cached_property
    def windows(self) -> list[int]:
        """Where each window of an output pixel starts, and last where the next pixel's do."""
        (down, across), step = self.layer.pool, self.pitch * self.column_bytes
        starts = [y * self.plane_bytes + x * step for y in range(down) for x in range(across)]
        return [*starts, across * step]

    @property
    def length(self) -> int:
        """Values in a window, with the padding."""
        columns = 1 if self.whole_windows else self.span
        return round_up(columns * self.column_bytes // self.value_bytes, PRODUCTS_AT_ONCE)

    @property
    def vector_bytes(self) -> int:
        """How many of a row PIE can load at once, if they are all aligned."""
        sizes = (16, 8) if self.value_bytes == 1 else (8,)
        aligned = (size for size in sizes if self.source.channels % size == 0)
        return next(aligned, 0) if self.vectors else 0

    @property
    def cycles(self) -> float:
        each = 4 / self.vector_bytes if self.vector_bytes else {1: 1.1, 2: 2.3}[self.value_bytes]
        rows = self.pieces * self.layer.pool[0] * self.rows
        return rows * (self.columns * (each * self.run + 4) + 16)

    def arrange(self, weights: np.ndarray) -> np.ndarray:
        """From a layer's weights to [step, output, value of a window].

        There is one step, unless the layer accumulates.
        """
        outputs, height, _, channels = weights.shape
        spread = np.zeros((outputs, height, self.span, channels), weights.dtype)
        spread[:, :, :: self.layer.window.dilation[1]] = weights
        pieces = spread.reshape(outputs, height // self.rows, self.rows, -1, self.run)
        columns = pieces.transpose(1, 0, 3, 2, 4).reshape(-1, self.rows * self.run)
        windows = _pad(columns, self.column_bytes // self.value_bytes)
        windows = _pad(windows.reshape(height // self.rows * outputs, -1), self.length)
        return windows.reshape(-1, outputs, self.length)


def _pad(rows: np.ndarray, length: int) -> np.ndarray:
    padded = np.zeros((len(rows), length), rows.dtype)
    padded[:, : rows.shape[1]] = rows
    return padded


def gathers(
    layer: Conv, source: Layout, value_bytes: int, align: int, vectors: bool = False
) -> Iterator[Gather]:
    """Whole windows take more copying, but less padding."""
    one_column = layer.window.size[1] == 1 or layer.positions[1] == 1
    for whole in (True,) if one_column else (False, True):
        yield Gather(
            layer=layer,
            source=source,
            value_bytes=value_bytes,
            align=align,
            whole_windows=whole,
            vectors=vectors,
        )
