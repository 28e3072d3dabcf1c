"""What stands behind a hand: a wall, a room, or a person. All are grey float32, from 0 to 1."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from kibinet.preprocess import pixels
from train.augment import shrink
from train.augment.geometry import affine, warp
from train.tasks.hands.data import HandSet
from train.tasks.hands.finder_scenes import Size
from train.tasks.hands.people import People, Person

BESIDE_SHARE = 0.7  # of the scenes behind a hand are where somebody really held theirs
PERSON_SHARE = 0.7  # of the other views of a scene are of where a head and shoulders mostly are
FURNISHED_SHARE = 0.2
_SCENE_SIDE = 200  # pixels on the longer side


class Noise:
    """Random patches of fields that are made once, since that is far quicker."""

    def __init__(self, size: Size) -> None:
        self._size, height = size, size[1]
        self._grain = np.random.default_rng(0).normal(size=(4 * height,) * 2).astype(np.float32)
        self._glow = cv2.resize(
            self._grain[:24, :24], (12 * height,) * 2, interpolation=cv2.INTER_CUBIC
        )

    def grain(self, rng: np.random.Generator) -> np.ndarray:
        return self._patch(self._grain, rng)

    def glow(self, rng: np.random.Generator) -> np.ndarray:
        """It changes slowly across the view."""
        return self._patch(self._glow, rng)

    def _patch(self, field: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        width, height = self._size
        top, left = (int(share * (len(field) - height)) for share in rng.random(2).tolist())
        return field[top : top + height, left : left + width]


class Backdrops:
    def __init__(self, hands: HandSet, size: Size, noise: Noise) -> None:
        self._size, self._noise, self._scenes = size, noise, hands.scenes
        self.people = People(hands.rooms, grey=True)
        self._scene = cache(lambda at: pixels.grey(shrink(self._scenes[at].image, _SCENE_SIDE)))

    def wall(self, rng: np.random.Generator) -> np.ndarray:
        return cv2.exp(self._noise.glow(rng) * rng.uniform(0, 0.2)) * rng.uniform(0.1, 0.9)

    def any_scene(self, rng: np.random.Generator) -> np.ndarray:
        pick, fade, beside = rng.random(3).tolist()
        if self.people and beside < BESIDE_SHARE:
            return self._beside(self.people.any(rng), rng)
        view = self.scene(-1 - int(pick * len(self._scenes)), rng)
        return view + 0.5 * fade**2 if fade > 0.4 else view

    def scene(self, index: int, rng: np.random.Generator) -> np.ndarray:
        """A part of this one of `hands.scenes`."""
        person, zoom, across, down, mirror = rng.random(5).tolist()
        scene = self._scene(index)
        height, width = scene.shape
        if person < PERSON_SHARE:
            side = min(height, width) * 0.22 * 2.8**zoom
            point = (0.25 + 0.5 * across) * width, (0.3 + 0.3 * down) * height
        else:
            side = min(height, width) * 0.22 * 4.5**zoom
            point = side / 2 + across * (width - side), side / 2 + down * (height - side)
        return self._part(scene, point, side, mirror < 0.5, rng)

    def face(self, person: Person, rng: np.random.Generator) -> np.ndarray:
        """What is behind a hand that is raised before this face, or next to it."""
        zoom, across, mirror = rng.random(3).tolist()
        face = person.face
        x = face.left + face.width * (3 * across - 1)
        y = face.top + face.height * rng.normal(0.5, 0.35)
        return self._part(person.room, (x, y), face.height * 1.25 * 2.5**zoom, mirror < 0.5, rng)

    def _beside(self, person: Person, rng: np.random.Generator) -> np.ndarray:
        """The shoulder and the face by a hand. At a laptop, the hand is lower and nearer."""
        zoom, inwards, lower, mirror = rng.random(4).tolist()
        room, box = person.room, person.hand
        side = max(box.width, box.height) * 1.3 * 2.5**zoom
        x, y = (box.left + box.right) / 2, (box.top + box.bottom) / 2
        point = x + inwards * (room.shape[1] / 2 - x), y + (0.7 * lower - 0.2) * side
        return self._part(room, point, side, mirror < 0.5, rng)

    def _part(
        self,
        picture: np.ndarray,
        point: Sequence[float],
        height: float,
        mirror: bool,
        rng: np.random.Generator,
    ) -> np.ndarray:
        middle = self._size[0] / 2, self._size[1] / 2
        scale, widen = self._size[1] / height, -1 if mirror else 1
        matrix = affine(point, middle, scale, rng.normal(0, 6), widen)
        return warp(picture, matrix, self._size, cv2.BORDER_REFLECT) * np.float32(1 / 255)


def furnish(view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bars about the edges, as door frames, desks and shoulders are: bolder than the hand."""
    view, size = view.copy(), len(view)
    for _ in range(rng.integers(1, 4) * (rng.random() < FURNISHED_SHARE)):
        around, away, tilt, length, width, tone = rng.random(6).tolist()
        outwards = np.array([math.cos(math.tau * around), math.sin(math.tau * around)])
        middle = np.array(view.shape[::-1]) * (0.5 + (0.4 + 0.3 * away) * outwards)
        sides = size * (0.4 + 2 * length), 1 + size * 0.6 * width**2
        degrees = 90 * round(4 * around + 1) + 320 * (tilt - 0.5) ** 3  # mostly along that edge
        corners = cv2.boxPoints((middle.tolist(), sides, degrees))
        cv2.fillConvexPoly(view, corners.astype(np.int32), tone**2)
    return view
