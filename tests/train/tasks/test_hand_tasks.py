import numpy as np
import pytest

from convert.read import read_graph
from kibinet import api
from kibinet.datasets.hands import ALL_LABELS, NO_SIGN, hold_out, read_digits
from kibinet.datasets.sources import list_files
from kibinet.finder import Finder
from kibinet.model.file import load_model
from tests.support.datasets.shapes import png
from tests.support.shared import shared
from tests.support.studio import written
from train.pipeline import train
from train.sizing import untrained
from train.task import Request
from train.tasks.hands import uno
from train.tasks.hands.asl import describe
from train.tasks.hands.data import NO_ROOMS

HANDS = "data/hands/signs", "data/hands/digits"


@pytest.mark.parametrize(
    ("task", "data", "labels"),
    [
        ("asl-mlp", HANDS, ALL_LABELS[:-1]),
        ("asl", (*HANDS, "data/scenes/train"), ALL_LABELS),
        ("asl-large", HANDS, ALL_LABELS),
    ],
)
def test_a_hand_task_trains_for_a_few_steps(tmp_path, task, data, labels):
    result = train(Request(task, list(map(shared, data)), out=tmp_path, steps=2))
    assert (result.card.app, result.card.labels) == ("simon", labels)
    assert {"SIGNS test", "unseen signers"} <= result.scores.keys()
    assert not result.cost.refusal


def test_the_hand_finder_trains_for_a_few_steps(tmp_path):
    result = train(Request("hand-finder", [shared(HANDS[1])], out=tmp_path, steps=2))
    assert Finder(result.model).levels(np.zeros((480, 640, 3), np.uint8)).shape == (5, 7, 5)
    assert "Apache-2.0" in result.card.terms
    assert not result.cost.refusal


def test_no_signer_is_in_two_parts_and_missing_rooms_get_advice():
    data = describe(Request("asl", list(map(shared, HANDS)), steps=1)).data
    parts = data.train, data.validation, data.tests["unseen signers"]
    groups = [{example.group for example in part} for part in parts]
    assert len(set.union(*groups)) == sum(map(len, groups))
    assert NO_SIGN in data.train.targets
    assert NO_ROOMS in data.notes


def test_the_uno_s_tasks_describe_the_shipped_pair():
    for name in "hand-finder-uno", "asl-uno":
        task, shipped = uno.describe(Request(name, [shared(HANDS[1])], steps=1)), load_model(name)
        assert (task.front_end, task.camera) == (shipped.card.front_end, shipped.card.camera)
        view, _ = task.augment(0, np.random.default_rng(0))
        assert view.shape[:2] == task.preprocess.shape[:2]
        assert read_graph(untrained(task)).macs == read_graph(shipped).macs


def test_a_reader_with_four_bit_weights_learns_a_new_way_of_signing(tmp_path):
    """This user signs 3 as ASL signs 6."""
    digits = read_digits(list_files(shared("data/hands/digits")), range(7))
    learnt, others = hold_out(hold_out(digits, every=5)[1], every=2)
    for label, digit in enumerate((0, 1, 2, 6, 4, 5)):
        for at, photo in enumerate(one.image for one in learnt if one.target == digit):
            written(tmp_path / f"own/{label}/b{at % 2}/{at}.png", png(photo))
    adapted = api.train("images", tmp_path / "own", out=tmp_path, start="asl-uno", mirror=True)

    def accepted_as_3(model):
        answers = api.classify(model, *(one.image for one in others if one.target == 6))
        return np.mean([answer.accepted and answer.label == "3" for answer in answers])

    assert accepted_as_3("asl-uno") == 0
    assert accepted_as_3(adapted.path) >= 0.65
