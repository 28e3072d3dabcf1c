"""The ways to play in a terminal."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from rich.console import Console, RenderableType
from rich.live import Live

from convert.firmware import SIGNS
from host.inference.camera import Camera
from host.options import find_files
from host.simon.base import Session
from host.simon.game import RELEASE, ROUNDS
from host.simon.view import lcd_panel, prediction_view
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.datasets.images import read_image
from kibinet.datasets.kinds import PICTURES
from kibinet.errors import KibinetError

PHOTO_SECONDS = 1.0  # less than RELEASE, so that photos of one sign in a row are one held sign
DEMO_TRIES = 3  # hands for each input; the network may be unsure of one


def play_camera(session: Session, console: Console, camera: Camera) -> None:
    finds = session.runner.finder is not None
    advice = "Raise a hand anywhere in the picture." if finds else "Fill the middle with your hand."
    console.print(f"{advice} Ctrl+C ends.")
    console.print("For a full-size picture and a hint for each sign, add --browser.")
    with Live(console=console, auto_refresh=False) as live:
        while True:
            live.update(_view(session, console, camera.read(), "Camera", still=False), refresh=True)


def play_files(session: Session, console: Console, paths: Sequence[Path]) -> None:
    console.print(lcd_panel(session.screen))
    for path in paths:
        _show(session, console, read_image(path), str(path))
        session.wait(PHOTO_SECONDS)


def play_asking(session: Session, console: Console) -> None:
    console.print(lcd_panel(session.screen))
    while True:
        try:
            typed = console.input("A picture's path, or a digit 0 to 5 (Enter ends): ").strip()
        except EOFError:
            return
        if not typed:
            return
        if typed in SIGNS:
            console.print(lcd_panel(session.press(int(typed))))
            continue
        try:
            pictures = [
                (read_image(path), str(path)) for path in find_files([_path(typed)], PICTURES)
            ]
        except (KibinetError, OSError) as error:
            console.print(str(error), style="red", markup=False)
            continue
        for image, title in pictures:
            _show(session, console, image, title)


def play_demo(session: Session, console: Console, paths: Sequence[Path]) -> None:
    """Show the given pictures in Default mode, or with none play a game with drawn hands."""
    console.print(lcd_panel(session.screen))
    if paths:
        session.press(0)
        for path in paths:
            session.wait(RELEASE)
            _show(session, console, read_image(path), str(path))
        return
    sign: int | None = 1  # the menu's Simon Says
    for seed in range((1 + ROUNDS) * DEMO_TRIES):
        if sign is None:
            return
        _show(session, console, draw_hand(sign, seed=seed), f"A drawn {sign}")
        session.wait(PHOTO_SECONDS)
        sign = sign if session.screen[0].startswith("0:") else session.asked


def _show(session: Session, console: Console, image: np.ndarray, title: str) -> None:
    console.print(_view(session, console, image, title, still=True))


def _view(
    session: Session, console: Console, image: np.ndarray, title: str, *, still: bool
) -> RenderableType:
    prediction = session.see(image, still=still)
    scene = image if session.runner.finder else None
    return prediction_view(console, prediction, scene, title, mirror=not still)


def _path(typed: str) -> str:
    """Terminals quote or escape a file that is dropped on them, and PowerShell adds an `&`."""
    if Path(typed).exists():
        return typed
    if quoted := re.fullmatch(r"""(?:& *)?(["'])(.*)\1""", typed):
        return quoted[2]
    return re.sub(r"\\([ ()'&])", r"\1", typed)
