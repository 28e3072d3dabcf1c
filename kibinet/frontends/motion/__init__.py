"""The front end for motion, and for any sensor that gives a few numbers at a steady rate."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import cv2
import numpy as np

from kibinet.chain import MAX_LABEL_BYTES, FrontEndCode, Network
from kibinet.frontends.stream import Rows, Stream
from kibinet.frontends.stream.code import Cost, stream_code

MAX_CHANNELS = 64
MAX_AVERAGED = 256
NARROWEST = 2**-12  # a channel's range, against its distance from 0: float32 must resolve it
EXTREME = 1e30
DRAWN_SIZE = 176, 240  # pixels
COLOURS = (214, 39, 40), (44, 160, 44), (31, 119, 180), (255, 127, 14), (23, 190, 207), (0, 0, 0)


@dataclass(frozen=True)
class Motion(Stream):
    """Samples have a column for each channel, in the units of the training files."""

    kind = "motion"
    channels: tuple[str, ...]  # the columns' names, or their numbers from 1 where they had none
    ranges: tuple[tuple[float, float], ...]  # the lowest and the highest value of each
    averaged: int = 1  # samples that make one row

    @property
    def framing(self) -> tuple[int, int]:
        return self.averaged, self.averaged

    @property
    def features(self) -> int:
        return len(self.channels)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.frames, 1, self.features

    @property
    def span(self) -> int:
        """The steps in a sample's range. A row's sum then fills 16 bits."""
        return 65535 // self.averaged

    @cached_property
    def gains(self) -> np.ndarray:
        return (self.span / np.diff(self.ranges)[:, 0]).astype(np.float32)

    @cached_property
    def floors(self) -> np.ndarray:
        return np.rint(np.array(self.ranges)[:, 0] * self.gains).astype(np.int32)

    def start(self) -> Rows:
        return self.rows

    def rows(self, frames: np.ndarray) -> np.ndarray:
        """One product of floats, and the rest in integers, so that every compiler agrees."""
        with np.errstate(over="ignore"):
            scaled = frames.astype(np.float32) * self.gains[:, np.newaxis]
        whole = np.fmax(scaled, -(2**30)).clip(max=2**30).astype(np.int32)  # NaN is the lowest
        steps = (whole - self.floors[:, np.newaxis]).clip(0, self.span)
        return ((steps.sum(axis=-1) >> 8) - 128).astype(np.int8)

    def energy(self, samples: np.ndarray) -> np.ndarray:
        rows = self.rows(self.cut(self.padded(samples))).astype(np.float32)
        changes = np.square(np.diff(rows, axis=0, prepend=rows[:1])).sum(axis=1)
        # One step is the noise of rounding: a sensor at rest has no bursts.
        return 1 + np.convolve(changes, np.hanning(self.frames // 8 + 3), "same")[: len(rows)]

    def draw(self, values: np.ndarray) -> np.ndarray:
        height, width = DRAWN_SIZE
        picture = np.full((height, width, 3), 245, np.uint8)
        across = np.linspace(0, width, self.frames)
        for column, colour in zip(values.reshape(self.frames, -1).T, cycle(COLOURS)):
            line = np.column_stack([across, (1 - column) * height / 2]).round().astype(np.int32)
            cv2.polylines(picture, [line], False, colour, 1, cv2.LINE_AA)
        return picture

    def code(self, network: Network) -> FrontEndCode:
        """The cost allows for floats in software."""
        code, per_sample, per_value = (1700, 480, 16) if network.is_avr else (1600, 340, 8)
        count = len(self.channels)
        cycles = count * (per_sample * self.stride + per_value * self.frames)
        cost = Cost(code + 8 * count, (self.frames + 6) * count + 60, cycles)
        return stream_code(self, network, "frontends/motion/motion.c.j2", "float", count, cost)

    def describe(self) -> list[str]:
        rate = f" at {self.rate:.4g} Hz" if self.rate else ""
        pairs = zip(self.channels, self.ranges, strict=True)
        ranges = ", ".join(f"{name} from {low:.4g} to {high:.4g}" for name, (low, high) in pairs)
        return [
            f"Take {self.duration(self.window)}{rate} of the columns {', '.join(self.channels)}.",
            f"Map each column's range to -1 to 1, and clip it: {ranges}.",
            *([f"Take the mean of every {self.averaged} samples."] if self.averaged > 1 else []),
        ]

    @property
    def is_valid(self) -> bool:
        return (
            super().is_valid
            and self.averaged <= MAX_AVERAGED
            and 1 <= len(self.channels) == len(self.ranges) <= MAX_CHANNELS
            and all(len(name.encode()) <= MAX_LABEL_BYTES for name in self.channels)
            and all(_is_range(low, high) for low, high in self.ranges)
        )


def _is_range(low: float, high: float) -> bool:
    reach = max(abs(low), abs(high))
    return math.isfinite(low + high) and max(reach * NARROWEST, 1 / EXTREME) <= high - low < EXTREME
