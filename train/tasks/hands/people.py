"""The people of HaGRID's rooms with their own hand painted out, to stand behind other hands."""

from functools import cache
from typing import NamedTuple

import numpy as np

from kibinet.datasets.hands import hagrid
from kibinet.datasets.pictures import Example, Pictures
from kibinet.preprocess import pixels
from kibinet.preprocess.box import Box
from train.tasks.hands.data import without_hand


class Person(NamedTuple):
    room: np.ndarray
    hand: Box  # where it was
    face: Box
    skin: np.ndarray  # the face's colour or grey level, in this room's light


class People:
    def __init__(self, rooms: Pictures, grey: bool = False) -> None:
        # With a finger at the lips, the face would go with the hand.
        self._rooms = [
            (room, face)
            for room in rooms
            if hagrid.gesture(room) in {*hagrid.DIGITS, *hagrid.OTHERS} - {"mute"}
            and (face := hagrid.face_of(room))
        ]
        self._person = cache(lambda at: _person(*self._rooms[at], grey))

    def __len__(self) -> int:
        return len(self._rooms)

    def any(self, rng: np.random.Generator) -> Person:
        return self._person(int(rng.integers(len(self))))


def _person(room: Example, face: Box, grey: bool) -> Person:
    image = without_hand(room).image
    image = pixels.grey(image) if grey else image
    middle = pixels.cut(image, face.resized(face.width // 2 + 1, face.height // 2 + 1))
    return Person(image, room.boxes[0], face, np.median(middle, axis=(0, 1)))
