"""The firmware that shows a class's name."""

import numpy as np
import pytest

from convert.firmware import lcd_text
from host.inference.runner import open_runner
from host.simon.session import open_session
from kibinet.hardware.boards import BOARDS
from tests.support.models.toy_models import stripe_model, stripes

SHOWN = {
    "Stop": ("Stop", ""),
    "Speed limit (30km/h)": ("Speed limit", "(30km/h)"),
    "End of no passing by vehicles over 3.5 tons": ("End of no passin", "g by vehicles ov"),
    "Vorfahrt gewähren, Straße": ("Vorfahrt gewahre", "n, Strasse"),
    "止まれ": ("Class 4", ""),
    '"; } */ ??/ \\0': ('"; } */ ??/ ?0', ""),
    "7 up\n#error": ("7 up #error", ""),
}


@pytest.mark.parametrize(
    ("port", "board"),
    [(None, "uno"), ("virtual", "uno"), ("virtual", "mega2560"), ("virtual", "atmega1284p")],
)
def test_any_label_gives_valid_c_and_readable_text(port, board):
    model = stripe_model(tuple(SHOWN), "label", background=None)
    with open_session(model, port, BOARDS[board], live=False) as session:
        assert session.screen[0].strip() == "Ready"
        for index, rows in enumerate(SHOWN.values()):
            assert tuple(row.rstrip() for row in session.see(stripes(index)).screen) == rows
        assert session.see(stripes(1, 2)).screen[0].strip() == "Unsure"


@pytest.mark.parametrize("threshold", [0.0, 0.5, 0.6, 1.0])
def test_host_and_chip_are_unsure_by_the_same_rule(threshold):
    model = stripe_model(tuple("abcdefg"), "label", threshold=threshold)
    ramp = [[level] + [-128] * 6 for level in range(-128, 128)]
    ties_and_background = [[0] * 7, [-128, 127, 127, *[-128] * 4], [*[-128] * 6, 127]]
    accepted = set()
    with open_runner(model, "virtual") as runner:
        for values in np.array(ramp + ties_and_background, np.int8):
            decision = model.card.decide(runner.run(values))
            shown = lcd_text(decision.label, 0) if decision.accepted else "Unsure"
            assert runner.link.port.lcd.screen[0].strip() == shown
            accepted.add(decision.accepted)
    assert accepted == {True, False}
