"""A finder and a reader that fit one ATmega328P together, beside SIMON and a camera's driver."""

from dataclasses import replace

import cv2
import numpy as np

from kibinet.hardware.boards import BOARDS
from kibinet.preprocess import Preprocess
from train.architecture import Conv, DetectionHead, Mean, Pool
from train.task import Recipe, Request, Task
from train.tasks.finder.views import photographed
from train.tasks.hands import asl
from train.tasks.hands.finder import finder_task
from train.tasks.hands.finder_scenes import Scenes, Size

FINDER = "hand-finder-uno"
# RAM limits the width. Colour and a fine grid are worth more than pixels.
FINDER_VIEW = Preprocess(24, 28, "rgb", fit="stretch", contrast="signed", integer=True)
FINDER_NETWORK = (
    Conv(8, stride=2, padding="same"),
    Conv(14, padding="same"),
    Pool(),
    Conv(18, padding="same"),
    Conv(30, padding="same"),
    DetectionHead(),
)
FINDER_RECIPE = Recipe(
    epochs=14,
    batch=128,
    learning_rate=0.02,
    weight_decay=0.01,
    epoch_size=49_152,
    echo=7,
    muon=True,
    four_bit_layers=("conv2", "conv4", "conv5"),
)

# More room, for a less exact box. With no box, a player's hand is too small to be squeezed.
VIEW = replace(asl.VIEW, fit="height", margin=130)
# It takes the flash that is left.
NETWORK = Conv(10), Pool(), Conv(20, 2), Pool(), Conv(24), Conv(30), Conv(40, 1), Mean()
RECIPE = Recipe(
    epochs=32,
    batch=256,
    learning_rate=0.02,
    weight_decay=0.01,
    epoch_size=49_152,
    echo=4,
    muon=True,
    four_bit_layers=("conv3", "conv5", "conv6", "conv7"),
)


class CameraScenes(Scenes):
    """What the Uno's camera sees: a player within reach, in colour."""

    seated = 0.27, 0.9
    far_share, close_share, grey_share = 0, 0.06, 0.04
    no_box_share, real_error, real_drop = 0.04, 0.95, 0.05

    @property
    def size(self) -> Size:
        """At the finder's own size, a photo's fine detail would alias."""
        return 64, 48

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, tuple]:
        view, boxes = self.scene(index, self.size, rng)
        view, target = photographed(view, boxes, self._spec, rng, self.grey_share)
        return cv2.resize(view, super().size, interpolation=cv2.INTER_AREA), target


def describe(request: Request) -> Task:
    if request.task == FINDER:
        task = finder_task(request, FINDER_VIEW, CameraScenes)
        return replace(task, architecture=FINDER_NETWORK, recipe=FINDER_RECIPE, board=BOARDS["uno"])
    task = asl.reader_task(request, VIEW, FINDER, CameraScenes)
    return replace(task, architecture=NETWORK, recipe=RECIPE, camera=True)
