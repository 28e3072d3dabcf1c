"""The LCD in a terminal, beside the camera's picture or the part of it that the chip gets."""

import cv2
import numpy as np
from rich import box
from rich.color import Color
from rich.console import Console, Group, RenderableType
from rich.panel import Panel
from rich.style import Style
from rich.table import Table
from rich.text import Text

from host.link import Screen
from host.simon.base import Prediction
from kibinet.preprocess.box import Box

# Along the longer side.
CROP_PIXELS = 32
SCENE_PIXELS = 48
BOX_COLOUR = (0, 255, 0)


def lcd_panel(screen: Screen) -> Panel:
    text = Text("\n".join(screen), style="bold black on green_yellow", no_wrap=True)
    return Panel(text, box=box.HEAVY, expand=False, padding=0)


def prediction_view(
    console: Console, prediction: Prediction, scene: np.ndarray | None, title: str, *, mirror: bool
) -> RenderableType:
    """With a `scene`, that is shown with the box in it."""
    figures = f"({prediction.decision.confidence:.0%}), {prediction.seconds * 1e3:.1f} ms"
    caption = Text(f"{title}: {prediction.verdict} {figures}")
    words = Group(caption, lcd_panel(prediction.screen))
    if console.color_system is None or console.options.ascii_only:
        return words
    beside = Table.grid(padding=(0, 2))
    beside.add_column(no_wrap=True)
    beside.add_column(vertical="middle", overflow="fold")
    crop, box = prediction.picture, prediction.box
    picture = _shrunk(crop, CROP_PIXELS) if scene is None else _boxed(scene, box)
    beside.add_row(_blocks(picture[:, ::-1] if mirror else picture), words)
    return beside


def _boxed(scene: np.ndarray, found: Box | None) -> np.ndarray:
    small = _shrunk(scene, SCENE_PIXELS)
    if found:
        last = np.array(small.shape[1::-1]) - 1
        corners = np.reshape(found, (2, 2)) * (last + 1) // scene.shape[1::-1]
        first_corner, second_corner = corners.clip(0, last).tolist()
        cv2.rectangle(small, first_corner, second_corner, BOX_COLOUR)
    return small


def _shrunk(picture: np.ndarray, longer: int) -> np.ndarray:
    """To an even height."""
    height, width = (side * longer / max(picture.shape[:2]) for side in picture.shape[:2])
    size = max(round(width), 1), 2 * max(round(height / 2), 1)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA)


def _blocks(picture: np.ndarray) -> Text:
    """A half block shows two pixels in one character."""
    pixels = picture.tolist()
    text = Text()
    for upper_row, lower_row in zip(pixels[::2], pixels[1::2], strict=True):
        for upper, lower in zip(upper_row, lower_row, strict=True):
            text.append("▀", Style(color=Color.from_rgb(*upper), bgcolor=Color.from_rgb(*lower)))
        text.append("\n")
    text.rstrip()
    return text
