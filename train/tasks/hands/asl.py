"""The ASL digits 0 to 5: SIMON's original dense network, and a CNN for strangers' hands."""

from collections import Counter
from dataclasses import replace

import numpy as np

from kibinet.datasets.hands import ALL_LABELS, LABELS, NO_SIGN, hagrid
from kibinet.datasets.pictures import Example, Pictures
from kibinet.finder import Finder
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Classes
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess, cut_window
from train.architecture import Conv, Dense, Mean, Pool
from train.augment import random_view, shrink
from train.task import Recipe, Request, Task
from train.tasks.hands.compositing import CROP_SHARE, Compositor
from train.tasks.hands.data import (
    CLOSE_UPS,
    EVERYTHING,
    HandSet,
    Kind,
    close_ups,
    hand_sets,
    sort_sources,
    terms,
)
from train.tasks.hands.finder_scenes import Scenes
from train.tasks.hands.placement import FALSE_FIND, NEAR, FinderErrors, false_finds, measure_errors

FINDER = "hand-finder"
# Upright as a hand is: that spends the pixels on fingers, and not on the shoulder beside them.
VIEW = Preprocess(
    38, 30, "grey", fit="squeeze", contrast="soft", local_sigma=2, integer=True, margin=120
)
# As many weights as a Leonardo holds, with as much RAM as an Uno's library has.
NETWORK = Conv(10), Pool(), Conv(22, 2), Pool(), Conv(34), Conv(52), Conv(72, 1), Mean()
RECIPE = Recipe(
    epochs=80,
    batch=256,
    learning_rate=0.02,
    weight_decay=0.01,
    epoch_size=49_152,
    echo=5,
    muon=True,
    four_bit_layers=("conv3", "conv5", "conv6", "conv7"),
)

# A 0 is the most varied, and an edge beside a 2 or a 4 is easily taken for a thumb.
CLASS_SHARES = np.array([0.16, 0.125, 0.14, 0.115, 0.14, 0.12, 0.2])
SIGN_SHARES = {"close-up": 0.2, "SIGNS": 0.34, "room": 0.2, "crop": CROP_SHARE}
NO_SIGN_SHARES = {
    "scene": 0.33,
    FALSE_FIND: 0.08,
    "room": 0.06,
    "close-up": 0.02,
    "crop": 0.12,  # of the gestures not named here
    "fist": 0.15,
    "like": 0.18,  # a thumb up
    hagrid.IDLE: 0.06,
}
# Left out: a finger at the lips is a 1, and some people sign 2 and 5 with their fingers together.
LIKE_SIGNS = "mute", "two_up", "two_up_inverted", "stop", "stop_inverted"
VIEWS, TRIAL_VIEWS = (
    4000,
    100,
)  # validation pictures, and views that the finder is watched on


def describe(request: Request) -> Task:
    return _mlp(request) if request.task == "asl-mlp" else reader_task(request, VIEW)


def reader_task(
    request: Request, view: Preprocess, finder_name: str = FINDER, scenes: type[Scenes] = Scenes
) -> Task:
    """With `asl`'s network and recipe. `scenes` are those that the finder learnt from."""
    data, *sets = hand_sets(sort_sources(request.data, EVERYTHING))
    finder, count = Finder(load_model(finder_name)), TRIAL_VIEWS if request.steps else VIEWS
    errors = measure_errors(finder, scenes(sets[1], finder.spec), view, count)
    train, held = (_as_found(finder, hands) for hands in sets)
    data = replace(
        data,
        train=train.everything,
        validation=_composited(held, errors, view, count) + _cropped(finder, view, data.validation),
        tests={name: _cropped(finder, view, pictures) for name, pictures in data.tests.items()},
        weights=_weights(train),
    )
    return Task(
        data,
        view,
        Compositor(train, errors, view),
        NETWORK,
        RECIPE,
        app="simon",
        board=BOARDS["uno"],
        head=Classes(ALL_LABELS, NO_SIGN),
        mistake_cost=5.0,  # most of the time a player makes no sign, and nothing should happen
        finder=finder.model,
        terms=terms(data),
    )


def _as_found(finder: Finder, hands: HandSet) -> HandSet:
    """With the finder's own box for each close-up too, and its false finds as rooms."""

    def boxed(example: Example) -> Example:
        box = finder.find(example.image)
        if box is None or any(box.iou(truth) < NEAR for truth in example.boxes):
            return example
        return replace(example, boxes=(*example.boxes, box))

    return replace(
        hands,
        close_ups=Pictures(ALL_LABELS, list(map(boxed, hands.close_ups))),
        rooms=hands.rooms + false_finds(finder, hands.scenes),
    )


def _cropped(finder: Finder, view: Preprocess, pictures: Pictures) -> Pictures:
    """The parts that the network is given in use."""

    def part(image: np.ndarray) -> np.ndarray:
        return cut_window(image, view, finder.find(image))

    return Pictures(ALL_LABELS, [example.reduced(part) for example in pictures])


def _weights(hands: HandSet) -> np.ndarray:
    """Each class is drawn by its share, and within a class each kind of picture by its own."""
    examples = zip(hands.kinds, hands.everything, strict=True)
    keys = [(example.index, _kind(kind, example)) for kind, example in examples]
    counts, targets = Counter(keys), [target for target, _ in keys]
    shares = [*[SIGN_SHARES] * len(LABELS), NO_SIGN_SHARES]
    weights = np.array([shares[at].get(kind, 0) / counts[at, kind] for at, kind in keys])
    return weights * (CLASS_SHARES / np.bincount(targets, weights))[targets]


def _kind(part: Kind, example: Example) -> str:
    if part == "close-up" and not example.group.startswith("signer"):
        return "SIGNS"  # its poses are by far the most varied
    gesture = hagrid.gesture(example)
    stands_apart = gesture in (*LIKE_SIGNS, FALSE_FIND) or (
        part == "crop" and gesture in NO_SIGN_SHARES
    )
    return gesture if stands_apart else part


def _composited(hands: HandSet, errors: FinderErrors, view: Preprocess, count: int) -> Pictures:
    """Unseen hands in unseen places. Before their plain wall, they are too easy to learn from."""
    compositor, pictures, rng = (
        Compositor(hands, errors, view, 0),
        hands.everything,
        np.random.default_rng(0),
    )
    indices = rng.choice(len(pictures), count, p=_weights(hands)).tolist()
    return Pictures(
        ALL_LABELS,
        [replace(pictures[index], source=compositor(index, rng)[0]) for index in indices],
    )


def _mlp(request: Request) -> Task:
    data = close_ups(sort_sources(request.data, CLOSE_UPS))
    photos = [shrink(example.image, 48) for example in data.train]

    def nudge(index: int, rng: np.random.Generator) -> tuple[np.ndarray, object]:
        """Only a little: a dense network must learn every place and angle on its own."""
        view = random_view(photos[index], 32, rng, zoom=(0.9, 1.11), degrees=11, shift=0.055)
        return view, data.train[index].target

    # SIGNS' hands, each a group of its own, vary far more in place and angle than the others.
    _, groups, sizes = np.unique(
        [example.group for example in data.train], return_inverse=True, return_counts=True
    )
    return Task(
        replace(data, weights=np.where(sizes[groups] == 1, 3.0, 1.0)),
        Preprocess(16, 16, contrast="even", local_sigma=3.0),
        nudge,
        (Dense(25), Dense(12)),
        Recipe(
            epochs=20,
            batch=32,
            learning_rate=0.002,
            epoch_size=12_800,
            echo=3,
            weight_decay=0.1,
            label_smoothing=0.05,
        ),
        app="simon",
        board=BOARDS["uno"],
        terms=terms(data),
    )
