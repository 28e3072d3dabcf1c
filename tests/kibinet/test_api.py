import inspect
import re
import subprocess
import sys

import numpy as np
import pytest

from kibinet import api
from kibinet.datasets.hands.drawn import draw_hand
from tests.support.datasets.shapes import write_tree
from tests.support.shared import shared


def test_convert_writes_only_where_it_is_told_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = api.convert("asl-mlp", "avr", board="uno", name="hands").program
    assert not list(tmp_path.iterdir())
    api.convert("asl-mlp", "avr", board="uno", name="hands", out="src")
    written = {path.name: path.read_text() for path in (tmp_path / "src").glob("hands*")}
    assert written == program.files


def test_classify_takes_files_and_arrays_and_a_board_agrees():
    photo = shared("data/hands/signs/test_signs/0_IMG_5942.jpg")
    for port in (None, "virtual"):
        results = api.classify("asl", photo, draw_hand(5), port=port)
        assert [(each.file, each.label) for each in results] == [(str(photo), "0"), ("", "5")]


@pytest.mark.parametrize("picture", [np.zeros((9, 9), np.uint8), np.zeros((9, 9, 3))])
def test_an_array_that_is_no_rgb_picture_is_refused(picture):
    with pytest.raises(api.KibinetError, match="RGB uint8"):
        api.classify("asl", picture)


@pytest.mark.parametrize(
    ("function", "arguments", "words"),
    [
        ("convert", {"format": "zip"}, "format cannot be 'zip': it must be one of source, arduino"),
        ("convert", {"app": "foo"}, "app cannot be 'foo': it must be one of simon, label"),
        ("convert", {"target": "x86"}, "x86"),
        ("convert", {"pixels": "half"}, "pixels cannot be 'half': it must be one of unit"),
        ("convert", {"ram": "8 pages"}, "'8 pages' is not a size"),
        ("convert", {"ram": 0}, "ram cannot be 0"),
        ("convert", {"flash": 2e4}, "flash cannot be 20000.0"),
        ("convert", {"calibration": [None]}, "calibration cannot be [None]"),
        ("convert", {"bord": "uno"}, "no argument 'bord'. Use model, target"),
        ("convert", {"labels": [b"a", b"b"]}, "labels cannot be"),
        ("convert", {"scale": 0.5}, "--scale"),
        ("evaluate", {"data": None}, "data cannot be"),
        ("replay", {"recording": "laps", "rows": slice(0, 9, 2)}, "rows cannot be"),
        ("train", {"epochs": 0}, "epochs cannot be 0"),
        ("train", {"seed": -1}, "seed cannot be -1"),
        ("train", {"max_ms": "fast"}, "max_ms cannot be 'fast'"),
        ("train", {"mirror": "no"}, "it must be True or False"),
        ("train", {"pedals": True}, "there is no such option"),
        ("train", {"finder": "hand-finder", "no_find": True}, "only one of finder and no_find"),
    ],
)
def test_a_wrong_argument_is_named(function, arguments, words):
    with pytest.raises(api.KibinetError, match=re.escape(words)):
        getattr(api, function)("images" if function == "train" else "asl-mlp", **arguments)


@pytest.mark.parametrize("name", sorted(set(api.__all__) - {"KibinetError"}))
def test_every_argument_is_checked(name):
    function = getattr(api, name)
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if not str(each).startswith("*")]
    needed = {each.name: "images" for each in named if each.default is each.empty}
    for each in named:
        with pytest.raises(api.KibinetError, match=r"cannot be 1j|task '1j"):
            function(**needed | {each.name: 1j}).__enter__()  # `connect` starts only then


@pytest.mark.parametrize("picture", [None, ["a.png"], b"\xff\xd8"])
def test_what_is_no_picture_is_refused(picture):
    with pytest.raises(api.KibinetError, match="a path or an RGB uint8 array"):
        api.classify("asl-mlp", picture)


def test_what_the_command_would_say_is_logged(tmp_path, caplog):
    assert api.evaluate("asl-mlp", write_tree(tmp_path, ["0/1.png", "O/1.png"])).count == 1
    assert "the model does not have: O." in caplog.text


def test_what_convert_would_say_is_logged(tmp_path, caplog):
    api.convert("asl-mlp", "avr", board="uno", out=tmp_path)
    assert "There is no model_classify" in caplog.text
    (tmp_path / ".model.kibinet").unlink()
    api.convert("asl-mlp", "c", out=tmp_path, calibration=tmp_path)
    assert "--calibration was not used" in caplog.text
    assert f"now in {tmp_path / 'earlier-1'}" in caplog.text


def test_evaluate_check_and_replay():
    assert api.evaluate("asl-mlp", shared("data/hands/signs")).count == 120
    assert api.check("asl-mlp", board="nano").exact
    drive = api.replay("steering", shared("data/driving/flat-clip"), slice(0, 100))
    assert drive.interventions == 0


def test_train_works_from_a_script_named_train(tmp_path):
    (tmp_path / "train.py").write_text(
        "import sys\n"
        "from kibinet import api\n"
        "print(api.train('asl-mlp', sys.argv[1:], steps=2).path.as_posix())\n"
    )
    data = shared("data/hands/signs"), shared("data/hands/digits")
    command = [sys.executable, "train.py", *data]
    done = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    assert (tmp_path / done.stdout.strip()).read_bytes()[4:8] == b"TFL3"


def test_a_user_s_module_in_the_way_is_named(tmp_path):
    (tmp_path / "convert.py").touch()
    script = "import convert; from kibinet import api; api.convert('asl')"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert "convert.py: kibinet needs the name 'convert'" in done.stderr
