"""A virtual board that plays by itself, from the pictures in front of its own camera."""

from dataclasses import replace

import numpy as np

from host.inference.runner import HostRunner
from host.link import POLL, Link, Screen
from host.simon.base import LONGEST_PAUSE, LONGEST_STALL, Prediction, Session
from host.virtual.avr import VirtualBoard
from kibinet.errors import KibinetError
from kibinet.model.card import App
from kibinet.model.file import Model
from kibinet.preprocess import Preprocess, window
from kibinet.preprocess.box import Box

# Seconds.
LONGEST_FRAME = 120
DIGIT_DELAY = 0.5  # for the board to give up the frame that it is reading


class CameraSession(Session):
    """The board tells nothing but its LCD's text. The rest of a prediction is worked out here,
    exactly and from the same frame. A picture stays in view until the next one is shown."""

    def __init__(self, model: Model, board: VirtualBoard, app: App, live: bool) -> None:
        self.board = board
        self._link = Link(board, board.clock)  # with no handshake, which would stop the camera
        self._next_frame()
        super().__init__(HostRunner(model, exact=True), app, live, board.firmware.has_finder)

    @property
    def screen(self) -> Screen:
        return self.board.lcd.screen

    def see(self, image: np.ndarray, *, still: bool = False) -> Prediction:
        """A still picture is held for two frames, after which its sign is steady."""
        self._keep_pace(LONGEST_PAUSE if still else LONGEST_STALL)
        camera = self.board.camera
        camera.picture = image
        for _ in range(2 if still else 1):
            self._next_frame()
        box = self.runner.find(camera.frame)
        return replace(
            self._predict(camera.frame, box, still),
            box=box and _in_picture(box, camera.frame, image),
            seconds=camera.starts[1] - camera.starts[0],
        )

    def wait(self, seconds: float) -> None:
        self._link.wait(seconds)

    def _clock(self) -> float:
        return self.board.clock()

    def _classify(self, values: np.ndarray, still: bool) -> np.ndarray:
        return self.runner.run(values)

    def _press(self, sign: int) -> None:
        self._link.send_digit(sign)
        self.wait(DIGIT_DELAY)

    def _next_frame(self) -> None:
        """Until the board has taken a new frame, shown what it saw, and asked for another."""
        camera, deadline = self.board.camera, self._clock() + LONGEST_FRAME
        captures = camera.captures
        while camera.captures == captures or not camera.is_capturing:
            if self._clock() > deadline:
                raise KibinetError(
                    f"The virtual board read no frame in {LONGEST_FRAME} simulated seconds. "
                    "Use a smaller model."
                )
            self.wait(POLL)


def _in_picture(box: Box, frame: np.ndarray, picture: np.ndarray) -> Box:
    """From the frame's pixels to those of the picture that the camera saw."""
    height, width = frame.shape[:2]
    seen = window(picture.shape, Preprocess(height, width, fit="height"))
    edges = np.multiply(box, seen.height / height) + seen[:2] * 2
    return Box(*np.rint(edges).astype(int).tolist())
