"""Webcam pictures for the hand finder: real rooms, zoomed; and other hands put into them."""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from kibinet.datasets.hands import NO_SIGN, hagrid
from kibinet.datasets.pictures import Example
from kibinet.preprocess import Preprocess
from train.augment.geometry import affine, warp, warp_box
from train.tasks.finder.views import GREY_SHARE, frame_size, photographed
from train.tasks.hands.cutouts import Cutout, cut_close_up, cut_crop, draw_cutout
from train.tasks.hands.data import HandSet
from train.tasks.hands.people import People, Person

Size = tuple[int, int]  # width and height
Scene = tuple[np.ndarray, list[tuple[float, ...]]]  # a picture and its boxes

# Of the frame's height, for the hand's longer side: across a room, at a laptop, and close up.
FAR, SEATED, CLOSE = (0.1, 0.25), (0.22, 1.08), (0.5, 1.05)
FACE = 0.18, 0.5  # the same, for the face of somebody at a laptop
LAPTOP_SHARE = 0.7  # of the cut-out hands are put before such a person, in their skin
LAPTOP_SCENE_SHARE = 0.5  # of the other rooms that are staged show such a person
TILT = 9  # degrees: the usual angle by which a hand is turned
CLOSE_GREY_SHARE = 0.5  # data sets of close-ups are often grey
CUT_OUT_SHARE = 0.6  # of the crops whose joints are known
DRAWN_HANDS = 200  # of each digit
SKINS = np.array([(236, 188, 168), (205, 150, 120), (160, 110, 85), (105, 70, 55), (70, 48, 42)])


class Scenes:
    """Augments `hands.everything`."""

    seated = SEATED
    far_share, close_share, grey_share = 0.12, 0.28, GREY_SHARE
    mild_share = 0.5  # of the views are in good light, through a good camera
    no_box_share = 0.35  # of the views that the finder's reader learns from
    real_error = 0.75  # the finder's errors at real webcams, as a share of those in these scenes
    real_drop = 0.01  # of the hand's longer side: there its boxes lie this much lower, too

    def __init__(self, hands: HandSet, spec: Preprocess) -> None:
        self.hands, self._spec, self._all = hands, spec, hands.everything
        self._idle = [crop for crop in hands.crops if hagrid.gesture(crop) == hagrid.IDLE]
        self._kinds, self._people = hands.kinds, People(hands.rooms)
        self._cut_close_up = cache(lambda index: cut_close_up(self._all[index].image))
        self._cut_crop = cache(lambda index: cut_crop(self._all[index]))
        self._drawn = cache(draw_cutout)

    @property
    def size(self) -> Size:
        """Of a whole frame."""
        return self._spec.width, self._spec.height

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, tuple]:
        view, boxes = self.scene(index, frame_size(self._spec, rng), rng)
        return photographed(view, boxes, self._spec, rng, self.grey_share, self.mild_share)

    def scene(self, index: int, size: Size, rng: np.random.Generator) -> Scene:
        example = self._all[index]
        match self._kinds[index]:
            case "close-up":
                return self._close_up(index, size, rng)
            case "room":
                if (way := rng.random()) < self.close_share:
                    return _cut_close(example.image, example.boxes[0], size, rng)
                return _zoomed(example, size, FAR if way > 1 - self.far_share else self.seated, rng)
            case "crop":
                return self._crop(index, size, rng)
            case "scene":
                return self._patched(_backdrop(example.image, size, rng), rng), []

    def _crop(self, index: int, size: Size, rng: np.random.Generator) -> Scene:
        example = self._all[index]
        if rng.random() < CUT_OUT_SHARE and (cutout := self._cut_crop(index)):
            return self._staged(cutout, size, rng)
        is_idle = hagrid.gesture(example) == hagrid.IDLE
        if not is_idle and rng.random() < 2 * self.close_share:
            height, width = example.image.shape[:2]
            return _cut_close(example.image, (0, 0, width, height), size, rng)
        view = self._room(size, rng)
        box = _paste_crop(view, example.image, self.seated, rng)
        return view, [] if is_idle else [box]

    def _close_up(self, index: int, size: Size, rng: np.random.Generator) -> Scene:
        example, way = self._all[index], rng.random()
        if way < 0.45 and example.boxes:
            return _zoomed(example, size, CLOSE, rng)
        if way > 0.8 or (cutout := self._cut_close_up(index)) is None:
            cutout = self._drawn(example.index % NO_SIGN, int(rng.integers(DRAWN_HANDS)))
        return self._staged(cutout, size, rng)

    def _staged(self, cutout: Cutout, size: Size, rng: np.random.Generator) -> Scene:
        if self._people and rng.random() < LAPTOP_SHARE:
            person = self._people.any(rng)
            view, skin = _at_laptop(person, size, rng), _skin_like(person.skin, rng)
        else:
            view, skin = self._room(size, rng), _any_skin(rng)
        if rng.random() < self.close_share:
            return _cut_close(view, _paste_cutout(view, cutout, skin, CLOSE, rng), size, rng)
        return view, [_paste_cutout(view, cutout, skin, self.seated, rng)]

    def _room(self, size: Size, rng: np.random.Generator) -> np.ndarray:
        if self._people and rng.random() < LAPTOP_SCENE_SHARE:
            return self._patched(_at_laptop(self._people.any(rng), size, rng), rng)
        return self._patched(self._any_scene(size, rng), rng)

    def _any_scene(self, size: Size, rng: np.random.Generator) -> np.ndarray:
        scenes = self.hands.scenes
        return _backdrop(scenes[int(rng.integers(len(scenes)))].image, size, rng)

    def _patched(self, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """With an idle hand or a piece of another room, so that a seam is no sign of a hand."""
        kind = rng.random()
        if kind < 0.2 and self._idle:
            _paste_crop(view, self._idle[rng.integers(len(self._idle))].image, self.seated, rng)
        elif kind < 0.6:
            _paste_crop(view, self._any_scene((36, 48), rng), self.seated, rng)
        return view


def _zoomed(example: Example, size: Size, span: Sequence[float], rng: np.random.Generator) -> Scene:
    matrix = _anywhere(example.boxes[0], size, span, rng)
    return warp(example.image, matrix, size), [warp_box(example.boxes[0], matrix)]


def _cut_close(
    image: np.ndarray, box: Sequence[float], size: Size, rng: np.random.Generator
) -> Scene:
    """A picture that was cut around its hand, as data sets and users have them: tall or square."""
    left, top, right, bottom = box
    room, across, down, shape, mirror, grey = rng.random(6).tolist()
    height = max(right - left, bottom - top) * (1.02 + 0.6 * room**1.5)
    width = height if shape < 0.5 else min((right - left) * (0.8 + shape), height)
    scale = size[1] / height
    size = min(max(round(width * scale), 8), size[0]), size[1]
    x = size[0] / 2 + (across - 0.5) * (size[0] - scale * (right - left))
    y = size[1] / 2 + (down - 0.6) * (size[1] - scale * (bottom - top))
    middle = (left + right) / 2, (top + bottom) / 2
    matrix = affine(middle, (x, y), scale, rng.normal(0, 8), -1 if mirror < 0.5 else 1)
    view = warp(image, matrix, size)
    if grey < CLOSE_GREY_SHARE:
        view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return view, [warp_box(box, matrix)]


def _anywhere(
    box: Sequence[float], size: Size, span: Sequence[float], rng: np.random.Generator
) -> np.ndarray:
    """The matrix that puts a box anywhere in the frame; now and then its edge is cut off."""
    (left, top, right, bottom), (least, most) = box, span
    across, down, mirror = rng.random(3).tolist()
    share = least + (most - least) * rng.beta(1.3, 2)  # mostly a little below the span's middle
    scale = size[1] * share / max(right - left, bottom - top)
    spare = size[0] - 0.9 * scale * (right - left), size[1] - 0.9 * scale * (bottom - top)
    to = size[0] / 2 + (across - 0.5) * spare[0], size[1] / 2 + (down - 0.5) * spare[1]
    degrees, squeeze = rng.normal(0, (TILT, 0.07)).tolist()
    widen = math.exp(squeeze) * (-1 if mirror < 0.5 else 1)
    return affine(((left + right) / 2, (top + bottom) / 2), to, scale, degrees, widen)


def _backdrop(image: np.ndarray, size: Size, rng: np.random.Generator) -> np.ndarray:
    """Mostly of the upper middle, where a person's face is."""
    height, width = image.shape[:2]
    zoom, mirror = rng.random(2).tolist()
    point = (rng.normal((0.5, 0.42), (0.13, 0.1)) * (width, height)).tolist()
    middle = size[0] / 2, size[1] / 2
    scale = size[1] / min(height, width) * 1.1 * 4**zoom
    matrix = affine(point, middle, scale, rng.normal(0, 5), -1 if mirror < 0.5 else 1)
    return warp(image, matrix, size, cv2.BORDER_REFLECT)


def _at_laptop(person: Person, size: Size, rng: np.random.Generator) -> np.ndarray:
    zoom, mirror = rng.random(2).tolist()
    left, top, right, bottom = person.face
    to = (rng.normal((0.5, 0.45), (0.17, 0.12)) * size).tolist()
    scale = size[1] * FACE[0] * (FACE[1] / FACE[0]) ** zoom / (right - left)
    middle = (left + right) / 2, (top + bottom) / 2
    matrix = affine(middle, to, scale, rng.normal(0, 6), -1 if mirror < 0.5 else 1)
    return warp(person.room, matrix, size, cv2.BORDER_REFLECT)


def _any_skin(rng: np.random.Generator) -> np.ndarray:
    tone = rng.uniform(0, len(SKINS) - 1)
    first = int(tone)
    return SKINS[first] + (tone - first) * (SKINS[first + 1] - SKINS[first]) + rng.normal(0, 6, 3)


def _skin_like(face: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A hand is a little lighter or darker than its owner's face, and never burnt out."""
    skin = (face + 1) * np.exp(rng.normal(0.05, 0.22) + rng.normal(0, 0.04, 3))
    return skin * min(1, SKINS.max() / skin.max())


def _paste_crop(
    view: np.ndarray, crop: np.ndarray, span: Sequence[float], rng: np.random.Generator
) -> tuple[float, ...]:
    """The crop's edges run on and fade, furthest below, where they make a forearm."""
    height, width = crop.shape[:2]
    box, size = (0, 0, width, height), (view.shape[1], view.shape[0])
    matrix = _anywhere(box, size, span, rng)
    to_fade = np.diag([width / _FADE_BOX, height / _FADE_BOX, 1])
    to_fade[:2, 2] = -_FADE_BOX * np.diag(to_fade)[:2]
    cover = warp(_FADE, matrix @ to_fade, size, cv2.BORDER_CONSTANT, antialias=False)
    view[:] = cv2.blendLinear(warp(crop, matrix, size), view, cover, 1 - cover)
    return warp_box(box, matrix)


def _paste_cutout(
    view: np.ndarray,
    cutout: Cutout,
    colour: np.ndarray,
    span: Sequence[float],
    rng: np.random.Generator,
) -> tuple[float, ...]:
    box, size = cutout.box, (view.shape[1], view.shape[0])
    matrix = _anywhere(box, size, span, rng)
    skin, cover, _ = cv2.split(warp(cutout.layers, matrix, size))
    shaded = cv2.pow(skin, rng.uniform(0.6, 1.6))
    hand = cv2.merge([cv2.convertScaleAbs(shaded, alpha=level) for level in colour.tolist()])
    view[:] = cv2.blendLinear(hand, view, cover, 1 - cover)
    return warp_box(box, matrix)


_FADE_BOX = 16  # the crop lies in the middle ninth of _FADE
# Whole to two pixels past the crop, and to six below it.
_FADE = cv2.blur(np.pad(np.ones((24, 20), np.float32), ((14, 10), (14, 14))), (5, 5))
