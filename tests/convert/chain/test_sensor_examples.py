"""The Arduino library's sketches for sound and motion, on recorded samples."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from convert.command.conversion import convert, write
from convert.command.request import Request
from convert.output.exports.sensors import from_imu
from host.virtual.avr import VirtualBoard
from kibinet.hardware.boards import BOARDS
from tests.support.boards.arduino import STRICT, build_sketch, tool
from tests.support.streams import SMALL_SOUND, TILT, beep, pitch_model, shake_model, timeline

SUPPORT = Path(__file__).parents[2] / "support"
UNO = BOARDS["uno"]
# Raw numbers of an IMU: at rest, and then pushed one way and the other along x.
PUSHES = np.repeat([[0], [12_000], [-12_000]], 80, axis=0) * (1, 0, 0, 0, 0, 0)


def library(model, folder, samples, **options):
    (folder / "given.tflite").write_bytes(model.data)
    write(convert(Request(folder / "given.tflite", format="platformio", out=folder, **options)))
    (folder / "model/src/samples.h").write_text(
        f"#define RECORDING {','.join(map(str, samples.ravel()))}\n"
    )
    return folder / "model"


def sketch_of(folder, name):
    return folder / f"examples/model_{name}/model_{name}.ino"


def on_this_computer(folder, name):
    tool("cc", *STRICT, "-c", *(folder / "src").glob("model_portable*.c"), cwd=folder)
    includes = [f"-I{each}" for each in (SUPPORT / "sensors", SUPPORT / "cameras", folder / "src")]
    sources = *folder.glob("*.o"), "-include", "Arduino.h", "-xc++", sketch_of(folder, name)
    tool("c++", "-std=c++11", *STRICT, *includes, *sources, cwd=folder)
    return [line.split()[0] for line in tool(folder / "a.out").decode().splitlines()]


def on_uno(folder, name, count, preamble=""):
    """The simulator stops if the stack reaches the variables."""
    text = f"#include <Arduino.h>\n{preamble}\n{sketch_of(folder, name).read_text()}"
    (folder / "sketch.cpp").write_text(text)
    paths = [folder / "sketch.cpp", *(folder / "src").glob("model_avr*.[cS]")]
    built = build_sketch(UNO, paths, [f"-I{folder / 'src'}", f"-I{SUPPORT / 'sensors'}"])
    assert len(built.image) <= UNO.flash
    with VirtualBoard(replace(built, board=replace(UNO, baud=115_200))) as port:
        port.timeout = 4
        return [port.readline().decode().partition(" ")[0] for _ in range(count)]


def test_the_microphone_sketches_report_each_beep(tmp_path):
    samples = timeline(5, {1: beep(500), 2.5: beep(3000)})
    folder = library(pitch_model(), tmp_path, samples)
    for name in "nano33_microphone", "esp32_i2s":
        assert on_this_computer(folder, name) == ["low", "high"]


def test_an_uno_hears_a_beep_on_its_adc(tmp_path):
    samples = timeline(1, {0.4: beep(3000, 0.5, 8000)}, 8000)
    folder = library(pitch_model(SMALL_SOUND), tmp_path, samples, board="uno")
    assert on_uno(folder, "uno_microphone", 1, '#include "adc.h"') == ["high"]


def test_the_motion_sketches_report_each_push(tmp_path):
    folder = library(shake_model(), tmp_path, PUSHES)
    assert on_this_computer(folder, "nano33_imu") == ["up", "down"]
    assert on_uno(folder, "uno_mpu6050", 2) == ["up", "down"]


@pytest.mark.parametrize(
    ("channels", "reach", "expected"),
    [
        ("1 2 3", 2, "acceleration[0], acceleration[1], acceleration[2]"),
        ("accZ accel_ms2_x", 30, "acceleration[2] * 9.81f, acceleration[0] * 9.81f"),
        ("gY gyro_z", 500, "rotation[1], rotation[2]"),
        ("gyrX", 6, "rotation[0] / 57.3f"),
    ],
)
def test_a_sketch_guesses_the_axes_and_units_of_the_training_files(channels, reach, expected):
    names = tuple(channels.split())
    front_end = replace(TILT, channels=names, ranges=((-reach, reach),) * len(names))
    assert ", ".join(from_imu(front_end)) == expected
