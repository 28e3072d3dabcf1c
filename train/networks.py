"""Float networks: making one for a task, opening a trained one, and running it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from kibinet.chain import FrontEnd
from kibinet.errors import KibinetError
from kibinet.model.file import load_model
from train.architecture import HEAD, build
from train.scoring import Forward
from train.task import Task, float_model_path

BATCH_VALUES = 400_000  # of input in one pass, so that a large network's maps stay small
WIDE = 100_000  # parameters; in a smaller network, casting to bfloat16 costs more than it saves


@dataclass(frozen=True)
class Trained:
    network: keras.Model  # up to its logits
    labels: tuple[str, ...]
    front_end: FrontEnd


def load_trained(name: str | Path) -> Trained:
    """A model that kibinet trained, by its shipped name or the path of its .tflite."""
    path, card = float_model_path(name), load_model(name).card
    assert card
    try:
        network = without_softmax(keras.models.load_model(path, compile=False))
    except (ValueError, KeyError, TypeError) as error:
        raise KibinetError(f"{path}: cannot be read. Train or copy the model again.") from error
    return Trained(network, card.labels, card.front_end)


def initial_network(task: Task) -> keras.Model:
    if task.recipe.start:
        network = with_labels(load_trained(task.recipe.start), task.labels)
    elif isinstance(task.architecture, keras.Model):
        network = _from_keras(task.architecture, task.input_shape, len(task.labels))
    else:
        network = build(task.architecture, task.input_shape, len(task.labels))
    for layer in all_layers(network):
        if isinstance(layer, keras.layers.BatchNormalization) and task.recipe.freeze_batch_norm:
            layer.trainable = False
    return network


def _from_keras(model: keras.Model, shape: tuple[int, ...], outputs: int) -> keras.Model:
    """A copy, with its weights. If it ends in features, it gets a last layer."""
    if not model.built:
        model.build((None, *shape))
    if model.input_shape[1:] != shape:
        raise KibinetError(
            f"The Keras model takes inputs of shape {model.input_shape[1:]}, and the task gives "
            f"{shape}. Change one of them."
        )
    network = without_softmax(copy_of(model))
    last = network.layers[-1]
    if (
        isinstance(last, keras.layers.Dense | keras.layers.Conv2D)
        and last.kernel.shape[-1] == outputs
    ):
        return network
    features = (
        network.output if network.output.ndim == 2 else keras.layers.Flatten()(network.output)
    )
    values = keras.layers.Dense(outputs, name=HEAD)(features)
    return keras.Model(network.input, values, name="network")


def with_labels(trained: Trained, labels: Sequence[str]) -> keras.Model:
    """The network with a last layer for these labels. Those that it knows keep their weights."""
    old = trained.network.layers[-1]
    head = keras.layers.Dense(len(labels), name=old.name, trainable=old.trainable)
    network = keras.Model(trained.network.input, head(old.input), name="network")
    weights = head.get_weights()
    for new, known in zip(weights, old.get_weights(), strict=False):
        for index, label in enumerate(labels):
            if label in trained.labels:
                new[..., index] = known[..., trained.labels.index(label)]
    head.set_weights(weights)
    return network


def all_layers(network: keras.Model) -> list[keras.Layer]:
    """With those of any model that is a layer of this one."""
    nested = (
        all_layers(each) if isinstance(each, keras.Model) else [each] for each in network.layers
    )
    return list(itertools.chain.from_iterable(nested))


def copy_of(network: keras.Model, dtype: str | None = None) -> keras.Model:
    """With the same weights. It computes in `dtype` up to its last layer."""

    def clone(layer: keras.Layer) -> keras.Layer:
        # On a CPU, a depthwise layer's gradient is a hundred times slower in bfloat16.
        keeps = layer is network.layers[-1] or isinstance(layer, keras.layers.DepthwiseConv2D)
        changes = {"dtype": dtype} if dtype and not keeps else {}
        return type(layer).from_config(layer.get_config() | changes)

    copy = keras.models.clone_model(network, clone_function=clone, recursive=True)
    copy.set_weights(network.get_weights())
    return copy


def in_bfloat16(network: keras.Model) -> keras.Model:
    """A copy that computes in bfloat16, if the network is wide enough to gain by that."""
    return copy_of(network, "mixed_bfloat16") if network.count_params() >= WIDE else network


def without_softmax(model: keras.Model) -> keras.Model:
    """The model up to its logits. A softmax inside its last layer is taken out of that layer."""
    last, output = model.layers[-1], model.outputs[0]
    has_softmax = getattr(last, "activation", None) is keras.activations.softmax
    if has_softmax and last.weights:
        last.activation = keras.activations.linear
    elif has_softmax or isinstance(last, keras.layers.Softmax):
        output = last.input
    return keras.Model(model.inputs[0], output, name="network")


def feature_extractor(network: keras.Model) -> keras.Model:
    """The network up to what its last dense layer reads."""
    return keras.Model(network.input, without_softmax(network).layers[-1].input)


def forward(network: keras.Model) -> Forward:
    """A compiled function from any number of inputs to their outputs."""
    run = tf.function(lambda batch: network(batch, training=False), autograph=False)
    traced = run.get_concrete_function(tf.TensorSpec(network.input_shape))
    size = max(4, BATCH_VALUES // math.prod(network.input_shape[1:]))
    return lambda inputs: np.concatenate(
        [traced(tf.constant(inputs[at : at + size])) for at in range(0, len(inputs), size)]
    )
