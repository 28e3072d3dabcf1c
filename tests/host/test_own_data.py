"""The commands on a model from elsewhere, with data and labels as its user has them."""

import json

import numpy as np
import pytest
from PIL import Image

from convert.containers.opening import open_model
from convert.graph import reference
from convert.quantise.pipeline import quantise
from convert.read import read_graph
from host import classify, evaluate
from host.inference import classifiers
from kibinet import api
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.errors import KibinetError
from kibinet.model.overrides import Overrides
from tests.support.models.floats import float_chain

VALUES = np.random.default_rng(0).uniform(0, 0.4, (30, 3)) + np.tile(np.eye(3), (10, 1))
CLASSES = np.arange(30) % 3
COLOURS = {"red": (250, 9, 9), "green": (9, 250, 9), "blue": (9, 9, 250)}


def save_table(name, header, *columns):
    np.savetxt(name, np.column_stack(columns), "%g", ",", header=header, comments="")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "float.tflite").write_bytes(float_chain(8 * np.eye(3), activation="SOFTMAX").data)
    save_table("fit.csv", "rise,fall,peak,label", VALUES, CLASSES)
    model = quantise(open_model("float.tflite"), [tmp_path / "fit.csv"]).model
    (tmp_path / "int8.tflite").write_bytes(model.data)
    return tmp_path


def test_the_card_keeps_the_headings_of_calibration():
    save_table("test.csv", "label,peak,battery,fall,rise", CLASSES, *VALUES.T[[2, 0, 1, 0]])
    assert api.evaluate("int8.tflite", "test.csv").accuracy == 1


def test_a_model_that_names_no_inputs_tells_the_order_that_it_was_given():
    (note,) = api.evaluate("float.tflite", "fit.csv").notes
    assert "it got rise, fall, peak in that order" in note
    assert not api.evaluate("float.tflite", "fit.csv", columns=["rise", "fall", "peak"]).notes
    assert not api.evaluate("int8.tflite", "fit.csv").notes


def test_the_commands_and_the_api_take_the_names_of_columns(capsys):
    save_table("test.csv", "n,c,b,a,spare", CLASSES, *VALUES.T[[2, 1, 0, 0]])
    named = ["--columns", "a,b,c", "--label-column", "n", "--json"]
    evaluate.main(["int8.tflite", "--data", "test.csv", *named])
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    names = {"columns": ["a", "b", "c"], "label_column": "n"}
    result = api.convert("float.tflite", "tflite", calibration="test.csv", **names)
    assert result.model.card.front_end.headings == ("a", "b", "c")


@pytest.mark.parametrize("labels", ["class0,class1,class2", "0,1,2", "a,b,c"])
def test_files_with_numbered_classes(labels):
    for number in range(3):
        save_table(f"class{number}.csv", "rise,fall,peak", VALUES[number::3])
    result = api.evaluate("int8.tflite", [f"class{each}.csv" for each in "012"], labels=labels)
    assert (result.count, result.accuracy) == (30, 1)


def test_an_array_is_quantised_once():
    levels = read_graph(open_model("int8.tflite")).inputs[0].int8.quantise(VALUES + 0.3)
    np.save("y.npy", CLASSES)
    for values, notes in (levels, 1), (VALUES.round().astype(np.int8), 0):
        np.save("x.npy", values)
        result = api.evaluate("int8.tflite", "x.npy")
        assert (result.accuracy, len(result.notes)) == (1, notes)
    np.save("x.npy", levels.astype(float))
    with pytest.raises(KibinetError, match=r"x\.npy: its values run .* input takes 0 to 1\.3"):
        api.evaluate("int8.tflite", "x.npy")


@pytest.mark.parametrize(
    ("text", "labels"),
    [("1 euro\n2 euro\n3 euro", None), ("0 cats\n1 cat\n2 cats", None), ("1 a\n2 b\n3 c", "abc")],
)
def test_a_number_stays_in_a_label_that_needs_it(folder, text, labels):
    (folder / "labels.txt").write_text(text)
    assert open_model("float.tflite").card.labels == tuple(labels or text.splitlines())


def test_a_file_of_labels_that_cannot_be_used_is_named(folder, caplog):
    (folder / "labels.txt").write_text("dark\nlight")
    assert open_model("float.tflite").card is None
    assert "labels.txt was not used: it has 2 names for 3 outputs" in caplog.text
    (folder / "labels.txt").write_bytes("sombre\ngris\néclairé".encode("latin-1"))
    with pytest.raises(KibinetError, match=r"labels\.txt.* not in UTF-8"):
        open_model("float.tflite")
    assert open_model("float.tflite", Overrides.parse(labels="a,b,c")).card.labels == tuple("abc")


@pytest.fixture
def planar(folder):
    """A model that names the strongest channel, and takes them one after another."""
    for name, colour in COLOURS.items():
        (folder / "pictures" / name).mkdir(parents=True)
        Image.new("RGB", (12, 9), colour).save(folder / "pictures" / name / "1.png")
    weights = np.kron(np.eye(3), np.ones(64)) / 16
    (folder / "float.tflite").write_bytes(float_chain(weights, shape=(1, 3, 8, 8)).data)
    original = open_model("float.tflite", Overrides.parse(labels=list(COLOURS), pixels="signed"))
    return quantise(original, [folder / "pictures"]).model


@pytest.mark.parametrize("has_card", [True, False])
def test_classify_takes_nested_folders_and_channels_first(folder, planar, has_card, capsys):
    data = planar.data if has_card else planar.data.replace(b"kibinet.card", b"other.things")
    (folder / "m.tflite").write_bytes(data)
    classify.main(["m.tflite", "pictures", "--json", *["--labels", *COLOURS] * (not has_card)])
    assert [each["label"] for each in json.loads(capsys.readouterr().out)] == sorted(COLOURS)


def test_no_code_for_frames_feeds_channels_in_the_wrong_order(folder, planar):
    (folder / "m.tflite").write_bytes(planar.data)
    program = api.convert("m.tflite", "c").program
    assert "model_classify(" not in program.files["model_frame.c"]
    assert "channels first" in " ".join(program.notes)


def test_pixels_that_an_input_was_not_made_for_are_refused(folder, planar):
    (folder / "m.tflite").write_bytes(planar.data)
    with pytest.raises(KibinetError, match="takes pixels from -1 to 1, which is --pixels signed"):
        api.evaluate("m.tflite", "pictures", pixels="unit")


def test_classify_ranks_by_logits_without_a_second_run(monkeypatch):
    with api.connect("traffic") as runner:
        values = runner.prepare(draw_hand(2))
        last = runner.graph.layers[-1].inputs[0]
        logits = reference.evaluate(runner.graph, [values])[last].ravel()
        monkeypatch.setattr(reference.Interpreter, "evaluate", None)
        top = [guess.index for guess in classifiers.classify(runner, draw_hand(2)).top]
    assert np.abs(logits[top].astype(int) - np.sort(logits)[::-1][:5]).max() <= 2
