from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kibinet import api
from kibinet.hardware.boards import BOARDS
from kibinet.preprocess.box import Box
from train.pipeline import train_task
from train.task import Request
from train.tasks.detector import describe
from train.tasks.detector.sizing import choose_size
from train.tasks.finder.data import BoxedPicture

COLOURS = (250, 40, 40), (40, 60, 250)


def write_scenes(folder, count, rng):
    """Squares of two colours, one in each quarter at most, as YOLO has them."""
    folder.mkdir(parents=True)
    for number in range(count):
        image, lines = rng.integers(90, 130, (128, 192, 3), np.uint8), []
        for quarter in rng.permutation(4)[: rng.integers(1, 4)]:
            side, index = rng.integers(14, 22), rng.integers(2)
            x, y = np.add(rng.integers(8, (66, 34)), (quarter % 2 * 96, quarter // 2 * 64))
            image[y : y + side, x : x + side] = COLOURS[index]
            lines.append(
                f"{index} {(x + side / 2) / 192} {(y + side / 2) / 128} {side / 192} {side / 128}"
            )
        Image.fromarray(image).save(folder / f"{number}.png")
        (folder / f"{number}.txt").write_text("\n".join(lines))
    return folder


def test_a_detector_learns_several_small_objects_and_their_classes(tmp_path):
    rng = np.random.default_rng(0)
    request = Request(
        "detector", [write_scenes(tmp_path / "fit", 40, rng)], out=tmp_path, steps=220
    )
    task = describe(request)
    result = train_task(replace(task, architecture=task.smaller[-2], smaller=()), request)
    scored = api.evaluate(result.path, write_scenes(tmp_path / "unseen", 20, rng))
    assert result.card.labels == ("0", "1")
    assert min(scored.map50, scored.recall, scored.precision) > 0.8
    report = (tmp_path / "detector.html").read_text("utf-8")
    assert "By class and by size" in report
    assert "Worst scenes" in report


@pytest.mark.parametrize(
    ("shape", "side", "board", "wanted"),
    [
        ((800, 1360), 22, "esp32-cam", (400, 680, 8)),  # as large as small objects need
        ((480, 640), 300, "esp32-cam", (144, 192, 16)),  # large ones need few pixels
        ((200, 200), 4, "esp32-cam", (200, 200, 4)),  # never more than the pictures have
        ((800, 1360), 22, "blue-pill", (104, 176, 4)),  # nor than the board can hold
    ],
)
def test_the_input_suits_the_boxes_and_the_board(shape, side, board, wanted):
    pictures = [BoxedPicture(None, "train", shape, [("a", Box(0, 0, side, side))])]
    size = choose_size(pictures, BOARDS[board], 2000)
    assert (size.height, size.width, size.stride) == wanted


def test_classes_that_are_numbers_with_leading_zeros_stay_apart(tmp_path):
    folder = write_scenes(tmp_path / "fit", 12, np.random.default_rng(0))
    for path in folder.glob("*.txt"):
        path.write_text("\n".join(f"0{line}" for line in path.read_text().splitlines()))
    task = describe(Request("detector", [folder]))
    assert task.head.labels == ("00", "01")
    assert set(task.data.train.targets.reshape(-1, 5)[:, 4]) == {0, 1}


@pytest.mark.parametrize(
    ("board", "cause"), [("blue-pill", "too small"), ("pico", "large objects")]
)
def test_pretrained_weights_are_not_ignored_in_silence(board, cause, tmp_path):
    folder = write_scenes(tmp_path / "fit", 12, np.random.default_rng(0))
    task = describe(Request("detector", [folder], BOARDS[board]), pretrained=tmp_path)
    assert task.pretrained is None
    assert cause in task.data.notes[-1]
