"""The shipped traffic-sign models, on every fifth of GTSRB's test pictures."""

import pytest

from kibinet import api
from kibinet.datasets import gtsrb
from kibinet.datasets.sources import list_files
from tests.support.models.shipped import score
from tests.support.shared import shared
from train.objectives.classes.confidence import calibration_error


@pytest.fixture(scope="module")
def pictures():
    return gtsrb.read_test(list_files(shared("data/traffic/test-fifth"))).decoded()


@pytest.mark.parametrize(
    ("name", "least", "calibrated"),
    [("traffic-lenet", 0.94, False), ("traffic", 0.987, True), ("traffic-large", 0.99, True)],
)
def test_accuracy_and_calibration(pictures, name, least, calibrated):
    answers = score(name, pictures)
    floats, int8 = (
        (found.argmax(axis=1) == pictures.targets).mean()
        for found in (answers.floats, answers.int8)
    )
    assert len(pictures) == 2526
    assert int8 >= least
    assert abs(floats - int8) <= 0.005
    if calibrated:
        assert calibration_error(answers.int8, pictures.targets) <= 0.02


def test_the_uno_shows_the_sign_s_name(pictures):
    stop = next(example for example in pictures if pictures.labels[example.target] == "Stop")
    with api.connect("traffic", "virtual", "uno") as runner:
        runner.run(runner.prepare(stop.image))
        assert "Stop" in runner.link.port.lcd.screen[0]
