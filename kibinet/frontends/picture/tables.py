"""A picture's preprocessing in C: the choices and the tables that the templates take."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cv2
import numpy as np

from kibinet.chain import Network, Port
from kibinet.frontends.picture.tuning import (
    ARDUCAM_FRAME,
    AVR,
    AVR_COLOUR_FRAME,
    WIDE,
    Frame,
    Tuning,
)
from kibinet.preprocess import DEVIATIONS, LEVELS, WHOLE, Preprocess, pixels, set_contrast

LARGEST_SIDE = 65_535  # the functions take a uint16_t
ONE = 4096  # as in whole.c.j2


@dataclass(frozen=True)
class PictureTables:
    pixels = pixels  # for its constants
    deviations = round(DEVIATIONS)

    spec: Preprocess
    network: Network

    @property
    def tuning(self) -> Tuning:
        return AVR if self.network.is_avr else WIDE

    @property
    def frame(self) -> Frame:
        """The one that a time is given for."""
        network = self.network
        if network.only_rgb888:
            return ARDUCAM_FRAME
        needs_colour = network.is_avr and (network.has_finder or network.is_finder)
        return AVR_COLOUR_FRAME if needs_colour else self.tuning.frame

    @property
    def input(self) -> Port:
        return self.network.inputs[0]

    @property
    def contrast(self) -> Literal["pointwise", "soft", "whole"]:
        """How much of the small picture it needs at once."""
        if self.spec.contrast in ("standard", "local", "even"):
            return "whole"
        return "soft" if self.spec.contrast == "soft" else "pointwise"

    @property
    def obstacle(self) -> str | None:
        """Why there can be no such code, on any board."""
        if [port.size for port in self.network.inputs] != [math.prod(self.spec.shape)]:
            return "its card does not describe its input"
        scaled = self.network.scaled_channels
        if scaled and (self.contrast == "whole" or self.spec.shape[2] % scaled):
            return "its input's scaling has no form in whole numbers"
        return None if self.largest_side else "its input is too large"

    @property
    def planes(self) -> int:
        return self.spec.shape[2] if self.spec.integer else 3

    @property
    def keeps_grey(self) -> bool:
        """Whether a grey frame has a quicker way through a card of colours."""
        may_be_grey = self.network.is_avr and not self.network.only_rgb888
        return may_be_grey and self.spec.integer and self.planes > 1

    @property
    def row_values(self) -> int:
        return self.spec.width * self.spec.shape[2]

    @property
    def takes_rows(self) -> bool:
        """Whether the network asks for the picture's rows, and not for longer or shorter ones."""
        return self.network.input_rows == self.spec.height

    @property
    def radius(self) -> int:
        return int(self.spec.local_sigma)

    @property
    def counter(self) -> str:
        """A type for up to twice a side of the input."""
        small = self.network.is_avr and max(self.spec.height, self.spec.width) <= 128
        return "uint8_t" if small else "unsigned"

    @property
    def has_region(self) -> bool:
        return self.spec.region != WHOLE

    @property
    def repeats_rows(self) -> bool:
        """Whether the window may reach above or below the frame."""
        return self.network.has_finder or self.spec.fit == "pad"

    @property
    def sum_bytes(self) -> int:
        return self.tuning.sum_bytes if self.spec.integer else 4

    @property
    def scratch_bytes(self) -> int:
        resizing = self.spec.width * self.planes * self.sum_bytes + self.tuning.chunk_bytes
        return max(resizing, 2 * (self.spec.width + 2 * self.radius) * (self.contrast == "soft"))

    @property
    def reusable_bytes(self) -> int:
        """A row of colours waits to be sorted into planes, but only once the scratch is free."""
        writes_last = self.contrast == "pointwise" and self.takes_rows
        return self.row_values if writes_last and self.planes > 1 else 0

    @property
    def blur_spread(self) -> int:
        """What the blur adds to a stretch's square: twelve times its variance, in 65536ths."""
        side = self.spec.blur or 1
        weights = cv2.getGaussianKernel(side, 0)[:, 0]
        return round(12 * 2**16 * float(weights @ (np.arange(side) - side // 2) ** 2))

    @property
    def shared_pixels(self) -> int:
        return 2 + math.ceil(math.sqrt(self.blur_spread) / 256)

    @property
    def recent_pixels(self) -> int:
        return 1 << (self.shared_pixels - 1).bit_length()

    @cached_property
    def levels(self) -> np.ndarray | None:
        """For each level and channel, the network's input. None if that is the level itself."""
        if self.contrast == "whole":
            return None
        ramp = np.arange(256, dtype=np.float32).repeat(self.spec.shape[2]).reshape(256, -1)
        in_steps = self.spec.integer or self.contrast == "soft"
        values = (ramp - LEVELS) / LEVELS if in_steps else set_contrast(ramp, self.spec)
        levels = self.network.quantise(values)
        if (levels == ramp - LEVELS).all():
            return None
        return levels if self.network.scaled_channels else levels[:, :1]

    @property
    def logarithms(self) -> np.ndarray:
        return np.rint(np.log(np.arange(256) + 4) * ONE).astype(np.uint16)

    @property
    def gaussian(self) -> np.ndarray:
        """As wide as OpenCV makes it for real numbers."""
        side = round(self.spec.local_sigma * 8 + 1) | 1
        half = np.rint(cv2.getGaussianKernel(side, self.spec.local_sigma)[side // 2 :, 0] * 2**15)
        half[0] = 2**15 - 2 * half[1:].sum()
        return half.astype(np.uint16)

    @property
    def gain(self) -> tuple[int, int]:
        """A factor and a shift that take a real number in 1 / ONE to the input's steps."""
        gain = min(1 / (ONE * self.input.scale), 256)
        shift = min(30, math.floor(math.log2(2**30 / (DEVIATIONS * ONE * gain))))
        return round(gain * 2**shift), shift

    @cached_property
    def largest_side(self) -> int:
        """Of a frame, so that no coordinate and no sum can overflow."""
        sides = range(1, LARGEST_SIDE + 1)
        return bisect_left(sides, True, key=lambda side: not self._holds(side))

    def _holds(self, side: int) -> bool:
        spec = self.spec
        fit = "pad" if self.network.has_finder else spec.fit
        # A finder's box lies in its own window, for which this leaves twice the frame.
        reach = side * (2 * max(spec.margin, 100) / 100 if self.network.has_finder else 1)
        pads_sides = fit in ("pad", "height", "squeeze")
        across = reach * (max(1, spec.width / spec.height) if pads_sides else 1) + 1
        down = reach * (max(1, spec.height / spec.width) if fit == "pad" else 1) + 1
        cell = max(across / spec.width, down / spec.height) + 1
        largest_cell = self.tuning.largest_cell if spec.integer else 1000 - self.shared_pixels
        return cell <= largest_cell and max(across, down) < self.tuning.largest_coordinate
