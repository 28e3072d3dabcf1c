"""Our code in a builder and in simulators by other people. Our own might share our mistakes."""

import json
import os
import shutil
import zipfile
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from bench.cores import build_alone, run_on_core
from convert.command.conversion import convert, write
from convert.command.request import Request
from convert.compiler import compile_model
from convert.graph import reference
from convert.program import Options
from convert.read import read_graph
from convert.targets import best_target
from host.inference.runner import BoardRunner
from host.simon.session import BoardSession
from host.virtual import avr, connect_virtual
from host.virtual.avr import VirtualBoard
from host.virtual.avr_tools import Simulator
from host.virtual.build import Firmware, build_firmware
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from tests.support.boards.arduino import tool
from tests.support.boards.bootloader import ARDUINO, from_hex
from tests.support.models.graphs import random_model
from tests.support.models.networks import Network
from tests.support.native import cases
from tests.support.shared import BENCH

JS = Path(__file__).parents[1] / "support/js"

pytestmark = pytest.mark.skipif(
    not (
        os.environ.get("CI") or (shutil.which("arduino-builder") and (JS / "node_modules").exists())
    ),
    reason="needs scripts/setup --all, on Debian or Ubuntu",
)


@pytest.fixture
def in_avr8js(monkeypatch):
    simulator = Simulator("avr8js", ("node", str(JS / "uno.js")))
    monkeypatch.setattr(avr, "find_simulator", lambda: simulator)


def test_arduino_s_builder_builds_the_example_and_it_is_exact_in_avr8js(tmp_path, in_avr8js):
    write(convert(Request(BENCH / "cnn.tflite", format="arduino", out=tmp_path, name="digits")))
    zipfile.ZipFile(tmp_path / "digits.zip").extractall(tmp_path / "libraries")
    (build := tmp_path / "build").mkdir()
    tool(
        *("arduino-builder", "-compile", "-fqbn", "arduino:avr:uno", "-build-path", build),
        *("-hardware", ARDUINO.parents[1], "-hardware", "/usr/share/arduino-builder"),
        *("-tools", "/usr/bin", "-libraries", tmp_path / "libraries"),
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=9"),  # which Debian's compiler lacks
        tmp_path / "libraries/digits/examples/digits_example/digits_example.ino",
    )
    image = from_hex(build / "digits_example.ino.hex")
    with VirtualBoard(Firmware(replace(BOARDS["uno"], baud=115_200), image)) as port:
        port.timeout = 0.2
        assert port.read(1000).decode().splitlines()[2] == "Test pattern: exact"


def test_a_game_of_simon_is_played_from_pictures_in_avr8js(in_avr8js):
    model, seeds = load_model("asl"), count()
    with connect_virtual(build_firmware(model)) as link:
        runner = BoardRunner(model, link)
        session = BoardSession(runner, link, live=False, find=False)
        assert link.port.lcd.screen == ("0: Default      ", "1: Simon Says   ")
        session.press(1)
        while session.asked is not None and (seed := next(seeds)) < 15:
            seen = session.see(draw_hand(session.asked, seed=seed), still=True)
            (expected,) = reference.run(runner.graph, [seen.values])
            assert np.array_equal(seen.probabilities, runner.dequantise(expected.reshape(-1)))
            assert link.port.lcd.screen == link.screen
        first, second = link.port.lcd.screen
        assert (first, second[-2:], link.faults) == ("Game over       ", "/5", 0)
        assert int(second[-3]) >= 4


@pytest.mark.parametrize("channels", [34, 40, 64])
def test_a_long_window_of_four_bit_weights_is_exact_in_avr8js(channels, in_avr8js):
    """Its sums are split within a row, by a loop that must not rely on the half-carry flag."""
    rng = np.random.default_rng(0)
    weights = rng.integers(-7, 8, (8, 3, 3, channels))
    model = Network(3, 4, channels).conv(8, weights=weights).model()
    values = rng.integers(-128, 128, (3, 4, channels), dtype=np.int8)
    with connect_virtual(build_firmware(model)) as link:
        runner = BoardRunner(model, link)
        (expected,) = reference.run(runner.graph, [values])
        assert np.array_equal(runner.run(values).ravel(), expected.ravel())


@pytest.mark.parametrize("name", ["mlp", "cnn", "strided", 0, 1, 2])
def test_the_pico_s_kernels_are_exact_in_rp2040js_and_take_our_count_of_cycles(name):
    model = load_model(BENCH / f"{name}.tflite") if isinstance(name, str) else random_model(name)
    pico, graph = BOARDS["pico"], read_graph(model)
    files = compile_model(model, Options(best_target(pico), pico)).files
    inputs, expected = cases(model, graph, 2)
    size = sum(port.tensor.size for port in graph.inputs)
    image = build_alone(files, pico.processor)
    job = {
        "flash": image.flash.hex(),
        "symbols": image.symbols,
        "inputs": [inputs[at : at + size].hex() for at in range(0, len(inputs), size)],
        "output_bytes": sum(port.tensor.size for port in graph.outputs),
    }
    runs = json.loads(tool("node", JS / "pico.js", input=json.dumps(job).encode()))
    assert "".join(run["output"] for run in runs) == expected.hex()
    ours = run_on_core(files, pico.processor, inputs).cycles
    assert max(run["cycles"] for run in runs) == pytest.approx(ours, rel=0.02)
