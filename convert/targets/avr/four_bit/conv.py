"""A convolution whose weights have four bits.

Its products are so small that a sum of two bytes holds about a hundred of them, which saves a
cycle on each and leaves registers for a larger tile. A longer window is summed in chunks: between
two chunks, each sum's high byte goes on the stack. A chunk starts from an offset that keeps its sum
from going below 0, and the bias takes the offsets back.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.avr.conv import UNROLLS, ConvShape
from convert.targets.avr.cost import Cost
from convert.targets.avr.tables import scale_records
from convert.targets.weights import pack_nibbles

SUM_REGISTERS = (*range(2, 16), 25, 23)  # the low and the high byte of each
TOP_REGISTERS = (*range(16, 23), 26)  # their third bytes, once the weights and the rows are done
WEIGHT_REGISTERS = (16, 17, 18, 20, 21, 22, 23)  # with r19 for the input, all that mulsu takes
MOST_CHUNKS = 120  # so that their total fits 23 bits
MOST_PUSHED = 160  # bytes


@dataclass(frozen=True, eq=False)
class Chunks:
    """How a window is divided. Every row of it is divided alike."""

    # The loop over a row's channels counts down by this, and a chunk ends wherever the counter
    # passes a multiple of 16. With 0, a row is one chunk.
    step: int
    starts: tuple[int, ...]  # the first input channel of each; none if the window is one chunk
    offsets: np.ndarray  # [output channel, row, chunk], in 256s

    @property
    def count(self) -> int:
        return self.offsets[0].size


@dataclass(frozen=True)
class FourBitConvShape(ConvShape):
    four_bit = True
    weight_cycles = 4.5
    weight_instructions = 3.5

    chunks: Chunks

    @property
    def rows_in_x(self) -> bool:
        return True

    @cached_property
    def _free_registers(self) -> list[int]:
        taken = SUM_REGISTERS[: 2 * self.pixels * self.outputs]
        return [register for register in WEIGHT_REGISTERS if register not in taken]

    @property
    def weight_registers(self) -> list[int]:
        return self._free_registers[:-1] if self.outputs % 2 else self._free_registers

    @property
    def nibble_register(self) -> int:
        """With an odd number of outputs, it keeps the weight that is left over from a byte."""
        return self._free_registers[-1]

    @property
    def feeds(self) -> bool:
        return self.pixels == 1 and self.outputs % 2 == 0

    @property
    def _has_registers(self) -> bool:
        fit = self.feeds or self.outputs <= len(self.weight_registers)
        return fit and self.pushed_bytes <= MOST_PUSHED

    def registers(self, pixel: int, output: int) -> tuple[int, ...]:
        index = output * self.pixels + pixel
        return *SUM_REGISTERS[2 * index : 2 * index + 2], TOP_REGISTERS[index]

    @property
    def pushed_bytes(self) -> int:
        return self.pixels * self.outputs * self.chunks.count if self.chunks.starts else 0

    @cached_property
    def cost(self) -> Cost:
        """The bytes are less those that its table saves."""
        cycles, worst_cycles, size = super().cost
        tables = len(self.layer.weights) // self.outputs * self.group_weight_bytes
        return Cost(cycles, worst_cycles, size + tables - self.layer.weights.size)

    def _tile_cycles(self, pixels: int, zeros: float) -> float:
        if not pixels:
            return 0
        each = 2 * self.outputs + pixels * self.outputs * (7 if self.chunks.starts else 1) + 4
        counting = 2 if self.chunks.step else 0
        return super()._tile_cycles(pixels, zeros) + self.chunks.count * (each + counting)

    def _tile_bytes(self, pixels: int) -> int:
        each = 10 if self.chunks.starts else 2
        counting = 4 if pixels and self.chunks.step else 0
        return super()._tile_bytes(pixels) + each * pixels * self.outputs + counting

    @property
    def _turns(self) -> list[range]:
        """The input channels of each turn of the inner loop, and those left after it."""
        channels = range(self.layer.weights.shape[3])
        return [channels[first : first + self.unroll] for first in channels[:: self.unroll]]

    @cached_property
    def group_weight_bytes(self) -> int:
        _, height, width, _ = self.layer.weights.shape
        row = sum(-(-len(turn) * width * self.outputs // 2) for turn in self._turns)
        return height * row + self.chunks.count * self.outputs

    def table(self) -> np.ndarray:
        """For each group of outputs: each chunk's offsets and weights, and then the scales."""
        weights, chunks = self._ordered(self.layer.weights), self.chunks
        groups, height = weights.shape[:2]
        offsets = chunks.offsets.reshape(groups, self.outputs, -1).astype(np.uint8)
        next_offsets = iter(np.moveaxis(offsets, 2, 0))
        parts = [] if chunks.starts else [next(next_offsets)]
        for row, turn in product(range(height), self._turns):
            if turn.start in chunks.starts:
                parts.append(next(next_offsets))
            parts.append(pack_nibbles(weights[:, row, turn].reshape(groups, -1) + 8))
        records = scale_records(self.layer, self.width, 256 * chunks.offsets.sum(axis=(1, 2)))
        return np.hstack([*parts, records.reshape(groups, -1)]).reshape(-1)


def four_bit_conv_shapes(layer: Conv, source: Layout, zeros: float) -> Iterator[ConvShape]:
    most = len(TOP_REGISTERS)
    tiles = [(pixels, n) for pixels in range(1, most + 1) for n in range(1, most // pixels + 1)]
    for unroll in UNROLLS:
        if unroll <= layer.weights.shape[3] and (chunks := _fewest_chunks(layer, unroll)):
            for tile, share in product(tiles, {0, zeros}):
                shape = FourBitConvShape(layer, source, 3, *tile, unroll, True, share, chunks)
                if shape.is_possible:
                    yield shape


def _fewest_chunks(layer: Conv, unroll: int) -> Chunks | None:
    """Such that no input can take a chunk's sum past 16 bits."""
    weights = layer.weights.astype(np.int64)
    # How far a sum can fall and rise: [direction, output channel, row, input channel].
    reach = 255 * np.stack([-weights, weights]).clip(0).sum(axis=3)

    def offsets(parts: np.ndarray) -> np.ndarray | None:
        least = -(-parts[0] // 256)
        return least if (256 * least + parts[1]).max() + 255 <= 0xFFFF else None  # and a low byte

    if (whole := offsets(reach.sum(axis=(2, 3), keepdims=True))) is not None:
        return Chunks(0, (), whole)
    turns = weights.shape[3] // unroll
    for step in range(min(15, 255 // max(turns - 1, 1)) + 1):
        sixteens = np.arange(turns)[::-1] * step // 16
        starts = unroll * np.flatnonzero(np.diff(sixteens, prepend=-1))
        found = offsets(np.add.reduceat(reach, starts, axis=3))
        if found is not None and found[0].size <= MOST_CHUNKS:
            return Chunks(step, tuple(starts.tolist()), found)
    return None
