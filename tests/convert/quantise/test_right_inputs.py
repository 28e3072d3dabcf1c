"""Quantising never ruins a model quietly: pixels, raw sensor values and uneven channels."""

import numpy as np
import pytest
from PIL import Image

from convert.compiler import compile_model
from convert.containers.opening import open_model
from convert.program import Options
from convert.quantise.pipeline import quantise
from kibinet.errors import KibinetError
from kibinet.model.linear import Linear, parse_linears
from kibinet.model.overrides import PIXEL_RANGES, Overrides
from tests.support.models.floats import float_chain, float_outputs, int8_outputs, run_float
from tests.support.models.tflite import Writer
from tests.support.shared import shared

SHADES = {"dark": 30, "grey": 128, "light": 220}


def run(folder, model, *data, insist=False, **overrides):
    (folder / "float.tflite").write_bytes(model.data)
    return quantise(open_model(folder / "float.tflite", Overrides.parse(**overrides)), data, insist)


def shade_model(pixels, first=(), order=(0, 1, 2)):
    """It picks the shade nearest to the picture's mean, which it takes in the given range."""
    black, white = PIXEL_RANGES[pixels]
    centres = np.array(list(SHADES.values()))[list(order)] / 255
    slopes = 40 * centres / (white - black)
    weights = np.outer(slopes, np.ones(64) / 64)
    bias = -20 * centres**2 - slopes * black
    return float_chain(weights, bias=bias, activation="SOFTMAX", shape=(1, 8, 8, 1), first=first)


@pytest.fixture
def pictures(tmp_path):
    rng = np.random.default_rng(0)
    for name, shade in SHADES.items():
        (tmp_path / "pictures" / name).mkdir(parents=True)
        for number in range(10):
            noisy = (shade + rng.integers(-30, 31, (8, 8))).astype(np.uint8)
            Image.fromarray(noisy).save(tmp_path / "pictures" / name / f"{number}.png")
    return tmp_path / "pictures"


@pytest.mark.parametrize("pixels", PIXEL_RANGES)
def test_the_range_of_pixels_is_measured_where_the_pictures_have_classes(
    tmp_path, pictures, pixels
):
    result = run(tmp_path, shade_model(pixels, order=(2, 0, 1)), pictures)
    assert result.model.card.preprocess.contrast == pixels
    assert result.model.card.labels == ("light", "dark", "grey")
    assert (result.errors.float_accuracy, result.errors.int8_accuracy) == (1, 1)
    assert result.errors.inputs[0].greatest == pytest.approx(PIXEL_RANGES[pixels][1], rel=0.05)


def test_one_sample_is_too_few(tmp_path, pictures):
    given = tmp_path, shade_model("byte"), pictures / "grey/0.png"
    with pytest.raises(KibinetError, match="holds one sample"):
        run(*given, pixels="byte")
    assert run(*given, pixels="byte", insist=True).errors.samples == 1


def test_the_range_of_pixels_is_asked_for_where_nothing_shows_it(tmp_path, pictures):
    with pytest.raises(KibinetError, match="--pixels unit"):
        run(tmp_path, shade_model("byte"), pictures / "grey")
    np.save(tmp_path / "bytes.npy", np.arange(128, dtype=np.uint8).reshape(2, 8, 8))
    with pytest.raises(KibinetError, match="--pixels unit"):
        run(tmp_path, shade_model("byte"), tmp_path / "bytes.npy")
    result = run(tmp_path, shade_model("byte"), pictures / "grey", pixels="byte")
    assert result.errors.inputs[0].greatest > 150


@pytest.mark.parametrize(
    ("inner", "first", "pixels"),
    [
        ("unit", [("MUL", [1 / 255])], "byte"),
        ("signed", [("SUB", [127.5]), ("MUL", [1 / 127.5])], "byte"),
        ("signed", [("MUL", [2]), ("ADD", [-1])], "unit"),
    ],
)
def test_a_first_layer_may_prove_the_range(tmp_path, pictures, inner, first, pixels):
    result = run(tmp_path, shade_model(inner, first), pictures / "grey")
    assert result.model.card.preprocess.contrast == pixels


@pytest.mark.parametrize(
    "overrides", [{"pixels": "unit"}, {"pixels": "byte", "labels": "light,dark,grey"}]
)
def test_it_stops_when_float_is_near_chance(tmp_path, pictures, overrides):
    with pytest.raises(KibinetError, match=r"does not look like the model's.*near chance"):
        run(tmp_path, shade_model("byte"), pictures, **overrides)
    assert (
        run(tmp_path, shade_model("byte"), pictures, insist=True, **overrides).errors.samples == 30
    )


def test_numbers_must_be_the_pixels_that_the_model_takes(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((9, 8, 8)))
    with pytest.raises(KibinetError, match="takes pixels from 0 to 255"):
        run(tmp_path, shade_model("unit", [("MUL", [1 / 255])]), tmp_path / "x.npy")


def test_a_regression_keeps_its_outputs_beside_a_file_of_their_names(tmp_path):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).random((20, 2)))
    (tmp_path / "labels.txt").write_text("speed\nangle\n")
    model = run(tmp_path, float_chain(5 * np.eye(2)), tmp_path / "x.npy").model
    assert int8_outputs(model, [[0.8, 0.4]])[0] == pytest.approx([4, 2], abs=0.05)


def test_a_scale_for_pictures_becomes_part_of_the_model(tmp_path, pictures):
    result = run(tmp_path, shade_model("signed"), pictures, pixels="unit", scale="(x - 0.5) / 0.5")
    assert (result.model.card.scaling, result.errors.int8_accuracy) == ((), 1)


def test_teachable_machines_files_take_signed_pixels():
    wild = shared("models/wild")
    for name in ("tm__model_unquant.tflite", "tm__vww_96_grayscale_quantized.tflite", "teachable"):
        assert open_model(wild / name).card.preprocess.contrast == "signed"


@pytest.mark.parametrize("data", ["", "punch.csv"])
def test_raw_gestures_are_refused(data):
    folder = shared("models/wild/gestures")
    with pytest.raises(KibinetError, match=r"does not look like the model's.*--scale"):
        quantise(open_model(folder), [folder / data])


def test_gestures_with_a_scale_for_each_column():
    folder = shared("models/wild/gestures")
    overrides = Overrides.parse(scale=["(x + 4) / 8"] * 3 + ["(x + 2000) / 4000"] * 3)
    result = quantise(open_model(folder, overrides), [folder])
    assert (result.model.card.labels, result.errors.int8_accuracy) == (("punch", "flex"), 1)
    raw = np.loadtxt(folder / "flex.csv", delimiter=",", skiprows=1).reshape(-1, 714)
    assert (int8_outputs(result.model, raw).argmax(1) == 1).all()


MEANS, DEVIATIONS = np.array([1, 0, 1013]), np.array([0.5, 500, 3])


def sensor_model(form):
    """Over g, degrees a second and hectopascals, each of which counts alike."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(4, 8, 3))
    if form == "normalisation":
        first = ("SUB", MEANS), ("MUL", 1 / DEVIATIONS)
        return float_chain(weights.reshape(4, -1), shape=(1, 8, 3), first=first)
    bias = -(weights * MEANS / DEVIATIONS).sum((1, 2))
    if form == "dense":
        return float_chain((weights / DEVIATIONS).reshape(4, -1), bias=bias, shape=(1, 8, 3))
    file = Writer()
    source = file.input((1, 8, 3), dtype="float32")
    row = file.operator("RESHAPE", [source], file.tensor((1, 1, 8, 3), dtype="float32"))
    constants = (
        file.constant(each, dtype="float32") for each in ((weights / DEVIATIONS)[:, None], bias)
    )
    output = file.tensor((1, 1, 1, 4), dtype="float32")
    options = {"padding": 1, "strideH": 1, "strideW": 1}
    return file.finish(file.operator("CONV_2D", [row, *constants], output, **options))


@pytest.fixture
def readings(tmp_path):
    values = np.random.default_rng(1).normal(MEANS, DEVIATIONS, (420, 8, 3))
    np.savetxt(tmp_path / "log.csv", values[:400].reshape(-1, 3), delimiter=",")
    return values[400:].astype(np.float32)


@pytest.mark.parametrize("form", ["normalisation", "dense", "convolution"])
def test_uneven_channels_each_get_a_scale_and_an_offset(tmp_path, readings, form):
    model = run(tmp_path, sensor_model(form), tmp_path / "log.csv").model
    assert len(model.stored_card.scaling) == 3
    wanted = float_outputs(sensor_model(form), readings)
    assert np.std(int8_outputs(model, readings) - wanted) < 0.03 * wanted.std()


def test_like_channels_keep_the_one_scale(tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).normal(size=(40, 8, 3)))
    assert (
        run(tmp_path, float_chain(np.eye(24), shape=(1, 8, 3)), tmp_path / "a.npy").model.card
        is None
    )


def test_model_run_float_applies_the_cards_scaling(tmp_path, readings):
    model = run(tmp_path, sensor_model("normalisation"), tmp_path / "log.csv").model
    files = compile_model(model, Options("c")).files
    assert "MODEL_INPUT_SCALE" not in files["model.h"]  # code that used it would be wrong
    found = run_float(model, readings, tmp_path)
    np.testing.assert_allclose(found, int8_outputs(model, readings), atol=1e-4)


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("x/127.5-1", (1 / 127.5, -1)),
        ("lambda img: (img / 255.0) - 0.5", (1 / 255, -0.5)),
        ("-(x + 4) * 2 + x", (-1, -8)),
        ("1e-3 * X", (0.001, 0)),
    ],
)
def test_linear_expressions(text, linear):
    assert parse_linears(text, "--scale") == (pytest.approx(Linear(*linear)),)


@pytest.mark.parametrize(
    "text", ["x*x", "1/x", "x/0", "3", "abs(x)", "x/", "x*1e99", "(" * 500, "x / 255 - mean"]
)
def test_other_expressions_are_refused(text):
    with pytest.raises(KibinetError, match=r"--scale .* is not a linear expression"):
        parse_linears(text, "--scale")
