"""Models, cards and checkpoints that kibinet 0.1.0 and 0.2.0 wrote."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from kibinet import api
from kibinet.datasets import gtsrb
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from tests.support.datasets.driving import write_recording
from tests.support.releases import unpack
from tests.support.shared import shared
from train import pipeline
from train.architecture import Conv, Mean
from train.loop import checkpoint
from train.migration import migrate
from train.migration.designs import DESIGNS
from train.task import Recipe, Request


@pytest.fixture
def released(tmp_path):
    """From `train images --data pictures --epochs 2 --max-ms 40`, with --steps 40 and 2."""
    return unpack("0.1.0/training", tmp_path)


def test_a_model_keeps_its_card_and_its_answers(released):
    path = released / "finished/images.tflite"
    card = load_model(path).card
    assert (card.labels, card.app, card.finder) == (("bar", "cross", "disc"), "label", None)
    assert (card.preprocess, card.threshold) == (Preprocess(32, 32, contrast="standard"), 205 / 256)
    assert card.training["figures"]["train"]["count"] == 15
    expected = json.loads((released / "answers.json").read_text())
    answers = api.classify(path, *(released / name for name in expected))
    for answer, (label, confidence, _) in zip(answers, expected.values(), strict=True):
        assert (answer.label, answer.confidence) == (label, pytest.approx(confidence, abs=0.02))
    assert api.convert(path, board="uno", app="label").program.flash_bytes < 32_256


def test_a_model_can_be_trained_further(released):
    start = released / "finished/images.tflite"
    result = api.train("images", released / "pictures", out=released, steps=1, start=start)
    assert result.card.preprocess == load_model(start).card.preprocess
    assert result.card.training["figures"]["train"]["float_accuracy"] > 0.8


def test_an_interrupted_run_resumes(released):
    out, news = released / "interrupted", []
    request = Request("images", [released / "pictures"], out=out, epochs=2, steps=2)
    result = pipeline.train(replace(request, options={"max_ms": 40.0}), news.append)
    assert "Resuming after epoch 1." in [progress.note for progress in news]
    assert [progress.epoch["epoch"] for progress in news if progress.epoch] == [2]
    assert result.card.preprocess == Preprocess(32, 32, contrast="standard")
    assert not list(out.glob("checkpoint-*"))


@pytest.mark.parametrize(
    ("out", "data", "board", "options"),
    [
        ("interrupted", "pictures", None, {}),
        ("interrupted-esp32", "pictures", BOARDS["esp32-cam"], {"max_ms": 5.0, "mirror": True}),
        ("interrupted-start", "pictures", None, {"start": "finished/images.tflite"}),
        ("interrupted-asl", "signs", None, {"start": "asl"}),
    ],
)
def test_a_run_of_the_second_release_resumes(out, data, board, options, tmp_path, monkeypatch):
    """Each was stopped after the first of --epochs 2, with --steps 2."""

    def stop_after_an_epoch(progress):
        notes.append(progress.note)
        if progress.epoch:
            raise KeyboardInterrupt

    monkeypatch.chdir(unpack("0.2.0/training", tmp_path))
    notes, (old,) = [], Path(out).iterdir()
    first = checkpoint.load(old)
    request = Request("images", [Path(data)], board, Path(out), epochs=2, steps=2, options=options)
    with pytest.raises(KeyboardInterrupt):
        pipeline.train(request, stop_after_an_epoch)
    (new,) = map(checkpoint.load, Path(out).glob("checkpoint-*"))
    assert "Resuming after epoch 1." in notes
    assert (new.history[:-1], new.settings["options"]) == (first.history, options)


@pytest.fixture
def signs():
    return shared("data/traffic/layout-kaggle")


@pytest.fixture
def laps(tmp_path_factory, monkeypatch):
    """A release's name depends on the last bits of the smoothed steering, which vary by processor.

    With steering in eighths and weights in 1024ths, every sum is exact. The releases gave their
    names under the same conditions.
    """
    exp = np.exp
    monkeypatch.setattr(np, "exp", lambda values: np.round(exp(values) * 1024) / 1024)
    return write_recording(tmp_path_factory.mktemp("laps"), [row % 9 / 8 for row in range(100)])


@pytest.fixture
def data(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("task", "data", "name"),
    [
        ("traffic", "signs", "94f44a29fb94"),
        ("traffic-large", "signs", "5d5c1fa2506b"),
        ("traffic-lenet", "signs", "ee14dda07229"),
        ("steering", "laps", "207ddf7af926"),
        ("steering-pilotnet", "laps", "a8b8a3630b9a"),
        ("traffic", "signs", "07a42ecafe7c"),  # these three: 0.2.0
        ("steering", "laps", "7e03695b715d"),
        ("steering-pilotnet", "laps", "e1f01e0049ff"),
    ],
    indirect=["data"],
)
def test_each_task_finds_the_checkpoint_that_it_named(task, data, name, tmp_path):
    """Even when its design has changed since."""
    (tmp_path / f"checkpoint-{name}.npz").touch()
    request = Request(task, [data])
    described = pipeline.task_module(task).describe(request)
    if task in DESIGNS:
        described = replace(described, architecture=(Conv(3), Mean()), recipe=Recipe(1))
    assert migrate(tmp_path, replace(request, seed=1), described, unchanged) is None
    begun = migrate(tmp_path, request, described, unchanged)
    assert begun.data is described.data
    assert list(tmp_path.iterdir()) == [checkpoint.locate(tmp_path, request, begun)]
    assert migrate(tmp_path, request, described, unchanged) == begun  # if it is stopped again


def test_traffic_goes_on_without_streets_and_with_its_old_teacher(tmp_path, monkeypatch):
    signs = [shared("data/traffic/layout-kaggle")]
    monkeypatch.setattr(gtsrb, "download", lambda: signs)
    (tmp_path / "checkpoint-07a42ecafe7c.npz").touch()
    today = pipeline.task_module("traffic").describe(Request("traffic", signs))
    today = replace(today, data=replace(today.data, train=today.data.train.spread(5)))
    begun = migrate(tmp_path, Request("traffic"), today, unchanged)
    assert begun.labels == load_model(begun.recipe.teacher).card.labels == gtsrb.LABELS


def test_a_run_of_asl_is_known_by_its_weights(released):
    request = Request("images", [released / "pictures"])
    today, request = pipeline.task_module("images").describe(request), Request("asl")
    folder = released / "interrupted"
    assert migrate(folder, request, today, unchanged) is None
    (old,) = unpack("0.2.0/training", released / "second").glob("interrupted-asl/*")
    history = checkpoint.load(old.rename(folder / old.name)).history
    begun = migrate(folder, request, today, unchanged)
    assert (begun.preprocess, begun.architecture, begun.recipe) == DESIGNS["asl"]
    assert checkpoint.load(checkpoint.locate(folder, request, begun)).history == history


def test_a_run_of_the_hand_finder_resumes_with_its_old_network(tmp_path):
    """From --epochs 2 with --steps 2. Its arrays are zeroed, since they would take 2 MB."""

    def stop_at_a_step(progress):
        notes.append(progress.note)
        if progress.stage == "training" and progress.total:
            raise KeyboardInterrupt

    notes, out = [], unpack("0.2.0/hand-finder", tmp_path)
    with pytest.raises(KeyboardInterrupt):
        pipeline.train(
            Request("hand-finder", [shared("data/hands/digits")], out=out), stop_at_a_step
        )
    assert "Resuming after epoch 1." in notes


def unchanged(task):
    return task
