"""A card's finder, in the commands and the API."""

import io
import json
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from rich.console import Console

from host import classify, evaluate
from host.inference import classifiers
from host.simon.session import open_session
from host.simon.view import prediction_view
from kibinet import api
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.errors import KibinetError
from kibinet.finder import Finder
from kibinet.model.file import load_finder, load_model
from kibinet.preprocess.box import Box
from tests.support.models.toy_models import red_finder, save_with_finder, stripe_model
from tests.support.releases import unpack

CELL = 56
AROUND_THE_MARK = Box(308, 84, 420, 196)


def scene():
    """A red mark in one cell of the finder's grid, and a bright stripe at the left of its box."""
    picture = np.zeros((6 * CELL, 8 * CELL, 3), np.uint8)
    picture[2 * CELL : 3 * CELL, 6 * CELL : 7 * CELL, 0] = 255
    picture[:, 308:326] = 255
    return picture


@pytest.fixture
def model(tmp_path):
    plain = stripe_model()
    spec = replace(plain.card.preprocess, margin=100)
    tall = replace(plain, name="tall.tflite").with_card(plain.card.with_preprocess(spec))
    return save_with_finder(tall, tmp_path)


def test_the_box_is_where_the_finder_says_or_none():
    finder = Finder(red_finder())
    assert finder.find(scene()) == AROUND_THE_MARK
    assert finder.find(np.zeros((30, 40, 3), np.uint8)) is None


def test_classify_reads_the_box_unless_told_not_to(model, tmp_path, capsys):
    file, drawn = tmp_path / "scene.png", tmp_path / "drawn.png"
    Image.fromarray(scene()).save(file)
    classify.main([str(model), str(file), "--json", "--picture", str(drawn)])
    (found,) = json.loads(capsys.readouterr().out)
    classify.main([str(model), str(file), "--json", "--no-find"])
    (middle,) = json.loads(capsys.readouterr().out)
    assert (found["box"], found["index"]) == (list(AROUND_THE_MARK), 3)
    assert (middle["box"], middle["index"]) == (None, 4)
    assert (np.asarray(Image.open(drawn))[..., :3] == (0, 255, 0)).all(axis=-1).any()


def test_evaluate_and_the_api_use_the_finder(model, tmp_path, capsys):
    (tmp_path / "data/3").mkdir(parents=True)
    Image.fromarray(scene()).save(tmp_path / "data/3/scene.png")
    assert api.evaluate(model, tmp_path / "data").accuracy == 1
    evaluate.main([str(model), "--data", str(tmp_path / "data"), "--json", "--no-find"])
    assert json.loads(capsys.readouterr().out)["accuracy"] == 0
    with api.connect(model) as runner:
        assert runner.run(runner.prepare(scene())).argmax() == 3


def test_the_finder_runs_where_litert_does_not(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "ai_edge_litert.interpreter", None)
    assert api.classify(model, scene())[0].box == AROUND_THE_MARK


def test_a_wrong_finder_is_named(tmp_path):
    model = save_with_finder(stripe_model(), tmp_path, stripe_model())
    with pytest.raises(KibinetError, match=r"stripes\.tflite is not a finder"):
        api.classify(model, scene())


def test_models_of_format_2_keep_their_own_finders_in_one_folder(tmp_path):
    """Each has a finder.tflite beside it, which goes inside its copy."""
    cases = unpack("0.2.0/finders", tmp_path / "old")
    for name in ("red", "blue"):
        api.convert(cases / name / f"{name}.tflite", "tflite", name=name, out=tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*.tflite")) == ["blue.tflite", "red.tflite"]
    assert api.evaluate(tmp_path / "red.tflite", cases / "pictures").accuracy == 1
    for name in ("red", "blue"):
        finder = load_finder(load_model(tmp_path / f"{name}.tflite"))
        assert finder.data == (cases / name / "finder.tflite").read_bytes()


def test_a_model_of_format_2_says_that_its_finder_is_missing(tmp_path):
    model = shutil.copy(unpack("0.2.0/finders", tmp_path) / "red/red.tflite", tmp_path)
    with pytest.raises(KibinetError, match=r"its finder, finder\.tflite, is not beside it"):
        api.classify(model, scene())
    assert api.classify(model, scene(), find=False)[0].box is None


@pytest.mark.parametrize("still", [True, False])
def test_the_terminal_draws_the_box(model, still):
    console = Console(file=io.StringIO(), color_system="truecolor", force_terminal=True)
    with open_session(load_model(model), live=False) as session:
        prediction = session.see(scene(), still=still)
    console.print(prediction_view(console, prediction, scene(), "Camera", mirror=True))
    assert prediction.box == AROUND_THE_MARK
    assert "2;0;255;0" in console.file.getvalue()


def test_a_finder_given_as_the_classifier_is_named_for_what_it_is():
    with pytest.raises(KibinetError, match="is a finder, not a classifier"):
        api.classify("hand-finder", scene())


def test_runners_up_are_ranked_by_logit():
    # The third to fifth are all too unlikely to show in the output.
    brightness = np.array([0, 10, 255, 0, 40, 200, 25], np.uint8)
    picture = np.broadcast_to(brightness[:, np.newaxis], (1, 7, 3)).copy()
    with open_session(stripe_model(), live=False) as session:
        top = classifiers.classify(session.runner, picture).top
    assert [guess.index for guess in top] == [2, 5, 4, 6, 1]
    assert top[2].probability == top[4].probability == 0


@pytest.mark.parametrize("digit", range(6))
def test_drawn_hands_are_read_with_the_shipped_finder(digit):
    (answer,) = api.classify("asl", draw_hand(digit))
    assert (answer.index, answer.accepted) == (digit, True)
