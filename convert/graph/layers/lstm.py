"""One step of an LSTM, in TFLite Micro's arithmetic: int8 weights, and 16-bit gates and cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from convert.graph.fixed_point import Scale, apply_scale
from convert.graph.layers.base import BaseLayer

INT16 = (-(2**15), 2**15 - 1)
GATE_FRACTION_BITS = 12  # a gate's sum is Q3.12, and its value Q0.15


def _sigmoid_table() -> np.ndarray:
    """In 65536ths, at every 24th from 0. Each entry is raised by half of what the chord to the next
    one falls short by, which halves the greatest error.
    """
    start, middle, end = (2**16 / (1 + np.exp(-(np.arange(256) + at) / 24)) for at in (0, 0.5, 1))
    table = np.round(start + (middle - (start + end) / 2) / 2).astype(np.int64)
    return np.append(table[:-1], 2**16 - 1)


SIGMOID_TABLE = _sigmoid_table()


@dataclass(frozen=True, eq=False, kw_only=True)
class LstmStep(BaseLayer):
    """From one sample and the memory before it, to the memory after it.

    The memory is one pixel: each unit's output, then the low bytes of the cells, then their high
    bytes, both less 128. The gates are in the order input, forget, candidate, output.
    """

    title = "LSTM"
    kept_scale = Scale(1 << 30, 1 - 15)  # from a gate times a cell, to a cell

    weights: np.ndarray  # int8 [gate, unit, feature]
    recurrent_weights: np.ndarray  # int8 [gate, unit, unit]
    bias: np.ndarray  # int64 [gate, unit]
    scales: tuple[Scale, ...]  # to Q3.12, for each gate
    recurrent_scales: tuple[Scale, ...]
    cell_fraction_bits: int
    cell_limits: tuple[int, int]
    output_scale: Scale  # from Q0.30

    def compute(self, inputs: Sequence[np.ndarray]) -> np.ndarray:
        sample = inputs[0].reshape(-1) - self.inputs[0].zero_point
        outputs, low, high = inputs[1].reshape(3, -1)
        outputs = outputs - self.output.zero_point
        cells = ((low + 128) + 256 * (high + 128)).astype(np.int16).astype(np.int64)
        admit, forget, candidate, emit = (self._gate(gate, sample, outputs) for gate in range(4))

        kept = apply_scale(_sigmoid(forget) * cells, self.kept_scale).clip(*INT16)
        added = apply_scale(_sigmoid(admit) * _tanh(3 * candidate), self.added_scale).clip(*INT16)
        cells = (kept + added).clip(*self.cell_limits)
        emitted = apply_scale(_sigmoid(emit) * _tanh(self._thrice_in_q12(cells)), self.output_scale)
        outputs = (emitted + self.output.zero_point).clip(-128, 127)
        return np.concatenate([outputs, (cells & 255) - 128, (cells >> 8 & 255) - 128])

    @property
    def added_scale(self) -> Scale:
        """From a gate times a gate, to a cell."""
        return Scale(1 << 30, 1 - 30 + self.cell_fraction_bits)

    @property
    def macs(self) -> int:
        return self.weights.size + self.recurrent_weights.size

    @property
    def taps(self) -> int:
        return self.macs // self.output.size

    def _gate(self, gate: int, sample: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        new = apply_scale(self.weights[gate] @ sample + self.bias[gate], self.scales[gate])
        old = apply_scale(self.recurrent_weights[gate] @ outputs, self.recurrent_scales[gate])
        return (new.clip(*INT16) + old.clip(*INT16)).clip(*INT16)

    def _thrice_in_q12(self, cells: np.ndarray) -> np.ndarray:
        spare = self.cell_fraction_bits - GATE_FRACTION_BITS
        return 3 * cells << -spare if spare <= 0 else 3 * cells + (1 << spare - 1) >> spare


def _sigmoid(values: np.ndarray) -> np.ndarray:
    """From Q3.12 to Q0.15."""
    upper = _interpolate(np.abs(3 * values), 9, 0x7FFF << 10)
    return np.where(values >= 0, upper + 2**9, 2**25 - upper + 2**9 - 1) >> 10


def _tanh(thrice: np.ndarray) -> np.ndarray:
    """From three times a number in Q3.12 to Q0.15, as 2 * sigmoid(2x) - 1."""
    upper = _interpolate(np.abs(thrice), 8, 0xFFFF << 8) - 2**23
    return np.where(thrice >= 0, upper + 2**7, -upper + 2**7 - 1) >> 8


def _interpolate(positions: np.ndarray, bits: int, past_the_end: int) -> np.ndarray:
    """The table, between entries that lie 2 ** bits apart, and 2 ** bits times as large."""
    index, fraction = np.divmod(positions, 1 << bits)
    below, above = (SIGMOID_TABLE.take(at, mode="clip") for at in (index, index + 1))
    return np.where(index >= 255, past_the_end, (below << bits) + fraction * (above - below))
