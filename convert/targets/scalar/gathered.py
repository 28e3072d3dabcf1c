"""Convolutions that first gather a tile's inputs into a patch, in a form that saves products."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from convert.plan.layout import Layout
from convert.targets.scalar.cores import FRAME_BYTES, Core, numbered
from convert.targets.scalar.direct import (
    LOOP_CYCLES,
    MOST_UNROLLED,
    Tiled,
    share_operands,
    tap_cost,
    words,
)
from convert.targets.scalar.scaling import Scaling

# Winograd's F(4, 3) at 24 times its size, in the order in which winograd.S.j2 makes the terms.
WEIGHT_TRANSFORM = np.array(
    [[6, 0, 0], [0, 0, 24], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4]]
)
IN_EVERY_OUTPUT = 2  # the term that takes the bias
TERMS = len(WEIGHT_TRANSFORM)
MOST_IN_RUN = 255  # the sum of a run's weights' magnitudes: 128 times that fits a signed lane


class Gathered(Tiled):
    """A group of `pixels` tiles is gathered at once. Each tile has `span` windows side by side.

    A max-pool takes the greatest within a tile, and each further row of it is a pass that keeps
    the greater byte.
    """

    span: ClassVar[int]

    @property
    def windows(self) -> int:
        return self.layer.positions[1]

    @property
    def groups(self) -> int:
        return -(-self.windows // (self.span * self.pixels))

    @property
    def sweeps(self) -> int:
        return self.groups * self.layer.pool[0]

    @property
    def is_possible(self) -> bool:
        return self.span % self.layer.pool[1] == 0 and self.windows >= self.span


@dataclass(frozen=True, eq=False, kw_only=True)
class Winograd(Gathered):
    """Four outputs of a window three wide from six products, not twelve.

    The weights and inputs become six terms each, which fit halfwords. The outputs come out exactly
    24 times too large, modulo 2^32.
    """

    unroll: int

    template = "scalar/winograd"
    span = 4
    kept = (
        *("GATHERED", "SUMS", "GROUP_OUT", "TILE_OUT", "CHANNEL"),
        *("LAST_CORNER", "LAST_OUT", "INVERSE_OF_3"),
    )

    @property
    def taps(self) -> int:
        """For each term."""
        return self.layer.weights[0].size // 3

    @property
    def together(self) -> int:
        """Taps in one product."""
        return 2 if self.core.pairs else 1

    @property
    def strides(self) -> tuple[int, int, int]:
        """Bytes in the patch from one term, tile and tap to the next."""
        if self.core.long_products:
            return 2 * self.taps * self.pixels, 2 * self.taps, 2
        return 4 * self.taps * self.pixels, 4, 4 * self.pixels  # words, for ldm

    @property
    def patch_bytes(self) -> int:
        return TERMS * self.strides[0]

    @property
    def scratch(self) -> int:
        return self.patch_bytes + 4 * TERMS * self.pixels * self.outputs

    @property
    def frame_bytes(self) -> int:
        return FRAME_BYTES + 4 * len(self.kept)

    @property
    def operands(self) -> tuple[int, int]:
        if self.core.long_products:
            return share_operands(self.core, self.pixels, self.outputs)
        return 1, word_registers(self.core, self.pixels)

    @property
    def registers(self) -> dict[str, str]:
        core, sums = self.core, max(self.pixels * self.outputs, self.span)
        names = core.name_operands(*self.operands)[0 if core.long_products else 1 :]
        return core.name_registers(names, sums) | core.name_registers(numbered("term", TERMS), 0)

    @property
    def term_bytes(self) -> int:
        """Of the table, for a block."""
        weights = 2 * self.taps * self.outputs
        return 4 * self.outputs + weights + -weights % 4

    def block_bytes(self, outputs: int) -> int:
        return TERMS * self.term_bytes

    @property
    def gather_cycles(self) -> float:
        return self.sweeps * self.pixels * self.taps * 45

    @property
    def tap_cost(self) -> tuple[float, int]:
        if self.core.long_products:
            return tap_cost(self.core, self.pixels, self.outputs, self.operands)
        return 3 + 3 * self.pixels + -(-self.pixels // self.operands[1]), 8 + 4 * self.pixels

    @cached_property
    def cost(self) -> tuple[float, int]:
        (cycles, code), products = self.tap_cost, self.taps // self.together
        blocks = len(self.layer.weights) // self.outputs
        term = products * (cycles + LOOP_CYCLES / self.unroll) + 30
        group = blocks * TERMS * term + self.pixels * len(self.layer.weights) * 100
        size = code * (self.unroll + products % self.unroll) + blocks * TERMS * self.term_bytes
        return self.sweeps * group + self.gather_cycles, size + self.scaling.records.nbytes

    @property
    def is_possible(self) -> bool:
        window, core = self.layer.window, self.core
        return (
            (window.size[1], window.stride[1], window.dilation[1]) == (3, 1, 1)
            and super().is_possible
            and len(self.layer.weights) % self.outputs == 0
            and self.taps % self.together == 0
            and min(self.operands) >= 1
            and self.unroll * self.together <= self.taps
            and self.unroll * self.tap_cost[1] <= MOST_UNROLLED
            and (self.strides[0] + 8 * self.unroll <= core.reach[2] or not core.long_products)
        )

    def tables(self) -> dict[str, np.ndarray]:
        terms = np.einsum("tx,oyxc->otyc", WEIGHT_TRANSFORM, self.layer.weights.astype(int))
        terms = terms.reshape(-1, self.outputs, TERMS, self.taps // self.together, self.together)
        starts = np.zeros((len(terms), TERMS, self.outputs), "<u4")
        starts[:, IN_EVERY_OUTPUT] = (24 * self.scaling.bias).reshape(-1, self.outputs)
        weights = terms.transpose(0, 2, 3, 1, 4).astype("<i2")
        parts = [words(starts[at], weights[at]) for at in np.ndindex(len(terms), TERMS)]
        return {"table": np.concatenate(parts), **self.common_tables()}


class Lanes(Gathered):
    """Two products in one multiplication: a word holds two pixels' inputs, as a + 65536 b.

    The sums run on modulo 2^32. Over a run of taps with small enough weights neither lane
    overflows, so the change in a sum gives its upper lane's share. The lower lane is what is left
    at the end. In the table a zero ends a run, and the weight after it may be anything.
    """

    template = "scalar/lanes"
    span = 2
    kept = ("GATHERED", "BIAS", "GROUP_OUT", "LAST_CORNER", "LAST_OUT", "LANES")

    @property
    def taps(self) -> int:
        return self.layer.weights[0].size

    @property
    def scratch(self) -> int:
        return 4 * self.pixels * self.taps

    @property
    def frame_bytes(self) -> int:
        return FRAME_BYTES + 4 * len(self.kept) + 8 * self.pixels

    @property
    def in_registers(self) -> bool:
        """Whether they have room for each sum's last value and upper lane too."""
        return len(self.core.registers) >= 4 + 3 * self.pixels

    @property
    def operands(self) -> tuple[int, int]:
        return 1, 1 if self.in_registers else word_registers(self.core, self.pixels)

    @property
    def registers(self) -> dict[str, str]:
        names = ["weight0", *numbered("value", self.operands[1])]
        if self.in_registers:
            names += numbered("last", self.pixels) + numbered("upper", self.pixels)
        return self.core.name_registers(names, max(self.pixels, self.span))

    @cached_property
    def runs(self) -> float:
        """For an output, on average."""
        return 1 + float(_stops(self.scaling).sum()) / len(self.layer.weights)

    @property
    def gather_cycles(self) -> float:
        return self.sweeps * 12 * self.pixels * self.taps

    def table_offset(self, block: int) -> int:
        return block * (self.taps + 1) + int(_stops(self.scaling)[:block].sum())

    @cached_property
    def cost(self) -> tuple[float, int]:
        tap = 3 * self.pixels + (4 if self.in_registers else 9)
        run = 8 + self.pixels * (5 if self.in_registers else 8 if self.core.long_products else 12)
        outputs = len(self.layer.weights)
        group = outputs * (self.taps * tap + self.runs * run + 12 * self.pixels + 40)
        size = outputs * round(self.taps + self.runs) + 200 * self.pixels
        return self.sweeps * group + self.gather_cycles, size + self.scaling.records.nbytes

    @property
    def is_possible(self) -> bool:
        return (
            super().is_possible
            and self.windows >= self.span * self.pixels
            and self.layer.window.dilation[1] == 1
        )

    def tables(self) -> dict[str, np.ndarray]:
        weights = self.layer.weights.reshape(len(self.layer.weights), -1)
        # The inputs are centred, so that a lane's range is too.
        bias = self.scaling.bias + 128 * weights.sum(axis=1, dtype=np.int64)
        ends = [(0, 0), (0, 1)]  # a zero follows each output's last run
        table = np.insert(
            np.pad(weights, ends), np.flatnonzero(np.pad(_stops(self.scaling), ends)), 0
        )
        if not self.core.long_products:  # which has no signed load at a fixed offset
            table = table.view(np.uint8) ^ 0x80
        return {
            "table": words(table),
            "bias": bias.astype(np.uint32),
            **self.common_tables(),
        }


def word_registers(core: Core, sums: int) -> int:
    """For inputs, beside two pointers, a weight and the sums. ldm on a Cortex-M0+ has r3 to r7."""
    return min(len(core.registers) - 3 - sums, sums, 5)


@lru_cache(maxsize=1)
def _stops(scaling: Scaling) -> np.ndarray:
    """Whether a run ends before each weight, as [output, tap]."""
    sizes = np.abs(scaling.layer.weights.reshape(len(scaling.layer.weights), -1).astype(int)).T
    stops, used = np.zeros(sizes.shape, bool), sizes[0]
    for tap, size in enumerate(sizes[1:], start=1):
        stops[tap] = (size == 0) | (used + size > MOST_IN_RUN)
        used = np.where(stops[tap], size, used + size)
    return stops.T


def gathered_shapes(core: Core, scaling: Scaling, source: Layout) -> Iterator[Winograd | Lanes]:
    windows = scaling.layer.positions[1]
    shapes: list[Winograd | Lanes] = [
        Winograd(core=core, scaling=scaling, source=source, pixels=tiles, outputs=n, unroll=unroll)
        for tiles in range(1, min(-(-windows // Winograd.span), 8) + 1)
        for n in range(1, (core.most_sums // tiles if core.long_products else 1) + 1)
        for unroll in (4, 8, 12, 16)
    ]
    if not core.pairs:
        shapes += [
            Lanes(core=core, scaling=scaling, source=source, pixels=count, outputs=1)
            for count in (4, 6, 8)
        ]
    return (shape for shape in shapes if shape.is_possible)
