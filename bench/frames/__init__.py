"""A model's functions for a camera's frames, on a simulated chip."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np

from bench.avr import Measured, run_on_avr
from bench.cores import Stopwatch, build
from convert.program import Program
from kibinet.hardware.processors import Architecture

MAIN = Path(__file__).with_name("main.c")
ANSWER = struct.Struct("<HB?")  # a model_answer
REWIND = "-DREWIND"
BUFFERS = (1 << 20) + (1 << 16)  # bytes that main.c holds on a 32-bit chip


class Pixels(IntEnum):
    GREY = 0
    RGB888 = 1
    RGB565 = 2
    YUYV = 3


@dataclass(frozen=True)
class Frame:
    data: np.ndarray  # uint8 of height, width and each pixel's bytes
    pixels: Pixels
    streamed: bool = True
    copies: int = 1  # two, for a program built with REWIND

    @staticmethod
    def of(image: np.ndarray, pixels: Pixels, streamed: bool = True) -> "Frame":
        """An RGB picture as a camera would give it."""
        if pixels is Pixels.GREY:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)[..., np.newaxis]
        elif pixels is Pixels.RGB565:
            image = cv2.cvtColor(image, cv2.COLOR_RGB2BGR565)[..., ::-1]
        elif pixels is Pixels.YUYV:
            y, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
            image = np.dstack([y, np.where(np.arange(y.shape[1]) % 2, v, u)])
        return Frame(image, pixels, streamed)

    def __bytes__(self) -> bytes:
        """As main.c reads it."""
        height, width = self.data.shape[:2]
        header = struct.pack("<HHBB", width, height, self.pixels, self.streamed)
        return header + self.data.tobytes() * self.copies


def run_frames(
    program: Program, frames: Sequence[Frame], result_bytes: int, flags: Sequence[str] = ()
) -> Measured:
    """On the program's board. An AVR takes streamed frames only."""
    assert program.options.board
    processor, flags = program.options.board.processor, ["-Os", *flags]
    if processor.architecture is Architecture.AVR:
        return run_on_avr(program.files, processor.name, b"".join(map(bytes, frames)), flags, MAIN)
    timed, results = Stopwatch(processor, build(program.files, processor, [*flags, MAIN])), b""
    for frame in frames:
        timed.run("given", bytes(frame))
        results += timed.read("results", result_bytes)
    return timed.measured(results, BUFFERS)
