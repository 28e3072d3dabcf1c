"""Float against int8, on a user's own labelled data."""

import json

import numpy as np
import pytest
from PIL import Image

from convert.containers.opening import open_model
from convert.quantise.pipeline import quantise
from host import check, classify, evaluate
from host.inference import classifiers
from kibinet import api
from kibinet.errors import KibinetError
from kibinet.model.overrides import Overrides
from tests.support.models.floats import float_chain

# The class is the column that is greatest once the second is divided by 100.
ROWS = [(0.9, 10, "a")] * 4 + [(0.2, 80, "b")] * 3 + [(0.7, 20, "b")]
SCALE = "x, x / 100"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "float.tflite").write_bytes(float_chain(8 * np.eye(2), activation="SOFTMAX").data)
    lines = (f"{at * 10},{x},{y},{name}\n" for at, (x, y, name) in enumerate(ROWS))
    (tmp_path / "test.csv").write_text("time_ms,x,y,label\n" + "".join(lines))
    original = open_model("float.tflite", Overrides.parse(labels="a,b", scale=SCALE))
    (tmp_path / "int8.tflite").write_bytes(quantise(original, [tmp_path / "test.csv"]).model.data)
    return tmp_path


@pytest.fixture
def no_trial_run(monkeypatch):
    """A process for each float model would take most of these tests' time."""
    monkeypatch.setattr(classifiers, "call_isolated", lambda *_: None)


@pytest.mark.parametrize("port", [[], ["--port", "virtual"]])
def test_both_models_side_by_side(port, capsys):
    evaluate.main(["int8.tflite", "float.tflite", "--data", "test.csv", "--json", *port])
    result = json.loads(capsys.readouterr().out)
    assert (result["kind"], result["compared"]["kind"], result["agreement"]) == ("int8", "float", 1)
    for each in (result, result["compared"]):
        assert (each["count"], each["accuracy"]) == (8, 7 / 8)
        cells = [tuple(cell.values()) for cell in each["confusion"]]
        assert cells == [("a", "a", 4), ("b", "a", 1), ("b", "b", 3)]


def test_the_matrices_are_printed(capsys, no_trial_run):
    evaluate.main(["float.tflite", "int8.tflite", "--data", "test.csv"])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["float", "a", "b", "int8", "a", "b"] in lines
    assert ["b", "1", "3", "b", "1", "3"] in lines


def test_a_float_model_alone_on_arrays(no_trial_run):
    np.save("x.npy", [row[:2] for row in ROWS])
    np.save("y.npy", ["ab".index(row[2]) for row in ROWS])
    assert api.evaluate("float.tflite", "x.npy", scale=SCALE).accuracy == 7 / 8


def test_the_order_of_classes_is_never_guessed(no_trial_run):
    with pytest.raises(KibinetError, match="--labels"):
        api.evaluate("float.tflite", "test.csv")


def test_a_float_model_runs_on_no_board():
    with pytest.raises(KibinetError, match="no board runs"):
        api.evaluate("float.tflite", "test.csv", port="virtual")


def test_pictures_for_a_model_from_elsewhere(folder, capsys, no_trial_run):
    weights = np.outer([-1, 1], np.ones(64)) / 16
    (folder / "grey.tflite").write_bytes(float_chain(weights, shape=(1, 8, 8, 1)).data)
    for name, shade in (("dark", 20), ("light", 230)):
        (folder / "pictures" / name).mkdir(parents=True)
        Image.new("L", (30, 20), shade).save(folder / "pictures" / name / "1.png")
    overrides = {"labels": "dark,light", "pixels": "signed"}
    assert api.evaluate("grey.tflite", "pictures", **overrides).accuracy == 1
    api.convert("grey.tflite", "tflite", out="out", calibration="pictures", **overrides)
    assert api.evaluate("out/model.tflite", "pictures", other="grey.tflite").compared.accuracy == 1
    classify.main(["out/model.tflite", "pictures/light", "--labels", "off,on", "--json"])
    assert json.loads(capsys.readouterr().out)[0]["label"] == "on"


def test_check_takes_the_users_own_inputs(capsys):
    assert check.main(["int8.tflite", "--port", "virtual", "--data", "test.csv", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["exact"], result["inputs"]) == (True, 8)


def test_a_plot_beside_the_tables_is_passed_over(folder):
    Image.new("RGB", (40, 30)).save("plot.png")
    assert api.evaluate("int8.tflite", folder).accuracy == 7 / 8
