"""Real photos and real models, through the real firmware."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.program import Options
from host.inference.runner import HostRunner, open_runner
from host.inference.verify import check_virtual
from host.simon.game import ROUNDS
from host.simon.session import open_session
from kibinet.datasets.images import read_image
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from tests.support.micro import Micro, sample_inputs
from tests.support.models.graphs import random_dense_model, random_model
from tests.support.models.toy_models import mixing_model, stripe_model
from tests.support.shared import BENCH, shared


@pytest.fixture(scope="module")
def photos():
    paths = sorted(shared("data/hands/signs/test_signs").glob("*.jpg"))
    return [(int(path.name[0]), read_image(path)) for path in paths]


def test_every_test_photo_gives_tflite_micro_s_bytes_over_the_link(photos):
    model = load_model("asl-mlp")
    micro = Micro(model.data)
    with open_runner(model, "virtual", BOARDS["xplained-mini"]) as runner:
        for _, image in photos:
            values = runner.prepare(image)
            output = runner.run(values)
            assert output.tobytes() == micro.run([values])[0].tobytes()
        assert runner.link.faults == 0
    assert len(photos) == 120


@pytest.mark.parametrize(
    "model",
    [*map(random_dense_model, range(6)), *map(random_model, range(3))],
    ids=lambda m: m.name,
)
def test_random_models_give_tflite_micro_s_bytes_over_the_link(model):
    micro = Micro(model.data)
    with open_runner(model, "virtual", BOARDS["atmega1284p"]) as runner:
        for inputs in sample_inputs(runner.graph, 6):
            output = runner.run(np.concatenate(inputs, axis=None))
            assert np.array_equal(output, np.concatenate(micro.run(inputs), axis=None))


@pytest.mark.parametrize("name", ["asl", "asl-mlp"])
def test_a_whole_game_with_real_photos_is_read_from_the_lcd_s_pins(name, photos):
    host, by_digit = HostRunner(load_model(name)), defaultdict(list)
    for digit, image in photos:
        decision = host.card.decide(host.run(host.prepare(image)))
        if decision.index == digit and decision.confidence > (1 + host.card.threshold) / 2 - 0.02:
            by_digit[digit].append(image)
    with open_session(load_model(name), "virtual", BOARDS["xplained-mini"], live=False) as session:
        lcd, held = session.link.port.lcd, 1
        assert lcd.screen == ("0: Default      ", "1: Simon Says   ")
        session.see(by_digit[held].pop(), still=True)
        for played in range(1, ROUNDS):
            held = int(lcd.screen[0].removeprefix("Simon says:"))
            session.see(by_digit[held].pop(), still=True)
            assert lcd.screen[1] == f"Correct      {played}/{played}"
        session.see(by_digit[min({2, 3, 4} - {held, session.asked})].pop(), still=True)
        assert lcd.screen == ("Game over       ", "Incorrect    4/5")
        session.wait(4)
        assert lcd.screen[0] == "0: Default      "


@pytest.mark.parametrize(
    ("source", "board", "app", "target"),
    [
        ("stripes", "uno", "simon", "avr"),
        ("stripes", "mega2560", "label", "avr"),
        ("stripes", "atmega1284p", "generic", "avr"),
        ("mixing", "mega2560", "simon", "avr"),
        ("mixing", "nano", "generic", "avr"),
        ("mixing", "uno", "label", "c"),
        ("mlp", "xplained-mini", "simon", "avr"),
        ("cnn", "uno", "label", "avr"),
        ("strided", "mega2560", "generic", "avr"),
    ],
)
def test_reported_memory_is_never_less_than_measured_and_close_to_it(source, board, app, target):
    toys = {"stripes": stripe_model, "mixing": mixing_model}
    model = toys[source]() if source in toys else load_model(BENCH / f"{source}.tflite")
    program = compile_model(model, Options(target, BOARDS[board], app=app))
    measured = check_virtual(model, program, count=6)
    assert measured.exact
    assert measured.layers
    assert measured.ram_bytes <= program.ram_bytes
    if target == "avr":  # the stack of portable C is up to its compiler, so it gets an allowance
        assert program.ram_bytes <= 1.1 * measured.ram_bytes
    assert measured.flash_bytes <= program.flash_bytes


def test_a_model_that_fills_the_chip_can_still_be_profiled():
    program = compile_model(mixing_model(), Options("avr", BOARDS["uno"], app="generic"))
    full = replace(BOARDS["uno"], flash=program.flash_bytes)
    program = replace(program, options=replace(program.options, board=full))
    result = check_virtual(mixing_model(), program, count=1)
    assert result.exact
    assert result.layers
