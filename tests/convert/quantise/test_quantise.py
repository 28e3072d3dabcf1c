"""The quantiser: near float, valid for TFLite Micro, and honest about what it lost."""

from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from convert.containers.opening import open_int8
from convert.graph import reference
from convert.quantise.float_model import plain_float
from convert.quantise.float_model.operators import needs_quantising, to_float
from convert.quantise.pipeline import quantise
from convert.read import read_graph, read_source
from convert.write import write
from kibinet.errors import KibinetError
from kibinet.frontends import Picture
from kibinet.heads import Values
from kibinet.model.card import Card
from kibinet.model.file import Model
from kibinet.model.litert import LiteRT
from kibinet.preprocess import Preprocess
from kibinet.system.isolated import call_isolated
from tests.support.micro import Micro, sample_inputs
from tests.support.models.floats import float_chain, float_outputs, int8_outputs
from tests.support.models.graphs import STEPS, random_model
from tests.support.models.tflite import Writer
from tests.support.models.zoo import FLOAT, zoo_model


def calibration(folder, *shapes, least=0):
    rng = np.random.default_rng(0)
    paths = tuple(folder / f"{index}.npy" for index in range(len(shapes)))
    for path, shape in zip(paths, shapes, strict=True):
        np.save(path, rng.uniform(least, 1, (20, *shape)).astype(np.float32))
    return paths


def on_noise(folder, model, least=0, insist=True):
    shapes = [operand.shape for operand in read_source(model).inputs]
    return quantise(model, calibration(folder, *shapes, least=least), insist)


HYBRID = ("hobby-mnist__model", "mlperf__kws_ref_model_float32")


@pytest.mark.parametrize("name", [*FLOAT, *HYBRID])
def test_zoo_model_in_int8_is_as_near_float_as_is_reported(name, tmp_path):
    original = zoo_model(name)
    assert needs_quantising(read_source(original))
    quantised = on_noise(tmp_path, original)
    samples = np.load(tmp_path / "0.npy")
    litert = Interpreter(model_content=original.data)
    litert.allocate_tensors()
    wanted = []
    for values in samples:
        litert.set_tensor(litert.get_input_details()[0]["index"], values)
        litert.invoke()
        wanted.append(litert.get_tensor(litert.get_output_details()[0]["index"]).ravel())
    difference = np.abs(int8_outputs(quantised.model, samples) - wanted).max()
    assert difference < 0.1
    if name not in HYBRID:  # which LiteRT runs with rounded activations
        assert quantised.errors.greatest_difference == pytest.approx(difference, abs=1e-4)


@pytest.mark.parametrize("step", sorted(set(STEPS)))
def test_every_operator_quantises(step, tmp_path):
    errors, tried = [], 0
    for seed in range(12):
        floating = to_float(read_source(random_model(seed, [step], edges=False)))
        try:
            quantised = on_noise(tmp_path, Model("", write(floating)), -1)
        except KibinetError as error:  # a random layer may be dead, or take the log of less than 0
            assert "calibration sample" in str(error)
            continue
        graph = read_graph(quantised.model)
        inputs = sample_inputs(graph, 1)[0]
        np.testing.assert_array_equal(
            reference.run(graph, inputs)[0], Micro(quantised.model.data).run(inputs)[0]
        )
        errors += [layer.own_error for layer in quantised.errors.layers]
        if (tried := tried + 1) == 3:
            break
    assert tried == 3
    assert np.median(errors or 0) < 0.05


def test_an_all_uint8_model_keeps_the_relu_that_its_range_implies(tmp_path):
    file = Writer()
    source = file.input((1, 2), 1 / 128, 128, "uint8")
    weights = file.constant([[228, 28]], 0.05, 128, "uint8")  # 5 and -5
    bias = file.constant([640], 0.05 / 128, dtype="int32")  # 0.25
    output = file.tensor((1, 1), 6 / 255, 0, "uint8")
    model = file.finish(file.operator("FULLY_CONNECTED", [source, weights, bias], output))
    assert needs_quantising(read_source(model))
    found = int8_outputs(on_noise(tmp_path, model, -1).model, [[0.5, 0], [0, 0.5], [0.9, -0.9]])
    np.testing.assert_allclose(found.ravel(), [2.75, 0, 6], atol=0.06)


def test_an_int16_model_is_quantised_again(tmp_path):
    original = zoo_model("armzoo__ds_cnn_quantized")
    quantised = on_noise(tmp_path, original, -0.9).model
    samples, litert = np.load(tmp_path / "0.npy")[:4], LiteRT(original.data)
    for values, found in zip(samples, int8_outputs(quantised, samples), strict=True):
        (levels,) = litert.run(np.int16(np.rint(values / litert.inputs[0].scale)))
        wanted = levels[0] * litert.outputs[0].scale
        np.testing.assert_allclose(found, wanted, atol=0.05)


def test_integer_preprocessing_keeps_its_steps(tmp_path):
    card = Card("test", Picture(Preprocess(2, 2, "grey", contrast="signed", integer=True)))
    np.save(tmp_path / "x.npy", np.arange(100, 140, dtype=np.uint8).reshape(10, 2, 2))
    model = float_chain(np.eye(4), shape=(1, 2, 2, 1)).with_card(card)
    (port,) = read_graph(quantise(model, [tmp_path / "x.npy"]).model).inputs
    assert (port.scale, port.tensor.zero_point) == (1 / 128, 0)


def test_a_fused_lstm_in_steps_answers_as_it_does():
    fused = zoo_model("tflm__trained_lstm_int8")
    rows = np.zeros((6, 28, 28), np.float32)
    for at, picture in enumerate(rows):  # strokes, like a 1 and a 7
        picture[5:23, 11 + at : 14 + at] = picture[5:8, 6 : 14 * (at % 2)] = 1
    stepped = Model("", write(plain_float(read_source(fused))))
    np.testing.assert_allclose(float_outputs(stepped, rows), int8_outputs(fused, rows), atol=0.1)


def test_tensors_that_meet_in_a_concatenation_keep_their_meaning(tmp_path):
    file = Writer()
    source = file.input((1, 3), dtype="float32")

    def real(size):
        return file.tensor((1, size), dtype="float32")

    squashed = file.operator("LOGISTIC", [source], real(3))
    tripled = file.operator("MUL", [source, file.constant([3], dtype="float32")], real(3))
    model = file.finish(
        file.operator("CONCATENATION", [squashed, tripled, source], real(9), axis=1)
    )
    quantised = on_noise(tmp_path, model, -1).model
    samples = np.load(tmp_path / "0.npy")
    np.testing.assert_allclose(
        int8_outputs(quantised, samples), float_outputs(model, samples), atol=0.04
    )


def test_the_bias_takes_back_what_rounding_the_weights_adds(tmp_path):
    # Each small weight rounds to 0. Together they add 200 * 0.003 * 0.5.
    model = float_chain(np.array([[1.0] + [0.003] * 200]))
    quantised, samples = on_noise(tmp_path, model).model, np.load(tmp_path / "0.npy")
    assert np.abs(int8_outputs(quantised, samples) - float_outputs(model, samples)).max() < 0.05


# The second layer takes the difference of two large and nearly equal values.
FRAGILE = float_chain(np.array([[300, 1], [300, 0]]), np.array([[1, -1]]), np.array([[2]]))


def test_the_layer_that_loses_most_is_named(tmp_path):
    errors = on_noise(tmp_path, FRAGILE).errors
    assert errors.worst.name == "layer1"
    assert errors.layers[2].own_error < 0.01 < 0.1 < errors.layers[2].error


def test_it_stops_when_int8_is_far_from_float_and_names_the_cause(tmp_path):
    """The second layer shows the error, but it is the first one's rounding that makes it."""
    with pytest.raises(KibinetError, match=r"far from float.*cause is layer layer0,.*--insist"):
        on_noise(tmp_path, FRAGILE, insist=False)


@pytest.mark.parametrize(
    ("sizes", "named"),
    [
        ([640] * 4 + [1, 1], "channels 4 and 5"),
        ([1, 0.001], "channel 1"),
        ([900] * 4 + [1] * 80, "channels 4 to 83"),
    ],
)
def test_output_channels_that_one_scale_rounds_away_are_named(tmp_path, sizes, named):
    model = float_chain(np.outer(sizes, [0.5, 0.5]))
    with pytest.raises(KibinetError, match=f"{named} .*would be lost"):
        on_noise(tmp_path, model, insist=False)


def test_output_channels_of_somewhat_different_sizes_pass(tmp_path):
    model = on_noise(tmp_path, float_chain(np.diag([20, 1])), insist=False).model
    assert int8_outputs(model, [[0.5, 0.5]])[0] == pytest.approx([10, 0.5], abs=0.1)


def test_a_layer_that_the_samples_never_reach_is_named(tmp_path):
    with pytest.raises(KibinetError, match="layer relu gives 0"):
        on_noise(tmp_path, float_chain(-np.ones((1, 2)), activation="RELU"), insist=False)


def test_a_lone_relu6_keeps_its_meaning(tmp_path):
    model = on_noise(tmp_path, float_chain(np.array([[10, -10]]), activation="RELU6")).model
    assert int8_outputs(model, [[0.6, 0.2]]) == pytest.approx(4, abs=0.1)


def test_the_card_is_kept(tmp_path):
    card = Card("test", Picture(Preprocess(1, 2, "grey")), Values(("a", "b")))
    assert on_noise(tmp_path, float_chain(np.eye(2)).with_card(card)).model.stored_card == card


def test_unsupported_operators_are_named_before_quantising(tmp_path):
    with pytest.raises(KibinetError, match=r"cannot be compiled:\n  - CUMSUM is not"):
        on_noise(tmp_path, float_chain(np.eye(2), activation="CUMSUM"))


def test_the_worker_finds_kibinet_beside_the_users_own_convert_py(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("convert.py").write_text("raise SystemExit(3)")
    Path("float.tflite").write_bytes(float_chain(np.eye(2)).data)
    assert open_int8("float.tflite", calibration=calibration(tmp_path, [2]))[1].samples == 20


def test_the_worker_has_this_copy_of_kibinet_first_on_its_path():
    assert Path(call_isolated("sys:path.__getitem__", 0)) == Path(__file__).resolve().parents[3]


def test_a_workers_own_error_is_shown():
    with pytest.raises(KibinetError, match=r"status 1 .*No module named 'absent'"):
        call_isolated("absent:function")


def test_a_model_that_crashes_the_quantiser_is_a_message(tmp_path):
    file = Writer()
    inputs = [file.input((1, 4), dtype="float32"), file.constant(np.zeros((2, 0)), dtype="float32")]
    output = file.operator("FULLY_CONNECTED", inputs, file.tensor((1, 2), dtype="float32"))
    (tmp_path / "bad.tflite").write_bytes(file.finish(output).data)
    with pytest.raises(KibinetError, match=r"bad\.tflite: "):
        open_int8(tmp_path / "bad.tflite", calibration=calibration(tmp_path, [4]))
