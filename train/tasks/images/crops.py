"""The user's pictures as the network will get them, and new views of them to learn from."""

from collections import Counter
from dataclasses import dataclass, replace

import cv2
import numpy as np

from kibinet.datasets.pictures import Example, Pictures
from kibinet.finder import Finder
from kibinet.preprocess import Preprocess, cut_window, frame, pixels
from kibinet.preprocess.box import Box
from train import augment
from train.task import Task, refit_on

HELD_SCALE = 2  # pictures are held at twice the network's size, for augmentation to zoom into
AROUND = 1.5  # of the part that is read: what is kept around a box, for a finder's errors to show
WHOLE_SCALE = 6  # of the network's size: the longer side of a kept picture of nothing
REHEARSED = 0.15  # of the pictures: made to keep up a background class that has none
LARGE_SIDE = 320  # pixels: the most that is kept of the part that is read, for a larger network
JPEG_QUALITY = 95


@dataclass(frozen=True)
class Crop(Example):
    """Its source is the part that is read. Training also needs what lies beside that."""

    around: np.ndarray | None = None  # if the finder gave a box: AROUND times as wide
    whole: np.ndarray | None = None  # if there is a finder, and the picture is of nothing
    original: Example | None = None
    box: Box | None = None  # the finder's, in the original
    large: np.ndarray | None = None  # a JPEG file of `around`, or else of the source

    def surroundings(self) -> tuple[np.ndarray, float]:
        """What augmentation starts from, and its width as a multiple of the part that is read."""
        return (self.image, 1.0) if self.around is None else (self.around, AROUND)


@dataclass(frozen=True)
class LargeCrop(Crop):
    """Decoded at each use, since thousands of large pictures would fill the memory."""

    @property
    def image(self) -> np.ndarray:
        image, span = self.surroundings()
        rim = round(len(image) * (1 - 1 / span) / 2)
        return image[rim : len(image) - rim, rim : len(image) - rim]

    def surroundings(self) -> tuple[np.ndarray, float]:
        assert self.large is not None
        return np.asarray(cv2.imdecode(self.large, cv2.IMREAD_COLOR)), AROUND if self.box else 1.0


class Cropper:
    """Cuts each picture as a runner does: around the finder's box, or with none at its middle."""

    def __init__(
        self, spec: Preprocess, finder: Finder | None, background: int | None, keep_large: bool
    ) -> None:
        self.side, self.background, self._finder = spec.height, background, finder
        self._keep_large = keep_large
        height, width = HELD_SCALE * spec.height, HELD_SCALE * spec.width
        self._read = Preprocess(height, width, fit=spec.fit, margin=spec.margin)
        self._around = Preprocess(
            round(AROUND * height), round(AROUND * width), margin=round(AROUND * spec.margin)
        )

    def crop(self, example: Example) -> Crop:
        image = example.image
        box = self._finder.find(image) if self._finder else None
        is_nothing = self._finder is not None and example.target == self.background
        return Crop(
            frame(image, self._read, box),
            example.target,
            example.group,
            example.name,
            full_size=image.shape[:2],
            around=frame(image, self._around, box) if box else None,
            whole=augment.shrink(image, WHOLE_SCALE * self.side) if is_nothing else None,
            original=example,
            box=box,
            large=self._large(image, box) if self._keep_large else None,
        )

    def _large(self, image: np.ndarray, box: Box | None) -> np.ndarray:
        part = cut_window(image, self._around if box else self._read, box)
        part = augment.shrink(part, round(LARGE_SIDE * (AROUND if box else 1)))
        return cv2.imencode(".jpg", part, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]

    def without_missed(self, pictures: Pictures) -> tuple[Pictures, list[str]]:
        """The pictures to learn from, and notes on those in which the finder found nothing.

        The middle of such a picture may show only the room. But a class that the finder mostly
        misses will be read at the middle, and so is learnt there.
        """
        if self._finder is None:
            return pictures, []
        misses = Counter(example.index for example in pictures if _is_missed(example))
        unknown = [index for index in misses if 2 * misses[index] > pictures.counts[index]]
        kept: list[Example] = []
        left_out: list[Example] = []
        for example in pictures:
            is_useless = _is_missed(example) and example.index not in unknown
            (left_out if is_useless else kept).append(example)
        notes = []
        if left_out:
            notes.append(
                f"Left out {len(left_out)} of the pictures, such as {left_out[0].name}: "
                "the finder found nothing there."
            )
        if unknown:
            names = ", ".join(f"'{pictures.labels[index]}'" for index in unknown)
            notes.append(
                f"The finder found nothing in most pictures of {names}. Those are read at their "
                "middle, so fill that."
            )
        return replace(pictures, examples=kept), notes


def _is_missed(example: Example) -> bool:
    return isinstance(example, Crop) and example.around is None and example.whole is None


@dataclass(frozen=True)
class Augmenter:
    """The task's `Augment`."""

    train: Pictures
    side: int
    mirror: bool
    unseen_background: int | None  # a class for "nothing here" of which there are no pictures
    strength: float = 1.0  # of the changes
    zoom: tuple[float, float] | None = None  # the least and the most; None goes by the strength
    mixup: float = 0.0  # its alpha (Zhang et al., 2018); 0 is none
    aspect: float = 1.0  # the view's width over its height, which is `side`

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, object]:
        image, target = self._view(index, rng)
        if self.mixup:  # with this skew, one picture's label does on average what both would
            share = rng.beta(self.mixup + 1, self.mixup)
            other = self._view(int(rng.integers(len(self.train))), rng)[0]
            image = cv2.addWeighted(image, share, other, 1 - share, 0)
        width = round(self.aspect * self.side)
        left = (self.side - width) // 2
        return image[:, left : left + width], target

    def _view(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, object]:
        example = self.train[index]
        assert isinstance(example, Crop)
        (image, span), target = example.surroundings(), example.target
        image = augment.shrink(image, round(HELD_SCALE * self.side * span))
        if len(image) < (seen := round(self.side * span)):  # in blocks, as the front end enlarges
            image = pixels.resize(image, seen, round(seen * image.shape[1] / len(image)))
        nothing, flip, shadow, focus, hidden = rng.random(5).tolist()
        if self.unseen_background is not None and nothing < REHEARSED:
            image, target, span = _corner(image, rng), self.unseen_background, 1.0
        elif example.whole is not None and nothing < 0.5:
            image, span = self._false_alarm(example.whole, rng), 1.0
        # As a finder errs, or a user who fills a frame: in size by a fifth, in place by a tenth.
        strength = self.strength
        jitter = 1.0 if example.box else strength
        least, most = self.zoom or (0.8**jitter, 1.25**jitter)
        image = augment.random_view(
            image,
            self.side,
            rng,
            zoom=(least * span, most * span),
            degrees=18 * strength,
            shift=0.1 * jitter,
            squeeze=0.12 * strength,
            mirror=self.mirror and flip < 0.5,
        )
        image = augment.shade(image, rng) if shadow < 0.3 * strength**2 else image
        image = augment.relight(image, rng, 0.6 * strength)
        if focus < 0.3 * strength:
            image = augment.sharpen(image, 8 * focus - 1)
        return augment.erase(image, rng, 0.25) if hidden < 0.2 else image, target

    def refit(self, task: Task) -> Task:
        """The task's `refit`, if these are the training and validation pictures together."""
        return replace(refit_on(self.train, task), augment=self)

    def _false_alarm(self, whole: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Any part of a picture of nothing, since a finder may box a face or a lamp."""
        height, width = whole.shape[:2]
        side = max(1, round(min(height, width) * rng.uniform(0.25, 0.8)))
        left, top = (int(rng.integers(length - side + 1)) for length in (width, height))
        held = HELD_SCALE * self.side
        return frame(
            whole, Preprocess(held, held, margin=100), Box(left, top, left + side, top + side)
        )


def _corner(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The user's own room, away from the thing in the middle of the picture."""
    side = max(2, round(len(image) * rng.uniform(0.2, 0.33)))
    return np.ascontiguousarray(np.rot90(image, int(rng.integers(4)))[:side, :side])
