"""What stands behind the hands that the finders and the readers learn from."""

import numpy as np
import pytest

from kibinet.datasets.hands import ALL_LABELS, NO_SIGN, hagrid
from kibinet.datasets.pictures import Example, Pictures
from kibinet.preprocess.box import Box
from train.tasks.hands.backdrops import BESIDE_SHARE, Backdrops, Noise
from train.tasks.hands.data import HandSet
from train.tasks.hands.finder import VIEW
from train.tasks.hands.finder_scenes import LAPTOP_SHARE, Scenes
from train.tasks.hands.people import People
from train.tasks.hands.placement import FALSE_FIND

SIZE = 30, 38
WALL, HAND, SCENE = 40, 255, 100  # grey levels
KNOWN = "00005c9c-0000"  # its face's middle is at 53.1% across and 30.5% down, and 25.4% wide
FACE = Box(161, 41, 263, 143)  # that, in a picture of 400 x 300
GREEN = 0, 160, 0  # no skin that the scenes would choose by themselves


def room(gesture="peace", group=KNOWN, skin=WALL):
    """A person with a bright hand."""
    picture = np.full((300, 400, 3), WALL, np.uint8)
    picture[FACE.top : FACE.bottom, FACE.left : FACE.right] = skin
    picture[100:150, 80:120] = HAND
    return Example(picture, 2, group, f"{gesture}/room.jpg", boxes=(Box(80, 100, 120, 150),))


def hand_set(room, close_ups=()):
    scene = Example(np.full((200, 200, 3), SCENE, np.uint8), NO_SIGN, "scene", "scene.jpg")
    return HandSet(*(Pictures(ALL_LABELS, list(part)) for part in (close_ups, [room], [], [scene])))


def views(room):
    backdrops, rng = Backdrops(hand_set(room), SIZE, Noise(SIZE)), np.random.default_rng(0)
    return np.rint(255 * np.array([backdrops.any_scene(rng) for _ in range(300)]))


def test_a_room_stands_behind_most_hands_with_its_own_painted_out():
    seen = views(room())
    of_room = seen.min(axis=(1, 2)) < SCENE
    assert seen.shape[1:] == SIZE[::-1]
    assert of_room.mean() == pytest.approx(BESIDE_SHARE, abs=0.08)
    assert seen[of_room].max() < (WALL + HAND) / 2  # the paint fades out at the rim of the box


@pytest.mark.parametrize("gesture", ["mute", FALSE_FIND])
def test_a_room_whose_box_holds_a_face_is_not_used(gesture):
    assert views(room(gesture)).min() >= SCENE


def test_a_person_is_known_by_their_face_and_its_colour():
    rooms = Pictures(ALL_LABELS, [room(skin=GREEN), room(group="unknown")])
    assert hagrid.face_of(rooms[1]) is None
    people = People(rooms)
    person = people.any(np.random.default_rng(0))
    assert (len(people), person.face, tuple(person.skin)) == (1, FACE, GREEN)


def test_most_pasted_hands_have_the_skin_of_the_person_behind_them():
    no_hand_to_cut = Example(np.full((64, 64, 3), SCENE, np.uint8), 5, "", "wall.jpg")
    scenes, rng = (
        Scenes(hand_set(room(skin=GREEN), [no_hand_to_cut]), VIEW),
        np.random.default_rng(0),
    )

    def is_green():
        view, ((left, top, right, bottom),) = scenes.scene(0, scenes.size, rng)
        red, green, _ = view[round(0.3 * top + 0.7 * bottom), round((left + right) / 2)].tolist()
        return green > 2 * red

    assert np.mean([is_green() for _ in range(200)]) == pytest.approx(LAPTOP_SHARE, abs=0.1)
