"""A dense layer whose weights have four bits.

A byte holds two outputs' weights for one input, each plus 8, and is never unpacked. One sum takes
the product of the whole byte, and the other that of its low half. Their difference is 16 times
the sum for the high half.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import product

import numpy as np

from convert.graph import Conv
from convert.plan.layout import Layout
from convert.targets.avr.cost import Cost
from convert.targets.avr.dense import SUM_REGISTERS, UNROLLS, DenseShape
from convert.targets.weights import pack_nibbles

PAIR_CYCLES, PAIR_BYTES = 15, 12  # to take a pair's sums apart
CORRECTION_BYTES = 24  # more than with weights of eight bits


class FourBitDenseShape(DenseShape):
    four_bit = True
    weight_cycles = 2
    correction_bytes = 6  # for the low halves, and for the whole bytes

    @property
    def groups(self) -> list[tuple[int, int]]:
        whole, rest = divmod(self.layer.output.size, self.most_outputs)
        return [(whole, self.most_outputs), *([(1, rest)] if rest else [])]

    @cached_property
    def cost(self) -> Cost:
        """The bytes are less those that its table saves."""
        cycles, worst_cycles, size = super().cost
        pairs = self.layer.output.size // 2
        more = PAIR_CYCLES * pairs + 12 * sum(count for count, _ in self.groups)
        size += CORRECTION_BYTES + sum(PAIR_BYTES * (n // 2) + 12 for _, n in self.groups)
        return Cost(
            cycles + more, worst_cycles + more, size - pairs * self._rows * self.source.size
        )

    def _stored(self, weights: np.ndarray) -> np.ndarray:
        return pack_nibbles(weights + 8)


def four_bit_dense_shapes(layer: Conv, source: Layout, zeros: float) -> Iterator[DenseShape]:
    weights = layer.weights.astype(np.int64)
    # Sixteen times a row's sum must fit a signed sum of three bytes.
    if 255 * np.stack([-weights, weights]).clip(0).sum(axis=(3, 4)).max() >= 1 << 19:
        return
    count = layer.output.size
    sizes = range(2, min(count, len(SUM_REGISTERS) // 3) + 1)
    for outputs, unroll, share in product(sizes, UNROLLS, {0, zeros}):
        if (outputs % 2 == 0 or outputs == count) and unroll <= source.size < 256 * unroll:
            yield FourBitDenseShape(layer, source, 3, outputs, unroll, False, share)
