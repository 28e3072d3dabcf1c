"""The shipped hand models, on pictures that they were neither trained nor tuned on."""

import pytest
from matplotlib.cbook import get_sample_data

from kibinet import api
from kibinet.datasets import hands
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.datasets.sources import list_files
from tests.support.models.shipped import float_and_int8_right
from tests.support.shared import shared
from train.tasks.hands.data import TEST_SIGNERS

# Each such goal stands beside what is reached, so that that is not lost.
NOT_MET = pytest.mark.xfail(reason="a goal not met", strict=True)


def signs():
    return hands.read_signs(list_files(shared("data/hands/signs"))).test


def unseen_signers():
    digits = hands.read_digits(list_files(shared("data/hands/digits")))
    return hands.hold_out(digits, TEST_SIGNERS)[1]


@pytest.mark.parametrize(
    ("name", "read", "count", "least"),
    [
        ("asl-mlp", signs, 120, 0.95),
        pytest.param("asl", signs, 120, 0.98, marks=NOT_MET),
        ("asl", signs, 120, 0.96),
        ("asl", unseen_signers, 247, 0.99),
        ("asl-large", signs, 120, 0.98),
        ("asl-large", unseen_signers, 247, 0.99),
    ],
)
def test_accuracy_in_int8_with_float_within_two_pictures(name, read, count, least):
    pictures = read()
    answers = api.classify(name, *(example.image for example in pictures))
    assert len(pictures) == count
    assert ([answer.index for answer in answers] == pictures.targets).mean() >= least
    floats, int8 = float_and_int8_right(name, pictures)
    assert abs(floats - int8) <= 2


@pytest.mark.parametrize(
    ("place", "least"), [("webcam", 0.95), ("cluttered", 0.88), ("wall", 0.85)]
)
def test_strangers_hands_are_read(place, least):
    assert api.evaluate("asl", shared(f"data/hands/strangers/{place}")).accuracy >= least


def test_close_ups_are_read_with_no_finder():
    cluttered = shared("data/hands/strangers/cluttered")  # the fetched webcam set is cut otherwise
    assert api.evaluate("asl", cluttered, find=False).accuracy >= 0.83


def test_the_large_model_needs_no_finder_for_close_ups():
    cluttered = shared("data/hands/strangers/cluttered")
    assert api.evaluate("asl-large", cluttered, find=False).accuracy >= 0.9


def test_small_hands_are_found_across_a_room():
    assert api.evaluate("asl", shared("data/hands/rooms")).accuracy >= 0.57


def test_most_hands_at_a_webcam_are_accepted():
    result = api.evaluate("asl", shared("data/hands/strangers/webcam"))
    assert result.rejected <= 0.15 * result.count


def test_rooms_and_a_face_press_no_buttons():
    rooms = api.classify("asl", *shared("data/scenes/test").iterdir())
    assert sum(room.accepted for room in rooms) <= 0.05 * len(rooms)
    (face,) = api.classify("asl", get_sample_data("grace_hopper.jpg", asfileobj=False))
    assert not face.accepted


@pytest.mark.parametrize(
    "change",
    [lambda image: image[:, ::-1].copy(), lambda image: image // 4, lambda image: 255 - image],
    ids=["other hand", "dim light", "lighter than the wall"],
)
def test_either_hand_and_any_tone(change):
    pictures = unseen_signers()
    answers = api.classify("asl", *(change(example.image) for example in pictures))
    assert ([answer.index for answer in answers] == pictures.targets).mean() >= 0.95


def test_the_drawn_hands_of_the_demo_and_the_studio_are_accepted():
    for seed in range(7):
        answers = api.classify("asl", *(draw_hand(digit, seed=seed) for digit in range(6)))
        assert [answer.label for answer in answers if answer.accepted] == list("012345")
