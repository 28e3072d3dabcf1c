import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

from host.drive.pilot import open_pilot
from kibinet.errors import KibinetError
from tests.support.datasets.driving import picture_name, write_recording
from tests.support.shared import shared
from train.pipeline import train
from train.task import Request
from train.tasks.steering import describe
from train.tasks.steering.data import balance, load


def test_validation_is_whole_stretches_clear_of_training(tmp_path):
    write_recording(tmp_path, [0] * 2200, cameras=["center"])
    driving = load([tmp_path, tmp_path / "driving_log.csv"], pedals=False)
    trained, held = ([frame.row for frame in part] for part in (driving.frames, driving.held))
    assert held == [*range(450, 600), *range(1500, 1650)]
    assert len(trained) == 2200 - 300 - 4 * 15
    assert np.abs(np.subtract.outer(trained, held)).min() == 16
    groups = [{e.group for e in part} for part in (driving.data.train, driving.data.validation)]
    assert not groups[0] & groups[1]


def test_a_key_press_is_smoothed_but_not_across_a_gap(tmp_path):
    steering = [0] * 10 + [1] + [0] * 24 + [1] * 35
    write_recording(tmp_path, steering, times=[row / 10 + 5 * (row >= 35) for row in range(70)])
    driving = load([tmp_path], pedals=True)
    targets = {e.name: e.target for e in driving.data.train + driving.data.validation}
    assert targets[picture_name(1.0)] == pytest.approx((0.133, 0.5, 0), abs=0.002)
    assert targets[picture_name(3.4)][0] == 0
    assert targets[picture_name(8.5)][0] == pytest.approx(1)


def test_balancing_lifts_rare_angles_within_a_limit():
    weights = balance(np.array([0.0] * 400 + [0.21] * 50 + [-0.21] * 50 + [1.0]))
    assert weights[[0, 400, 450, 500]].tolist() == [1, 2, 2, 5]


def test_a_standing_car_is_no_lesson(tmp_path):
    with pytest.raises(KibinetError, match="moves in only 0 frames"):
        load([write_recording(tmp_path, [0] * 50, speed=0.1)], pedals=False)


@pytest.mark.parametrize("content", [b"", b"not a picture"])
def test_a_corrupt_picture_is_named(tmp_path, content):
    write_recording(tmp_path, [0] * 40, cameras=["center"])
    (tmp_path / "IMG" / picture_name(0)).write_bytes(content)
    with pytest.raises(KibinetError, match=picture_name(0)):
        describe(Request("steering", [tmp_path])).augment(0, np.random.default_rng(0))


def peak_bytes_of_describing(recording):
    tracemalloc.start()
    describe(Request("steering", [recording]))
    return tracemalloc.get_traced_memory()[1]


def test_pictures_stay_on_disk(tmp_path):
    write_recording(tmp_path, [0] * 1000)
    # In a new process. pathlib interns file names, and after other tests Python's table of
    # interned strings is so large that rebuilding it alone takes 7.7 MB.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        peak = process.submit(peak_bytes_of_describing, tmp_path).result()
    assert peak / 1000 < 5000  # bytes a row, so 400 MB at ten times Udacity's sample


@pytest.mark.parametrize(
    ("task", "recording", "pedals"),
    [("steering", "flat-clip", True), ("steering-pilotnet", "three-cameras", False)],
)
def test_a_few_steps_give_a_model_that_drives_and_a_report(tmp_path, task, recording, pedals):
    data = [shared(f"data/driving/{recording}")]
    result = train(Request(task, data, out=tmp_path, steps=2, options={"pedals": pedals}))
    with open_pilot(result.model) as pilot:
        answer = pilot(result.scores["validation"].examples[0].image)
    assert answer.steering == pytest.approx(result.scores["validation"].int8[0, 0].clip(-1, 1))
    assert (answer.throttle is not None) == pedals
    report = (tmp_path / f"{task}.html").read_text(encoding="utf-8")
    for title in ("Balance", "Predicted against recorded", "What the network looks at"):
        assert title in report
    assert ("600 missing from the left camera" in report) == (recording == "flat-clip")
