"""A detector on the pretrained network. It suits large objects, for which few pixels will do."""

from dataclasses import replace
from pathlib import Path

from train.architecture import HEAD
from train.cost import library_cost
from train.pretrained import weights
from train.progress import Listener, Progress
from train.sizing import FLASH_MARGIN, TIME_MARGIN, untrained
from train.task import Recipe, Task

STRIDE = 16
CHANNELS = 96
EMPTY_LOGIT = -1.0  # the confidence's first bias, since most cells hold nothing
RECIPE = Recipe(12, 16, 1e-3, weight_decay=0.05, epoch_size=768)


def pretrained_task(folder: Path | None, task: Task, listen: Listener) -> Task | None:
    """None if it does not fit the board in the time."""
    import keras

    from train.pretrained.mobilenet import feature_maps

    listen(Progress("downloading"))
    picture = keras.Input(task.input_shape, name="input")
    values = feature_maps(picture, weights.load_weights(folder))["2.5"]
    values = keras.layers.Conv2D(CHANNELS, 1, use_bias=False, name="mix")(values)
    values = keras.layers.BatchNormalization(momentum=0.9, name="mix_norm")(values)
    head = keras.layers.Conv2D(len(task.labels), 1, kernel_initializer="zeros", name=HEAD)
    network = keras.Model(picture, head(keras.layers.ReLU(name="mix_relu")(values)))
    head.bias.assign([EMPTY_LOGIT] + [0.0] * (len(task.labels) - 1))
    for layer in network.layers:
        layer.trainable = not layer.name.startswith(weights.FROZEN)

    task = replace(
        task,
        architecture=network,
        smaller=(),
        recipe=RECIPE,
        terms=weights.TERMS,
        record={"pretrained": weights.REPOSITORY},
    )
    if task.board is None or task.max_ms is None:
        return task
    cost = library_cost(task.board, untrained(task), FLASH_MARGIN)
    if not cost.refusal and cost.milliseconds * TIME_MARGIN <= task.max_ms:
        return task
    cause = f"it does not fit the {task.board.title}, or takes over {task.max_ms:g} ms"
    listen(Progress("choosing", note=f"{weights.NOT_USED}: {cause}."))
    return None
