"""What MediaPipe (0.10.21) says of hands and faces in public pictures: model-labelled, once.

A picture is known by the CRC-32 of its file, so that its name and place do not matter. Joints and
faces are shares of a picture, whatever its size, and so go by its name.
"""

import csv
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from kibinet.datasets.sources import File
from kibinet.preprocess.box import Box


def hand_boxes(file: File) -> tuple[Box, ...]:
    """The signing hand, from wrist to fingertips; nothing if the picture is not a known one."""
    row = _rows("boxes.csv").get(_key(file))
    return (Box(*map(int, row)),) if row else ()


def sorted_gesture(file: File) -> str | None:
    """HaGRID's name for the gesture in a crop that its folder does not tell."""
    row = _rows("gestures.csv").get(_key(file))
    return row[0] if row else None


def hand_joints(name: str) -> np.ndarray | None:
    """The wrist, and four joints of each finger from the thumb on: x and y as shares of a crop."""
    row = _rows("joints.csv").get(name)
    return np.frombuffer(bytes.fromhex(row[0]), np.uint8).reshape(-1, 2) / 255 if row else None


def face_place(name: str) -> np.ndarray | None:
    """The largest face in a room: its middle's x and y, and its width, as shares of the picture."""
    row = _rows("faces.csv").get(name)
    return np.array(row, float) / 1000 if row else None


def _key(file: File) -> str:
    return f"{zlib.crc32(file.read()):08x}"


@cache
def _rows(name: str) -> dict[str, list[str]]:
    lines = Path(__file__).with_name(name).read_text("ascii").splitlines()
    return {key: values for key, *values in csv.reader(lines[1:])}
