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
# A strided layer keeps where an edge lies, which a pool would lose.
FINDER_NETWORK = (
    Conv(6, stride=2, padding="same"),
    Conv(12, padding="same"),
    Conv(12, stride=2, padding="same"),
    *[Conv(16, padding="same")] * 3,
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
    four_bit_layers=("conv2", "conv3", "conv4", "conv5", "conv6"),
)

# More room, for a less exact box. With no box, a player's hand is too small to be squeezed.
VIEW = replace(asl.VIEW, fit="height", margin=130)
# It takes the flash that is left.
NETWORK = Conv(10), Pool(), Conv(20, 2), Pool(), Conv(24), Conv(26), Conv(32, 1), Mean()
RECIPE = Recipe(
    epochs=48,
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
    mild_share, no_box_share = 0.7, 0.04

    @property
    def size(self) -> Size:
        """At the finder's own size, a photo's fine detail would alias."""
        return 64, 48

    def __call__(self, index: int, rng: np.random.Generator) -> tuple[np.ndarray, tuple]:
        view, boxes = self.scene(index, self.size, rng)
        view, target = photographed(view, boxes, self._spec, rng, self.grey_share, self.mild_share)
        return cv2.resize(view, super().size, interpolation=cv2.INTER_AREA), target


def describe(request: Request) -> Task:
    if request.task == FINDER:
        task = finder_task(request, FINDER_VIEW, CameraScenes)
        return replace(task, architecture=FINDER_NETWORK, recipe=FINDER_RECIPE, board=BOARDS["uno"])
    task = asl.reader_task(request, VIEW, FINDER, CameraScenes)
    return replace(task, architecture=NETWORK, recipe=RECIPE, camera=True)
