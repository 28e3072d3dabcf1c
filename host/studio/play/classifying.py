"""A classifier of pictures, wherever it runs, and what its firmware shows on the LCD."""

import io
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from host.inference.detection import Detector
from host.inference.runner import HostRunner
from host.simon.base import Session
from host.studio.play.detecting import object_overlays
from host.studio.play.messages import Kind, read_picture
from host.studio.previews import drawn_hand, input_picture, overlay, preview
from kibinet.datasets.images import read_image
from kibinet.model.file import Model
from kibinet.preprocess import window

EMPTY_VIEW = np.full((96, 96, 3), 128, np.uint8)


class Classifying:
    def __init__(self, session: Session) -> None:
        self._session, self._runner = session, session.runner

    def greeting(self) -> dict[str, Any]:
        return {
            "app": self._session.app,
            "labels": self._runner.labels,
            "threshold": self._runner.card.threshold,
            "finds": self._runner.finder is not None,
            "shape": self._runner.preprocess.shape,
            **self._display(),
        }

    def answer(self, kind: Kind, content: bytes) -> dict[str, Any]:
        answer: dict[str, Any] = {}
        if kind == Kind.IDLE:
            self._session.refresh()
        elif kind == Kind.BLANK:  # one frame is not steady, so it cannot count as a sign
            self._session.see(EMPTY_VIEW)
        elif kind == Kind.DIGIT:
            answer = self._press(content[0])
        else:
            answer = self._see(read_picture(kind, content), still=kind == Kind.FILE)
        return answer | self._display()

    def _press(self, digit: int) -> dict[str, Any]:
        image = read_image(io.BytesIO(drawn_hand(digit)))
        if _reads_drawn(self._runner.model, digit):
            return self._see(image, still=True)
        self._session.press(digit)
        return {"typed": digit, "preview": preview(image)}

    def _see(self, image: np.ndarray, *, still: bool) -> dict[str, Any]:
        prediction, runner = self._session.see(image, still=still), self._runner
        crop = prediction.box if runner.finder else window(image.shape, runner.preprocess)
        seen = {
            **asdict(prediction.decision),
            "verdict": prediction.verdict,
            "probabilities": prediction.probabilities.tolist(),
            "seconds": prediction.seconds,
            "overlay": crop and overlay(image, crop, found=crop is prediction.box),
            "picture": input_picture(prediction.values),
        }
        answer = {"prediction": seen, "preview": preview(image) if still else None}
        # A board's firmware reads one box, and its LCD must show that one.
        if isinstance(runner, HostRunner) and runner.finder and runner.finder.head.max_boxes > 1:
            return answer | {"objects": object_overlays(Detector(runner), image)}
        return answer

    def _display(self) -> dict[str, Any]:
        return {"screen": self._session.screen, "asked": self._session.asked}


@lru_cache(maxsize=32)
def _reads_drawn(model: Model, digit: int) -> bool:
    """A model that knows only photos may not, and a key must play all the same."""
    runner = HostRunner(model)
    image = read_image(io.BytesIO(drawn_hand(digit)))
    decision = runner.card.decide(runner.run(runner.prepare(image)))
    return decision.accepted and decision.index == digit
