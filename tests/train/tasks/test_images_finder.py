"""The user's own classes, behind a finder."""

import numpy as np
import pytest

from host.inference.runner import HostRunner
from kibinet.errors import KibinetError
from kibinet.finder import Finder
from kibinet.model.file import load_model
from kibinet.preprocess import preprocess
from kibinet.system.command import run
from tests.support.datasets.shapes import png
from tests.support.models.toy_models import red_finder
from train.__main__ import main
from train.task import Request
from train.tasks import images

CELL = 40  # pixels: the toy finder's grid has 6 by 8
LABELS = "green", "plain"


def room(label, seed):
    """A red thing somewhere, among stripes like its own: only the crop tells its class."""
    rng = np.random.default_rng(seed)
    picture = np.full((6 * CELL, 8 * CELL, 3), (0, 0, 200), np.uint8)
    picture[..., 1] = np.kron(rng.random((6, 8)) < 0.5, np.full((CELL, CELL), 200))
    if label is not None:
        top, left = CELL * rng.integers(1, (5, 7))
        picture[top - CELL : top + 2 * CELL, left - CELL : left + 2 * CELL, 1] = 0
        picture[top : top + CELL, left : left + CELL] = 255, 200 * (label == "green"), 0
    return picture


@pytest.fixture
def data(tmp_path):
    (tmp_path / "red.tflite").write_bytes(red_finder().data)
    for at, label in enumerate(LABELS):
        fill(tmp_path / "data" / label, [room(label, 100 * at + seed) for seed in range(10)])
    return tmp_path / "data"


def fill(folder, pictures, first=0):
    folder.mkdir(parents=True, exist_ok=True)
    for at, picture in enumerate(pictures, first):
        (folder / f"{at}.png").write_bytes(png(picture))


def describe(data, name=None, **options):
    options = {"finder": data.with_name("red.tflite")} | options
    return images.describe(Request("images", [data], name=name), **options)


def test_the_finder_travels_with_a_model_that_reads_its_box(data, tmp_path):
    finder, out = tmp_path / "red.tflite", tmp_path / "out"
    command = ["images", "--data", data, "--finder", finder, "--out", out, "--steps", 60]
    assert run(main, list(map(str, command))) == 0
    finder.unlink()
    runner = HostRunner(load_model(out / "images.tflite"))
    assert (runner.card.finder, runner.preprocess.integer) == ("red.tflite", True)
    for seed in range(1000, 1020):
        label = LABELS[seed % 2]
        assert runner.card.decide(runner.run(runner.prepare(room(label, seed)))).label == label


def test_training_crops_as_a_runner_does(data):
    task, finder = describe(data), Finder(red_finder())
    for example in task.data.train + task.data.validation:
        label, _, file = example.name.partition("/")
        whole = room(label, 100 * LABELS.index(label) + int(file.removesuffix(".png")))
        wanted = preprocess(whole, task.preprocess, finder.find(whole))
        assert np.abs(preprocess(example.image, task.preprocess) - wanted).mean() < 0.02


def test_a_stray_miss_is_left_out_and_a_class_of_misses_is_read_at_the_middle(data):
    empty = [room(None, seed) for seed in range(10)]
    fill(data / "green", empty[:5], first=10)
    fill(data / "unfound", empty)
    fill(data / "nothing", empty)
    task = describe(data)
    assert not [each for each in task.data.train if each.name in ("green/10.png", "green/14.png")]
    assert task.data.train.counts.tolist()[1:] == [8, 8, 8]
    left_out, unknown = task.data.notes[-2:]
    assert left_out.startswith("Left out") and "most pictures of 'unfound'." in unknown
    rng = np.random.default_rng(0)
    for index, example in enumerate(task.data.train):
        view, target = task.augment(index, rng)
        assert (view.shape, target) == ((32, 32, 3), example.target)


def test_what_cannot_be_the_finder_is_refused(data):
    with pytest.raises(KibinetError, match="traffic is not a finder"):
        describe(data, finder="traffic")
