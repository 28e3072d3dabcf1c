"""Rare large values do not take the int8 steps that all the others need."""

import math

import numpy as np
import pytest

from convert.quantise import quantise_keras, selection
from kibinet.model.file import Model
from tests.support.models.floats import int8_outputs


def test_a_heavy_tail_is_clipped_where_that_helps(monkeypatch):
    keras = pytest.importorskip("keras")
    keras.utils.set_random_seed(0)
    source = keras.Input((16, 16, 4))
    product = math.prod(keras.layers.Conv2D(4, 1)(source) for _ in range(3))
    mixed = keras.layers.Conv2D(4, 1, activation="tanh")(20 * product)
    network = keras.Model(source, keras.layers.Flatten()(mixed))
    pictures = np.random.default_rng(0).normal(size=(64, 16, 16, 4)).astype(np.float32)

    def error():
        model = Model("", quantise_keras(network, pictures[:48]))
        return np.std(int8_outputs(model, pictures[48:]) - np.array(network(pictures[48:])))

    clipped = error()
    monkeypatch.setattr(selection, "LARGE_ERROR", math.inf)
    assert clipped < 0.7 * error()
