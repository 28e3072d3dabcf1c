"""Random views of a picture, with its boxes carried along."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from kibinet.datasets.pictures import Example
from kibinet.preprocess import Preprocess, window
from kibinet.preprocess.box import Box
from train import augment
from train.objectives.boxes.targets import as_target

# Widths over heights of the frames that cameras give; most are near the finder's own.
FRAMES = (4 / 3, 4 / 3, 4 / 3, 4 / 3, 16 / 9, 16 / 9, 1.0, 3 / 4)
GREY_SHARE = 0.2

_GRAIN = np.random.default_rng(0).normal(128, 16, (512, 512, 3)).clip(0, 255).astype(np.uint8)


def shrunk(example: Example, factor: float) -> Example:
    """Held in memory, with its boxes, and smaller if `factor` is below 1."""
    example = replace(example, source=example.image)  # decoded once
    small = example.reduced(lambda image: augment.shrink(image, round(max(image.shape) * factor)))
    scale = max(small.image.shape[:2]) / max(example.image.shape[:2])
    boxes = tuple(Box(*(round(edge * scale) for edge in box)) for box in example.boxes)
    return replace(small, boxes=boxes)


def frame_size(spec: Preprocess, rng: np.random.Generator) -> tuple[int, int]:
    """The width and height of some camera's frame, as large as fits the finder's input."""
    ratio = FRAMES[rng.integers(len(FRAMES))]
    height = min(spec.height, round(spec.width / ratio))
    return min(round(height * ratio), spec.width), height


def photographed(
    view: np.ndarray,
    boxes: Sequence[Sequence[float]],
    spec: Preprocess,
    rng: np.random.Generator,
    grey_share: float = GREY_SHARE,
    mild_share: float = 0.0,
) -> tuple[np.ndarray, tuple[float, ...]]:
    """The view in another light and through another camera, and its target.

    Of all views, `mild_share` get only a slight change of light.
    """
    target = as_target(boxes, window(view.shape, spec))
    if mild_share and rng.random() < mild_share:
        return augment.relight(view, rng, 0.5), target
    shadow, colour, focus, haze, noise, across, down = rng.random(7).tolist()
    view = augment.relight(augment.shade(view, rng) if shadow < 0.3 else view, rng)
    if colour < 2 * grey_share:
        grey = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        kept = max(colour / grey_share - 1, 0)
        view = cv2.addWeighted(view, kept, grey, 1 - kept, 0)
    if focus < 0.4:
        view = augment.sharpen(view, 5 * focus - 1)
    top, left = int(down * 256), int(across * 256)
    grain, strength = _GRAIN[top : top + view.shape[0], left : left + view.shape[1]], 0.3 * noise**3
    view = cv2.addWeighted(view, 1 - 0.5 * haze**3, grain, strength, 60 * haze**4 - 128 * strength)
    return view, target
