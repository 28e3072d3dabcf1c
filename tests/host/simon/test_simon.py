"""SIMON's rules, on the chip and with no board."""

import random
from contextlib import contextmanager

import pytest

from host.simon.game import ROUNDS, Game
from host.simon.session import open_session
from host.virtual import connect_virtual
from host.virtual.avr import VirtualBoard
from host.virtual.build import build_firmware
from kibinet.errors import KibinetError
from tests.support.models.toy_models import stripe_model, stripes

MENU = ("0: Default      ", "1: Simon Says   ")
UNSURE = (2, 3)
FRAME_SECONDS = 0.2


@pytest.fixture(params=["no board", "chip", "host sends digits"])
def session(request):
    port = None if request.param == "no board" else "virtual"
    infer = "chip" if request.param == "chip" else "host"
    with open_session(stripe_model(), port, infer=infer, live=False) as opened:
        yield opened


def hold(session, *bright, frames=4):
    for _ in range(frames):
        session.see(stripes(*bright))
        session.wait(FRAME_SECONDS)


def ask_again(session):
    """Answer with another sign than 0, and begin a new game in place of a last round."""
    session.wait(2)
    session.press(1)
    while session.asked is None or session.screen[1].endswith(f"/{ROUNDS - 1}"):
        session.wait(2)
        session.press(1)


def test_a_game_keeps_score_and_ends_by_itself(session):
    assert session.screen == MENU
    hold(session, 1)
    assert session.screen[1] == "Score        0/0"
    held, score = 1, 0
    for played, right in enumerate([True, False, True, True, False], start=1):
        assert session.asked != held
        held = session.asked if right else min({2, 3, 4} - {session.asked, held})
        hold(session, held)
        score += right
        assert session.screen[1] == f"{'Correct' if right else 'Incorrect':13}{score}/{played}"
    assert session.screen[0] == "Game over       "
    session.wait(4)
    assert session.screen == MENU


def test_a_held_sign_is_one_input_even_through_unsure_frames(session):
    hold(session, 1)
    for _ in range(3):
        hold(session, 4, frames=6)
        hold(session, *UNSURE, frames=2)
    assert session.screen[1].endswith("/1")
    hold(session, 6, frames=8)  # the hand is lowered
    hold(session, 4)
    assert session.screen[1].endswith("/2")


def test_unsure_empty_and_passing_frames_are_no_input(session):
    hold(session, 0, 1)
    hold(session, 6)
    for sign in (0, 1, 0, 1):
        hold(session, sign, frames=1)
    assert session.screen == MENU


@pytest.mark.parametrize("mode", [0, 1])
def test_a_long_held_zero_returns_to_the_menu_and_stays_there(session, mode):
    hold(session, mode, frames=20)
    hold(session, 5)
    while session.asked == 0:
        ask_again(session)
    hold(session, 0, frames=6)
    assert session.screen != MENU
    hold(session, 0, frames=14)
    assert session.screen == MENU
    hold(session, 0, frames=20)
    assert session.screen == MENU


def test_a_zero_that_simon_asked_for_may_stay_up(session):
    while session.asked != 0:
        ask_again(session)
    hold(session, 0, frames=25)
    assert session.screen[1].startswith("Correct")
    assert session.asked is not None


def test_default_mode_shows_each_sign(session):
    assert session.press(0)[1] == "Hold 0 for menu "
    for sign in (3, 1, 5, 0, 2, 4):
        assert session.see(stripes(sign), still=True).screen[0] == f"I see: {sign}        "


def test_the_rules_with_no_board_are_the_chip_s():
    chance, modes = random.Random(0), set()
    with open_session(stripe_model(), "virtual", live=False) as chip:
        game = Game(draw=lambda held: chip.asked)
        for _ in range(150):
            sign, still = chance.choice([0, 0, 1, 2, 3, 4, 5, None]), chance.random() < 0.3
            for _ in range(chance.choice([1, 2, 4, 14])):
                chip.see(stripes(*UNSURE) if sign is None else stripes(sign), still=still)
                game.see(sign, chip.link.clock(), still=still)
                assert game.screen == chip.screen == chip.link.screen
                modes.add(chip.screen[0][:5])
                # On a grid that keeps clear of every time limit, where a tick could tip it.
                steps = chance.choice([1] * 9 + [8])
                chip.link.wait((chip.link.clock() // 0.275 + steps) * 0.275 - chip.link.clock())
                game.tick(chip.link.clock())
    assert len(modes) == 4


def questions(link):
    asked = [1]
    for _ in range(ROUNDS):
        link.send_digit(asked[-1])
        asked.append(int(link.port.lcd.screen[0][12]))
    return tuple(asked)


def test_games_differ_between_power_ups_even_with_the_same_timing():
    games = set()
    with connect_virtual(build_firmware(stripe_model())) as link:
        for _ in range(12):
            link.port.reset()
            link.wait(0.2)
            games.add(questions(link))
    assert len(games) >= 10
    assert {sign for game in games for sign in game[1:]} == set(range(6))


@contextmanager
def terminal():
    # With this seed Simon does not start by asking for 0, which may be held without leaving.
    with VirtualBoard(build_firmware(stripe_model()), seed=1) as board:
        board.timeout = 0.2
        board.read()
        yield board


@pytest.mark.parametrize(
    ("typed", "counts"),
    [(b"1", True), (b"1\r\n", True), (b"11", False), (b"x1", False), (b"1x", False), (b"7", False)],
)
def test_a_bare_digit_counts_only_with_silence_around_it(typed, counts):
    with terminal() as board:
        board.write(typed)
        assert board.read() == b""
        assert board.lcd.screen[0].startswith("Simon says") == counts


def test_a_repeating_key_is_a_held_sign():
    with terminal() as board:
        board.timeout = 1 / 30
        for key, repeats, screen in [(b"1", 30, "0/0"), (b"0", 30, "/1"), (b"0", 70, MENU[1])]:
            for _ in range(repeats):
                board.write(key)
                board.read()
            assert board.lcd.screen[1].endswith(screen)


def test_simon_refuses_a_model_of_other_classes():
    with pytest.raises(KibinetError, match="signs 0 to 5"):
        build_firmware(stripe_model(tuple("abcdefg")))
