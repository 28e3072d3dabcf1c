"""German traffic signs: a network for the Uno, a large one that teaches it, and LeNet."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kibinet.datasets import gtsdb, gtsrb
from kibinet.datasets.pictures import Pictures
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from kibinet.finder import Finder
from kibinet.hardware.boards import BOARDS
from kibinet.heads import Classes
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from train import augment
from train.architecture import Architecture, Conv, Depthwise, Dropout, Mean, Pool
from train.task import Data, Recipe, Request, Task, starting_point
from train.tasks.traffic.streets import KEPT_SIDE, cut_up, read_streets

TERMS = f"Trained on {gtsrb.CREDIT}. It is free to use; cite that paper."
SIDE = 32
NO_SIGN = "No sign"
STREET_SIGN_SHARE, NO_SIGN_SHARE = 0.1, 0.2  # of the pictures that are learnt from
MISTAKE_COST = 2  # in a street, a missed sign matters nearly as much as a wrong one
NO_SIGN_PENALTY = 3.0  # so that a blurred sign is still named, as an unsure answer
HELD_OUT_SCENES = 8  # one in so many is for validation
VALIDATION_SHARE = 0.08

# Signs that look the same in a mirror, and pairs that turn into each other.
MIRRORED = {same: same for same in (11, 12, 13, 15, 17, 18, 22, 26, 30, 35)} | {
    one: other
    for pair in ((19, 20), (33, 34), (36, 37), (38, 39))
    for one, other in (pair, pair[::-1])
}

LENET = Conv(16, 5, normalise=False), Pool(), Conv(32, 5, normalise=False), Dropout(0.2)
LARGE_VIEW = Preprocess(SIDE, SIDE, "rgb", fit="height", contrast="local")
LARGE: Architecture = (
    *(Conv(32, padding="same"), Pool(), Conv(64), Conv(64), Pool()),
    *(Conv(192), Mean(), Dropout(0.2)),
)
LARGE_RECIPE = Recipe(
    epochs=20,
    batch=128,
    learning_rate=6e-3,
    weight_decay=0.05,
    label_smoothing=0.02,
    echo=2,
    muon=True,
)
# The Uno's RAM limits the pixels, so they go to the sign's middle, where signs differ most. The
# margin shows as much of a finder's box as the region shows of one of GTSRB's pictures.
SMALL_VIEW = Preprocess(30, 30, "grey", "height", (1 / 7, 6 / 7, 0, 1), contrast="local", margin=89)
# RAM holds two rows of each 3x3 layer's input, so the width comes last, where rows are not held.
SMALL = Conv(14), Pool(), Conv(26), Pool(), Conv(52), Depthwise(), Conv(128, 1), Mean()
SMALL_RECIPE = Recipe(
    epochs=56,
    batch=128,
    learning_rate=0.02,
    weight_decay=0.02,
    echo=4,
    muon=True,
    four_bit_layers=("conv3", "conv5", "conv7"),
)


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    if task == "traffic-lenet":
        parser.add_argument(
            "--channels", type=int, choices=(1, 3), help="grey, or colour (default)"
        )
    else:
        add = parser.add_argument
        add(
            "--streets",
            type=Path,
            nargs="+",
            metavar="PATH",
            help='GTSDB, to learn "no sign" from (default: downloaded, unless --data is given)',
        )
        add("--finder", metavar="MODEL", help="finds the signs in a street (default: sign-finder)")
        add("--start", metavar="MODEL", help="fine-tune this model, in a fraction of the time")
    if task == "traffic":
        parser.add_argument(
            "--teacher", metavar="MODEL", help="the model to distil from (default: traffic-large)"
        )


def describe(
    request: Request,
    channels: int = 3,
    teacher: str | Path = "traffic-large",
    streets: Sequence[Path] = (),
    finder: str | Path = "sign-finder",
    start: str | Path | None = None,
) -> Task:
    data = _read(request)
    if request.task == "traffic-lenet":
        return Task(
            data,
            Preprocess(SIDE, SIDE, "rgb" if channels == 3 else "grey", fit="height"),
            partial(_light, data.train),
            LENET,
            Recipe(epochs=100, batch=512, learning_rate=0.001, schedule="constant", patience=10),
            app="label",
            board=BOARDS["mega2560"],
            terms=TERMS,
        )
    if request.task == "traffic-large":
        view, network, board = LARGE_VIEW, LARGE, "esp32"
        recipe = LARGE_RECIPE
    else:
        view, network, board = SMALL_VIEW, SMALL, "uno"
        recipe = replace(SMALL_RECIPE, teacher=teacher)
    if start:
        _, view = starting_point(start)
        epochs, rate = recipe.epochs // 4, recipe.learning_rate / 4
        recipe = replace(recipe, epochs=epochs, learning_rate=rate, start=start)
    task = Task(
        # Halfway between GTSRB's mix of classes, which is ten to one, and an even mix.
        replace(data, weights=data.train.counts[data.train.targets] ** -0.5),
        view,
        partial(_varied, data.train, view.whole_height),
        network,
        recipe,
        app="label",
        board=BOARDS[board],
        terms=TERMS,
    )
    return _for_streets(task, streets, finder) if streets or not request.data else task


def _for_streets(task: Task, streets: Sequence[Path], finder: str | Path) -> Task:
    """Behind a finder, with one more class for all that is no sign."""
    data, labels = task.data, (*task.labels, NO_SIGN)
    scenes = [scene for scene in read_streets(streets) if scene.part == "train"]
    count, running = len(scenes) // HELD_OUT_SCENES, Finder(load_model(finder))
    held_out, learnt = cut_up(scenes[:count], running), cut_up(scenes[count:], running, turn=True)
    assert data.weights is not None and isinstance(task.preprocess, Preprocess)
    is_sign = np.array([example.target != len(task.labels) for example in learnt])
    shares = np.where(is_sign, STREET_SIGN_SHARE / is_sign.sum(), NO_SIGN_SHARE / (~is_sign).sum())
    own_share = 1 - STREET_SIGN_SHARE - NO_SIGN_SHARE
    # A teacher has the penalty already, and its student learns that share of it.
    taught = task.recipe.distillation_weight if task.recipe.teacher else 0
    train = Pictures(labels, [*data.train, *learnt])
    return replace(
        task,
        data=replace(
            data,
            train=train,
            validation=Pictures(labels, [*data.validation, *held_out]),
            tests={name: replace(each, labels=labels) for name, each in data.tests.items()},
            weights=np.append(data.weights * own_share / data.weights.sum(), shares),
            sources=[*data.sources, gtsdb.CREDIT],
        ),
        augment=partial(_varied, train, task.preprocess.whole_height),
        recipe=replace(task.recipe, epoch_size=round(len(data.train) / own_share)),
        head=Classes(labels, background=len(task.labels)),
        mistake_cost=MISTAKE_COST,
        background_penalty=NO_SIGN_PENALTY * (1 - taught),
        finder=running.model,
        terms=f"Trained on {gtsrb.CREDIT}; and {gtsdb.CREDIT}. They are free to use; cite those.",
    )


def _read(request: Request) -> Data:
    sources = request.data or gtsrb.download()
    files = [file for source in sources for file in list_files(source)]
    train, validation = gtsrb.read_training(files), gtsrb.read_validation(files)
    if not train:
        raise KibinetError(
            f"{', '.join(map(str, sources))}: no GTSRB training pictures. Give its official, "
            "Kaggle or Udacity layout, or leave out --data to download it."
        )
    if not validation:
        # One split whatever the seed, so that a teacher never saw its student's validation set.
        train, validation = train.split(VALIDATION_SHARE)
    if not validation:  # a sample, with one track of each class
        raise KibinetError(
            f"{', '.join(map(str, sources))}: no class has two tracks, so none can be kept apart "
            "for validation. Give more of GTSRB."
        )
    test = gtsrb.read_test(files)
    notes = test.notes if test else ("Found no test pictures with a CSV file of their classes.",)
    held = [example.reduced(partial(augment.shrink, side=KEPT_SIDE)) for example in train]
    return Data(
        Pictures(train.labels, held), validation, {"test": test}, None, [gtsrb.CREDIT], notes
    )


def _light(train: Pictures, index: int, rng: np.random.Generator) -> tuple[np.ndarray, object]:
    example = train[index]
    image = augment.random_view(example.image, SIDE, rng, zoom=(0.9, 1.12), degrees=10, shift=0.06)
    return augment.relight(image, rng, 0.7), example.target


def _varied(
    train: Pictures, side: int, index: int, rng: np.random.Generator
) -> tuple[np.ndarray, object]:
    """Mostly near GTSRB's own framing; at times as tight, loose or sharp as photos on the web."""
    example = train[index]
    flip, framing, light, shadow, focus, hidden = rng.random(6).tolist()
    mirror = example.index in MIRRORED and flip < 0.5
    zoom, shift = ((0.58, 1.32), 0.1) if framing < 0.35 else ((0.88, 1.14), 0.06)
    image = augment.random_view(
        example.image, side, rng, zoom=zoom, degrees=13, shift=shift, squeeze=0.16, mirror=mirror
    )
    if shadow < 0.25:
        image = augment.shade(image, rng)
    if light < 0.7:
        image = augment.relight(image, rng)
    if focus < 0.25:
        image = augment.sharpen(image, 12 * focus - 1)
    elif focus < 0.35:
        image = augment.motion_blur(image, rng)
    if hidden < 0.2:
        image = augment.erase(image, rng, 0.35)
    return image, MIRRORED[example.index] if mirror else example.index
