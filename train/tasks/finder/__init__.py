"""A finder for the user's own thing, from pictures with boxes."""

import argparse
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kibinet.datasets.pictures import Pictures
from kibinet.hardware.boards import BOARDS, KB
from kibinet.heads import Boxes
from kibinet.preprocess import Preprocess
from train.augment.geometry import affine, warp, warp_box
from train.task import Recipe, Request, Task
from train.tasks.finder.data import as_data, read_annotated
from train.tasks.finder.network import MISTAKE_COST, network, view
from train.tasks.finder.views import frame_size, photographed
from train.tasks.time_limit import add_max_ms

HELD_SCALE = 2.5  # pictures are held at this times the network's size, to zoom into
WIDE_RAM = 32 * KB

# The best first. Each has fewer weights and takes less RAM and time than the one before.
SIZES = (
    network(16, 24, 32, 64, depth=3),
    network(12, 16, 24, 40, depth=3),
    network(8, 12, 16, 24, depth=2),
    network(4, 8, 12, 16, depth=1),
    network(3, 4, 8, 12, depth=1),
)


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    add_max_ms(parser)
    add = parser.add_argument
    add("--mirror", action="store_true", help="a mirrored picture still shows the thing")
    add("--classes", nargs="+", metavar="NAME", help="find only these (default: all, as one thing)")


def describe(
    request: Request, max_ms: float | None = None, mirror: bool = False, classes: Sequence[str] = ()
) -> Task:
    board = request.board or BOARDS["pico"]
    spec = view(80, 112) if board.ram >= WIDE_RAM else view(32, 48)
    annotated, notes = read_annotated(request.data, classes)
    if len(names := sorted({name for one in annotated for name, _ in one.objects})) > 1:
        notes.append(f"These classes are found as one thing: {', '.join(names)}.")
    data = replace(as_data(annotated, spec, Boxes(), HELD_SCALE), notes=notes)
    epoch_size = int(np.clip(10 * len(data.train), 2048, max(len(data.train), 8192)))
    return Task(
        data,
        spec,
        partial(_varied, data.train, spec, mirror),
        SIZES[0],
        Recipe(20, 32, 0.008, weight_decay=0.05, epoch_size=epoch_size, muon=True),
        board=board,
        head=Boxes(),
        mistake_cost=MISTAKE_COST,
        smaller=SIZES[1:],
        max_ms=max_ms,
    )


def _varied(
    train: Pictures, spec: Preprocess, mirror: bool, index: int, rng: np.random.Generator
) -> tuple[np.ndarray, tuple[float, ...]]:
    example, size = train[index], frame_size(spec, rng)
    height, width = example.image.shape[:2]
    zoom, across, down, squeeze = rng.uniform(-1, 1, 4).tolist()
    scale = min(size[0] / width, size[1] / height) * 1.1 * 1.6**zoom
    to = size[0] * (0.5 + 0.25 * across), size[1] * (0.5 + 0.2 * down)
    widen = math.exp(0.1 * squeeze) * (-1 if mirror and rng.random() < 0.5 else 1)
    matrix = affine((width / 2, height / 2), to, scale, rng.normal(0, 5), widen)
    boxes = [warp_box(box, matrix) for box in example.boxes]
    return photographed(warp(example.image, matrix, size), boxes, spec, rng)
