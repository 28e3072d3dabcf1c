"""SIMON from whole pictures of rooms, through the real firmware."""

import cv2
import numpy as np

from host.inference.classifiers import classify
from host.inference.runner import HostRunner
from host.simon.game import ROUNDS
from host.simon.session import open_session
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.datasets.images import read_image
from kibinet.model.file import load_model
from tests.support.shared import shared

MOST_FRAMES = 12  # for one sign: the box may wait for the last hand, and the sign must be steady


def surest(sign, pictures, finding, blind):
    """Of those that are missed without the finder, the one whose sign is clearest."""
    missed = [image for image in pictures if classify(blind, image).index != sign]
    return max(missed, key=lambda image: finding.run(finding.prepare(image))[sign])


def with_drawn_zero(room, seed):
    """No picture of a room has a 0."""
    room, side = cv2.resize(room, (640, 360)), 180
    room[-side:, :side] = draw_hand(0, side, seed)
    return room


def test_a_whole_game_from_a_cameras_whole_pictures():
    finding, blind = HostRunner(load_model("asl")), HostRunner(load_model("asl"))
    blind.finder = None
    scenes = [read_image(path) for path in sorted(shared("data/scenes/test").glob("lobby_0*"))]
    empty = max(scenes, key=lambda image: finding.run(finding.prepare(image))[-1])
    rooms = [[with_drawn_zero(empty, seed) for seed in range(4)]]
    rooms += [map(read_image, sorted(shared(f"data/hands/rooms/{n}").iterdir())) for n in "12345"]
    shown = [surest(sign, pictures, finding, blind) for sign, pictures in enumerate(rooms)]
    rng = np.random.default_rng(0)

    def frame(image):
        return (image + rng.integers(-3, 4, image.shape)).clip(0, 255).astype(np.uint8)

    with open_session(load_model("asl"), "virtual", live=False) as session:
        lcd = session.link.port.lcd

        def sign(digit):
            before = lcd.screen
            for _ in range(MOST_FRAMES):
                prediction = session.see(frame(shown[digit]))
                if lcd.screen != before:
                    return prediction
            raise AssertionError(f"a {digit} did not count")

        for _ in range(3):
            assert not session.see(frame(empty)).decision.accepted
        assert lcd.screen[0] == "0: Default      "
        sign(1)
        for played in range(1, ROUNDS + 1):
            assert sign(session.asked).box is not None
            assert lcd.screen[1] == f"Correct      {played}/{played}"
        assert lcd.screen[0] == "Game over       "
