"""`convert` says when spare RAM would buy speed, and its option keeps the promise."""

import json
import re

import pytest

from convert.__main__ import main
from kibinet.system.command import run
from tests.support.models.networks import Network


@pytest.fixture
def convert(tmp_path, capsys):
    def convert(network, *arguments):
        path = tmp_path / "network.tflite"
        path.write_bytes(network.model().data)
        assert (
            run(main, [str(path), "--board", "blue-pill", "--out", str(tmp_path), *arguments]) == 0
        )
        return capsys.readouterr().out

    return convert


def test_the_advised_option_gives_the_advised_speed(convert):
    network = Network(4, 48, 24).conv(24, same=True)
    ram, speed = re.findall(r"With --ram (\d+k) .* ([\d.]+) times as fast", convert(network))[0]
    least, roomy = (json.loads(convert(network, "--json", *more)) for more in ([], ["--ram", ram]))
    assert least["cycles"] / roomy["cycles"] == pytest.approx(float(speed), abs=0.01)
    assert least["faster"]["cycles"] == roomy["cycles"] < 0.8 * least["cycles"]
    assert roomy["faster"] is None


def test_a_small_gain_is_not_mentioned(convert):
    assert "--ram" not in convert(Network(4, 16, 16).conv(16, (1, 1)))
