"""PIE kernels that take eight output channels at a time, one in each lane of the accumulator.

They requantise all eight at once too, and exactly, with multipliers of only 16 bits. A sum is split
into two digits of 15 bits, and its factor, times 2^45, into three. The digits' products are added
up from the least, with a shift of 15 bits between one place and the next.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from convert.plan.layout import Layout
from convert.targets.xtensa.by_output import KERNEL_BYTES, XtensaShape
from convert.targets.xtensa.gather import Gather

LANES, VECTOR_BYTES = 8, 16
DIGIT_BITS = 15
DIGIT = (1 << DIGIT_BITS) - 1
LARGEST_SHIFT = 14  # with it, a multiplier of 31 bits just fills the three digits
LEAST_SHIFT = -8  # with it, a weight just fills a lane
MOST_PRODUCTS = 200  # for an output value; they are not a loop
FINISH_CYCLES = 34


class ByLane(XtensaShape):
    unit = "pie"
    block = LANES
    frame_bytes = 64  # for a copy of the accumulator
    template = "xtensa/lanes"

    @property
    def weights(self) -> np.ndarray:
        """As [output, product], in the order in which the kernel takes them."""
        raise NotImplementedError

    @property
    def is_possible(self) -> bool:
        products = self.layer.pooled * self.layer.weights[0].size
        fits = -self.layer.shifts.max() >= LEAST_SHIFT and -self.layer.shifts.min() <= LARGEST_SHIFT
        return bool(fits) and products <= MOST_PRODUCTS and not self.layer.accumulates

    @property
    def zero(self) -> int:
        """The output's zero point, as stored."""
        return self.layer.output.zero_point + 128

    @property
    def block_bytes(self) -> int:
        vectors = self.layer.weights[0].size + 6 + self.layer.is_signed + bool(self.zero)
        return VECTOR_BYTES * vectors

    def cost_with(self, gathering: float, product_cycles: float) -> tuple[float, int]:
        products = self.layer.weights[0].size
        window = product_cycles * products + FINISH_CYCLES
        cycles = self.blocks * (self.layer.output.shape[1] * self.layer.pooled * window + 20)
        code = KERNEL_BYTES + round(4 * self.layer.pooled * window)
        return gathering + cycles, code + self.blocks * self.block_bytes

    def tables(self) -> dict[str, np.ndarray]:
        """Three vectors for the whole layer. Then each block's, in the order of their use."""
        # A sum is shifted to the left, as a large factor needs, by shifting its weights.
        left, right = self.layer.shifts.clip(min=0), (-self.layer.shifts).clip(min=0)
        bias, factor = self.scaling.bias << left, self.layer.multipliers << LARGEST_SHIFT - right
        first_rounding = (right > 0) << LARGEST_SHIFT - right
        vectors = [bias & DIGIT, *self.weights.T << left, bias >> DIGIT_BITS]
        vectors += [factor >> place * DIGIT_BITS & DIGIT for place in range(3)]
        vectors.append(first_rounding + (1 << DIGIT_BITS - 1))
        if self.layer.is_signed:  # a negative sum is rounded away from zero
            vectors.append(2 * first_rounding)
        if self.zero:
            vectors.append(np.full(self.outputs, self.zero))
        # A last block that would not be full starts earlier, and does some channels again.
        firsts = np.arange(0, self.outputs, LANES).clip(max=max(self.outputs - LANES, 0))
        channels = np.add.outer(firsts, range(LANES)).clip(max=self.outputs - 1)
        blocks = np.array(vectors)[:, channels].swapaxes(0, 1)
        head = np.repeat([self.layer.limits[0] + 128, self.layer.limits[1] + 128, 1], LANES)
        head[2 * LANES] = -(1 << DIGIT_BITS)
        return {"lanes": np.append(head, blocks).astype("<i2")}


@dataclass(frozen=True, eq=False, kw_only=True)
class LaneConv(ByLane):
    """Each input multiplies a vector of weights. It suits layers with few inputs to an output."""

    gather: Gather

    depthwise = False

    @cached_property
    def taps(self) -> list[int]:
        """The values of a gathered window that are not padding."""
        return np.flatnonzero(self.gather.arrange(np.ones_like(self.layer.weights[:1]))).tolist()

    @property
    def places(self) -> list[int]:
        """The offsets of the vectors that hold them."""
        return sorted({tap // LANES * VECTOR_BYTES for tap in self.taps})

    @property
    def lanes(self) -> list[list[int]]:
        """Where they are in each of those."""
        by_vector = groupby(self.taps, key=lambda tap: tap // LANES)
        return [[tap % LANES for tap in taps] for _, taps in by_vector]

    @property
    def weights(self) -> np.ndarray:
        return self.gather.arrange(self.layer.weights)[0][:, self.taps]

    @property
    def scratch(self) -> int:
        return self.gather.scratch

    @property
    def gather_cycles(self) -> float:
        return self.gather.cycles

    @cached_property
    def cost(self) -> tuple[float, int]:
        return self.cost_with(self.gather_cycles, 1 + 1 / LANES)


@dataclass(frozen=True, eq=False, kw_only=True)
class LaneDepthwise(ByLane):
    """A block first gathers its own eight channels."""

    source: Layout

    depthwise = True

    @cached_property
    def gather(self) -> Gather:
        """As if the input had no other channels."""
        source, width = self.source, self.source.width
        eight = Layout(width, LANES, source.origin, source.pixel, 1, source.size)
        return Gather(
            layer=self.layer, source=eight, value_bytes=2, align=LANES, whole_windows=False
        )

    @cached_property
    def taps(self) -> list[int]:
        """The vectors of a gathered window that have weights."""
        (down, across), dilation = self.layer.window.size, self.layer.window.dilation[1]
        return [x * dilation * down + y for x in range(across) for y in range(down)]

    @property
    def places(self) -> list[int]:
        return [tap * VECTOR_BYTES for tap in self.taps]

    @property
    def weights(self) -> np.ndarray:
        return self.layer.weights.swapaxes(1, 2).reshape(self.outputs, -1)

    @property
    def scratch(self) -> int:
        return self.gather.scratch

    @cached_property
    def cost(self) -> tuple[float, int]:
        vectors = self.blocks * self.scratch // VECTOR_BYTES
        return self.cost_with(5 * vectors, 2)
