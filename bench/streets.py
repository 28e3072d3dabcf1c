"""How well `sign-finder` and its two readers find and name the signs of GTSDB's test scenes.

docs/traffic.md has the figures. `python -m bench.frames` measures their time on a chip.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from host.inference.detection import Detector
from host.inference.runner import HostRunner
from kibinet.finder import metrics
from kibinet.heads.grid import Found
from kibinet.model.file import load_model
from kibinet.preprocess.box import Box
from kibinet.system.command import run, say
from train.tasks.traffic.streets import class_number, read_streets

# A model, and the width that each scene is shrunk to. GTSDB's own is 1,360.
ROWS = ("sign-finder", 1360), ("traffic-large", 1360), ("traffic", 1360), ("traffic", 800)
SQUARES, SQUARE_SIDES = 10, (20, 131)  # of each scene; pixels

Signs = list[tuple[Box, int]]


def matched(detector: Detector, image: np.ndarray, signs: Signs, width: int) -> metrics.Scene:
    scale, names = width / image.shape[1], len(detector.labels) > 1
    shrunk = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    truths = [(Box(*(round(scale * edge) for edge in box)), at * names) for box, at in signs]
    found = [Found(each.box, each.confidence, each.index) for each in detector.detect(shrunk)]
    return metrics.match(truths, [(each, True) for each in found])


def empty_squares(
    image: np.ndarray, signs: Signs, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    for side in rng.integers(*SQUARE_SIDES, SQUARES).tolist():
        top, left = (int(rng.integers(length - side)) for length in image.shape[:2])
        if not any(Box(left, top, left + side, top + side).iou(box) for box, _ in signs):
            yield image[top : top + side, left : left + side]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.streets", description=__doc__)
    parser.add_argument("gtsdb", type=Path, help="the scenes, of which 600 to 899 are read")
    scenes = [one for one in read_streets([parser.parse_args(argv).gtsdb]) if one.part == "test"]
    detectors = {name: Detector(HostRunner(load_model(name))) for name, _ in ROWS}
    reader, rng = detectors["traffic"].runner, np.random.default_rng(0)
    results: dict[tuple[str, int], list[metrics.Scene]] = {row: [] for row in ROWS}
    wrong_scenes, squares = 0, []
    for scene in scenes:
        image = scene.picture.image()
        signs = [(box, class_number(label)) for label, box in scene.objects]
        for (name, width), each in results.items():
            each.append(matched(detectors[name], image, signs, width))
        answer = reader.read(image, reader.find(image))
        wrong_scenes += answer.accepted and answer.index not in (at for _, at in signs)
        squares += [reader.read(part, None).accepted for part in empty_squares(image, signs, rng)]
    for (name, width), each in results.items():
        score = metrics.overall(each)
        say(f"{name:13} {width:5} wide: recall {score.recall:.1%}, precision {score.precision:.1%}")
    say(f"classify traffic accepts an absent sign in {wrong_scenes} of {len(scenes)} scenes")
    say(f"traffic --no-find accepts {sum(squares)} of {len(squares):,} squares with no sign")


if __name__ == "__main__":
    sys.exit(run(main))
