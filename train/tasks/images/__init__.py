"""The user's own classes, from a folder of pictures for each."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kibinet.datasets.folders import BACKGROUND_NAMES, label_key
from kibinet.datasets.pictures import Pictures
from kibinet.errors import KibinetError
from kibinet.finder import Finder
from kibinet.frontends import Picture
from kibinet.hardware.boards import BOARDS, KB, Board
from kibinet.heads import Classes
from kibinet.model.card import Card
from kibinet.model.file import Model, load_finder, load_model
from kibinet.preprocess import WHOLE, Preprocess
from train.architecture import Architecture, Conv, Dropout, Mean, Pool
from train.pretrained.weights import NOT_USED, add_pretrained_options
from train.task import HOST, Recipe, Request, Task, starting_point
from train.tasks.images.crops import Augmenter, Cropper
from train.tasks.images.data import own_data, read_own
from train.tasks.images.transfer import has_room, pretrained_task, tuning_recipe
from train.tasks.time_limit import add_max_ms

EPOCHS = 20
# For a model that keeps its classes. More of its teacher would keep its mistakes on this user too.
ADAPTING = Recipe(
    12, 32, 3e-3, weight_decay=0.05, distillation_weight=0.01, freeze_batch_norm=True, muon=True
)


def _narrow(second: int, third: int, fourth: int, last: int) -> Architecture:
    """Few channels where rows are long, since a streamed layer's RAM is two rows of its input."""
    start = Conv(6, stride=2, padding="same"), Conv(second), Pool(), Conv(third, stride=2)
    return *start, Conv(fourth, 2), Conv(last, 1), Mean(), Dropout(0.1)


def _quick(first: int, second: int, last: int) -> Architecture:
    return Conv(first, stride=2), Conv(second, stride=2), Conv(last, stride=2), Mean()


def _wide(first: int) -> Architecture:
    start = Conv(first, 5, stride=2), Conv(2 * first), Pool()
    return *start, Conv(3 * first), Conv(4 * first), Conv(4 * first), Mean(), Dropout(0.2)


# The best first. Each has fewer weights and takes less RAM and time than the one before.
QUICK_SIZES = _quick(8, 16, 32), _quick(6, 12, 24), _quick(4, 8, 16), _quick(2, 4, 8)
NARROW_SIZES = (
    _narrow(16, 32, 96, 128),  # an Uno holds it only with weights of four bits
    _narrow(16, 28, 64, 96),
    _narrow(14, 24, 48, 64),
    _narrow(12, 20, 32, 32),
    *QUICK_SIZES[2:],
)
WIDE_SIZES = _wide(16), _wide(12), _wide(8), *QUICK_SIZES
# Pixels. A stride or a pool drops an odd last row and column, and the network is then blind to
# that part of the picture. At these sides, each network misses one pixel at most.
SIDE, WIDE_SIDE = 32, 48
QUICK_MS = 100  # a board with little RAM needs this long for a narrow network
WIDE_RAM = 16 * KB  # that a board needs for a wide one
MANY = 100  # pictures, that the largest narrow network needs
MIXUP = 0.4


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    add_max_ms(parser)
    add = parser.add_argument
    add("--mirror", action="store_true", help="a mirrored picture is still of the same class")
    origin = parser.add_mutually_exclusive_group().add_argument
    add_pretrained_options(origin)
    origin(
        "--start", metavar="MODEL", help="adapt this model, such as asl, instead of starting anew"
    )
    finding = parser.add_mutually_exclusive_group().add_argument
    finding(
        "--finder",
        metavar="MODEL",
        help="crop where this finder says, such as hand-finder (default: that of --start)",
    )
    finding("--no-find", action="store_true", help="read the middle, whatever --start does")


def describe(
    request: Request,
    max_ms: float | None = None,
    mirror: bool = False,
    start: str | Path | None = None,
    finder: str | Path | None = None,
    no_find: bool = False,
    from_scratch: bool = False,
    pretrained: Path | None = None,
) -> Task:
    if not request.data:
        raise KibinetError("Give --data FOLDER, which holds a folder of pictures for each class.")
    if max_ms and request.board is HOST:
        raise KibinetError("kibinet cannot estimate a computer's time. Leave out --max-ms.")
    board = request.board or BOARDS["uno"]
    finder_model = None if no_find else _finder(finder, start)
    parts = read_own(request.data)
    labels = parts["train"].labels
    side, sizes, is_narrow = _small_networks(board, max_ms, len(parts["train"]))
    is_narrow &= not start
    nothing = (at for at, label in enumerate(labels) if label_key(label) in BACKGROUND_NAMES)
    spec = Preprocess(side, side, contrast="signed", integer=True)
    card = Card(request.task, Picture(spec), Classes(labels, next(nothing, None)), "label")
    recipe = Recipe(EPOCHS, 32, 6e-3, weight_decay=0.05, label_smoothing=0.05)
    if is_narrow:
        recipe = replace(recipe, learning_rate=0.015, weight_decay=0.2, muon=True)
    adapts = False
    if start:
        if max_ms is not None:
            raise KibinetError(f"{start} has its own network and time. Leave out --max-ms.")
        known, spec = starting_point(start)
        if finder_model:  # what it learns from is then cut around a box, and must stay whole
            spec = replace(spec, region=WHOLE)
        recipe = replace(recipe, epochs=EPOCHS // 2, learning_rate=3e-3, start=start)
        card = replace(card, terms=known.terms)
        if adapts := _covers(known, card):  # it stays what it is, and is held near what it knew
            parts = {part: _relabelled(parts[part], known) for part in parts}
            card = known
            recipe = replace(ADAPTING, start=start, teacher=start)
    transfers = has_room(board) and not (from_scratch or start)
    locator = Finder(finder_model) if finder_model else None
    cropper = Cropper(spec, locator, card.background, keep_large=transfers)
    data = own_data(parts, cropper)
    if pretrained and not has_room(board):
        data = replace(data, notes=[*data.notes, f"{NOT_USED}: the {board.title} is too small."])
    unseen = card.background if card.background not in set(data.train.targets) else None
    # A few pictures need many passes, and many pictures few.
    epoch_size = int(np.clip(15 * len(data.train), 2000, max(len(data.train), 12_000)))
    recipe, record = replace(recipe, epoch_size=epoch_size), {}
    if start and (origin := known.training.get("pretrained")):  # it has far more to lose
        recipe = replace(tuning_recipe(len(data.train), spec.height), start=start)
        if adapts:
            recipe = replace(recipe, linear_probe=0, teacher=start, distillation_weight=0.03)
        record = {"pretrained": origin}
    mixup, aspect = MIXUP if is_narrow else 0, spec.width / spec.height
    augment = Augmenter(data.train, spec.whole_height, mirror, unseen, mixup=mixup, aspect=aspect)
    everything = cropper.without_missed(data.train + data.validation)[0]
    return Task(
        data,
        spec,
        augment,
        sizes[0],
        recipe,
        card.app,
        board,
        card.head,
        smaller=() if start else sizes[1:],
        four_bits=is_narrow,
        max_ms=max_ms,
        finder=finder_model,
        terms=card.terms,
        camera=card.camera,
        # A few pictures of one person would calibrate it worse than it is.
        calibrated=adapts,
        pretrained=partial(pretrained_task, pretrained) if transfers else None,
        refit=None if start else replace(augment, train=everything).refit,
        record=record,
        upgrade="" if start else _upgrade(board),
    )


def _small_networks(
    board: Board, max_ms: float | None, count: int
) -> tuple[int, tuple[Architecture, ...], bool]:
    """Their input's side, the networks to try for so many pictures, and whether they are narrow."""
    if board.ram >= WIDE_RAM:
        return WIDE_SIDE, WIDE_SIZES, False
    if max_ms and max_ms < QUICK_MS:
        return SIDE, QUICK_SIZES, False
    return SIDE, NARROW_SIZES if count >= MANY else NARROW_SIZES[1:], True


def _upgrade(board: Board) -> str:
    if has_room(board):
        return ""
    return (
        f"The {board.title} holds only a very small network. A board with a megabyte of flash, "
        "such as the Pico or the ESP32-CAM, runs a pretrained one, which is far better on photos."
    )


def _finder(name: str | Path | None, start: str | Path | None) -> Model | None:
    if name:
        return load_model(name)
    finder = load_finder(load_model(start)) if start else None
    # One of many small objects, as `traffic` has, would find nothing in a folder of close-ups.
    return finder if finder and Finder(finder).head.max_boxes == 1 else None


def _covers(known: Card, wanted: Card) -> bool:
    """Whether the model already has exactly these classes, but for a background of its own."""

    def things(card: Card) -> set[str]:
        return {label_key(label) for at, label in enumerate(card.labels) if at != card.background}

    has_background = known.background is not None or wanted.background is None
    return has_background and things(known) == things(wanted)


def _relabelled(pictures: Pictures, card: Card) -> Pictures:
    index = {label_key(label): at for at, label in enumerate(card.labels)}
    examples = [
        replace(example, target=index.get(label_key(pictures.labels[target]), card.background or 0))
        for example, target in zip(pictures, pictures.targets, strict=True)
    ]
    return replace(pictures, labels=card.labels, examples=examples)
