"""From a picture to a network's input: the one path for training, files, webcam and simulator."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np

from kibinet.preprocess import pixels
from kibinet.preprocess.box import Box

LEVELS = 128  # integer preprocessing gives whole steps of 1 / LEVELS, which are the int8 input
DEVIATIONS = 3.0  # standardised values are clipped here, which fixes the int8 input's range
WHOLE = 0.0, 1.0, 0.0, 1.0  # as a region
REGION_STEPS = 2**16  # in a side: a region is cut in integers, as on a chip


@dataclass(frozen=True)
class Preprocess:
    height: int
    width: int
    colour: Literal["rgb", "grey", "yuv", "saturation"] = "rgb"
    # How a picture of other proportions fits: cut to them, padded to them, whichever of the two
    # keeps its full height, or stretched. "squeeze" is "height", but it never cuts into the
    # picture's middle square: that is squeezed into a narrower input.
    fit: Literal["crop", "pad", "height", "stretch", "squeeze"] = "crop"
    # The part that is used, as shares of the picture: top, bottom, left, right.
    region: tuple[float, float, float, float] = WHOLE
    blur: int = 0  # side of a Gaussian kernel, applied before resizing; odd, or 0 for none
    # 0..1; -1..1; 0..255; zero mean and unit deviation; the same of log brightness less its
    # local mean; that, but divided by its local deviation, so that faint edges count beside strong
    # ones; each pixel against a square around it, with bold edges saturating.
    contrast: Literal["unit", "signed", "byte", "standard", "local", "even", "soft"] = "unit"
    local_sigma: float = 4.0  # pixels of the result; for soft contrast, the square's whole radius
    # Whole numbers throughout, so that a chip gives the same bytes. That is for a picture
    # with no blur, in rgb or grey, with signed or soft contrast.
    integer: bool = False
    margin: int = 125  # the part that is used at a finder's box, in percent of the box

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, 3 if self.colour in ("rgb", "yuv") else 1

    @property
    def whole_height(self) -> int:
        """Of a picture whose region has as many rows as the input, and so needs no resizing."""
        top, bottom, _, _ = self.region
        return round(self.height / (bottom - top))

    @property
    def region_steps(self) -> list[int]:
        return [round(share * REGION_STEPS) for share in self.region]


def preprocess(image: np.ndarray, spec: Preprocess, box: Box | None = None) -> np.ndarray:
    """Turn an RGB uint8 picture of any size into float32 of `spec.shape`.

    With a finder's `box`, the part around it is used.
    """
    if spec.integer:
        return _levels(image, spec, box).astype(np.float32).reshape(spec.shape) / LEVELS
    values = _recolour(frame(image, spec, box), spec).astype(np.float32)
    return set_contrast(values, spec).reshape(spec.shape)


def frame(image: np.ndarray, spec: Preprocess, box: Box | None = None) -> np.ndarray:
    """The part of the picture that the network sees, at its size, still RGB uint8."""
    image = cut_window(image, spec, box)
    if spec.integer:
        return pixels.resize(image, spec.height, spec.width)
    if spec.blur:
        image = cv2.GaussianBlur(image, (spec.blur, spec.blur), 0)
    method = cv2.INTER_AREA if image.shape[0] >= spec.height else cv2.INTER_LINEAR
    return cv2.resize(image, (spec.width, spec.height), interpolation=method)


def window(shape: tuple[int, ...], spec: Preprocess, box: Box | None = None) -> Box:
    """The part that is used of a picture of this shape."""
    if box is None:
        return _fitted(_region(shape, spec), spec, spec.fit)
    grown = box.resized(_ratio(box.width, spec.margin, 100), _ratio(box.height, spec.margin, 100))
    return _fitted(grown, spec, "pad")


def cut_window(image: np.ndarray, spec: Preprocess, box: Box | None = None) -> np.ndarray:
    """That part itself, at the picture's own scale."""
    if box is None:  # padding repeats the edge of the region, and shows nothing beyond it
        image = pixels.cut(image, _region(image.shape, spec))
        spec = replace(spec, region=WHOLE)
    return pixels.cut(image, window(image.shape, spec, box))


def _fitted(box: Box, spec: Preprocess, fit: str) -> Box:
    if fit == "stretch":
        return box
    if fit == "squeeze":
        width = max(_ratio(box.height, spec.width, spec.height), min(box.width, box.height))
        return box.resized(width, box.height)
    too_wide = box.width * spec.height > box.height * spec.width
    if fit == "height" or (fit == "crop") == too_wide:
        return box.resized(_ratio(box.height, spec.width, spec.height), box.height)
    return box.resized(box.width, _ratio(box.width, spec.height, spec.width))


def _ratio(size: int, numerator: int, denominator: int) -> int:
    return max(1, (size * numerator + denominator // 2) // denominator)


def _levels(image: np.ndarray, spec: Preprocess, box: Box | None) -> np.ndarray:
    image = cut_window(image, spec, box)
    image = pixels.grey(image) if spec.colour == "grey" else image
    image = pixels.resize(image, spec.height, spec.width)
    if spec.contrast == "soft":
        return pixels.soft_contrast(image, int(spec.local_sigma))
    return image.astype(np.int16) - LEVELS


def _region(shape: tuple[int, ...], spec: Preprocess) -> Box:
    top, bottom, left, right = spec.region_steps
    top, bottom = _span(top, bottom, shape[0])
    left, right = _span(left, right, shape[1])
    return Box(left, top, right, bottom)


def _span(start: int, stop: int, size: int) -> tuple[int, int]:
    first, end = ((edge * size + REGION_STEPS // 2) // REGION_STEPS for edge in (start, stop))
    first = min(first, size - 1)
    return first, max(end, first + 1)


def _recolour(image: np.ndarray, spec: Preprocess) -> np.ndarray:
    match spec.colour:
        case "rgb":
            return image
        case "grey":
            return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        case "yuv":
            return cv2.cvtColor(image, cv2.COLOR_RGB2YUV)
        case "saturation":
            return cv2.cvtColor(image, cv2.COLOR_RGB2HSV)[..., 1]


def set_contrast(values: np.ndarray, spec: Preprocess) -> np.ndarray:
    match spec.contrast:
        case "unit":
            return values / 255
        case "signed":
            return values / 127.5 - 1
        case "byte":
            return values
        case "standard":
            return _standardise(values, noise=2.0)
        case "local":
            return _standardise(_detail(values, spec.local_sigma), noise=0.02)
        case "soft":
            levels = pixels.soft_contrast(values.astype(np.uint8), int(spec.local_sigma))
            return levels.astype(np.float32) / LEVELS
        case "even":
            detail = _detail(values, spec.local_sigma)
            strength = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), spec.local_sigma))
            floor = 0.5 * float(strength.mean()) + 0.01  # plain parts stay plain
            return (1.5 * detail / (strength + floor)).clip(-DEVIATIONS, DEVIATIONS)


def _detail(values: np.ndarray, sigma: float) -> np.ndarray:
    """Each pixel against its surroundings, as a log ratio, which the light's level cannot move."""
    brightness = np.log(values + 4)
    return brightness - cv2.GaussianBlur(brightness, (0, 0), sigma)


def _standardise(values: np.ndarray, noise: float) -> np.ndarray:
    """`noise` keeps the grain of a blank picture from being blown up into shapes."""
    mean, deviation = (float(moment[0, 0]) for moment in cv2.meanStdDev(values.reshape(-1)))
    return ((values - mean) / (deviation + noise)).clip(-DEVIATIONS, DEVIATIONS)
