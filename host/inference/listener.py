"""A model of sound or motion on a stream of samples, as `model_feed` runs it on a chip."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from host.inference.runner import HostRunner, Runner
from kibinet.datasets.recordings.sounds import Resampler
from kibinet.errors import KibinetError
from kibinet.frontends import Motion
from kibinet.frontends.stream import SlidingWindow, Stream
from kibinet.heads import Events
from kibinet.heads.classes import Decision
from kibinet.heads.events import Smoother
from kibinet.model.file import Model


@dataclass(frozen=True)
class Answer(Decision):
    """It is accepted once for each event."""

    seconds: float | None  # to the middle of its window; None if the model knows no rate
    sample: int  # the same in samples
    probabilities: np.ndarray  # of every class, smoothed


def stream_of(model: Model) -> Stream:
    front_end = model.card and model.card.front_end
    if not isinstance(front_end, Stream):
        raise KibinetError(
            f"{model.name} is not a model of sound or motion. Give one from `kibinet train sounds` "
            "or `kibinet train motion`, or say with --front-end how this one hears."
        )
    return front_end


def as_samples(values: np.ndarray, front_end: Stream) -> np.ndarray:
    """A caller's array, checked."""
    if isinstance(front_end, Motion):
        count = len(front_end.channels)
        if values.shape[1:] != (count,) or values.dtype.kind not in "iuf":
            raise KibinetError(
                f"Samples must be numbers with a column for each of {', '.join(front_end.channels)}"
                f", not {values.dtype} of shape {values.shape}."
            )
        return values.astype(np.float32)
    if values.ndim != 1 or values.dtype != np.int16:
        raise KibinetError(
            f"Sound must be one row of int16 samples, not {values.dtype} of shape {values.shape}."
        )
    return values


class Listener:
    """`rate` is that of the sound that it will be fed, if that is not the model's."""

    def __init__(self, model: Model | Runner, rate: float | None = None) -> None:
        self._runner = model if isinstance(model, Runner) else HostRunner(model)
        self.front_end, card = stream_of(self._runner.model), self._runner.card
        self._runner.require_classifier()
        self.head = card.head if isinstance(card.head, Events) else Events(card.labels)
        self.rate = rate or self.front_end.rate
        self.reset()

    def reset(self) -> None:
        self._window, self._smooth = SlidingWindow(self.front_end), Smoother(self.head)
        differs = self.rate != self.front_end.rate
        self._resample = Resampler(self.rate, self.front_end.rate) if differs else None

    def feed(self, samples: np.ndarray) -> list[Answer]:
        """Takes a piece of any size, and gives the answers for the windows that end in it."""
        samples, runner, answers = as_samples(samples, self.front_end), self._runner, []
        if self._resample:
            samples = self._resample(samples / np.float32(32768))
        for end, values in self._window.feed(samples):
            decision, smoothed = self._smooth(runner.run(runner.quantise(values)))
            middle = end - self.front_end.window // 2
            seconds = middle / self.front_end.rate if self.front_end.rate else None
            shares = runner.dequantise(smoothed)
            answer = Answer(**vars(decision), seconds=seconds, sample=middle, probabilities=shares)
            answers.append(answer)
        return answers

    def feed_all(self, pieces: Iterable[np.ndarray]) -> Iterator[Answer]:
        """A short clip is padded to a window. After a longer one, the last sample is held.

        That brings a word at the very end to the middle of a window. A model of states would take
        it for a change, and so gets none.
        """
        held, count = [], 0
        for piece in filter(len, pieces):
            held.append(piece)
            count += len(piece)
            if count >= self.front_end.window:
                yield from self.feed(np.concatenate(held))
                held.clear()
        if held:
            yield from self.feed(self.front_end.padded(np.concatenate(held)))
        elif count and not self.head.lasting:
            yield from self.feed(piece[-1:].repeat(self.front_end.window // 2, axis=0))
