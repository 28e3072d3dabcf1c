"""Which part of its input a convolution or a pool reads."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from convert.graph.layers.base import BaseLayer
from convert.graph.tensor import Pair

Region = tuple[slice, slice]


@dataclass(frozen=True)
class Window:
    """Output (y, x) reads input (y, x) * stride + tap * dilation - padding, for each tap."""

    size: Pair
    stride: Pair = (1, 1)
    dilation: Pair = (1, 1)
    padding: Pair = (0, 0)  # above and to the left; the output's shape implies the rest

    def with_axes_swapped(self) -> "Window":
        return Window(self.size[::-1], self.stride[::-1], self.dilation[::-1], self.padding[::-1])

    def column(self, pixel: int, tap: int) -> int:
        """The input that a pixel's tap reads, counted from the first window's corner."""
        return pixel * self.stride[1] + tap * self.dilation[1]

    def regions(
        self, source: Sequence[int], target: Sequence[int]
    ) -> Iterator[tuple[Pair, Region, Region]]:
        """Each tap, the input pixels that it reads, and the output pixels it reads them for."""
        rows, columns = (list(self._spans(axis, source[axis], target[axis])) for axis in (0, 1))
        for y, from_rows, to_rows in rows:
            for x, from_columns, to_columns in columns:
                yield (y, x), (from_rows, from_columns), (to_rows, to_columns)

    def _spans(self, axis: int, inputs: int, outputs: int) -> Iterator[tuple[int, slice, slice]]:
        stride = self.stride[axis]
        for tap in range(self.size[axis]):
            offset = tap * self.dilation[axis] - self.padding[axis]
            first = max(0, -(offset // stride))
            last = min(outputs - 1, (inputs - 1 - offset) // stride)
            if first <= last:
                read = slice(first * stride + offset, last * stride + offset + 1, stride)
                yield tap, read, slice(first, last + 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Windowed(BaseLayer):
    window: Window
    limits: Pair  # least and greatest output

    @property
    def positions(self) -> Pair:
        """How many times the window falls, down and across."""
        return self.output.shape[:2]

    @property
    def reach(self) -> Pair:
        """One past the last row and the last column read. Either may lie in the padding."""
        window = self.window
        rows, columns = (
            (self.positions[axis] - 1) * window.stride[axis]
            + (window.size[axis] - 1) * window.dilation[axis]
            + 1
            - window.padding[axis]
            for axis in (0, 1)
        )
        return rows, columns

    @property
    def is_padded(self) -> bool:
        (rows, columns), (height, width, _) = self.reach, self.inputs[0].shape
        return any(self.window.padding) or rows > height or columns > width
