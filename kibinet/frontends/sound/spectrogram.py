"""What the front ends of sound share: frames of 16-bit mono samples, through a filter bank."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import cv2
import numpy as np

from kibinet.chain import FrontEndCode, Network
from kibinet.frontends.sound.filter_bank import FilterBank
from kibinet.frontends.stream import Stream
from kibinet.frontends.stream.code import Cost, stream_code
from kibinet.hardware.processors import Feature

RATE = 16_000


@dataclass(frozen=True)
class Spectrogram(Stream):
    rate: float = RATE
    window: int = RATE
    stride: int = 3840  # 12 frames

    template: ClassVar[str]
    log_steps: ClassVar[int] = 256  # of its logarithms, for a factor of two
    log_entries: ClassVar[int] = 128  # of their table
    takes_roots: ClassVar[bool] = True
    # Of its own template, beyond the filter bank and a byte for each feature of a window.
    more_flash_bytes: ClassVar[int] = 0
    more_ram_bytes: ClassVar[int] = 0
    more_cycles: ClassVar[int] = 0  # for a frame, on a 32-bit chip

    @property
    @abstractmethod
    def bank(self) -> FilterBank: ...

    @property
    def transforms_in_place(self) -> bool:
        return self.framing == (self.bank.size, self.bank.size)

    @cached_property
    def log_fractions(self) -> np.ndarray:
        """What the bits after a number's leading one add to its logarithm."""
        fractions = (np.arange(self.log_entries) + 0.5) / self.log_entries
        return np.rint(self.log_steps * np.log2(1 + fractions)).astype(np.int64)

    def logarithm(self, values: np.ndarray) -> np.ndarray:
        """To base 2 and times `log_steps`, of whole numbers from 1 up."""
        fraction, exponent = np.frexp(values)
        leading = (fraction * 2 * self.log_entries).astype(np.intp) % self.log_entries
        return self.log_steps * (exponent - 1) + self.log_fractions[leading]

    def energy(self, samples: np.ndarray) -> np.ndarray:
        """Differences over a quarter of a millisecond favour the band of speech over rumble."""
        hop, lag = self.framing[1], max(round(self.rate / 4000), 1)
        hops = samples[: len(samples) // hop * hop].reshape(-1, hop)
        steps = np.subtract(hops[:, lag:], hops[:, :-lag], dtype=np.float32)
        return np.einsum("ij,ij->i", steps, steps)

    def draw(self, values: np.ndarray) -> np.ndarray:
        rows = values.reshape(self.frames, -1).T[::-1]
        levels = (rows - rows.min()) * (255 / (np.ptp(rows) or 1))
        colours = cv2.applyColorMap(levels.astype(np.uint8), cv2.COLORMAP_MAGMA)
        return cv2.resize(colours[..., ::-1], (96, 80), interpolation=cv2.INTER_NEAREST)

    def code(self, network: Network) -> FrontEndCode:
        template = f"frontends/sound/{self.template}"
        return stream_code(self, network, template, "int16_t", 1, self._cost(network))

    def _cost(self, network: Network) -> Cost:
        bank, values = self.bank, self.frames * self.features
        stages = bank.size.bit_length() // 2 - 1
        if network.is_avr:
            code, per_sample, per_value = 2300 + 2100 * stages, 1050 if stages > 2 else 820, 70
        elif network.processor and network.processor.has(Feature.DSP):
            code, per_sample, per_value = 1100 + 160 * stages, 73, 30
        else:
            code, per_sample, per_value = 1100 + 480 * stages, 160, 45
        tables = 2 * bank.length + 2 * bank.twiddles.size + bank.size + bank.bands
        samples = bank.size + (0 if self.transforms_in_place else bank.length)
        buffers = 2 * samples + values + 2 * bank.bands
        stack = 4 * bank.bands + (100 if network.is_avr else 200)
        per_frame = per_sample * bank.size + self.more_cycles * (8 if network.is_avr else 1)
        return Cost(
            code + tables + self.more_flash_bytes,
            buffers + stack + self.more_ram_bytes,
            self.stride // self.framing[1] * per_frame + per_value * values,
        )
