"""The stored answer that a PIE kernel must give, on the chip, before it is trusted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from convert.graph import Binary, Conv
from convert.graph.layers.window import Window
from convert.plan.operations import Operation
from convert.targets.xtensa.gather import round_up
from convert.targets.xtensa.scaling import LEAST_GAIN

MOST_CHANNELS = 8  # that are tested: all others run through the same instructions
ROW_STEP = 16  # bytes. The rows overlap, so that they take the room of one
NOISE_BITS, NOISE_FACTOR, HASH_FACTOR = 6, 2654435761, 31  # as in self_test.c.j2


@dataclass(frozen=True, eq=False)
class SelfTest:
    """Its rows lie in scratch space, after the kernel's own."""

    operation: Operation
    layer: Conv | Binary
    kernel_scratch: int

    @property
    def start(self) -> int:
        return round_up(self.kernel_scratch, ROW_STEP)

    @property
    def rows(self) -> int:
        return self.operation.target_slot

    @property
    def channels(self) -> int:
        return min(self.layer.output.shape[2], MOST_CHANNELS)

    @property
    def input_bytes(self) -> int:
        return max(source.size for source in self.operation.sources) + ROW_STEP * (self.rows - 1)

    @property
    def output_start(self) -> int:
        """A convolution has gathered its rows before it writes, so its output takes their place."""
        is_conv = isinstance(self.layer, Conv)
        return self.start + (0 if is_conv else round_up(self.input_bytes, ROW_STEP))

    @property
    def scratch(self) -> int:
        assert self.operation.target
        output_bytes = max(self.operation.target.size, 4 * self.channels)
        return max(self.start + self.input_bytes, self.output_start + output_bytes)

    @property
    def least(self) -> int:
        """Of the inputs. They lie near the zero point, so that few outputs saturate."""
        centred = self.layer.inputs[0].zero_point + 128 - (1 << NOISE_BITS - 1)
        return min(max(centred, 0), 256 - (1 << NOISE_BITS))

    @cached_property
    def answer(self) -> int:
        """The hash of the outputs, or of the first row's sums if the layer accumulates."""
        layer, places = self.layer, np.arange(self.input_bytes, dtype=np.uint32)
        noise = places * places * np.uint32(NOISE_FACTOR) >> 32 - NOISE_BITS
        values, sources = noise.astype(np.int64) + self.least - 128, self.operation.sources
        if isinstance(layer, Binary):
            starts = (ROW_STEP * row + source.origin for row, source in enumerate(sources))
            outputs = layer.compute([values[start:][: sources[0].values] for start in starts])
        else:
            corner = sources[0].corner(layer.window)
            picked = np.add.outer(ROW_STEP * np.arange(self.rows), range(corner, sources[0].size))
            rows = values[picked].reshape(self.rows, -1, sources[0].channels)
            if layer.accumulates:
                return _hash(_first_sums(layer, rows[0])[: self.channels])
            outputs = _one_step(layer, rows)
        tested = outputs.reshape(-1, layer.output.shape[2])[:, : self.channels]
        return _hash((tested + 128).astype(np.uint8))


def _hash(values: np.ndarray) -> int:
    answer = 0
    for byte in values.tobytes():
        answer = (answer * HASH_FACTOR + byte) % 2**32
    return answer


def _first_sums(layer: Conv, row: np.ndarray) -> np.ndarray:
    """As the kernel keeps them: with the bias, and with every row's zero points taken off."""
    weights, zero_point = layer.weights.astype(np.int64), layer.inputs[0].zero_point
    products = (weights[:, 0] * row[: weights.shape[2]]).sum(axis=(1, 2))
    sums = products + layer.bias - zero_point * weights.sum(axis=(1, 2, 3))
    return (sums << LEAST_GAIN).astype("<u4")


def _one_step(layer: Conv, rows: np.ndarray) -> np.ndarray:
    """`rows` start at the first window's corner, and are only those that the windows read."""
    window, (height, width, channels) = layer.window, rows.shape
    stride = layer.row_step, window.stride[1]
    step = replace(
        layer,
        inputs=(replace(layer.inputs[0], shape=(height, width, channels)),),
        output=replace(layer.output, shape=(1, *layer.output.shape[1:])),
        window=Window(window.size, stride, (1, window.dilation[1])),
    )
    return step.compute([rows])
