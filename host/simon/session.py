"""Sessions on a real board, on a virtual one, or with none."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import numpy as np

from convert.firmware import choose_app, lcd_text
from host.inference.board import connect, connect_real, flashed_model, is_virtual
from host.inference.runner import BoardRunner, HostRunner, Runner
from host.link import Link, Screen
from host.simon.base import Session
from host.simon.game import Debouncer, Game
from kibinet.errors import KibinetError
from kibinet.hardware.boards import Board
from kibinet.hardware.protocol import LCD_COLUMNS, Kind
from kibinet.model.file import Model, load_model

DEFAULT_MODEL = "asl"


class HostSession(Session):
    """LiteRT classifies, and Python stands in for the firmware."""

    def __init__(self, model: Model, live: bool, find: bool) -> None:
        self._now = 0.0
        self._game = Game()
        self._text = "Ready"
        super().__init__(HostRunner(model), choose_app(model), live, find)

    @property
    def screen(self) -> Screen:
        if self.app == "simon":
            return self._game.screen
        first, _, second = self._text.partition("\n")
        return first.ljust(LCD_COLUMNS), second.ljust(LCD_COLUMNS)

    def wait(self, seconds: float) -> None:
        self._now += seconds
        self._game.tick(self._now)

    def _clock(self) -> float:
        return self._now

    def _classify(self, values: np.ndarray, still: bool) -> np.ndarray:
        output = self.runner.run(values)
        decision = self.runner.card.decide(output)
        self._text = lcd_text(decision.label, decision.index) if decision.accepted else "Unsure"
        self._game.see(self._sign(output), self._now, still=still)
        return output

    def _press(self, sign: int) -> None:
        self._game.see(sign, self._now, still=True)


class BoardSession(Session):
    """The chip plays. Its own network classifies, or else the host's, which sends bare digits."""

    def __init__(self, runner: Runner, link: Link, live: bool, find: bool) -> None:
        self.link = link
        self._debouncer = Debouncer()
        super().__init__(runner, link.hello.app, live, find)

    @property
    def screen(self) -> Screen:
        # A virtual board's LCD is read from its pins; a real one's text comes with each reply.
        if lcd := getattr(self.link.port, "lcd", None):
            return lcd.screen
        return self.link.screen or (" " * LCD_COLUMNS, " " * LCD_COLUMNS)

    def wait(self, seconds: float) -> None:
        self.link.wait(seconds)
        self.link.refresh()

    def _clock(self) -> float:
        return self.link.clock()

    def _classify(self, values: np.ndarray, still: bool) -> np.ndarray:
        if isinstance(self.runner, BoardRunner):
            return self.runner.run(values, Kind.PHOTO if still else Kind.VIDEO)
        output = self.runner.run(values)
        sign = self._sign(output)
        if (self._debouncer.is_steady(sign, self._clock()) or still) and sign is not None:
            self.link.send_digit(sign)
        self.link.refresh()
        return output

    def _press(self, sign: int) -> None:
        self.link.send_digit(sign)
        self.link.refresh()


@contextmanager
def open_session(
    model: Model | None = None,
    port: str | None = None,
    board: Board | None = None,
    *,
    infer: Literal["chip", "host"] = "chip",
    live: bool = True,
    find: bool = True,
) -> Iterator[Session]:
    """With no model, take the one that a real board holds if it is known here, or else `asl`.

    A model whose firmware shows labels, not SIMON, works too. A virtual board with a camera of
    its own plays by itself, and the pictures are shown to that camera.
    """
    if port is None:
        yield HostSession(model or load_model(DEFAULT_MODEL), live, find)
        return
    if is_virtual(port):
        model = model or load_model(DEFAULT_MODEL)
        app = "label" if choose_app(model) == "generic" else choose_app(model)
        if infer == "chip" and find and model.card and model.card.camera:
            from host.simon.camera import CameraSession
            from host.virtual.avr import VirtualBoard
            from host.virtual.build import build_firmware

            if (firmware := build_firmware(model, board, app)).has_camera:
                with VirtualBoard(firmware) as virtual:
                    yield CameraSession(model, virtual, app, live)
                return
        connection = connect(port, model, board, app)
    else:
        connection = connect_real(port, board)
    with connection as link:
        if link.hello.app == "generic" or (infer == "host" and link.hello.app != "simon"):
            raise KibinetError(
                f"{port}: the board has the {link.hello.app} firmware, not SIMON's. Run `kibinet "
                "convert asl --board BOARD`, then `pio run -t upload`."
            )
        model = model or flashed_model(link) or load_model(DEFAULT_MODEL)
        runner = BoardRunner(model, link) if infer == "chip" else HostRunner(model)
        yield BoardSession(runner, link, live, find)
