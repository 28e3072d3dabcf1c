"""The simulator's messages: Socket.IO over a WebSocket, which says Engine.IO 4 and speaks 3."""

import base64
import io
import json
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from kibinet.datasets.driving.log import parse_number
from kibinet.datasets.images import read_image
from kibinet.errors import KibinetError

CLOSE, PING, PONG, EVENT = "1", "2", "3", "42"
MANUAL = EVENT + '["manual",{}]'
MAX_PIXELS = 2048 * 1024  # the simulator sends 320 x 160


class BadFrame(KibinetError):
    """A message that cannot be driven by."""


@dataclass(frozen=True)
class Telemetry:
    jpeg: bytes
    image: np.ndarray  # RGB uint8
    speed: float  # mph
    separator: str | None  # of decimals, if any of its numbers showed one


def greeting(session: str) -> list[str]:
    """The simulator never asks to join the default namespace, so it is told that it has."""
    terms = {"sid": session, "upgrades": [], "pingInterval": 25_000, "pingTimeout": 60_000}
    return ["0" + json.dumps(terms), "40"]


def steer(steering: float, throttle: float, separator: str) -> str:
    """A simulator on a German system would read 0.25 as 25."""
    values = {"steering_angle": steering, "throttle": throttle}
    texts = {name: f"{value:.4f}".replace(".", separator) for name, value in values.items()}
    return EVENT + json.dumps(["steer", texts], separators=(",", ":"))


def read_event(message: str) -> tuple[object, object]:
    """An event's name and its data."""
    try:
        event = json.loads(message.removeprefix(EVENT))
    except (ValueError, RecursionError):
        raise BadFrame("the message is not JSON") from None
    if not (isinstance(event, list) and event):
        raise BadFrame("the message is not an event")
    return event[0], event[1] if len(event) > 1 else None


def read_telemetry(data: object) -> Telemetry:
    if not (isinstance(data, dict) and {"image", "speed"} <= data.keys()):
        raise BadFrame("the telemetry lacks its image or its speed")
    if not math.isfinite(speed := parse_number(str(data["speed"]))):
        raise BadFrame("the speed is not a number")
    numbers = "".join(str(data.get(name)) for name in ("steering_angle", "throttle", "speed"))
    separator = next((mark for mark in ",." if mark in numbers), None)
    return Telemetry(*_read_picture(data["image"]), speed, separator)


def _read_picture(encoded: str) -> tuple[bytes, np.ndarray]:
    try:
        jpeg = base64.b64decode(encoded)
        with Image.open(io.BytesIO(jpeg)) as unread:
            pixels = unread.width * unread.height
        if pixels <= MAX_PIXELS:
            return jpeg, read_image(io.BytesIO(jpeg))
    except (KibinetError, OSError, TypeError, ValueError, Image.DecompressionBombError):
        raise BadFrame("the image cannot be decoded") from None
    raise BadFrame(f"the image has more than {MAX_PIXELS:,} pixels")
