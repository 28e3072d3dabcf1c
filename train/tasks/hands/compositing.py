"""New views of the same signs: other places, skins, lights, angles and cameras.

Everything here is grey, as the network's input is, and float32 from 0 (black) to about 1.
"""

import math
from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from kibinet.datasets.hands import NO_SIGN
from kibinet.datasets.pictures import Example
from kibinet.preprocess import Preprocess, pixels
from train.augment import sharpen, shrink
from train.augment.geometry import warp, warp_box
from train.tasks.finder.views import shrunk
from train.tasks.hands.backdrops import Backdrops, Noise, furnish
from train.tasks.hands.cutouts import CANVAS, SPAN, Cutout, cut_close_up, cut_crop, draw_cutout
from train.tasks.hands.data import HandSet
from train.tasks.hands.placement import FinderErrors

DRAWN_HANDS = 700  # of each digit
DRAWN_SHARE = 0.27  # of the close-ups of signs
OWN_WALL_SHARE = 0.46  # of the other close-ups
CUT_OUT_SHARE = 0.7  # of the crops whose joints are known
PLAIN_SHARE = 0.1  # of the composited signs; the others get a scene behind them
FACE_SHARE = 0.3  # of those scenes are a face, and then the hand is about as light as it is
COARSE_SHARE = 0.3  # of all views come from a small picture
COARSE_ROWS = 36, 100  # of that picture
CUT_CLOSE_SHARE = 0.12
GLARE_SHARE = 0.15  # of all views are overexposed, as before a window
CROP_SHARE = 0.45  # of each sign is HaGRID's crops; they show no 0
# Few people's 0 is in the photos, and players turn it every way.
TILT, ZERO_TILT = 9, 18  # degrees
FREEDOM, ZERO_FREEDOM = 1.15, 1.45  # of the drawn poses
_CROP_SIDE = 56  # pixels on the longer side

Source = tuple[np.ndarray, Sequence[tuple[float, ...]]]  # a hand, and the boxes that it was given


class Compositor:
    """Augments `hands.everything`."""

    def __init__(
        self,
        hands: HandSet,
        errors: FinderErrors,
        spec: Preprocess,
        drawn_share: float = DRAWN_SHARE,
    ) -> None:
        self._all, self._errors, self._drawn_share = hands.everything, errors, drawn_share
        self._spec, self._size, self._kinds = spec, (spec.width, spec.height), hands.kinds
        # As many 0s get a seam as other signs do, or it would give the class away.
        self._seamed_share = CROP_SHARE * (1 - CUT_OUT_SHARE) if hands.crops else 0
        self._cut_close_up = cache(lambda index: cut_close_up(self._all[index].image))
        self._cut_crop = cache(lambda index: cut_crop(self._all[index]))
        self._drawn = cache(_draw)
        self._photo = cache(lambda index: _photo(self._all[index]))
        self._noise = Noise(self._size)
        self._backdrops = Backdrops(hands, self._size, self._noise)

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, int]:
        target, kind = self._all[index].index, self._kinds[index]
        if kind == "scene":
            plain, from_end = rng.random() < 0.08, index - len(self._all)
            view = self._backdrops.wall(rng) if plain else self._backdrops.scene(from_end, rng)
            view = furnish(view, rng)
        else:
            cutout = self._cutout(index, rng)
            view, box = self._hand(index, cutout, rng)
            is_bare = kind == "crop" and not cutout
            if rng.random() < CUT_CLOSE_SHARE:
                view = _cut_close(view, box, rng)
            elif is_bare or (target == 0 and rng.random() < self._seamed_share):
                view = self._surround(view, box, rng)
        photo = self._photograph(view, rng)
        photo = _coarse(photo, rng) if rng.random() < COARSE_SHARE else photo
        return cv2.cvtColor(photo, cv2.COLOR_GRAY2RGB), target

    def _cutout(self, index: int, rng: np.random.Generator) -> Cutout | None:
        """A network would learn a close-up's wall and a crop's edge, so most hands are cut out."""
        target, kind = self._all[index].index, self._kinds[index]
        if kind == "close-up" and target != NO_SIGN and rng.random() < self._drawn_share:
            return self._drawn(target, int(rng.integers(DRAWN_HANDS)))
        if kind == "close-up" and rng.random() > OWN_WALL_SHARE:
            return self._cut_close_up(index)
        if kind == "crop" and rng.random() < CUT_OUT_SHARE:
            return self._cut_crop(index)
        return None

    def _hand(
        self, index: int, cutout: Cutout | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, tuple[float, ...]]:
        target = self._all[index].index
        source, boxes = (cutout.layers, [cutout.box]) if cutout else self._photo(index)
        box = boxes[int(rng.random() * len(boxes))]
        matrix = self._errors.view_matrix(box, self._spec, ZERO_TILT if target == 0 else TILT, rng)
        if cutout:
            view = self._composited(warp(source, matrix, self._size), matrix, rng)
        else:
            view = warp(source, matrix, self._size) * np.float32(1 / 255)
        return view, warp_box(box, matrix)

    def _composited(
        self, layers: np.ndarray, matrix: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        skin, cover, soft = cv2.split(layers)
        behind, tone = self._backdrop_and_tone(soft, rng)
        relief, side_light, shadow, sleeve = rng.random(4).tolist()
        # The outline, moved away from the light: a shadow on the wall, and a dark side of the hand.
        shift = np.array([[1, 0, rng.uniform(-2.5, 2.5)], [0, 1, rng.uniform(-1, 2)]])
        shifted = self._warp(soft, shift)
        depth = 0.3 + 1.3 * relief  # of its shading, where 1 is as it was taken
        skin = cv2.pow(skin, depth) * cv2.exp(
            (soft - shifted) * (1.3 * side_light**2) + self._noise.glow(rng) * 0.1
        )
        if shadow < 0.5:  # a near lamp throws it far, and sharp
            shift[:, 2] *= rng.uniform(1, 3)
            cast = self._warp(cover if rng.random() < 0.3 else soft, shift)
            behind = behind * (1 - shadow * cast)
        view = behind + cover * (skin * tone - behind)
        if sleeve < 0.3:
            view += (rng.uniform(0.03, 0.9) - view) * cover * self._warp(_SLEEVE, matrix)
        return view

    def _backdrop_and_tone(
        self, outline: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, float]:
        """What is behind a hand, and the brightness of its skin."""
        backdrops, plain = self._backdrops, rng.random() < PLAIN_SHARE
        if not plain and backdrops.people and rng.random() < FACE_SHARE:
            person = backdrops.people.any(rng)
            tone = _lifted(person.skin / 255) * math.exp(rng.normal(0.1, 0.25))
            return _lifted(backdrops.face(person, rng)), float(tone)
        behind = _lifted(furnish(backdrops.wall(rng) if plain else backdrops.any_scene(rng), rng))
        # Up to five times lighter or darker than what is behind it, but as in real rooms, mostly
        # near it.
        contrast, darker = rng.random(2).tolist()
        around = cv2.sumElems(behind * outline)[0] / (cv2.sumElems(outline)[0] + 1e-3) + 0.02
        apart = 1.5 * contrast**2 if plain else 0.16 + 1.3 * contrast**1.7
        return behind, around * math.exp(apart * (-1 if darker < 0.5 else 1))

    def _surround(
        self, view: np.ndarray, box: tuple[float, ...], rng: np.random.Generator
    ) -> np.ndarray:
        """Keep the box and the forearm below it. Around them, a scene in the tone of their rim."""
        left, top, right, _ = (max(round(edge), 0) for edge in box)
        inside = np.zeros_like(view)
        inside[top:, left:right] = 1
        rim = inside - cv2.erode(inside, _NEIGHBOURS) + 1e-4
        tone = cv2.blur(view * rim, (13, 13)) / cv2.blur(rim, (13, 13))
        scene = 0.08 + furnish(self._backdrops.any_scene(rng), rng)
        scene *= cv2.sumElems(rim)[0] / cv2.sumElems(scene * rim)[0]
        around = cv2.blur(tone, (5, 5)) * cv2.pow(scene, min(1.0, 0.5 + 1.5 * rng.random()))
        cover = cv2.max(inside, cv2.blur(inside, (3, 3)))
        return around + cover * (view - around)

    def _warp(self, layer: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        return warp(layer, matrix, self._size, antialias=False)

    def _photograph(self, view: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Uneven light, and a camera's focus, exposure, tone curve and noise."""
        uneven, focus, exposure, curve, noise = rng.random(5).tolist()
        view = view * cv2.exp(self._noise.glow(rng) * (0.2 * uneven**2))
        view = sharpen(view, 1.4 * focus**0.7 - 0.5).clip(0)
        mean, deviation = (float(moment[0, 0]) for moment in cv2.meanStdDev(view))
        level = rng.uniform(1.1, 1.9) if rng.random() < GLARE_SHARE else 1.1 - 0.75 * exposure**2
        view = view * (level / (mean + 2 * deviation + 0.02))
        view = cv2.pow(view, math.exp(0.7 * curve - 0.35))
        return cv2.convertScaleAbs(view + self._noise.grain(rng) * (0.016 * noise**2), alpha=255)


_NEIGHBOURS = np.ones((3, 3), np.uint8)
_SLEEVE = np.zeros((CANVAS, CANVAS), np.float32)
_SLEEVE[(CANVAS + SPAN) // 2 + 2 :] = 1


def _lifted(brightness: np.ndarray) -> np.ndarray:
    """On black, a darker hand would drown in the camera's noise."""
    return 0.05 + 0.95 * brightness


def _draw(digit: int, seed: int) -> Cutout:
    return draw_cutout(digit, seed, ZERO_FREEDOM if digit == 0 else FREEDOM)


def _photo(example: Example) -> Source:
    """In grey, with its hand at about one size. A picture with no box is all hand."""
    if not example.boxes:
        photo = pixels.grey(shrink(example.image, _CROP_SIDE))
        return photo, [(0, 0, photo.shape[1], photo.shape[0])]
    example = shrunk(example, _CROP_SIDE / max(example.boxes[0].width, example.boxes[0].height))
    return pixels.grey(example.image), example.boxes


def _cut_close(view: np.ndarray, box: tuple[float, ...], rng: np.random.Generator) -> np.ndarray:
    """A picture cut close to the hand reaches the network with its edges drawn out."""
    room = int(rng.integers(4))
    left, top, right, bottom = map(round, box)
    down, across = map(np.arange, view.shape)
    rows = view.take(down.clip(top - room, bottom + 2 * room), axis=0, mode="clip")
    return rows.take(across.clip(left - room, right + room - 1), axis=1, mode="clip")


def _coarse(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A small picture is resized in cells of whole pixels, which leaves steps in it."""
    zoom = rng.uniform(*COARSE_ROWS) / len(photo)
    small = cv2.resize(photo, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    return pixels.resize(small, *photo.shape)
