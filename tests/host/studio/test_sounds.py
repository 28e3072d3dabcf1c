"""Teach and Play with a microphone, in Chromium. A stand-in trains, in a moment."""

import re
import wave

import numpy as np
import pytest
from playwright.sync_api import expect

from kibinet.datasets.recordings.sounds import wav_bytes
from tests.support.datasets.shapes import png
from tests.support.streams import RATE, beep, timeline
from tests.support.studio import add_class, drop, tally, written


def test_sounds_are_recorded_trained_and_heard(page, stand_in, microphone):
    microphone.write_bytes(wav_bytes(timeline(1.5, {0.2: beep(500)}), RATE))
    page.goto(f"{stand_in.address}#teach")
    page.locator("#train-subject").select_option("sounds")
    expect(page.get_by_label("For the")).to_have_value("nano33ble")
    expect(page.locator("#camera")).to_have_attribute("data-state", "off")
    add_class(page, "low")
    expect(page.locator("#capture-label")).to_have_text("Hold to record low")
    page.keyboard.press("Space")
    expect(page.locator("#toast")).to_contain_text("too short")
    page.keyboard.down("Space")
    page.wait_for_function("() => parseFloat(capture.textContent.split(': ')[1]) > 3")
    page.keyboard.up("Space")
    expect(tally(page)).to_have_text("1 recording")
    (take,) = stand_in.pictures.glob("my-signs/low/*/0001.wav")
    with wave.open(str(take)) as file:
        assert (file.getframerate(), file.getnchannels()) == (RATE, 1)
        samples = np.frombuffer(file.readframes(-1), "<i2")
    assert np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples) == pytest.approx(500, abs=10)
    with page.expect_response("**/api/recording*") as heard:
        page.get_by_role("button", name="0001.wav").click()
    assert heard.value.ok
    expect(page.locator(".examples img")).to_have_js_property("naturalWidth", 112)

    high = wav_bytes(timeline(4, {1: beep(3000, rate=44_100)}, 44_100), 44_100)
    high = written(stand_in.home / "high/beep.wav", high)
    written(stand_in.home / "high/cut.wav", b"RIFF")
    written(stand_in.home / "high/photo.png", png(np.zeros((8, 8, 3), np.uint8)))
    drop(page, "header", high.parent)
    for words in ("Added 1 recording.", "cut.wav: cannot be read", "a new project for pictures"):
        expect(page.locator("#toast")).to_contain_text(words)
    expect(page.locator("#train-subject [value=things]")).to_be_disabled()

    page.locator("#train").click()
    page.get_by_role("button", name="Try in Play").click()
    events = page.locator("#events li")
    expect(events.first).to_contain_text("low")
    expect(page.locator("#lcd")).to_be_hidden()
    drop(page, "header", high)
    expect(events.filter(has_text="beep.wav")).to_have_text([re.compile(r"high\d+%.*, [01]\.\d s")])
    drop(page, "header", high.with_name("cut.wav"))
    expect(page.locator("#toast")).to_contain_text("cut.wav: cannot be read")
    expect(page.locator("#play-status")).to_have_text("Running on this computer")

    page.locator("#play-model").select_option("asl")
    expect(page.locator("#lcd-text")).to_contain_text("Simon Says")
    expect(page.locator("#microphone")).to_have_attribute("data-state", "off")
