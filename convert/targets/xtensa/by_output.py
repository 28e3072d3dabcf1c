"""Kernels that take one output channel along the row at a time, with its sum in an accumulator."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Literal

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.assembly.shapes import Shape
from convert.targets.xtensa.gather import Gather
from convert.targets.xtensa.scaling import BYTE_GAIN, LEAST_GAIN, XtensaScaling

OUTPUT_CYCLES, CHANNEL_CYCLES, KERNEL_BYTES = 13, 22, 450
VECTOR_REGISTERS = 6  # for weights, beside two for inputs


@dataclass(frozen=True, eq=False, kw_only=True)
class XtensaShape(Shape):
    """Its assembly takes the operands, its scratch space, a first channel and how many to do."""

    scaling: XtensaScaling

    unit: ClassVar[str] = "mac16"  # or "pie": the end of its function's name
    block: ClassVar[int] = 1  # output channels that it does at once

    @property
    def layer(self) -> Conv:
        return self.scaling.layer

    @property
    def outputs(self) -> int:
        return len(self.layer.weights)

    @property
    def blocks(self) -> int:
        return -(-self.outputs // self.block)

    @property
    def whole_blocks(self) -> int:
        """A layer that accumulates is never sliced: its step's argument is the row."""
        return 1 if self.layer.accumulates else self.blocks

    @property
    def edges(self) -> list[int]:
        """The first channel of each slice, and then the end of the last."""
        firsts = (blocks.start * self.block for blocks in self.slicing.ranges(self.blocks))
        return [*firsts, self.outputs]


@dataclass(frozen=True, eq=False, kw_only=True)
class Gathered(XtensaShape):
    gather: Gather

    template = "xtensa/conv"
    frame_bytes = 32  # for what each piece of the row starts from

    @property
    def gather_cycles(self) -> float:
        return self.gather.cycles

    @property
    def sweeps(self) -> int:
        return self.gather.pieces

    @property
    def block_bytes(self) -> int:
        """Of one output channel's weights, for one step."""
        return self.gather.length

    @property
    def scratch(self) -> int:
        return self.gather.scratch

    def cost_with(self, window: float, channel: float) -> tuple[float, int]:
        """From the cycles that each window adds, and each output channel."""
        along_row = self.gather.width * (self.layer.pooled * (window + 4) + OUTPUT_CYCLES - 4)
        each = self.gather.pieces * (along_row + channel + CHANNEL_CYCLES)
        steps = self.layer.window.size[0] // self.gather.rows
        tables = self.outputs * (self.scaling.record_bytes + steps * self.block_bytes)
        return self.gather_cycles + self.outputs * each, KERNEL_BYTES + tables


@dataclass(frozen=True, eq=False, kw_only=True)
class Mac16Conv(Gathered):
    """MAC16 multiplies halfwords, so weights are widened at one of three times.

    `halfwords` are stored so. `widened` ones are copied to scratch space for each row, and `bytes`
    are widened in registers for each window.
    """

    weights: Literal["halfwords", "widened", "bytes"]

    @property
    def gain(self) -> int:
        in_upper_bytes = self.weights != "halfwords"
        return BYTE_GAIN if in_upper_bytes and self.scaling.takes_byte_gain else LEAST_GAIN

    @property
    def long_sums(self) -> bool:
        """Whether they need all 40 bits of the accumulator."""
        return self.weights != "halfwords" and self.gain == LEAST_GAIN

    @property
    def block_bytes(self) -> int:
        return self.gather.length * (2 if self.weights == "halfwords" else 1)

    @property
    def scratch(self) -> int:
        return self.gather.scratch + 2 * self.gather.length * (self.weights == "widened")

    @cached_property
    def cost(self) -> tuple[float, int]:
        length = self.gather.length
        window = (2.1 if self.weights == "bytes" else 1) * length
        widening = 1.7 * length * (self.weights == "widened")
        return self.cost_with(window, widening)

    def tables(self) -> dict[str, np.ndarray]:
        weights = self.gather.arrange(self.layer.weights)
        # A weight behind the inputs, each register's next load has three cycles to arrive.
        skewed = np.roll(weights, 1, axis=-1)
        if self.weights == "halfwords":
            weights = skewed.astype("<i2") << LEAST_GAIN
        elif self.weights == "widened":  # a word widens into its even bytes, and then its odd
            weights = skewed.reshape(-1, 4)[:, [0, 2, 1, 3]]
        return {
            "weights": weights,
            "mac16_scales": self.scaling.records(self.scaling.bias, self.gain),
        }


class PieConv(Gathered):
    """Sixteen products of signed bytes at a time, with the first weights held in registers."""

    unit = "pie"
    gain = LEAST_GAIN

    @property
    def vectors(self) -> int:
        return self.gather.length // 16

    @property
    def held(self) -> int:
        """If not all can be, two registers take the others in turn."""
        return self.vectors if self.vectors <= VECTOR_REGISTERS else VECTOR_REGISTERS - 2

    @cached_property
    def loads(self) -> list[int]:
        """The offset of the inputs that each product of a pixel loads, and the next pixel's first.

        It refills its own register: two vectors on, or else from the start of the next window.
        """
        loads = [
            start + 16 * (vector + 2) if vector + 2 < self.vectors else later + 16 * (vector % 2)
            for start, later in pairwise(self.gather.windows)
            for vector in range(self.vectors)
        ]
        return [*loads, self.gather.windows[-1] + loads[0]]

    @cached_property
    def cost(self) -> tuple[float, int]:
        window = 2 * self.vectors - self.held - 2
        return self.cost_with(window, self.held)

    @property
    def bias(self) -> np.ndarray:
        """For inputs that are signed."""
        return self.scaling.bias + 128 * self.layer.weights.sum(axis=(1, 2, 3), dtype=np.int64)

    def tables(self) -> dict[str, np.ndarray]:
        weights = self.gather.arrange(self.layer.weights)
        return {"weights": weights, "pie_scales": self.scaling.records(self.bias, self.gain)}


@dataclass(frozen=True, eq=False, kw_only=True)
class Mac16Depthwise(XtensaShape):
    """It reads each input where it lies, while the products load the weights, two to a word."""

    source: Layout

    template = "xtensa/depthwise"
    gain = LEAST_GAIN

    @property
    def words(self) -> int:
        return -(-self.layer.weights[0].size // 2)

    @property
    def block_bytes(self) -> int:
        return self.scaling.record_bytes + 4 * self.words

    @cached_property
    def cost(self) -> tuple[float, int]:
        taps = self.layer.pooled * self.layer.weights[0].size
        cycles = self.layer.output.shape[1] * (2.8 * taps + OUTPUT_CYCLES) + CHANNEL_CYCLES
        return self.outputs * cycles, KERNEL_BYTES + 9 * taps + self.outputs * self.block_bytes

    def tables(self) -> dict[str, np.ndarray]:
        """A word is loaded as the one two before it is finished with. The last two start again."""
        weights = self.layer.weights.reshape(self.outputs, -1).astype("<i2") << self.gain
        words = np.pad(weights, [(0, 0), (0, weights.shape[1] % 2)]).view("<i4")
        order = [word + 2 if word + 2 < self.words else word % 2 for word in range(self.words)]
        records = self.scaling.records(self.scaling.bias, self.gain)
        return {"table": np.hstack([records, words[:, order]])}
