from dataclasses import replace

import numpy as np
import pytest

from kibinet.errors import KibinetError
from kibinet.finder import Finder
from kibinet.hardware.boards import BOARDS
from kibinet.preprocess.box import Box
from tests.support.datasets.annotations import VOC, write
from train.augment.geometry import affine, warp, warp_box
from train.objectives.boxes.targets import as_target
from train.pipeline import train, train_task
from train.task import Request
from train.tasks.finder import describe


def test_a_box_moves_with_its_picture_and_is_dropped_when_mostly_out_of_view():
    image = np.zeros((60, 80), np.uint8)
    image[10:30, 20:60] = 255
    matrix = affine((40, 20), (12, 16), 0.5, 0, -1)
    rows, columns = np.nonzero(warp(image, matrix, (32, 32)) > 127)
    box = warp_box((20, 10, 60, 30), matrix)
    assert box == (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    assert as_target([box], Box(0, 0, 32, 32))[:5] == (2 / 32, 11 / 32, 22 / 32, 21 / 32, 0)
    assert not any(as_target([box], Box(13, 0, 45, 32)))


def ball(rng):
    image = rng.integers(60, 140, (72, 96, 3), np.uint8)
    side = int(rng.integers(24, 40))
    left, top = rng.integers(0, (96 - side, 72 - side)).tolist()
    image[top : top + side, left : left + side] = 250, 230, 40
    return image, Box(left, top, left + side, top + side)


@pytest.fixture(scope="module")
def balls(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("balls"), np.random.default_rng(0)
    for number in range(60):
        image, box = ball(rng)
        write(folder / f"{number}.png", image)
        write(folder / f"{number}.xml", VOC.format(96, 72, *box))
    return folder


def test_a_finder_for_an_uno_learns_boxes_and_its_report_draws_them(balls, tmp_path):
    result = train(Request("finder", [balls], BOARDS["uno"], tmp_path, steps=250))
    finder, rng = Finder(result.model), np.random.default_rng(1)
    ious = [box.iou(finder.find(image) or Box(0, 0, 0, 0)) for image, box in map(ball, [rng] * 20)]
    assert np.mean(ious) > 0.6
    assert not result.cost.refusal
    assert "those found are pink" in (tmp_path / "finder.html").read_text("utf-8")


def test_a_finder_that_finds_nothing_fails_with_the_cause(tmp_path):
    rng = np.random.default_rng(0)
    for number in range(20):
        image, (left, top) = np.zeros((400, 600, 3), np.uint8), rng.integers(0, 380, 2).tolist()
        write(tmp_path / f"data/{number}.png", image)
        write(tmp_path / f"data/{number}.xml", VOC.format(600, 400, left, top, left + 9, top + 9))
    task = describe(Request("finder", [tmp_path / "data"], BOARDS["uno"]))
    task = replace(task, smaller=(), recipe=replace(task.recipe, epochs=1, epoch_size=32))
    with pytest.raises(KibinetError, match=r"found only 0 of .*too small.*train detector"):
        train_task(task, Request("finder", out=tmp_path / "out"))
    assert not list(tmp_path.glob("out/*.tflite"))


def test_a_folder_with_no_boxes_at_all_is_not_learnt_as_empty(balls, tmp_path):
    write(tmp_path / "runs/plot.png", np.zeros((8, 8, 3), np.uint8))
    data = describe(Request("finder", [balls, tmp_path])).data
    assert len(data.train) + len(data.validation) == 60
    assert "runs/plot.png, are left out" in data.notes[0]


def test_no_boxes_or_an_unknown_class_get_advice(balls, tmp_path):
    write(tmp_path / "a.png", np.zeros((8, 8, 3), np.uint8))
    with pytest.raises(KibinetError, match="0 pictures to learn from have a box"):
        describe(Request("finder", [tmp_path]))
    with pytest.raises(KibinetError, match=r"no box is of .cat.\. Choose from: ball"):
        describe(Request("finder", [balls]), classes=["Cat"])
