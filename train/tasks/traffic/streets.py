"""Street scenes: for the finder to learn from, and for the readers' class "no sign"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kibinet.datasets import gtsdb, gtsrb
from kibinet.datasets.download import fetch
from kibinet.datasets.pictures import Example
from kibinet.errors import KibinetError
from kibinet.finder import Finder
from kibinet.preprocess import Preprocess, cut_window
from kibinet.preprocess.box import Box
from train import augment
from train.tasks.finder.data import BoxedPicture, read_annotated

KEPT_SIDE = 56  # training pictures are held at most this large
SQUARE = Preprocess(1, 1)  # for its margin around a box, which is about GTSRB's
LEAST_CONFIDENCE = 0.03  # of a mistake that is worth learning from
HARD_CONFIDENCE = 0.25  # of a mistake like those that the finder passes to a reader in use
# How many of each scene, and their least and greatest side as shares of its height.
SMALL_SQUARES, LARGE_SQUARES = (30, 0.02, 0.2), (8, 0.2, 1.0)
TINY_SHARE = 0.04  # of a part's area


def read_streets(paths: Sequence[Path]) -> list[BoxedPicture]:
    """GTSDB's scenes, split by their numbers as the benchmark splits them."""
    annotated, _ = read_annotated(
        paths or [fetch(gtsdb.SCENES)], (), "" if paths else gtsdb.SCENES.folder
    )
    return [
        replace(
            one, part="test" if int(one.picture.path.stem) >= gtsdb.FIRST_TEST_SCENE else "train"
        )
        for one in annotated
        if re.fullmatch(r"\d{5}", one.picture.path.stem)
    ]


def cut_up(scenes: Sequence[BoxedPicture], finder: Finder, turn: bool = False) -> list[Example]:
    """Their signs, and as a class after GTSRB's, the finder's mistakes and random squares.

    Without the signs, a reader would learn that whatever looks like these scenes is no sign.
    The finder's surest mistakes are few, and matter most: `turn` adds each in seven more ways.
    """
    rng, examples = np.random.default_rng(0), []
    for scene in scenes:
        image, name = scene.picture.image(), str(scene.picture.path)
        signs = [box for _, box in scene.objects]
        found = dict(_found(finder, image))
        small = [*found, *_squares(image, SMALL_SQUARES, rng)]
        free = [box for box in small if not any(box.iou(sign) for sign in signs)]
        # A sign is too small to read in a large part. There, the finder must find it first.
        large = _squares(image, LARGE_SQUARES, rng)
        free += [box for box in large if all(box.iou(sign) < TINY_SHARE for sign in signs)]
        for box in free:
            example = _example(image, box, len(gtsrb.LABELS), name)
            is_hard = found.get(box, 0) >= HARD_CONFIDENCE
            examples += _turned_and_mirrored(example) if turn and is_hard else [example]
        examples += [
            _example(image, box, class_number(label), name) for label, box in scene.objects
        ]
    return examples


def _example(image: np.ndarray, box: Box, target: int, scene: str) -> Example:
    part = augment.shrink(cut_window(image, SQUARE, box), KEPT_SIDE).copy()
    return Example(part, target, scene, f"{scene} {tuple(box)}")


def _turned_and_mirrored(example: Example) -> list[Example]:
    sides = example.image, example.image[:, ::-1]
    return [replace(example, source=np.rot90(side, turns)) for side in sides for turns in range(4)]


def class_number(label: str) -> int:
    """GTSDB's own list gives GTSRB's names, and a copy in YOLO's layout its numbers."""
    names = [*gtsrb.LABELS, *map(str, range(len(gtsrb.LABELS)))]
    if label not in names:
        raise KibinetError(f"--streets has a box of '{label}', which is no class of GTSRB's.")
    return names.index(label) % len(gtsrb.LABELS)


def _found(finder: Finder, image: np.ndarray) -> Iterator[tuple[Box, float]]:
    """Boxes and their confidences. It has learnt these scenes, and errs more from closer."""
    height, width = image.shape[:2]
    for left, top, share in (0, 0, 1), (0, 0.2, 0.6), (0.4, 0.2, 0.6):
        x, y = round(left * width), round(top * height)
        part = image[y : y + round(share * height), x : x + round(share * width)]
        for found in finder.detect(part, LEAST_CONFIDENCE):
            yield found.box.moved(x, y), found.confidence


def _squares(
    image: np.ndarray, kind: tuple[int, float, float], rng: np.random.Generator
) -> list[Box]:
    count, least, greatest = kind
    sides = image.shape[0] * np.exp(rng.uniform(np.log(least), np.log(greatest), (count, 1)))
    corners = rng.random((count, 2)) * (image.shape[1::-1] - sides)
    return [Box(*row) for row in np.hstack([corners, corners + sides]).astype(int).tolist()]
