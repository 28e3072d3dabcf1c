"""The box of the signing hand, anywhere in a webcam's picture."""

from collections import Counter
from dataclasses import replace

import numpy as np

from kibinet.datasets.hands import NO_SIGN, hagrid
from kibinet.datasets.pictures import Example, Pictures
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Boxes, grid
from kibinet.preprocess import Preprocess
from kibinet.preprocess.box import Box
from train.architecture import DetectionHead
from train.objectives.boxes.targets import with_targets
from train.task import Recipe, Request, Task
from train.tasks.finder.network import MISTAKE_COST, halving, view
from train.tasks.hands.data import EVERYTHING, HandSet, hand_sets, sort_sources, terms
from train.tasks.hands.finder_scenes import Scenes

VIEW = view(80, 112)
# Four halvings. The layers between the early ones see the fingers, which tell a hand from a face.
NETWORK = (
    *halving(16, depth=0),
    *halving(16, depth=1),
    *halving(32, depth=2),
    *halving(48, depth=3),
    DetectionHead(),
)
RECIPE = Recipe(34, 64, 0.01, weight_decay=0.03, epoch_size=24_576, echo=3, muon=True)

SHARES = 0.2, 0.42, 0.3, 0.08  # of close-ups, rooms, crops and scenes
VALIDATION_SHARES = 0.1, 0.65, 0.0, 0.25
ZERO_WEIGHT = 4  # among the close-ups: the rooms and the crops show no 0
SIGN_WEIGHT = 3  # among the rooms and the crops, beside other gestures
VIEWS, TRIAL_VIEWS = 1200, 100  # validation pictures


def describe(request: Request) -> Task:
    return finder_task(request, VIEW, Scenes)


def finder_task(request: Request, spec: Preprocess, scenes: type[Scenes]) -> Task:
    data, train, held = hand_sets(sort_sources(request.data, EVERYTHING))
    data = replace(
        data,
        train=with_targets(replace(train, crops=_boxed(train.crops)).everything, spec),
        validation=_composited(held, scenes(held, spec), TRIAL_VIEWS if request.steps else VIEWS),
        tests={},
        weights=_weights(train, SHARES),
    )
    return Task(
        data,
        spec,
        scenes(train, spec),
        NETWORK,
        RECIPE,
        board=BOARDS["pico"],
        head=Boxes(),
        mistake_cost=MISTAKE_COST,
        terms=terms(data),
    )


def _boxed(crops: Pictures) -> Pictures:
    def whole(crop: Example) -> Example:
        height, width = crop.image.shape[:2]
        is_idle = hagrid.gesture(crop) == hagrid.IDLE
        return crop if is_idle else replace(crop, boxes=(Box(0, 0, width, height),))

    return Pictures(crops.labels, list(map(whole, crops)))


def _weights(hands: HandSet, shares: tuple[float, ...]) -> np.ndarray:
    parts = [np.where(hands.close_ups.targets == 0, ZERO_WEIGHT, 1.0)]
    parts += [*map(_by_gesture, (hands.rooms, hands.crops)), np.ones(len(hands.scenes))]
    weights = [share * part / max(part.sum(), 1) for share, part in zip(shares, parts, strict=True)]
    return np.concatenate(weights) / sum(map(np.sum, weights))


def _by_gesture(pictures: Pictures) -> np.ndarray:
    """A gesture with four times the pictures is drawn only twice as often."""
    counts = Counter(map(hagrid.gesture, pictures))
    rarity = np.array([counts[hagrid.gesture(example)] ** -0.5 for example in pictures])
    return rarity * np.where(pictures.targets == NO_SIGN, 1, SIGN_WEIGHT)


def _composited(hands: HandSet, scenes: Scenes, count: int) -> Pictures:
    pictures, rng = hands.everything, np.random.default_rng(0)
    examples = []
    for index in rng.choice(len(pictures), count, p=_weights(hands, VALIDATION_SHARES)).tolist():
        image, target = scenes(index, rng)
        examples.append(replace(pictures[index], source=image, target=target, boxes=()))
    return Pictures(grid.OUTPUTS, examples)
