"""Transfer learning: the same task for the largest pretrained network that suits the board."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kibinet.datasets.pictures import Example, Pictures
from kibinet.frontends import Picture
from kibinet.hardware.boards import Board
from kibinet.preprocess import WHOLE, Preprocess, frame
from train import feed
from train.architecture import HEAD
from train.pretrained.weights import FROZEN, REPOSITORY, TERMS, Weights, load_weights
from train.progress import Listener, Progress
from train.task import Data, Recipe, Task
from train.tasks.images.crops import Augmenter, Crop, LargeCrop
from train.tasks.images.sides import SIDES, choose_side, in_words, milliseconds

if TYPE_CHECKING:
    import keras

DEFAULT_MS = 1000.0
FIRST_SIDE, FIRST_COUNT = 96, 400  # pixels and pictures, for the first result
PRUNING_SIDE, PRUNING_COUNT = 96, 128  # the same, for choosing the channels
ENOUGH_SIDE = 160  # larger pictures gain only a point or two
EPOCHS = 8
TUNED_PIXELS = 1_280_000  # the pictures that fine-tuning draws, times their side
PROBED_PIXELS = 192_000  # the same for the augmented pictures that the last layer is fitted to
# Photos leave room around their object. Up to ENOUGH_SIDE, pixels are too few to spend on that, so
# a sixteenth is cut from each edge. Training then zooms in further, too.
RIM = 1 / 16
RIM_ZOOM = 0.8, 1.4
STRENGTH = 0.7  # of the augmentation, beside that of a network with no knowledge to lose


class Depth(NamedTuple):
    # The layers whose means the last layer reads. Early ones tell colour and texture, which
    # ImageNet's own last layers have learnt to ignore: reading them too gains two or three points.
    taps: tuple[str, ...]
    weights: int  # bytes up to the last of them, pruned, with biases and scales


EARLY_TAPS = "0.1", "1.0", "2.0.dw_mid", "2.2.dw_mid"
DEPTHS = (
    Depth((*EARLY_TAPS, "3.0.dw_mid", "3.2.dw_mid", "4.0"), 1_050_000),
    Depth((*EARLY_TAPS, "3.0.dw_mid", "3.2.dw_mid"), 560_000),
    Depth((*EARLY_TAPS, "2.4.dw_mid", "3.0.dw_mid"), 310_000),
)
# The last block's means vary a sixth as much as the others'. Both the regression and int8, which
# gives all features one scale, would nearly ignore them.
LAST_BLOCK_GAIN = 6


def has_room(board: Board, depth: Depth = DEPTHS[-1]) -> bool:
    """Whether the weights alone fit, which rules out most boards with no download or compiler."""
    return depth.weights < board.flash - board.reserve.flash


def classifier(weights: Weights, depth: Depth, side: int, classes: int) -> "keras.Model":
    """Up to its logits. The last layer is left to the linear probe, and so is not trainable."""
    import keras

    from train.pretrained.mobilenet import feature_maps

    picture = keras.Input((side, side, 3), name="input")
    last_norm = "blocks.4.0.bn1.weight", "blocks.4.0.bn1.bias"
    weights = weights | {name: LAST_BLOCK_GAIN * weights[name] for name in last_norm}
    maps = feature_maps(picture, weights)
    means = [
        keras.layers.GlobalAveragePooling2D(name=f"mean{at}")(maps[tap])
        for at, tap in enumerate(depth.taps, 1)
    ]
    features = keras.layers.Concatenate(name="features")(means)
    network = keras.Model(picture, keras.layers.Dense(classes, name=HEAD)(features))
    for layer in network.layers:
        # On a CPU the gradient of a depthwise kernel is slow, and tuning those gains nothing.
        is_depthwise = isinstance(layer, keras.layers.DepthwiseConv2D)
        layer.trainable = not (is_depthwise or layer.name.startswith((*FROZEN, HEAD)))
    return network


def tuning_recipe(count: int, side: int) -> Recipe:
    """For so many training pictures. Larger ones take longer, so fewer of them are drawn."""
    drawn = int(np.clip(TUNED_PIXELS // side, 3 * count, 30 * count))
    return Recipe(
        EPOCHS,
        32,
        1e-3,
        label_smoothing=0.1,
        epoch_size=drawn // EPOCHS,
        muon=True,
        linear_probe=min(8 * count, PROBED_PIXELS // side),
    )


def pretrained_task(folder: Path | None, task: Task, listen: Listener) -> Task | None:
    """None if no size suits the board. `folder` has the weights, and None is the model hub."""
    listen(Progress("downloading"))
    weights, board = load_weights(folder), task.board
    depths = [depth for depth in DEPTHS if board is None or has_room(board, depth)]
    _first_result(_sized(task, weights, depths[0], FIRST_SIDE), listen)
    listen(Progress("choosing"))
    if board is None:
        return _with_data(_sized(task, weights, depths[0], SIDES[0]))
    limit, narrow = task.max_ms or DEFAULT_MS, _pruned(task, weights)
    for depth in depths:
        sized = cache(partial(_sized, task, narrow, depth))
        if not (sizes := choose_side(board, sized, limit)):
            continue
        side = next(size.pixels for size in sizes if size.choice == "chosen")
        chosen = sized(side)
        if side == SIDES[0]:  # there is no larger picture, so time to spare goes to the channels
            whole = _sized(task, weights, depth, side)
            if (time := milliseconds(board, whole)) and time <= limit:
                chosen, sizes[-1] = whole, sizes[-1]._replace(milliseconds=time)
        listen(Progress("choosing", note=in_words(sizes, board)))
        record = {"pretrained": REPOSITORY, "sizes": [size._asdict() for size in sizes]}
        return _with_data(replace(chosen, record=record))
    note = (
        f"No pretrained network fits the {board.title} and answers within {limit:g} ms, so a "
        "small one is trained from scratch. A larger --max-ms may allow one."
    )
    listen(Progress("choosing", note=note))
    return None


def _pruned(task: Task, weights: Weights) -> Weights:
    """The time that this saves buys a larger picture, which gains more than the pruning loses."""
    from train.pretrained.pruning import pruned

    assert isinstance(task.augment, Augmenter)
    task, rng = (
        replace(task, augment=_enlarged(task.augment, PRUNING_SIDE)),
        np.random.default_rng(0),
    )
    views = feed.augmented(
        task, feed.draw(task, PRUNING_COUNT, rng), [Picture(_view(PRUNING_SIDE))], rng
    )
    return pruned(weights, views.inputs[0])


def _view(side: int, cut_rim: bool = False) -> Preprocess:
    region = (RIM, 1 - RIM, RIM, 1 - RIM) if cut_rim else WHOLE
    return Preprocess(side, side, region=region, contrast="signed", integer=True)


def _enlarged(small: Augmenter, side: int) -> Augmenter:
    large = Pictures(small.train.labels, [LargeCrop(**vars(crop)) for crop in small.train])
    return replace(small, train=large, side=side, strength=STRENGTH, mixup=0)


def _sized(task: Task, weights: Weights, depth: Depth, side: int) -> Task:
    upgrade = (
        f"The network sees only {side} x {side} pixels. A faster board, such as the ESP32-S3, or "
        "more time for each answer would let it see more, and be right more often."
    )
    return replace(
        task,
        preprocess=_view(side, cut_rim=side <= ENOUGH_SIDE and not task.finder),
        architecture=classifier(weights, depth, side, len(task.labels)),
        recipe=tuning_recipe(len(task.data.train), side),
        smaller=(),
        pretrained=None,
        terms=TERMS,
        record={"pretrained": REPOSITORY},
        upgrade=upgrade if side < ENOUGH_SIDE else "",
    )


def _first_result(task: Task, listen: Listener) -> None:
    """Epoch 0, within seconds: the last layer alone, on a few hundred small pictures."""
    from train.loop.probe import Probe, quality

    data = task.data
    train = data.train.take(
        feed.draw(task, min(len(data.train), FIRST_COUNT), np.random.default_rng(0))
    )
    task = replace(task, data=Data(train, data.validation.spread(FIRST_COUNT)))
    Probe(task.architecture, task, seed=0).fit(augmented=0)
    accuracy, loss = quality(task.architecture, task)
    figures = {"epoch": 0, "validation_loss": loss, "validation_accuracy": accuracy}
    listen(Progress("training", epoch=figures))


def _with_data(task: Task) -> Task:
    """With its pictures at the network's size, in place of the small network's."""
    spec, data, small = task.preprocess, task.data, task.augment
    assert isinstance(spec, Preprocess) and isinstance(small, Augmenter) and task.refit
    # Pixels that the front end cuts from each edge of what it is given here.
    rim = 0 if spec.region == WHOLE else round(spec.height * RIM / (1 - 2 * RIM))
    augment = _enlarged(small, spec.height + 2 * rim)
    everything = _enlarged(replace(small, train=task.refit(task).data.train), augment.side)
    if rim:
        augment, everything = (replace(each, zoom=RIM_ZOOM) for each in (augment, everything))

    def as_in_use(crop: Example) -> Example:
        """From the file itself, so that the figures are those of `kibinet evaluate`."""
        assert isinstance(crop, Crop) and crop.original
        seen = frame(crop.original.image, spec, crop.box)
        return replace(crop, source=np.pad(seen, ((rim, rim), (rim, rim), (0, 0)), "edge"))

    def held(pictures: Pictures) -> Pictures:
        return Pictures(pictures.labels, list(map(as_in_use, pictures)))

    tests = {name: held(pictures) for name, pictures in data.tests.items()}
    return replace(
        task,
        data=replace(data, train=augment.train, validation=held(data.validation), tests=tests),
        augment=augment,
        refit=everything.refit,
    )
