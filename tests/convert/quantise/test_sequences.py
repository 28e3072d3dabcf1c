"""Recurrent layers, masks, attention, tokens and layer normalisation, against Keras's answers."""

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.containers import saved_model
from convert.program import Options
from convert.quantise import quantise_keras
from convert.quantise.float_model.from_keras import export_keras
from convert.read import read_graph
from kibinet.model.file import Model
from kibinet.model.overrides import NO_OVERRIDES
from tests.support.everywhere import RUNNERS, assert_exact_on
from tests.support.micro import Micro, sample_inputs
from tests.support.models.floats import float_outputs, int8_outputs, run_float

keras = pytest.importorskip("keras")
layers = keras.layers


def seeded_state(x):
    _, h, c = layers.LSTM(4, return_state=True)(x)
    return layers.LSTM(4, go_backwards=True)(x, initial_state=[h, c])


def attention(x, **settings):
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 3)(x, x, **settings))
    return layers.GlobalAveragePooling1D()(x)


def both_ways(x):
    x = layers.Bidirectional(layers.GRU(4, return_sequences=True), merge_mode="sum")(x)
    return layers.SimpleRNN(4)(x)


NETWORKS = {
    "masked LSTM": lambda x: layers.LSTM(5)(layers.Masking()(x)),
    "masked both ways": lambda x: both_ways(layers.Masking()(x)),
    "pictures in turn": lambda x: layers.Flatten()(
        layers.ConvLSTM2D(2, 2)(layers.Reshape((7, 2, 2, 1))(x))
    ),
    "masked attention": lambda x: attention(layers.Masking()(x), use_causal_mask=True),
    "given state": seeded_state,
    "stacked cells": lambda x: layers.RNN([layers.GRUCell(4, "elu"), layers.SimpleRNNCell(3)])(x),
}


def network(body, shape, dtype="float32"):
    keras.utils.set_random_seed(0)
    source = keras.Input(shape, dtype=dtype)
    return keras.Model(source, layers.Dense(3)(body(source)))


def padded(values, filler=0):
    """Each sample ends after 3 steps or more."""
    lengths = np.random.default_rng(0).integers(3, values.shape[1] + 1, len(values))
    values[np.arange(values.shape[1]) >= lengths[:, None]] = filler
    return values


def series(filler=0):
    return padded(np.random.default_rng(1).uniform(-1, 1, (60, 7, 4)).astype(np.float32), filler)


def assert_near(original, samples, share=0.06, targets=("c",)):
    wanted = np.array(original(samples))
    model = Model("", quantise_keras(original, samples))
    assert np.std(int8_outputs(model, samples) - wanted) < share * wanted.std()
    graph = read_graph(model)
    cases = [*sample_inputs(graph), [graph.inputs[0].int8.quantise(samples[0])]]
    expected = [Micro(model.data).run(each)[0].tobytes() for each in cases]
    for target in targets:
        assert_exact_on(
            target, model, b"".join(each[0].tobytes() for each in cases), b"".join(expected)
        )
    return model


@pytest.mark.parametrize("name", NETWORKS)
def test_it_answers_as_keras_does(name):
    original, samples = network(NETWORKS[name], (7, 4)), series()
    floating = Model("", export_keras(original, [(7, 4)]))
    np.testing.assert_allclose(float_outputs(floating, samples), original(samples), atol=1e-4)
    assert_near(original, samples)


def test_code_does_not_grow_though_a_sequence_is_stored_and_summed():
    def body(x):
        x = layers.Bidirectional(layers.SimpleRNN(4, return_sequences=True))(x)
        return layers.GlobalAveragePooling1D()(layers.TimeDistributed(layers.Dense(4))(x))

    long = np.concatenate([series(0.5)] * 8, axis=1)
    models = [assert_near(network(body, (14, 4)), long[:, :14], targets=RUNNERS)]
    models.append(Model("", quantise_keras(network(body, (56, 4)), long)))
    short, longer = (compile_model(each, Options("c")).flash_bytes for each in models)
    assert longer < 1.03 * short


def test_a_saved_model_with_a_recurrent_layer(tmp_path):
    original = network(layers.SimpleRNN(4), (7, 4))
    original.export(tmp_path, verbose=False)
    model = Model("", saved_model.export(tmp_path, NO_OVERRIDES, ()).data)
    np.testing.assert_allclose(float_outputs(model, series()), original(series()), atol=1e-4)


def test_padding_need_not_be_zero():
    assert_near(network(lambda x: layers.GRU(4)(layers.Masking(-1.3)(x)), (7, 4)), series(-1.3))


def test_a_mask_works_though_calibration_saw_no_padding():
    original, whole = network(NETWORKS["masked LSTM"], (7, 4)), series(0.5)
    model, wanted = Model("", quantise_keras(original, whole)), np.array(original(series()))
    assert np.std(int8_outputs(model, series()) - wanted) < 0.06 * wanted.std()


def test_one_step_is_a_sequence_too():
    assert_near(network(layers.LSTM(4), (1, 4)), series()[:, :1])


@pytest.mark.parametrize("vocabulary", [256, 3000])
def test_tokens_keep_their_meaning(vocabulary, tmp_path):
    def body(x):
        return layers.GRU(4)(layers.Embedding(vocabulary, 4, "normal", mask_zero=True)(x))

    tokens = padded(np.random.default_rng(0).integers(1, vocabulary, (60, 6)))
    model = assert_near(network(body, (6,), "int32"), tokens, targets=RUNNERS)
    found = run_float(model, tokens, tmp_path)
    np.testing.assert_allclose(found, int8_outputs(model, tokens), atol=1e-5)


def as_keras_2_did(x):
    mean, variance = keras.ops.mean(x, -1, keepdims=True), keras.ops.var(x, -1, keepdims=True)
    factor = keras.ops.rsqrt(variance + 1e-3) * np.linspace(0.5, 1.5, 16, dtype=np.float32)
    return x * factor + keras.ops.subtract(np.linspace(0, 1, 16, dtype=np.float32), mean * factor)


@pytest.mark.parametrize(
    "norm", [layers.LayerNormalization, layers.RMSNormalization, lambda: as_keras_2_did]
)
def test_layer_normalisation_of_quiet_and_loud_samples(norm):
    rng = np.random.default_rng(0)
    samples = rng.uniform(-1, 1, (80, 16)) * np.exp(rng.uniform(0, np.log(10), (80, 1)))
    assert_near(network(norm(), (16,)), samples.astype(np.float32), share=0.04)
