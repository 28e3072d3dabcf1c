"""Channel equalisation keeps a model's function, and int8 near to it."""

import numpy as np
import pytest

from convert.graph import reference
from convert.quantise import quantise_keras
from convert.quantise.float_model.operators import to_float
from convert.quantise.float_model.run import FloatModel
from convert.quantise.int8.calibrate import calibrate
from convert.quantise.int8.elementwise import without_flat_ends
from convert.quantise.int8.equalise import STRENGTHS, equalise
from convert.read import read_graph, read_source
from kibinet.model.file import Model
from tests.support.micro import Micro, sample_inputs
from tests.support.models.floats import float_chain, int8_outputs
from tests.support.models.graphs import random_model

SIZES = np.array([200, 1, 1, 0.5, 1, 2])  # of the channels
PICTURES = np.random.default_rng(0).uniform(-1, 1, (96, 6, 6, 3)).astype(np.float32)


def uneven_network(form):
    """Every channel counts alike, but the first is far larger between the layers."""
    keras = pytest.importorskip("keras")
    keras.utils.set_random_seed(0)
    layers = keras.layers

    def conv(x, up=1, down=1, activation=None):
        layer = layers.Conv2D(6, 1, activation=activation)
        result = layer(x)
        layer.kernel.assign(layer.kernel * up / np.reshape(down, (-1, 1)))
        return result

    source = keras.Input((6, 6, 3))
    if form == "additions":
        x = conv(source, SIZES)
        for _ in range(2):
            x = x + conv(conv(x, down=SIZES, activation="relu"), SIZES)
    elif form == "relu6":
        x = layers.MaxPooling2D()(conv(source, SIZES / 50, activation="relu6"))
    else:
        x = conv(source, SIZES, activation=form)
    return keras.Model(source, layers.Flatten()(conv(x, down=SIZES)))


@pytest.mark.parametrize("form", ["additions", "relu6", "hard_silu", "silu"])
def test_one_large_channel_does_not_round_the_others_away(form):
    network, unseen = uneven_network(form), PICTURES[64:]
    model = Model("", quantise_keras(network, PICTURES[:64]))
    wanted = np.array(network(unseen))
    assert np.std(int8_outputs(model, unseen) - wanted) < 0.05 * wanted.std()
    graph = read_graph(model)
    for inputs in sample_inputs(graph):
        np.testing.assert_array_equal(reference.run(graph, inputs), Micro(model.data).run(inputs))


def has_relu6(source):
    return any(
        getattr(each.options, "fusedActivationFunction", 0) == 3 for each in source.operators
    )


def test_random_graphs_keep_their_function():
    changed = 0
    for seed in range(150):
        source = to_float(read_source(random_model(seed, edges=False)))
        rng, original = np.random.default_rng(seed), FloatModel(source)
        examples = [[rng.uniform(-1, 1, each.shape) for each in source.inputs] for _ in range(3)]
        calibration = calibrate(original, examples)
        if not np.isfinite(list(calibration.ranges.values())).all():
            continue
        for ends in calibration.channel_ranges.values():  # as if most channels were small
            ends[:, 1:] /= 1 if has_relu6(source) else rng.uniform(1, 30, ends.shape[1] - 1)
        equalised, _ = equalise(source, calibration, STRENGTHS[1])
        changed += equalised != source
        wanted = original.run(examples[0])
        found = FloatModel(equalised).run(examples[0])
        np.testing.assert_allclose(found, wanted, atol=1e-4 * np.abs(wanted).max(), rtol=1e-3)
    assert changed >= 10


def test_no_steps_are_spent_where_an_activation_is_flat():
    source = to_float(read_source(float_chain(np.array([[100.0]]), activation="HARD_SWISH")))
    calibration = calibrate(FloatModel(source), [[np.array(x)] for x in (-1, -0.01, 0.05)])
    least, greatest = without_flat_ends(source, calibration).ranges[source.operators[0].output]
    assert (least, greatest) == pytest.approx((-3, 5), abs=0.05)
