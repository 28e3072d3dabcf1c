"""An AVR board that reads its own camera, in the simulator."""

from dataclasses import replace
from functools import cache
from itertools import count, product

import cv2
import numpy as np
import pytest

from convert.command.conversion import convert
from convert.command.request import Request
from convert.compiler import compile_chain
from convert.program import Options
from host.inference.runner import BoardRunner, HostRunner
from host.link import HELLO_WAIT, Link
from host.simon.camera import CameraSession
from host.simon.session import open_session
from host.studio.play.classifying import Classifying
from host.studio.play.messages import Kind
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_firmware, build_program
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.datasets.images import read_image
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model, with_finder
from kibinet.preprocess import Preprocess
from tests.support.frames import picture_model
from tests.support.models.toy_models import red_finder
from tests.support.shared import shared

MENU = ("0: Default      ", "1: Simon Says   ")
UNO = BOARDS["uno"]


@cache
def asl_uno():
    model = load_model("asl-uno")
    program = convert(Request("asl-uno", board="uno")).program
    return model, program, build_program(model, program)


@pytest.fixture
def session():
    model, _, firmware = asl_uno()
    with VirtualBoard(firmware, seed=1) as board:
        yield CameraSession(model, board, "simon", live=False)


def to_one_side(digit, seed):
    hand = draw_hand(digit, 150, seed=seed)
    left = 165 if digit % 2 else 5
    return np.pad(hand, ((50, 40), (left, 170 - left), (0, 0)), mode="edge")


def test_a_whole_game_goes_from_the_camera_to_the_lcd(session):
    seeds = count()

    def sign(digit):
        before = session.screen
        for _ in range(4):
            picture = to_one_side(digit, next(seeds))
            box = session.see(picture, still=True).box
            if session.screen != before:
                assert (box.left + box.right > picture.shape[1]) == digit % 2
                return
        pytest.fail(f"A {digit} did not change {before}")

    assert session.screen == MENU
    sign(1)
    for _ in range(5):
        sign(session.asked)
    assert session.screen == ("Game over       ", "Correct      5/5")


def test_the_lcd_agrees_with_the_computer_within_a_second_and_the_stated_memory(session):
    _, program, firmware = asl_uno()
    paths = sorted(shared("data/hands/strangers/webcam").rglob("*.jpg"))
    assert session.press(0)[0].startswith("I see")
    shown = set()
    for path in paths[:: len(paths) // 11]:
        seen = session.see(read_image(path))
        is_sign = seen.decision.accepted
        assert seen.screen[0].strip() == f"I see: {seen.decision.label if is_sign else '-'}"
        assert seen.seconds <= 1
        shown.add(seen.screen[0])
    assert len(shown) > 3
    assert program.frames.finder == "hand-finder-uno"
    assert 0 <= program.flash_bytes - len(firmware.image) < 500
    assert 0 <= program.ram_bytes - firmware.static_bytes - session.board.stack_bytes < 50


def test_a_computer_takes_over_in_the_middle_of_a_frame(session):
    session.wait(0.3)
    link = Link(session.board, session.board.clock)
    start = link.clock()
    link.refresh()
    assert link.clock() - start < HELLO_WAIT
    model, captures = asl_uno()[0], session.board.camera.captures
    values = np.random.default_rng(0).integers(-128, 128, model.card.preprocess.shape, np.int8)
    assert (BoardRunner(model, link).run(values) == HostRunner(model, exact=True).run(values)).all()
    link.wait(1)
    assert session.board.camera.captures == captures


def test_the_studio_shows_its_pictures_to_the_camera(session):
    playing, (_, picture) = Classifying(session), cv2.imencode(".png", to_one_side(1, 0)[..., ::-1])
    assert playing.greeting()["finds"]
    answer = playing.answer(Kind.FILE, b"one.png/" + picture.tobytes())
    assert answer["prediction"]["label"] == "1"
    assert answer["asked"] is not None
    assert playing.answer(Kind.DIGIT, bytes([answer["asked"]]))["screen"][1].startswith("Correct")


def test_a_missing_camera_is_named_on_the_lcd():
    with VirtualBoard(replace(asl_uno()[2], has_camera=False)) as board:
        Link(board, board.clock).wait(0.5)
        assert board.lcd.screen == ("No camera found.", "Check its wires.")


def colours_model(finder=None):
    spec = Preprocess(8, 8, contrast="signed", integer=True)
    model = picture_model(spec, labels=tuple("abc"), threshold=0.0)
    picture = with_finder(model.card.front_end, finder)
    return model.with_card(replace(model.card, front_end=picture, app="label", camera=True))


@pytest.mark.parametrize(
    ("board", "finder"), [("nano", None), ("mega2560", red_finder()), ("atmega1284p", red_finder())]
)
def test_any_classifier_of_pictures_shows_its_labels(board, finder):
    model, shown = colours_model(finder), set()
    with open_session(model, "virtual", BOARDS[board], live=False) as session:
        for colour in product((0, 255), repeat=3):
            seen = session.see(np.full((30, 40, 3), colour, np.uint8))
            assert seen.screen[0].strip() == seen.decision.label
            shown.add(seen.decision.label)
        program = compile_chain(model, Options("avr", BOARDS[board], app="label"))
        firmware = session.board.firmware
        assert len(firmware.image) <= program.flash_bytes
        assert firmware.static_bytes + session.board.stack_bytes <= program.ram_bytes
    assert len(shown) > 1


def test_the_camera_is_there_only_when_the_card_or_the_user_asks(tmp_path):
    model = colours_model()
    model = model.with_card(replace(model.card, camera=False))
    (path := tmp_path / "colours.tflite").write_bytes(model.data)
    assert not build_firmware(model).has_camera
    assert convert(Request(path, board="uno", camera=True)).program.options.arducam
    for wrong in {"board": "pico"}, {"out": tmp_path}, {"app": "generic"}:
        with pytest.raises(KibinetError, match="--camera is for"):
            convert(Request(path, camera=True, **wrong))


def test_a_plain_export_for_an_uno_has_the_finder():
    program = compile_chain(load_model("asl-uno"), Options("avr", UNO))
    assert program.frames.finder == "hand-finder-uno"
    assert "int model_classify_rewindable(" in program.files["model.h"]
