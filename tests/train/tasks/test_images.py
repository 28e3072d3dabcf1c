"""The user's own classes."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bench.frames import Frame, Pixels, run_frames
from convert.compiler import compile_chain
from convert.program import Options
from kibinet.datasets import hands
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model
from kibinet.system.command import run
from tests.support.datasets.shapes import draw_shape, png, write_tree
from tests.support.shared import shared
from train import pipeline
from train.__main__ import main
from train.cost import cost_on
from train.sizing import best_that_fits, untrained
from train.task import Request
from train.tasks import images


def classes(folder, count=6, labels=("a", "b")):
    return write_tree(folder, [f"{label}/{at}.png" for label in labels for at in range(count)])


def describe(folder, **options):
    return images.describe(Request("images", [folder]), **options)


def test_forty_pictures_of_three_signs_give_an_uno_model_that_knows_other_signers(tmp_path, capsys):
    signs = hands.read_digits(list_files(shared("data/hands/digits")), digits=(7, 8, 9))
    signers = list(dict.fromkeys(example.group for example in signs))
    for example in signs:
        place = signers.index(example.group)
        if place < 40 or place >= 130:
            part = "train" if place < 40 else "test"
            folder = tmp_path / "data" / part / signs.labels[example.target] / str(place)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / example.source.path.name).write_bytes(example.source.read())
    command = ["images", "--data", tmp_path / "data", "--board", "uno", "--out", tmp_path]
    assert run(main, [*map(str, command), "--epochs", "10", "--events"]) == 0
    events = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [event["epoch"]["epoch"] for event in events if event["epoch"]] == list(range(1, 11))
    result = events[-1]["result"]
    assert result["figures"]["test"]["count"] > 200
    assert result["figures"]["test"]["int8_accuracy"] >= 0.85
    assert (result["cost"]["board"], result["cost"]["fits"]) == ("uno", True)
    card = load_model(result["model"]).card
    assert (card.labels, card.app) == (("7", "8", "9"), "label")
    assert "Cost on the chip" in (tmp_path / "images.html").read_text("utf-8")


def test_the_best_network_within_a_time_is_chosen(tmp_path):
    pipeline.require_tensorflow()
    task, sizes = describe(classes(tmp_path), max_ms=100), images.NARROW_SIZES
    size = sizes.index(best_that_fits(task).architecture)
    chosen, better = (
        cost_on(task.board, untrained(replace(task, architecture=sizes[at])))
        for at in (size, size - 1)
    )
    assert chosen.worst_milliseconds <= 100 < 1.08 * better.worst_milliseconds
    with pytest.raises(KibinetError, match=r"smallest needs .* about \d+ ms.*--max-ms"):
        best_that_fits(replace(task, architecture=sizes[-2], smaller=sizes[-1:], max_ms=1))


def test_the_best_network_for_an_uno_takes_a_frame_in_320_ms(tmp_path):
    pipeline.require_tensorflow()
    task, uno = best_that_fits(describe(classes(tmp_path, 34, labels="abc"))), BOARDS["uno"]
    assert task.architecture == images.NARROW_SIZES[0]
    assert task.recipe.four_bit_layers
    program = compile_chain(untrained(task), Options("avr", uno, library=True))
    frame = Frame.of(np.tile(draw_shape(0, 0, 120), (1, 2, 1))[:, :160].copy(), Pixels.GREY)
    assert run_frames(program, [frame], 4).cycles <= 0.32 * uno.clock


def test_pictures_as_people_have_them_all_load_upright(tmp_path):
    upright = np.zeros((90, 60, 3), np.uint8)
    upright[:45] = 255
    image, exif = Image.fromarray(upright), Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    clear = image.convert("RGBA")
    clear.paste((0, 0, 0, 0), (0, 0, 60, 45))
    folder = classes(tmp_path, labels=["b"]) / "Käse 奶酪"
    folder.mkdir()
    image.rotate(90, expand=True).save(folder / "phone.JPG", exif=exif)
    clear.save(folder / "alpha.PNG")
    image.convert("L").resize((600, 900)).save(folder / "grau ü.bmp")
    image.convert("CMYK").save(folder / "print.jpeg")
    image.save(folder / "web.webp")
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "notes.txt").write_bytes(b"words")
    data = describe(tmp_path).data
    assert data.train.labels == ("b", "Käse 奶酪")
    loaded = [one.image for one in data.train + data.validation if one.target == 1]
    assert len(loaded) == 5
    assert all(one[:24].min() > 230 and one[-24:].max() < 25 for one in loaded)


def test_every_corrupt_picture_is_named(tmp_path):
    whole = io.BytesIO()
    Image.fromarray(draw_shape(0, 0, 200)).save(whole, "jpeg")
    (classes(tmp_path) / "a/cut.jpg").write_bytes(whole.getvalue()[:900])
    (tmp_path / "b/empty.png").write_bytes(b"")
    with pytest.raises(KibinetError, match=r"cut\.jpg: cannot read.*\n.*empty\.png: not a picture"):
        describe(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["1.png", "2.png"], "no class folders.*Make a folder of pictures for each"),
        (["cat/1.png"], "only the class 'cat'"),
        (["cat/1.png", "dog/1.png", "dog/2.png"], r"'cat' \(1\), 'dog' \(2\).*at least 5"),
        (["cat/1.png", "dog/1.dng"], "'dog' has no pictures that can be read"),
        (["train/cat/1.png", "test/dog/1.png"], r"'dog' \(0\)"),
    ],
)
def test_too_few_pictures_get_advice(tmp_path, names, message):
    with pytest.raises(KibinetError, match=message):
        describe(write_tree(tmp_path, names))


def test_few_pictures_train_with_advice(tmp_path):
    data = describe(classes(tmp_path, 5)).data
    assert (data.train.counts.tolist(), data.validation.counts.tolist()) == ([4, 4], [1, 1])
    assert "'a' (5), 'b' (5). With 30 or more" in data.notes[0]


def test_bursts_stay_whole(tmp_path):
    names = [
        f"{label}/{label}{burst}/{at}.png" for label in "ab" for burst in "123" for at in "1234"
    ]
    data = describe(write_tree(tmp_path, names)).data
    held = {example.name.rpartition("/")[0] for example in data.validation}
    assert (len(held), len(data.validation)) == (2, 8)


def test_copies_and_unsorted_frames_of_one_shot_stay_together(tmp_path):
    for label, shot, frame in np.ndindex(2, 5, 3):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        image = draw_shape(label, shot) // 2 + frame
        (tmp_path / f"{label}/{shot}-{frame}.png").write_bytes(png(image))
    shutil.copytree(tmp_path / "0", tmp_path / "copies")
    for path in (tmp_path / "copies").iterdir():
        path.rename(tmp_path / f"0/copy of {path.name}")
    data = describe(tmp_path).data
    train, held = (
        {(one.target, one.name[-7]) for one in part} for part in (data.train, data.validation)
    )
    assert (len(train), len(held)) == (8, 2)


def test_a_single_burst_trains_with_a_warning(tmp_path):
    data = describe(classes(tmp_path, 10, ["a/only", "b/only"])).data
    assert data.validation.counts.tolist() == [2, 2]
    assert "'a', 'b' are of too few bursts" in data.notes[-1]


@pytest.mark.parametrize(
    ("bursts", "whole"), [((46, 1), False), ((1, 46), False), ((20, 20), False), ((46, 12), True)]
)
def test_most_of_every_class_is_learnt_from(bursts, whole, tmp_path):
    names = [
        f"{label}/{label}{burst}/{at}.png"
        for label in "abc"
        for burst, size in enumerate(bursts)
        for at in range(size)
    ]
    data = describe(write_tree(tmp_path, names)).data
    assert all(0.75 <= count / sum(bursts) <= 0.85 for count in data.train.counts)
    assert any("will flatter" in note for note in data.notes) != whole


def test_a_folder_of_nothing_is_the_background(tmp_path):
    assert describe(classes(tmp_path, labels=["cat", "Nothing"])).card.background == 1


def test_test_pictures_that_are_copies_are_not_counted(tmp_path):
    for part in "train", "test":
        classes(tmp_path / part)
    advice = describe(tmp_path).data.advice
    assert advice[0].startswith("All 12 test pictures are copies of training pictures")
    photo = Image.fromarray(draw_shape(0, 50, 400))
    photo.save(tmp_path / "train/a/photo.png")
    photo.resize((300, 300)).save(tmp_path / "test/a/smaller.jpg")
    (tmp_path / "test/b/0.png").write_bytes(png(draw_shape(1, 99)))
    data = describe(tmp_path).data
    assert [example.name for example in data.tests["test"]] == ["test/b/0.png"]
    assert data.advice[0].startswith("12 of the 13 test pictures")


def test_one_picture_in_two_classes_is_named(tmp_path):
    shutil.copy(classes(tmp_path) / "a/1.png", tmp_path / "b/again.png")
    assert "a/1.png and b/again.png are the same picture" in describe(tmp_path).data.advice[0]


def test_a_folder_is_no_model_to_start_from(tmp_path):
    (classes(tmp_path) / "mine.tflite").touch()
    with pytest.raises(KibinetError, match=r"this is a folder.*such as .*mine\.tflite"):
        describe(tmp_path, start=tmp_path)
