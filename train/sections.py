"""What a report is made of. Tasks and objectives add sections, and `train.report` writes them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from kibinet.chain import FrontEnd
from kibinet.datasets.recordings.sounds import wav_bytes
from kibinet.frontends import Picture
from kibinet.frontends.sound.spectrogram import Spectrogram
from kibinet.frontends.stream import Stream
from kibinet.system.text import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Gallery:
    images: Sequence[np.ndarray]  # RGB uint8, or float32 as a front end gives them
    captions: Sequence[str] = ()


@dataclass(frozen=True)
class Mistake:
    image: np.ndarray
    name: str
    truth: str
    answers: Sequence[tuple[str, float]]  # labels and probabilities, the likeliest first
    sound: bytes | None = None  # a WAV file


@dataclass(frozen=True)
class Mistakes:
    mistakes: Sequence[Mistake]


@dataclass(frozen=True)
class Section:
    """A part of the report. A string is a paragraph of plain text."""

    title: str
    parts: "Sequence[str | Gallery | Table | Mistakes | Figure]"


def picture_of(raw: np.ndarray, front_end: FrontEnd) -> np.ndarray:
    """How to show an example: a picture as it is, and anything else as the network gets it."""
    if isinstance(front_end, Picture):
        return raw
    values = front_end.prepare(raw)
    if isinstance(front_end, Stream):
        return front_end.draw(values)
    return values.reshape(-1, values.shape[-1]).T


def sound_of(raw: np.ndarray, front_end: FrontEnd) -> bytes | None:
    return wav_bytes(raw, front_end.rate) if isinstance(front_end, Spectrogram) else None


def panels(count: int = 1, width: float = 9.5, height: float = 3.2) -> "tuple[Figure, list[Axes]]":
    """A figure in the report's style, with its axes side by side. Sizes are in inches."""
    from matplotlib.figure import Figure

    figure = Figure((width, height), layout="constrained")
    row = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
    return figure, row
