"""The ASL digits on a computer or a 32-bit board: the pretrained network, fine-tuned."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from kibinet.hardware.boards import BOARDS
from kibinet.preprocess import Preprocess
from train.architecture import Conv, Mean
from train.pretrained import weights
from train.task import Recipe, Request, Task
from train.tasks.hands.asl import reader_task

if TYPE_CHECKING:
    import keras

VIEW = Preprocess(64, 50, "grey", fit="squeeze", contrast="signed", integer=True, margin=130)
LAST_BLOCK = "3.1"  # up to it, the weights fit a megabyte of flash beside the finder's
RECIPE = Recipe(36, 128, 1.5e-3, weight_decay=0.02, epoch_size=32_768, echo=2, muon=True)
FROM_SCRATCH = (
    Conv(24, 4, 2, "same"),
    *(Conv(width, 3, stride, "same") for width in (48, 80, 112) for stride in (2, 1)),
    Mean(),
)


def add_options(parser: argparse.ArgumentParser, task: str) -> None:
    weights.add_pretrained_options(parser.add_mutually_exclusive_group().add_argument)


def describe(request: Request, from_scratch: bool = False, pretrained: Path | None = None) -> Task:
    network = None if from_scratch else _features(weights.load_weights(pretrained))
    task = replace(reader_task(request, VIEW), board=BOARDS["esp32-cam"])
    if network is None:
        return replace(task, architecture=FROM_SCRATCH, recipe=replace(RECIPE, learning_rate=0.01))
    return replace(
        task,
        architecture=network,
        recipe=RECIPE,
        terms=f"{task.terms} {weights.TERMS}",
        record={"pretrained": weights.REPOSITORY},
    )


def _features(pretrained: weights.Weights) -> "keras.Model":
    import keras

    from train.pretrained.mobilenet import feature_maps

    picture = keras.Input(VIEW.shape, name="input")
    last = feature_maps(picture, pretrained)[LAST_BLOCK]
    network = keras.Model(picture, keras.layers.GlobalAveragePooling2D(name="mean")(last))
    for layer in network.layers:  # as in `train images`, tuning the depthwise ones is not worth it
        layer.trainable = not isinstance(layer, keras.layers.DepthwiseConv2D)
    return network
