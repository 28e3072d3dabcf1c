"""What `convert` and `inspect` say of frames and finders."""

import json

import pytest

from convert.__main__ import main as convert
from host.inspect import main as inspect
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_finder, load_model
from kibinet.preprocess import Preprocess
from tests.support.frames import picture_model
from tests.support.models.toy_models import mixing_model, red_finder, save_with_finder

SPEC = Preprocess(12, 12, "grey", contrast="soft", local_sigma=2, integer=True)


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    card = {"labels": ("[b]cat", "dog", "none"), "background": 2, "threshold": 0.7, "terms": "CC0"}
    return str(save_with_finder(picture_model(SPEC, **card), tmp_path))


def test_convert_gives_the_figures_with_frames_and_without(model, tmp_path, capsys):
    convert([model, "--board", "pico", "--out", "out", "--json"])
    said = capsys.readouterr()
    figures = json.loads(said.out)
    for key in ("flash_bytes", "ram_bytes", "cycles"):
        assert figures["frames"][key] > figures[key]
    assert "With model_classify and its finder, red.tflite" in said.err
    assert (tmp_path / "out/model_finder.c").exists()

    convert([model, "--board", "pico", "--out", "out", "--no-find"])
    assert not list(tmp_path.glob("out/model_finder*"))


def test_a_copy_keeps_its_finder(model, tmp_path):
    for folder in ("elsewhere", "."):
        convert([model, "--target", "tflite", "--out", folder])
        assert load_finder(load_model(tmp_path / folder / "model.tflite")).data == red_finder().data


def test_inspect_tells_the_card_and_every_boards_fit(model, capsys):
    inspect([model, "--json"])
    result = json.loads(capsys.readouterr().out)
    assert list(result["boards"]) == list(BOARDS)
    assert result["card"]["labels"][1] == "dog"
    assert result["boards"]["pico"]["frames"]["finder"] == "red.tflite"
    assert result["boards"]["uno"]["seconds"] > 0

    inspect([model, "--board", "uno"])
    text = " ".join(capsys.readouterr().out.split())
    for words in ("12 by 12 pixels of grey", "[b]cat, dog", "70% sure", "CC0", "uno Fits"):
        assert words in text
    assert "The finder is left out" not in text  # one so small fits
    inspect(["asl", "--board", "uno"])
    assert "The finder is left out" in " ".join(capsys.readouterr().out.split())


def test_inspect_takes_a_model_with_no_card_that_does_not_fit(tmp_path, capsys):
    (tmp_path / "large.tflite").write_bytes(mixing_model(1000, 40).data)
    inspect([str(tmp_path / "large.tflite"), "--board", "uno"])
    text = " ".join(capsys.readouterr().out.split())
    assert "1x1000 int8" in text
    assert "Does not fit" in text
    assert "bytes of flash" in text


@pytest.mark.parametrize("recorded", [True, False])
def test_an_export_leaves_the_files_of_one_with_a_longer_name(model, tmp_path, recorded):
    convert([model, "--target", "c", "--out", "out", "--name", "hand_finder", "--no-find"])
    if not recorded:
        (tmp_path / "out/.hand_finder.kibinet").unlink()
    first = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    convert([model, "--target", "c", "--out", "out", "--name", "hand", "--no-find"])
    assert {path: path.read_bytes() for path in first} == first


@pytest.mark.parametrize("names", [("hand_finder", "hand"), ("hand", "hand_finder")])
def test_an_export_stops_before_it_replaces_another_s_file(model, tmp_path, names):
    convert([model, "--target", "c", "--out", "out", "--name", names[0]])
    first = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    with pytest.raises(KibinetError, match=f"belongs to the output named '{names[0]}'"):
        convert([model, "--target", "c", "--out", "out", "--name", names[1]])
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == first
