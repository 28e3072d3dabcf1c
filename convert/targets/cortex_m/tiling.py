"""How a convolution covers an output row with tiles of pixels, whose sums are in registers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.assembly.shapes import Shape
from convert.targets.cortex_m.scaling import DspScaling
from convert.targets.scalar.direct import chunks

REGISTERS = [*(f"r{number}" for number in range(2, 13)), "lr"]  # r0 and r1 are pointers
LARGEST_OFFSET = 4095  # in a load or a store
FRAME_BYTES = 40  # before the rows; dsp_shared.S.j2 names the fields
SLICE_BYTES = 12  # after them


@dataclass(frozen=True, eq=False)
class Tiling:
    layer: Conv
    source: Layout
    across: int  # output pixels in a tile
    down: int  # rows of a fused max-pool in a tile; the rest take further passes
    height: int  # rows that the window reads at each step

    @property
    def window(self) -> int:
        """Sums for each output pixel, of which the greatest is kept."""
        return self.down * self.layer.pool[1]

    @property
    def pixels(self) -> int:
        return self.across * self.window

    @property
    def passes(self) -> int:
        return self.layer.pool[0] // self.down

    @property
    def pitch(self) -> int:
        """Bytes of input from one output pixel to the next."""
        return self.layer.pool[1] * self.layer.window.stride[1] * self.source.pixel

    @property
    def places(self) -> list[tuple[int, int]]:
        """Each sum's row of the pool, and its first input's distance from the corner."""
        wide = self.layer.pool[1]
        return [
            (down, (x * wide + within) * self.pitch // wide)
            for x in range(self.across)
            for down in range(self.down)
            for within in range(wide)
        ]

    @property
    def rows_read(self) -> int:
        return (self.down - 1) * self.layer.row_step + self.height

    @property
    def frame_bytes(self) -> int:
        return FRAME_BYTES + 4 * self.rows_read


@dataclass(frozen=True, eq=False, kw_only=True)
class TiledShape(Shape):
    """What convolutions and depthwise ones share."""

    tiling: Tiling
    scaling: DspScaling
    dual_issue: bool  # whether it is for the Cortex-M7

    @property
    def parts(self) -> list[tuple[Self, int]]:
        """The whole tiles of a row and then a narrower one, each with how many there are."""
        parts = chunks(self.tiling.layer.output.shape[1], self.tiling.across)
        return [(replace(self, tiling=replace(self.tiling, across=size)), n) for size, n in parts]

    @property
    def sweeps(self) -> int:
        return self.tiling.passes * -(-self.tiling.layer.output.shape[1] // self.tiling.across)

    @property
    def frame_bytes(self) -> int:
        return self.tiling.frame_bytes + SLICE_BYTES * (self.slicing.count > 1)

    def slice_table(self, outputs: int, output_words: int, scratch: int) -> dict[str, np.ndarray]:
        """For each slice: what dsp_shared.S.j2 names, then the offsets of its blocks' start and
        end in the table, and of its scratch space. A block has `outputs`."""
        slicing, channels = self.slicing, len(self.tiling.layer.weights)
        records = []
        for index, blocks in enumerate(slicing.ranges(channels // outputs)):
            first, end = blocks.start * outputs, blocks.stop * outputs
            later = slicing.count - 1 - index
            others = first + (channels - end if later else 0)
            offsets = 4 * output_words * first, 4 * output_words * end
            records.append((first, others, later, *offsets, slicing.scratch_offset(index, scratch)))
        return {"slices": np.array(records, np.uint32)} if slicing.count > 1 else {}


def tilings(layer: Conv, source: Layout, height: int, most_pixels: int) -> Iterator[Tiling]:
    _, width, channels = layer.output.shape
    for down in (1, 2)[: 2 - layer.pool[0] % 2]:
        for across in range(1, min(width, most_pixels // (down * layer.pool[1])) + 1):
            tiling = Tiling(layer, source, across, down, height)
            if max(tiling.places[-1][1], (across - 1) * channels) <= LARGEST_OFFSET:
                yield tiling


def name_registers(*groups: list[str]) -> dict[str, str]:
    """These names for the registers after the two pointers, in order."""
    return dict(zip(chain(*groups), REGISTERS, strict=False))
