"""What every kind of session does: it takes pictures in, and gives an LCD's text out."""

import re
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from convert.firmware import SIGNS
from host.inference.runner import Runner
from host.link import POLL, Screen
from host.simon.game import SCORE_SHOWN
from kibinet.errors import KibinetError
from kibinet.finder.tracker import Tracker
from kibinet.heads.classes import Decision
from kibinet.model.card import App
from kibinet.preprocess import frame
from kibinet.preprocess.box import Box

# The most that a simulated clock makes up at once. A stalled camera must not release a held sign.
LONGEST_STALL = 0.5
LONGEST_PAUSE = SCORE_SHOWN + 1


@dataclass(frozen=True)
class Prediction:
    decision: Decision
    verdict: str  # the decision, in words
    probabilities: np.ndarray  # one for each class
    box: Box | None  # the finder's, in the picture's pixels; None if the middle was read
    picture: np.ndarray  # RGB uint8: the part that the network sees, at its size
    values: np.ndarray  # the network's int8 input
    seconds: float  # on a board, from first byte to answer; with its own camera, a whole frame
    screen: Screen


class Session(ABC):
    """While `live`, a simulated clock keeps pace with the real one. Otherwise time passes only
    in `wait` and on the board itself, and the same calls always give the same screens."""

    def __init__(self, runner: Runner, app: App, live: bool, find: bool) -> None:
        runner.require_classifier()
        if not find:
            runner.finder = None
        finder = runner.finder
        self._tracker = Tracker(finder) if finder and finder.head.max_boxes == 1 else None
        self.runner = runner
        self.app = app
        self._live = live
        self._lag = time.monotonic() - self._clock()

    @property
    @abstractmethod
    def screen(self) -> Screen:
        """The LCD's two rows of 16 characters, as of the last call."""

    @property
    def asked(self) -> int | None:
        """The sign that Simon is asking for."""
        found = re.match(r"Simon says: (\d)", self.screen[0])
        return int(found[1]) if found else None

    def see(self, image: np.ndarray, *, still: bool = False) -> Prediction:
        """Show an RGB uint8 picture. A camera's frame counts once steady, a still one at once."""
        self._keep_pace(LONGEST_PAUSE if still else LONGEST_STALL)
        if self._tracker and not still:
            box = self._tracker.follow(image, self._clock())
        else:
            box = self.runner.find(image)
        return self._predict(image, box, still)

    def _predict(self, image: np.ndarray, box: Box | None, still: bool) -> Prediction:
        values = self.runner.prepare_box(image, box)
        output = self._classify(values, still)
        decision = self.runner.card.decide(output)
        return Prediction(
            decision=decision,
            verdict=self.runner.verdict(decision),
            probabilities=self.runner.dequantise(output),
            box=box,
            picture=frame(image, self.runner.preprocess, box),
            values=values,
            seconds=self.runner.seconds,
            screen=self.screen,
        )

    def press(self, sign: int) -> Screen:
        """Give a sign without a picture, as from a keyboard."""
        if sign not in range(len(SIGNS)):
            raise KibinetError(f"{sign} is not a sign. SIMON knows 0 to 5.")
        self._keep_pace(LONGEST_PAUSE)
        self._press(sign)
        return self.screen

    def refresh(self) -> Screen:
        """The screen, which may change by itself: a finished game returns to the menu."""
        self._keep_pace(LONGEST_PAUSE)
        self.wait(0)
        return self.screen

    @abstractmethod
    def wait(self, seconds: float) -> None:
        """Let time pass for the game."""

    @abstractmethod
    def _clock(self) -> float: ...

    @abstractmethod
    def _classify(self, values: np.ndarray, still: bool) -> np.ndarray: ...

    @abstractmethod
    def _press(self, sign: int) -> None: ...

    def _sign(self, output: np.ndarray) -> int | None:
        decision = self.runner.card.decide(output)
        return decision.index if decision.accepted and decision.index < len(SIGNS) else None

    def _keep_pace(self, most: float) -> None:
        behind = time.monotonic() - self._clock() - self._lag
        if not self._live or abs(behind) < POLL:
            return
        if behind > 0:
            self.wait(min(behind, most))
        else:
            time.sleep(-behind)
        self._lag += max(behind - most, 0)
