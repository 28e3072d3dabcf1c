"""Steering by behavioural cloning: NVIDIA's PilotNet, and a network for the ATmega328P."""

import argparse
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from kibinet.datasets.download import Download
from kibinet.datasets.driving import JUNGLE_DRIVE, UDACITY_SAMPLE
from kibinet.datasets.driving.camera import CAMERA_OFFSETS
from kibinet.datasets.sources import File
from kibinet.hardware.boards import BOARDS, Board
from kibinet.preprocess import Preprocess
from train.architecture import Architecture, Conv, Dense
from train.task import Recipe, Request, Task
from train.tasks.steering import data as steering_data
from train.tasks.steering import report
from train.tasks.steering.augmentation import BOTTOM, TOP, augment

ROAD = (TOP, BOTTOM, 0.0, 1.0)


@dataclass(frozen=True)
class Design:
    preprocess: Preprocess
    architecture: Architecture
    recipe: Recipe
    board: Board
    downloads: tuple[Download, ...]


DESIGNS = {
    "steering": Design(
        Preprocess(16, 48, "grey", "stretch", ROAD, contrast="local", local_sigma=3),
        (Conv(8, 4, 2), Conv(16, 3, (1, 2)), Conv(28, 3, (1, 2)), Conv(48, (3, 2)), Dense(64)),
        Recipe(
            epochs=24,
            batch=128,
            learning_rate=0.02,
            epoch_size=16_000,
            echo=4,
            muon=True,
            four_bit_layers=("conv2", "conv3", "conv4", "dense5"),
        ),
        BOARDS["uno"],
        (UDACITY_SAMPLE, JUNGLE_DRIVE),
    ),
    "steering-pilotnet": Design(
        Preprocess(66, 200, "yuv", "stretch", ROAD, blur=3, contrast="local", local_sigma=6),
        (
            *(Conv(channels, 5, 2) for channels in (24, 36, 48)),
            *(Conv(64), Conv(64)),
            *(Dense(100), Dense(50), Dense(10)),
        ),
        Recipe(20, 64, 0.008, weight_decay=0.02, epoch_size=10_240, echo=2, muon=True),
        BOARDS["nano33ble"],
        (UDACITY_SAMPLE,),
    ),
}


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    parser.add_argument("--pedals", action="store_true", help="learn throttle and brake as well")


def describe(request: Request, pedals: bool = False) -> Task:
    design = DESIGNS[request.task]
    driving = steering_data.load(request.data, pedals, design.downloads)
    credits = " and ".join(steering_data.CREDITS[download] for download in design.downloads)
    halved = design.preprocess.width <= 80

    def draw(index: int, rng: np.random.Generator) -> tuple[np.ndarray, tuple[float, ...]]:
        pictures = driving.frames[index].pictures
        side = list(pictures)[rng.integers(len(pictures))]
        steering, *others = np.ravel(driving.data.train[index].target).tolist()
        image = _decode(pictures[side], halved)
        image, steering = augment(image, steering, CAMERA_OFFSETS[side], rng)
        return image, (steering, *others)

    return Task(
        driving.data,
        design.preprocess,
        draw,
        design.architecture,
        design.recipe,
        board=design.board,
        terms="" if request.data else f"Trained on {credits}. No terms are stated.",
        data_sections=partial(report.data_sections, driving),
        result_sections=partial(report.result_sections, driving, design.preprocess),
    )


def _decode(file: File, halved: bool) -> np.ndarray:
    """Decoding is much of an epoch, and OpenCV is quickest, most of all straight to half size."""
    data = np.frombuffer(file.read(), np.uint8)
    mode = cv2.IMREAD_REDUCED_COLOR_2 if halved else cv2.IMREAD_COLOR
    image = cv2.imdecode(data, mode) if data.size else None
    # The usual reader says what is wrong with a file.
    return file.image() if image is None else cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
