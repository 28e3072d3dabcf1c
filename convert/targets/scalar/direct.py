"""Convolutions that read their inputs where they lie, with a tile of sums in registers.

A block of outputs goes along the whole row before the next starts, so its weights stay in a cache.

The Cortex-M0+ has too few registers to share operands, and loads take it two cycles. It loads four
outputs' weights as one word W, each byte a weight plus 128, and multiplies an input by W, W >> 8,
W >> 16 and W >> 24. Each of those sums is its own output's plus 256 times the next one, so they
come apart afterwards.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import ClassVar, NamedTuple

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.assembly.shapes import Shape
from convert.targets.scalar.cores import FRAME_BYTES, Core
from convert.targets.scalar.scaling import Scaling

UNROLLS = (1, 2, 4, 8, 16)
MOST_UNROLLED = 1024  # bytes in a loop, which is the least that a flash cache holds
MOST_ROWS_UNROLLED = 12
LOOP_CYCLES = 7  # to go round, with the count on the stack


class Chunk(NamedTuple):
    """Blocks or tiles of one size."""

    size: int
    times: int


def chunks(total: int, size: int) -> list[Chunk]:
    """Whole ones, and then one for what is left."""
    return [each for each in (Chunk(size, total // size), Chunk(total % size, 1)) if all(each)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Tiled(Shape):
    """What the kernels here share: blocks of outputs, and tiles of pixels."""

    core: Core
    scaling: Scaling
    source: Layout
    pixels: int  # in a tile
    outputs: int  # in a block

    kept: ClassVar[tuple[str, ...]] = ()  # its own variables on the stack

    @property
    def variables(self) -> dict[str, str]:
        return {name: f"(KEPT + {4 * number})" for number, name in enumerate(self.kept)}

    @property
    def layer(self) -> Conv:
        return self.scaling.layer

    @property
    def blocks(self) -> list[Chunk]:
        return chunks(len(self.layer.weights), self.outputs)

    @property
    def tiles(self) -> list[Chunk]:
        return chunks(self.layer.output.shape[1], self.pixels)

    @property
    def stride(self) -> int:
        """Bytes of input from one window to the next."""
        return self.layer.window.stride[1] * self.source.pixel

    @property
    def pitch(self) -> int:
        """Bytes of input from one output pixel to the next."""
        return self.layer.pool[1] * self.stride

    @property
    def frame_bytes(self) -> int:
        return FRAME_BYTES + (4 * self.pixels * self.outputs if self.layer.pooled > 1 else 0)

    @property
    def spends_ram(self) -> bool:
        return self.scratch > 0

    @property
    def whole_blocks(self) -> int:
        """A dense layer waits for its weights, and gains nothing by slices."""
        return 1 if self.layer.is_dense else len(self.layer.weights) // self.outputs

    def block_bytes(self, outputs: int) -> int:
        """Of the table."""
        raise NotImplementedError

    def table_offset(self, block: int) -> int:
        return block * self.block_bytes(self.outputs)

    def common_tables(self) -> dict[str, np.ndarray]:
        """The factors, and a record of SLICE_FIELDS for each slice."""
        tables, slicing = {"scales": self.scaling.records}, self.slicing
        if slicing.count > 1:
            records = [
                (
                    blocks.start * self.outputs,
                    len(blocks),
                    self.table_offset(blocks.start),
                    blocks.start * self.outputs * self.scaling.step,
                    slicing.scratch_offset(index, self.scratch),
                    slicing.count - 1 - index,
                )
                for index, blocks in enumerate(slicing.ranges(self.whole_blocks))
            ]
            tables["slices"] = np.array(records, np.uint32)
        return tables

    def places(self, outputs: int, pixels: int) -> list[int]:
        """Where a tile's bytes go, output by output."""
        channels = len(self.layer.weights)
        return [pixel * channels + output for output in range(outputs) for pixel in range(pixels)]


@dataclass(frozen=True, eq=False, kw_only=True)
class Direct(Tiled):
    unroll: int
    rows_unrolled: bool
    accumulates: bool  # a dense layer, with a step for each row

    @property
    def template(self) -> str:
        return "scalar/dense" if self.accumulates else "scalar/conv"

    @property
    def packed(self) -> bool:
        return not self.core.long_products

    @property
    def pieces(self) -> int:
        """Unbroken runs of inputs in a row of the window."""
        window = self.layer.window
        return window.size[1] if window.dilation[1] > 1 else 1

    @property
    def length(self) -> int:
        """Of a piece."""
        return self.layer.weights[0, 0].size // self.pieces

    @property
    def height(self) -> int:
        return 1 if self.accumulates else self.layer.window.size[0]

    @property
    def operands(self) -> tuple[int, int]:
        return share_operands(self.core, self.pixels, self.outputs)

    @property
    def registers(self) -> dict[str, str]:
        if self.packed:
            return self.core.name_registers(["product", "weights", "value0", "total"], 8)
        names = self.core.name_operands(*self.operands)
        return self.core.name_registers(names, self.pixels * self.outputs)

    def tap_bytes(self, outputs: int) -> int:
        """Of the table, for one input."""
        return outputs + -outputs % 4 if self.packed else outputs

    def block_bytes(self, outputs: int) -> int:
        weights = self.height * self.pieces * self.length * self.tap_bytes(outputs)
        return weights if self.accumulates else 4 * outputs + weights + -weights % 4

    @property
    def row_bytes(self) -> int:
        """Of the table, for one step."""
        return sum(count * self.block_bytes(outputs) for outputs, count in self.blocks)

    def tap_cost(self, pixels: int, outputs: int) -> tuple[float, int]:
        if self.packed:
            words = -(-outputs // 4)
            return 3 + words + 3 * outputs, 4 + 6 * outputs
        return tap_cost(self.core, pixels, outputs, self.operands)

    @cached_property
    def cost(self) -> tuple[float, int]:
        turns, rest = divmod(self.length, self.unroll)
        written = self.length if turns < 2 else self.unroll + rest
        row_cycles = 6 + LOOP_CYCLES * (not self.rows_unrolled) + LOOP_CYCLES * turns * (turns > 1)
        time, size = 0.0, 0
        for (outputs, blocks), (pixels, tiles) in product(self.blocks, self.tiles):
            cycles, code = self.tap_cost(pixels, outputs)
            window = self.height * self.pieces * (self.length * cycles + row_cycles)
            time += blocks * tiles * (self.layer.pooled * (window + 10) + 20 + 4 * outputs)
            size += (code * written + 16) * (self.height if self.rows_unrolled else 1)
            size += 40 * pixels * outputs + 80
        size += self.scaling.records.nbytes
        return time, size + self.row_bytes * (self.layer.weights.shape[1] // self.height)

    def tables(self) -> dict[str, np.ndarray]:
        weights, bias = self.layer.weights, self.scaling.bias
        blocks = [slice(first, first + self.outputs) for first in range(0, len(bias), self.outputs)]
        scales = self.common_tables()
        if self.accumulates:
            rows = [self._weights(row[block]) for row in weights.swapaxes(0, 1) for block in blocks]
            return {"table": words(*rows), "bias": bias.astype(np.uint32), **scales}
        parts = [words(self._starts(bias[b]), self._weights(weights[b])) for b in blocks]
        return {"table": np.concatenate(parts), **scales}

    def _starts(self, bias: np.ndarray) -> np.ndarray:
        starts = bias.astype("<u4")
        for output in reversed(range(len(starts) - 1)):
            if self.packed and output % 4 < 3:
                starts[output] = (int(starts[output]) + (int(starts[output + 1]) << 8)) % 2**32
        return starts

    def _weights(self, block: np.ndarray) -> np.ndarray:
        """As [tap, output]."""
        taps = block.reshape(len(block), -1).T
        if not self.packed:
            return taps
        return np.pad(taps.view(np.uint8) ^ 0x80, [(0, 0), (0, -len(block) % 4)])


def words(*parts: np.ndarray) -> np.ndarray:
    """The bytes of these arrays, as whole words."""
    data = b"".join(part.tobytes() for part in parts)
    return np.frombuffer(data + bytes(-len(data) % 4), "<u4")


def share_operands(core: Core, pixels: int, outputs: int) -> tuple[int, int]:
    """Registers for weights and for inputs. The fewer are held while the others pass by."""
    spare = core.free - pixels * outputs
    if outputs <= pixels:
        return outputs, min(spare - outputs, pixels)
    return min(spare - pixels, outputs), pixels


def tap_cost(core: Core, pixels: int, outputs: int, operands: tuple[int, int]) -> tuple[float, int]:
    """Cycles and bytes to take one input of each pixel to each output."""
    groups = -(-outputs // operands[0]) * -(-pixels // operands[1])
    cycles = groups * core.load_cycles[0] + (pixels + outputs) * core.load_cycles[1]
    instructions = pixels + outputs + pixels * outputs * (1 if core.has_mla else 2)
    return cycles + pixels * outputs * core.product_cycles, instructions * core.instruction_bytes


def direct_shapes(core: Core, scaling: Scaling, source: Layout, dense: bool) -> Iterator[Direct]:
    _, width, channels = scaling.layer.output.shape
    for pixels in range(1, min(width, core.most_sums if core.long_products else 1) + 1):
        most = min(channels, core.most_sums // pixels)
        # Much less than the most is never best, and packed weights come four to a word.
        sizes = range(max(most // 2, 1), most + 1) if core.long_products else {min(most, 4), most}
        for outputs in sizes:
            if core.long_products and min(share_operands(core, pixels, outputs)) < 1:
                continue
            for unroll, rows_unrolled in product(UNROLLS, (False, True)):
                shape = Direct(
                    core=core,
                    scaling=scaling,
                    source=source,
                    pixels=pixels,
                    outputs=outputs,
                    unroll=unroll,
                    rows_unrolled=rows_unrolled,
                    accumulates=dense,
                )
                if _is_possible(shape):
                    yield shape


def _is_possible(shape: Direct) -> bool:
    core, code = shape.core, shape.tap_cost(shape.pixels, shape.outputs)[1]
    if shape.unroll > shape.length or shape.unroll * code > MOST_UNROLLED:
        return False
    if shape.height == 1 and not shape.rows_unrolled:
        return False
    if shape.rows_unrolled and shape.height > MOST_ROWS_UNROLLED:
        return False
    inputs = (shape.pixels - 1) * shape.pitch + 2 * shape.unroll - 1
    return (
        max(inputs, (shape.pixels - 1) * len(shape.layer.weights) + shape.outputs) <= core.reach[1]
    )
