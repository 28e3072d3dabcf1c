"""A board that prints a line of numbers for each sample, as for Edge Impulse's data forwarder."""

import math
import re
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple

import numpy as np
import serial

from host.link.ports import find_port, open_port
from kibinet.datasets.recordings.logs import SAME_RATE, resampled
from kibinet.errors import KibinetError
from kibinet.frontends import Motion
from kibinet.system.command import say

PATIENCE = 5  # seconds with no sample; an Uno takes two to restart when its port is opened
SETTLING = 10  # lines, which show how many numbers a sample has
LONGEST_LINE = 4096  # bytes


class Sample(NamedTuple):
    seconds: float  # when it arrived
    values: tuple[float, ...]


def read_samples(name: str, baud: int) -> Generator[Sample, None, None]:
    """For ever. Text, and lines that were cut or garbled, are passed over."""
    with open_port(find_port(name)) as port:
        port.baudrate = baud
        samples = _numbers(port)
        width = mode(len(each.values) for each in islice(samples, SETTLING))
        yield from (sample for sample in samples if len(sample.values) == width)


def sense(port: str, baud: int, front_end: Motion) -> Iterator[np.ndarray]:
    """Samples for a model of motion, at its own rate."""
    with closing(read_samples(port, baud)) as arriving:
        first, rate = _measure_rate(arriving)
        if (width := len(first[0].values)) != len(front_end.channels):
            raise KibinetError(
                f"{port}: it prints {width} numbers in a line. Have it print only the model's "
                f"{len(front_end.channels)}: {', '.join(front_end.channels)}."
            )
        rows: Iterator[np.ndarray] = (np.array([each.values]) for each in chain(first, arriving))
        if front_end.rate and abs(rate / front_end.rate - 1) > SAME_RATE:
            rates = f"The board prints {round(rate, 1):g} samples a second, and the model takes"
            say(f"{rates} {front_end.rate:.4g}, so they are resampled.", stderr=True)
            rows = resampled(rows, rate / front_end.rate)
        yield from rows


def _measure_rate(samples: Iterator[Sample]) -> tuple[list[Sample], float]:
    """Those of the next second, and how many come in a second."""
    taken = [next(samples)]
    while (seconds := taken[-1].seconds - taken[0].seconds) < 1:
        taken.append(next(samples))
    return taken, (len(taken) - 1) / seconds


def _numbers(port: serial.Serial) -> Iterator[Sample]:
    waiting, last_text, last_sample = b"", b"", time.monotonic()
    while time.monotonic() - last_sample < PATIENCE:
        try:
            arrived = port.read(port.in_waiting or 1)
        except OSError:
            raise KibinetError(f"{port.name}: the board was unplugged. Plug it in again.") from None
        *lines, waiting = (waiting[-LONGEST_LINE:] + arrived).split(b"\n")
        for line in lines:
            if values := _parsed(line):
                last_sample = time.monotonic()
                yield Sample(last_sample, values)
            last_text = line.strip() or last_text
    text = (last_text or waiting)[:60].decode(errors="replace")
    raise KibinetError(
        f"{port.name}: {f'it prints {text!r}, and no samples' if text else 'it prints nothing'}. "
        f"The board must print a line such as 0.12,-0.03,9.81 for each sample, at {port.baudrate} "
        "baud or the rate that you give with --baud."
    )


def _parsed(line: bytes) -> tuple[float, ...]:
    try:
        values = tuple(map(float, re.split(rb"[,;\s]+", line.strip(b",; \t\r"))))
    except ValueError:
        return ()
    return values if all(map(math.isfinite, values)) else ()
