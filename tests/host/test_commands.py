"""The host's commands, as users call them."""

import io
import json
import queue
import random
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from convert.compiler import compile_model
from convert.graph import reference
from convert.output.project import write_project
from convert.program import Options
from host import check, classify, evaluate
from host.inference import verify
from host.inference.camera import Camera
from host.inference.runner import HostRunner
from host.simon import __main__ as simon
from host.virtual.build import build_firmware
from kibinet.datasets.images import read_image
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.system.command import run
from tests.support.boards.cable import plugged_in
from tests.support.micro import Micro, sample_inputs
from tests.support.models.graphs import random_model
from tests.support.models.toy_models import mixing_model, stripe_model, stripes
from tests.support.shared import BENCH, shared


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stripes.tflite").write_bytes(stripe_model().data)
    (tmp_path / "mixing.tflite").write_bytes(mixing_model().data)
    for sign in range(7):
        Image.fromarray(stripes(sign)).save(f"{sign}.png")
    Image.fromarray(stripes(2, 3)).save("unsure [手].PNG")
    return tmp_path


def as_json(main, capsys, *arguments):
    assert run(main, [*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("port", [[], ["--port", "virtual"]])
def test_classify_gives_the_top_five_and_the_card_s_verdict(port, capsys):
    files = ["4.png", "6.png", "unsure [手].PNG"]
    results = as_json(classify.main, capsys, "stripes.tflite", *files, *port)
    assert [(each["file"], each["index"], each["label"], each["accepted"]) for each in results] == [
        ("4.png", 4, "4", True),
        ("6.png", 6, "none", False),
        ("unsure [手].PNG", 2, "2", False),
    ]
    assert [guess["index"] for guess in results[2]["top"]] == [2, 3, 0, 1, 4]
    assert results[2]["confidence"] == pytest.approx(0.5, abs=0.01)


def test_classify_expands_wildcards_and_draws(capsys):
    assert run(classify.main, ["stripes.tflite", "[12].png", "--picture", "out/top.PNG"]) == 0
    assert capsys.readouterr().out.count("%") == 10
    assert Image.open("out/top.PNG").size == (900, 400)


def test_all_eight_exif_orientations_classify_alike(capsys):
    turns = [None, *Image.Transpose]
    for orientation, turn in zip((1, 2, 4, 6, 3, 8, 5, 7), turns, strict=True):
        upright, exif = Image.fromarray(stripes(1)), Image.Exif()
        exif[0x0112] = orientation
        (upright if turn is None else upright.transpose(turn)).save(
            f"e{orientation}.jpg", exif=exif
        )
    results = as_json(classify.main, capsys, "stripes.tflite", "e?.jpg")
    assert [each["index"] for each in results] == [1] * 8


@pytest.mark.parametrize(
    ("main", "arguments", "message"),
    [
        (classify.main, "stripes.tflite missing.jpg", "missing.jpg: no such file"),
        (classify.main, "stripes.tflite mixing.tflite", "mixing.tflite: not a picture"),
        (classify.main, "mixing.tflite 1.png", "not a classifier"),
        (classify.main, "1.png 1.png", "1.png: not a TFLite model"),
        (classify.main, "stripes.tflite 1.png --picture 1.png", "Choose another name"),
        (classify.main, "stripes.tflite 1.png --board teensy", "Unknown board"),
        (evaluate.main, "stripes.tflite --data missing", "missing"),
        (simon.main, "--model stripes.tflite --images 1.png 9.png", "9.png: no such file"),
        (check.main, "stripes.tflite --port missing --upload", "--board"),
    ],
)
def test_bad_input_gets_one_message(main, arguments, message, capsys):
    assert run(main, arguments.split()) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out


@pytest.mark.parametrize("port", [[], ["--port", "virtual"]])
def test_evaluate_counts_right_rejected_and_wrong(port, folder, capsys):
    for label, bright in [("1", [1]), ("2", [2, 3]), ("3", [2, 3]), ("4", [5]), ("none", [6])]:
        (folder / "data" / label).mkdir(parents=True)
        Image.fromarray(stripes(*bright)).save(f"data/{label}/a.png")
    result = as_json(evaluate.main, capsys, "stripes.tflite", "--data", "data", *port)
    assert [result[key] for key in ("count", "accuracy", "rejected", "wrong_accepted")] == [
        5,
        0.6,
        3,
        1,
    ]


def test_check_measures_each_layer(capsys):
    model = str(BENCH / "cnn.tflite")
    result = as_json(check.main, capsys, model, "--port", "virtual")
    assert result["exact"]
    assert all(layer["cycles"] > 6 * layer["macs"] for layer in result["layers"])
    # The chip's timer and the simulator count independently; the schedule itself is in no layer.
    in_layers = sum(layer["cycles"] for layer in result["layers"])
    assert in_layers == pytest.approx(result["cycles"], rel=0.1)


def test_check_names_the_first_layer_that_differs(monkeypatch, capsys):
    def compile_another(model, options):
        """Code for the real weights, checked against a second layer with other ones."""
        program = compile_model(model, options)
        first, second, *rest = program.graph.layers
        layers = (first, replace(second, weights=~second.weights), *rest)
        return replace(program, graph=replace(program.graph, layers=layers))

    monkeypatch.setattr(verify, "compile_model", compile_another)
    assert run(check.main, ["asl-mlp", "--port", "virtual", "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert not result["exact"]
    assert result["layers"][0]["exact"]
    assert result["first_difference"] == result["layers"][1]["name"]


def test_a_real_board_keeps_its_firmware_and_its_model_is_recognised(folder, capsys):
    model = stripe_model()
    write_project(model, compile_model(model, Options("avr", BOARDS["uno"], app="simon")), folder)
    with plugged_in(build_firmware(model)) as cable:
        result = as_json(check.main, capsys, "stripes.tflite", "--port", cable.device)
        assert (result["exact"], result["cycles"]) == (True, None)
        assert run(simon.main, ["--port", cable.device, "--images", "1.png"]) == 0
        assert "Simon says" in capsys.readouterr().out
        assert run(simon.main, ["--port", cable.device, "--model", "asl-mlp"]) == 1
        assert "not asl-mlp. Run `kibinet convert asl-mlp" in capsys.readouterr().err


@pytest.mark.parametrize("port", [[], ["--port", "virtual"]])
def test_simon_shows_files_and_four_zeros_are_a_long_hold(port, capsys):
    files = ["0.png", "3.png", *["0.png"] * 4]
    assert run(simon.main, ["--model", "stripes.tflite", *port, "--images", *files]) == 0
    first_rows = [line[1:17].strip() for line in capsys.readouterr().out.splitlines()[2::5]]
    assert first_rows == ["0: Default", "I see: 0", "I see: 3", *["I see: 0"] * 3, "0: Default"]


def test_simon_asks_for_files_and_survives_a_wrong_one(monkeypatch, capsys):
    typed = "0\nnothing.png\n& '5.png'\nunsure\\ [手].PNG\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    assert run(simon.main, ["--model", "stripes.tflite"]) == 0
    printed = capsys.readouterr().out
    for text in ("nothing.png: no such file", "I see: 5", "unsure, nearest to 2"):
        assert text in printed


def test_the_demo_wins_a_game_with_drawn_hands(capsys):
    random.seed(0)  # of the virtual board's EEPROM, and so of the game
    assert run(simon.main, ["--port", "virtual", "--demo"]) == 0
    assert "Correct      5/5" in capsys.readouterr().out


class FakeCapture:
    """A camera whose driver queues every frame. None unplugs it."""

    def __init__(self, monkeypatch, opens=True):
        self.frames, self.isOpened = queue.Queue(), lambda: opens
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: self)

    def read(self):
        frame = self.frames.get()
        return frame is not None, frame

    def release(self):
        self.frames = None


def test_a_slow_reader_gets_the_newest_frame_in_a_file_s_colours(monkeypatch):
    photo = next(shared("data/hands/signs/test_signs").glob("*.jpg"))
    Image.open(photo).save("photo.png")
    capture = FakeCapture(monkeypatch)
    for frame in [stripes(1), stripes(2), cv2.imread("photo.png"), None]:
        capture.frames.put(frame)
    with Camera() as camera:
        while capture.frames:
            time.sleep(0.01)
        runner = HostRunner(load_model("asl-mlp"))
        assert np.array_equal(runner.prepare(camera.read()), runner.prepare(read_image(photo)))
        with pytest.raises(KibinetError, match="stopped sending"):
            camera.read()


def test_simon_plays_from_a_camera(monkeypatch, capsys):
    capture, end = FakeCapture(monkeypatch), time.monotonic() + 3
    capture.read = lambda: time.sleep(0.03) or (time.monotonic() < end, stripes(1))
    assert run(simon.main, ["--model", "stripes.tflite", "--camera"]) == 1
    assert "Simon says" in capsys.readouterr().out


def test_a_missing_camera_gets_its_remedy(monkeypatch, capsys):
    FakeCapture(monkeypatch, opens=False)
    assert run(simon.main, ["--camera", "3"]) == 1
    assert "Camera 3 cannot be opened" in capsys.readouterr().err


def test_any_model_that_compiles_runs_on_the_host():
    """LiteRT refuses some of these, miscomputes others, and crashes on one."""
    for model in map(random_model, range(120)):
        runner = HostRunner(model)
        inputs = next(iter(sample_inputs(runner.graph, 1)))
        expected = np.concatenate(Micro(model.data).run(inputs), axis=None)
        assert np.array_equal(runner.run(np.concatenate(inputs, axis=None)), expected)


def test_litert_stays_within_a_few_steps_of_the_chip():
    runner = HostRunner(load_model("asl-mlp"))
    for path in sorted(shared("data/hands/signs/test_signs").glob("*.jpg"))[::6]:
        values = runner.prepare(read_image(path))
        exact = reference.run(runner.graph, [values])[0].reshape(-1)
        assert np.abs(runner.run(values).astype(int) - exact).max() <= 16


def test_inference_never_imports_tensorflow():
    script = (
        "import sys; from host import check, classify, evaluate; from host.simon import play;"
        "classify.main(['asl-mlp', '1.png']); "
        "assert 'ai_edge_litert.interpreter' in sys.modules and 'tensorflow' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
