"""What stands behind the hands that the readers learn from."""

import numpy as np
import pytest

from kibinet.datasets.hands import ALL_LABELS, NO_SIGN
from kibinet.datasets.pictures import Example, Pictures
from kibinet.preprocess.box import Box
from train.tasks.hands.backdrops import BESIDE_SHARE, Backdrops, Noise
from train.tasks.hands.data import HandSet
from train.tasks.hands.placement import FALSE_FIND

SIZE = 30, 38
WALL, HAND, SCENE = 40, 255, 100  # grey levels


def views(gesture):
    """Of one room with a bright hand, and one plain scene."""
    picture = np.full((300, 400, 3), WALL, np.uint8)
    picture[100:150, 120:160] = HAND
    room = Example(picture, 2, "room", f"{gesture}/room.jpg", boxes=(Box(120, 100, 160, 150),))
    scene = Example(np.full((200, 200, 3), SCENE, np.uint8), NO_SIGN, "scene", "scene.jpg")
    parts = (Pictures(ALL_LABELS, examples) for examples in ([], [room], [], [scene]))
    backdrops, rng = Backdrops(HandSet(*parts), SIZE, Noise(SIZE)), np.random.default_rng(0)
    return np.rint(255 * np.array([backdrops.any_scene(rng) for _ in range(300)]))


def test_a_room_stands_behind_most_hands_with_its_own_painted_out():
    seen = views("peace")
    of_room = seen.min(axis=(1, 2)) < SCENE
    assert seen.shape[1:] == SIZE[::-1]
    assert of_room.mean() == pytest.approx(BESIDE_SHARE, abs=0.08)
    assert seen[of_room].max() < (WALL + HAND) / 2  # the paint fades out at the rim of the box


@pytest.mark.parametrize("gesture", ["mute", FALSE_FIND])
def test_a_room_whose_box_holds_a_face_is_not_used(gesture):
    assert views(gesture).min() >= SCENE
