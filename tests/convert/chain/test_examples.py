"""The Arduino library's sketches for frames."""

import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bench.frames import Frame, Pixels
from convert.command.conversion import convert, write
from convert.command.request import Request
from host.inference.runner import HostRunner
from host.virtual.avr import VirtualBoard
from kibinet.datasets.hands.drawn import draw_hand
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from tests.support.boards.arduino import STRICT, build_sketch, tool
from tests.support.frames import as_rgb, picture_model
from tests.support.models.toy_models import red_finder, save_with_finder

CAMERAS = Path(__file__).parents[2] / "support/cameras"
UNO = BOARDS["uno"]

TIMED = """
#include <Arduino.h>
#include <model.h>
static int read_pattern(void *context, uint8_t *to, size_t count) {
  uint8_t next = *(uint8_t *)context;
  while (count--) *to++ = next += 37;
  *(uint8_t *)context = next;
  return 0;
}
void setup() {
  Serial.begin(115200);
  uint8_t pattern = 0;
  model_answer answer;
  unsigned long start = micros();
  model_classify_stream(read_pattern, &pattern, 160, 120, MODEL_GREY, &answer);
  Serial.println(micros() - start);
}
void loop() {}
"""


def library(model, folder, **options):
    """Unpacked. Returns its folder."""
    write(convert(Request(model, format="arduino", out=folder, **options)))
    zipfile.ZipFile(folder / "model.zip").extractall(folder)
    return folder / "model"


def on_uno(library, text):
    """The simulator stops if the stack reaches the variables."""
    (library / "sketch.cpp").write_text(text)
    paths = [library / "sketch.cpp", *(library / "src").glob("model_avr*.[cS]")]
    built = build_sketch(UNO, paths, [f"-I{library / 'src'}"])
    assert len(built.image) <= UNO.flash
    port = VirtualBoard(replace(built, board=replace(UNO, baud=115_200)))
    port.timeout = 1
    return port


@pytest.fixture(scope="module")
def asl_library(tmp_path_factory):
    return library("asl", tmp_path_factory.mktemp("asl"), board="uno", find=False)


def test_an_uno_takes_a_frame_through_asl_in_320_ms(asl_library):
    with on_uno(asl_library, TIMED) as port:
        assert 100_000 < int(port.readline()) <= 320_000


def test_an_uno_reads_a_sign_from_its_serial_line(asl_library):
    sketch = (asl_library / "examples/model_stream/model_stream.ino").read_text()
    hand = np.pad(draw_hand(4, 120), ((0, 0), (20, 20), (0, 0)), mode="edge")
    frame, runner = Frame.of(hand, Pixels.GREY), HostRunner(load_model("asl"))
    with on_uno(asl_library, f"#include <Arduino.h>\n{sketch}") as port:
        assert port.readline() == b"Ready\r\n"
        port.write(b"!")
        unsent = frame.data.tobytes()
        while unsent:
            count = port.read(1)[0]
            port.write(unsent[:count])
            unsent = unsent[count:]
        label, percent = port.readline().decode().split()
    decision = runner.card.decide(runner.run(runner.prepare_box(as_rgb(frame), None)))
    assert label == "4"
    assert int(percent.rstrip("%")) == pytest.approx(100 * decision.confidence, abs=3)


def save_model(kind, folder):
    spec = Preprocess(8, 8, contrast="signed", integer=True)
    if kind == "classifier":
        return save_with_finder(picture_model(spec, labels=("a", "b", "c")), folder)
    (folder / "red.tflite").write_bytes(red_finder().data)
    return folder / "red.tflite" if kind == "finder" else "steering"


@pytest.mark.parametrize("kind", ["classifier", "finder", "regression"])
def test_the_camera_sketches_build_and_answer_against_stand_ins(kind, tmp_path):
    model = save_model(kind, tmp_path)
    folder, runner = library(model, tmp_path / "out"), HostRunner(load_model(model))
    tool("cc", *STRICT, "-c", *(folder / "src").glob("model_portable*.c"), cwd=tmp_path)
    sketches = [("esp32_cam", 240, CAMERAS), ("nano33_ov767x", 120, CAMERAS)]
    for name, height, camera in (*sketches, ("nano33_ov767x", 120, CAMERAS / "tinyml_kit")):
        (sketch,) = folder.glob(f"examples/model_{name}/model_{name}.ino")
        includes = f"-I{camera}", f"-I{folder / 'src'}", "-include", CAMERAS / "Arduino.h"
        objects = tmp_path.glob("*.o")
        tool("c++", "-std=c++11", *STRICT, *includes, *objects, "-xc++", sketch, cwd=tmp_path)
        cell = height // 6
        image = np.zeros((height, 8 * cell, 3), np.uint8)
        image[2 * cell : 3 * cell, 5 * cell : 6 * cell, 0] = 255
        frames = 3 * Frame.of(image, Pixels.RGB565).data.tobytes()
        first, *others = tool(tmp_path / "a.out", input=frames).decode().splitlines()
        assert others == [first, first]

        box = "Box {}, {} to {}, {}. ".format(*(cell * np.array([9, 3, 13, 7]) // 2))
        output = None if kind == "finder" else runner.run(runner.prepare(image))
        if kind == "regression":
            assert float(first) == pytest.approx(runner.dequantise(output)[0], abs=0.03)
        elif kind == "finder":
            assert first == box
        else:
            assert first.startswith(f"{box}{runner.card.decide(output).label} ")
