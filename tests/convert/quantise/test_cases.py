"""Models as people make them: each converts close to float, and compiles exactly everywhere."""

import pkgutil
from pathlib import Path

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.containers import opening
from convert.program import Options
from convert.read import read_graph
from kibinet.errors import KibinetError
from kibinet.model.overrides import Overrides
from tests.support.everywhere import RUNNERS, assert_exact_on
from tests.support.micro import Micro, sample_inputs
from tests.support.models.floats import float_outputs, int8_outputs
from tests.support.models.zoo import zoo_model

keras = pytest.importorskip("keras")

FOLDER = Path(__file__).with_name("cases")
CASES = {
    "layer_norm.keras": "vectors.npy",
    "masking.keras": "series.npy",
    "causal_attention.keras": "series.npy",
    "dict_inputs.keras": "series.npy vectors.npy",
    "lambda_resize.keras": "pictures.npy",
    "embedding.keras": "tokens.npy",
    "cast_input.keras": "shades",
    "json_weights": "vectors.npy",
    "pruned.h5": "vectors.npy",
    "qat.h5": "vectors.npy",
    "lstm_last_step.onnx": "series.npy",
    "lstm_no_state.onnx": "series.npy",
    "maxpool_padded.onnx": "pictures.npy",
    "qdq.onnx": "pictures.npy",
}


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    """Which has TensorFlow loaded already."""
    monkeypatch.setattr(opening, "call_isolated", lambda name, *x: pkgutil.resolve_name(name)(*x))


def convert(name, data, **overrides):

    paths = [FOLDER / each for each in data.split()]
    return opening.open_int8(FOLDER / name, Overrides.parse(**overrides), paths)


@pytest.mark.parametrize("name", CASES)
def test_it_converts_and_is_exact_on_every_target(name):
    lambdas = "resize(x, (8, 8))" if "lambda" in name else ()
    model, errors, _ = convert(name, CASES[name], lambdas=lambdas)
    assert errors.outputs[0].distance < 0.02
    (inputs,) = sample_inputs(read_graph(model), 4)[-1:]
    expected = np.concatenate(Micro(model.data).run(inputs), axis=None).tobytes()
    for target in RUNNERS:
        assert_exact_on(target, model, np.concatenate(inputs, axis=None).tobytes(), expected)


def test_a_thousand_steps_take_the_code_of_a_few():
    long, errors, _ = convert("lstm_1000.keras", "long_series.npy")
    assert errors.greatest_difference < 0.02
    assert len(long.data) < 16_000
    (inputs,) = sample_inputs(read_graph(long), 4)[-1:]
    expected = Micro(long.data).run(inputs)[0].tobytes()
    program = assert_exact_on("c", long, inputs[0].tobytes(), expected)
    short = convert("lstm_last_step.onnx", "series.npy")[0]  # 12 steps, and as many units
    assert program.flash_bytes < 1.1 * compile_model(short, Options("c")).flash_bytes


@pytest.mark.parametrize("name", ["", "/model.json", "/model.weights.h5"])
def test_an_architecture_and_its_weights_are_one_model(name):
    vectors = np.load(FOLDER / "vectors.npy")
    whole = opening.open_model(FOLDER / "pulses.tflite")
    halves = opening.open_model(FOLDER / f"json_weights{name}")
    wanted = float_outputs(whole, vectors)
    np.testing.assert_allclose(float_outputs(halves, vectors), wanted, atol=1e-5)


def test_scores_beside_boxes_are_named():
    with pytest.raises(KibinetError, match=r"channels 4 and 5 .* lost.* each step 2\.43"):
        convert("detector.tflite", "pictures.npy")


def test_a_cell_state_that_grows_is_named():
    with pytest.raises(KibinetError, match="recurrent layer lstm: its cell's state grows to 620"):
        convert("lstm_relu.keras", "waves.npz")


def test_one_sigmoid_keeps_the_two_labels_beside_it():
    model, errors, _ = convert("sigmoid/valve.tflite", "sigmoid/samples.csv")
    assert (model.stored_card.labels, errors.int8_accuracy) == (("closed", "open"), 1)
    assert int8_outputs(model, np.zeros((1, *read_graph(model).inputs[0].shape))).shape == (1, 2)


def test_signal_operators_are_named_as_the_cause():
    with pytest.raises(KibinetError, match="Signal operators") as refusal:
        read_graph(zoo_model("tflm__audio_preprocessor_int8"))
    assert "Quantise" not in str(refusal.value)
