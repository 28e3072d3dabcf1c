"""Where a hand lies in what `asl` is shown: as the finder really puts it, errors included."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kibinet.datasets.hands import ALL_LABELS
from kibinet.datasets.pictures import Pictures
from kibinet.finder import Finder
from kibinet.preprocess import Preprocess, window
from kibinet.preprocess.box import Box
from train.augment.geometry import affine, warp_box
from train.tasks.finder.views import photographed
from train.tasks.hands.finder_scenes import Scenes

FALSE_FIND = "false find"  # in place of a gesture
NO_BOX_SPAN = 0.55, 1.12  # of a picture's height, for the hand's longer side
NO_BOX_WIDTH = 0.65, 1.6  # of its height
NEAR = 0.3  # the least IoU of a box that is still of the hand
CUT_OFF = 0.07  # of its longer side: with more of a hand out of view, the label may not hold
_FINE = 1000  # pixels of a hand's longer side, where a box in whole pixels is exact enough


@dataclass(frozen=True)
class FinderErrors:
    """Rows of how far off the four edges of a box were, as shares of the hand's longer side."""

    edges: np.ndarray
    no_box_share: float  # of the views are a picture's middle, as when there is no box

    def view_matrix(
        self, box: Sequence[float], spec: Preprocess, tilt: float, rng: np.random.Generator
    ) -> np.ndarray:
        """The matrix from a picture with this box to the network's view.

        `tilt` is the usual angle from upright, in degrees.
        """
        no_box, pick, shape, across, down, mirror = rng.random(6).tolist()
        degrees = tilt * min(max(rng.standard_t(3), -4), 4)  # mostly upright, at times not
        widen = math.exp(rng.normal(0, 0.1)) * (-1 if mirror < 0.5 else 1)
        middle = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
        _, _, wide, tall = warp_box(box, affine(middle, (0, 0), 1, degrees, widen))
        scale = _FINE / 2 / max(wide, tall)
        if no_box < self.no_box_share:
            span = NO_BOX_SPAN[0] + pick * (NO_BOX_SPAN[1] - NO_BOX_SPAN[0])
            width = NO_BOX_WIDTH[0] + shape * (NO_BOX_WIDTH[1] - NO_BOX_WIDTH[0])
            slack, side = NO_BOX_SPAN[1] - span, round(_FINE / span)
            x, y = (across - 0.5) * (slack + 0.08) * min(width, 1), 0.02 + (down - 0.5) * slack
            left, top = round(-(width / 2 + x) * side), round(-(0.5 + y) * side)
            part = window((side, round(width * side)), spec).moved(left, top)
        else:
            error = self.edges[int(pick * len(self.edges))] * _FINE
            edges = np.array([-wide, -tall, wide, tall]) * scale + error
            part = window((), spec, Box(*edges.astype(int).tolist()))
        matrix = affine(middle, (-part.left, -part.top), scale, degrees, widen)
        return matrix * [[spec.width / part.width], [spec.height / part.height]]


def measure_errors(finder: Finder, scenes: Scenes, spec: Preprocess, count: int) -> FinderErrors:
    """Run the finder on webcam views of hands that it never learnt. `spec` is the reader's."""
    hands, rng = scenes.hands, np.random.default_rng(0)
    kind = "room" if hands.rooms else "close-up"
    errors, drop = [np.zeros(4)], [0, scenes.real_drop, 0, scenes.real_drop]
    for index in rng.choice(np.flatnonzero(np.array(hands.kinds) == kind), count).tolist():
        view, (truth,) = scenes.scene(index, scenes.size, rng)
        found = finder.find(photographed(view, (), finder.spec, rng, scenes.grey_share)[0])
        left, top, right, bottom = truth
        if found and found.iou(Box(*map(round, truth))) >= NEAR:
            side = max(right - left, bottom - top)
            unseen = np.subtract(window(view.shape, spec, found), truth) * [1, 1, -1, -1]
            if unseen.max() < CUT_OFF * side:
                errors.append(scenes.real_error * np.subtract(found, truth) / side + drop)
    return FinderErrors(np.array(errors), scenes.no_box_share)


def false_finds(finder: Finder, scenes: Pictures) -> Pictures:
    """What the finder would take for a hand in pictures with none: faces and elbows, mostly."""
    examples = []
    for scene in scenes:
        height, width = scene.image.shape[:2]
        upper = scene.image[height // 8 : height // 8 + 3 * width // 4]
        for found in finder.candidates(upper, finder.card.threshold / 4)[:1]:
            name = f"{FALSE_FIND}/{scene.group}"
            examples.append(replace(scene, source=upper, name=name, boxes=(found.box,)))
    return Pictures(ALL_LABELS, examples)
