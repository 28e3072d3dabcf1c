"""A detector of the user's own objects: a bounding box and a class for each, small ones too."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from kibinet.datasets.folders import label_key
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.heads.boxes import MAX_BOXES, MAX_CLASSES, Boxes
from train.pretrained.weights import NOT_USED, add_pretrained_options
from train.task import Recipe, Request, Task
from train.tasks.detector import transfer
from train.tasks.detector.patches import Patches
from train.tasks.detector.sizing import LEAST_PATCH, SMALL_SIDE, Size, choose_size
from train.tasks.finder.data import BoxedPicture, as_data, read_annotated
from train.tasks.finder.network import view
from train.tasks.images.transfer import has_room
from train.tasks.time_limit import add_max_ms

DEFAULT_MS = 2000
FEWEST_BOXES = 16  # that a detector can give for one picture
HELD_SCALE = 1.25  # pictures are held at this times the network's size, to zoom into
EPOCHS, LONG_EPOCHS = 24, 64  # the second where a picture has room for many patches
MANY_PATCHES = 8
EPOCH_PATCHES = 2048, 8192  # of the least size: for a few objects, and for many


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    add_max_ms(parser)
    add = parser.add_argument
    add("--mirror", action="store_true", help="a mirrored object is still of the same class")
    add("--classes", nargs="+", metavar="NAME", help="detect only these (default: all)")
    add_pretrained_options(parser.add_mutually_exclusive_group().add_argument)


def describe(
    request: Request,
    max_ms: float | None = None,
    mirror: bool = False,
    classes: Sequence[str] = (),
    from_scratch: bool = False,
    pretrained: Path | None = None,
) -> Task:
    board = request.board or BOARDS["esp32-cam"]
    annotated, notes = read_annotated(request.data, classes)
    most = max(len(one.objects) for one in annotated)
    if most > MAX_BOXES:
        raise KibinetError(
            f"A picture has {most:,} boxes. Cut it into parts of {MAX_BOXES:,} at most."
        )
    head = Boxes(_labels(annotated), max_boxes=int(np.clip(2 * most, FEWEST_BOXES, MAX_BOXES)))
    learnt_from = [one for one in annotated if one.part == "train"]
    size = choose_size(learnt_from, board, max_ms or DEFAULT_MS)
    notes.append(
        f"The network sees {size.width} x {size.height} pixels, in cells of {size.stride}. "
        f"There, most objects are {size.small:.0f} to {size.large:.0f} pixels across."
    )
    if size.small < SMALL_SIDE / 2:
        notes.append("The smallest will be hard to find. A larger --board or --max-ms may help.")
    task = detection_task(annotated, size, head, mirror)
    if size.stride == transfer.STRIDE and has_room(board) and not from_scratch:
        task = replace(task, pretrained=partial(transfer.pretrained_task, pretrained))
    elif pretrained:
        cause = (
            "it suits only large objects" if has_room(board) else f"the {board.title} is too small"
        )
        notes.append(f"{NOT_USED}: {cause}. A small network is trained from scratch.")
    return replace(
        task, data=replace(task.data, notes=notes), board=board, max_ms=max_ms or DEFAULT_MS
    )


def detection_task(
    annotated: Sequence[BoxedPicture], size: Size, head: Boxes, mirror: bool
) -> Task:
    spec, patch = view(size.height, size.width), view(*size.patch)
    data = as_data(annotated, spec, head, HELD_SCALE)
    objects = sum(len(example.boxes) for example in data.train)
    patches = np.clip(12 * objects, *EPOCH_PATCHES) * LEAST_PATCH / max(*size.patch, LEAST_PATCH)
    is_wide = size.height * size.width >= MANY_PATCHES * patch.height * patch.width
    epochs = LONG_EPOCHS if is_wide else EPOCHS
    best, *smaller = size.networks
    return Task(
        data,
        spec,
        Patches(data.train, spec, patch, head, mirror),
        best,
        Recipe(epochs, 32, 0.008, weight_decay=0.05, epoch_size=round(patches), muon=True),
        head=head,
        mistake_cost=1,
        smaller=smaller,
        patch=patch,
    )


def _labels(annotated: Sequence[BoxedPicture]) -> tuple[str, ...]:
    """In the order of the alphabet. Classes that are numbers keep them as their indices."""
    names = {label_key(name): name for one in annotated for name, _ in one.objects}
    labels = [names[key] for key in sorted(names)]
    if len(labels) > 1 and all(label.isdecimal() for label in labels):
        labels.sort(key=int)
        if int(labels[-1]) < min(2 * len(labels), MAX_CLASSES):
            labels += map(str, set(range(int(labels[-1]))) - set(map(int, labels)))
            labels.sort(key=int)
    if len(labels) > MAX_CLASSES:
        raise KibinetError(
            f"The boxes are of {len(labels):,} classes. Choose up to {MAX_CLASSES} with --classes."
        )
    return tuple(labels)
