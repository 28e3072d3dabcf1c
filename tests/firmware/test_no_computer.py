"""The ESP32-CAM's firmware, built for this computer against stand-ins for its core and camera."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from platformio.project.config import ProjectConfig

from bench.frames import Frame, Pixels
from convert.command.conversion import convert, write
from convert.command.request import Request
from host.inference.runner import HostRunner
from host.link.packets import Decoder, Packet
from host.virtual.lcd import Lcd
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.hardware.protocol import Kind
from kibinet.preprocess import Preprocess
from tests.support.boards.arduino import STRICT, tool
from tests.support.frames import picture_model

SUPPORT = Path(__file__).parents[1] / "support"
MENU = ("0: Default      ", "1: Simon Says   ")
EMPTY = np.full((240, 320, 3), 120, np.uint8)


def build(model, folder):
    """Of just the sources that `pio run` would take, after `kibinet convert`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write(convert(Request(model, board="esp32-cam")))
        listed = ProjectConfig(str(folder / "platformio.ini")).get("env", "build_src_filter")
    core = shutil.copytree(SUPPORT / "esp32_cam", folder / "core")
    shutil.copy(SUPPORT / "cameras/esp_camera.h", core)
    paths = [folder / ".kibinet/firmware" / entry.strip("+<>") for entry in listed]
    flags = *STRICT, "-DARDUINO", f"-I{core}", "-I.kibinet/model"
    tool("cc", *flags, "-c", *(path for path in paths if path.suffix == ".c"), cwd=folder)
    in_cpp = [core / "main.cpp", *(path for path in paths if path.suffix == ".cpp")]
    tool("c++", "-std=c++17", *flags, *in_cpp, *folder.glob("*.o"), cwd=folder)
    return folder / "a.out"


@pytest.fixture(scope="module")
def firmware(tmp_path_factory):
    return build("asl", tmp_path_factory.mktemp("esp32-cam"))


class Gadget:
    def __init__(self, process):
        self.process, self.lcd, self.sent = process, Lcd(), bytearray()

    def wants_frame(self):
        """Runs it until it does, or until its minute is over."""
        for line in self.process.stdout:
            match line.decode().split():
                case ["pins", microseconds, byte]:
                    pins = int(byte)
                    assert pins & 0x0A == 0x08, "the backlight is on, and R/W is low"
                    self.lcd.set_pins(int(microseconds) / 1e6, pins & 0xF1 | pins >> 1 & 2)
                case ["byte", byte]:
                    self.sent.append(int(byte))
                case ["frame"]:
                    return True
        return False

    def show(self, picture):
        self.process.stdin.write(Frame.of(picture, Pixels.RGB565).data.tobytes())
        self.process.stdin.flush()
        return self.wants_frame()

    def sign(self, digit):
        """Holds it up, away from the middle, until the LCD changes."""
        before = self.lcd.screen
        for turn in range(18):
            hand, left = draw_hand(digit, 120, seed=turn // 3), 190 if digit % 2 else 10
            assert self.show(np.pad(hand, ((60, 60), (left, 200 - left), (0, 0)), mode="edge"))
            if self.lcd.screen != before:
                return
        pytest.fail(f"A {digit} did not change {before}")


@contextmanager
def switched_on(firmware, backpack=0x27, from_host=b"", has_camera=True):
    settings = os.environ | {"BACKPACK": str(backpack), "FROM_HOST": from_host.hex()}
    settings |= {} if has_camera else {"NO_CAMERA": "1"}
    pipe = subprocess.PIPE
    with subprocess.Popen(firmware, stdin=pipe, stdout=pipe, env=settings) as process:
        gadget = Gadget(process)
        assert gadget.wants_frame() == has_camera
        yield gadget


def test_a_whole_game_goes_from_the_camera_to_the_lcd(firmware):
    with switched_on(firmware) as gadget:
        for _ in range(4):
            gadget.show(EMPTY)
        assert gadget.lcd.screen == MENU
        gadget.sign(1)
        for _ in range(5):
            gadget.sign(int(gadget.lcd.screen[0].removeprefix("Simon says:")))
        assert gadget.lcd.screen == ("Game over       ", "Correct      5/5")
        for _ in range(16):
            gadget.show(EMPTY)
        assert gadget.lcd.screen == MENU
        assert not gadget.sent


def test_any_classifier_of_pictures_shows_its_labels(tmp_path):
    model = picture_model(Preprocess(8, 8, contrast="signed", integer=True), labels=tuple("abc"))
    model = model.with_card(replace(model.card, app="label").with_head(threshold=0.0))
    (path := tmp_path / "colours.tflite").write_bytes(model.data)
    runner, shown = HostRunner(model), set()
    with switched_on(build(path, tmp_path)) as gadget:
        assert gadget.lcd.screen[0].strip() == "Ready"
        for colour in product((0, 255), repeat=3):
            gadget.show(frame := np.full((240, 320, 3), colour, np.uint8))
            shown.add(label := model.card.decide(runner.run(runner.prepare(frame))).label)
            assert gadget.lcd.screen[0].strip() == label
    assert len(shown) > 1


def test_a_missing_camera_is_named_on_the_lcd(firmware):
    with switched_on(firmware, has_camera=False) as gadget:
        assert gadget.lcd.screen == ("No camera found.", "Check its ribbon")


def test_the_other_kind_of_backpack_is_found(firmware):
    with switched_on(firmware, backpack=0x3F) as gadget:
        assert gadget.lcd.screen == MENU


def test_a_computer_takes_over_from_the_camera_and_needs_no_lcd(firmware):
    hello = Packet(Kind.HELLO, 9)
    with switched_on(firmware, backpack=0, from_host=hello.encode()) as gadget:
        frames = sum(1 for _ in iter(lambda: gadget.show(EMPTY), False))
    (reply,) = Decoder().feed(gadget.sent)
    assert reply.answers(hello)
    assert reply.payload.endswith("".join(MENU).encode())
    assert frames < 9
