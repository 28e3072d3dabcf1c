"""The studio in a process of its own, and real Chromium with photos for a camera."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import expect, sync_playwright

from host.inference.runner import open_runner
from kibinet.datasets.hands import hold_out, read_digits
from kibinet.datasets.sources import list_files
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_model

PATIENCE_MS = 120_000  # only ever reached by a failure
TRAINING_MS = 900_000
MICROPHONE_FILE = "sound.wav"  # beside the camera's film; Chromium plays it in a loop
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]

expect.set_options(timeout=PATIENCE_MS)


class RunningStudio:
    """`home` is its current folder. It can stop, and start again at the same address."""

    def __init__(self, home, *arguments, env=None):
        self.home, self._arguments, self._env = Path(home), list(map(str, arguments)), env
        self.pictures = self.home / "kibinet-studio" / "pictures"
        self.port = 0

    def trained(self, project):
        return self.pictures.with_name("models") / project / f"{project}.tflite"

    def __enter__(self):
        command = [sys.executable, "-P", "-m", "host.studio", "--no-browser"]
        self.process = subprocess.Popen(
            [*command, f"--listen={self.port}", *self._arguments],
            cwd=self.home,
            env=os.environ | {"XDG_STATE_HOME": str(self.home / "state")} | (self._env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        greeting = self.process.stdout.readline()
        found = re.search(r"(http://127\.0\.0\.1:(\d+))/\?key=(\w+)", greeting)
        assert found, greeting + self.process.communicate()[0]
        self.address, self.origin, self.port, self.key = found[0], found[1], int(found[2]), found[3]
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.process.send_signal(signal.SIGTERM)
            output = self.process.communicate()[0]
            assert "Traceback" not in output, output
            assert self.process.returncode == 0


class FakeCamera:
    """Chromium plays a film of one frame in a loop, reading the file anew each time round.

    A number in the corner tells when a new picture has reached the page.
    """

    SHARE = 0.8  # of the height: a square photo's place
    SEEN = """(number) => new Promise((resolve) => {
        const video = document.querySelector("video");
        const pen = new OffscreenCanvas(64, 8).getContext("2d", { willReadFrequently: true });
        const timer = setInterval(() => {
            pen.drawImage(video, 0, 0);
            const { data } = pen.getImageData(0, 2, 64, 1);
            const bits = [0, 1, 2, 3, 4, 5, 6, 7].map((bit) => (data[32 * bit + 17] >> 7) << bit);
            if (bits.reduce((a, b) => a | b) === number) resolve(clearInterval(timer));
        }, 15);
    })"""

    def __init__(self, path, width=320, height=240):
        self.path, self._size, self._number = path, (width, height), 0
        self._header = f"YUV4MPEG2 W{width} H{height} F15:1 Ip A1:1 C420jpeg\nFRAME\n".encode()
        path.write_bytes(self._header + b"\x80" * (width * height * 3 // 2))

    def show(self, photo, page=None):
        """An RGB photo: a square one in the middle, and any other as the whole picture.

        Given the page, wait until it is there.
        """
        width, height = self._size
        side = round(self.SHARE * height)
        rim, flank = (height - side) // 2, (width - side) // 2
        if photo.shape[0] == photo.shape[1]:
            photo = cv2.resize(photo, (side, side), interpolation=cv2.INTER_CUBIC)
            photo = cv2.copyMakeBorder(photo, rim, rim, flank, flank, cv2.BORDER_REPLICATE)
        picture = cv2.resize(photo, self._size, interpolation=cv2.INTER_AREA)
        planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
        self._number = self._number % 254 + 1  # a plain corner reads as 0 or 255
        for bit in range(8 if page else 0):
            planes[:4, 8 * bit : 8 * bit + 8] = 235 if self._number >> bit & 1 else 16
        with self.path.open("r+b", buffering=0) as film:
            # The number last: it is read first, so a frame that has it is whole.
            for start, rows in ((4, planes[4:]), (0, planes[:4])):
                film.seek(len(self._header) + start * width)
                film.write(rows.tobytes())
        if page:
            expect(page.locator("#camera")).to_have_attribute("data-state", "on")
            page.evaluate(self.SEEN, self._number)


@contextmanager
def chromium(camera):
    fake = [
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-video-capture={camera.path}",
        f"--use-file-for-fake-audio-capture={camera.path.with_name(MICROPHONE_FILE)}",
    ]
    with sync_playwright() as playwright:
        path = shutil.which("chromium")
        with playwright.chromium.launch(executable_path=path, args=QUIET + fake) as browser:
            yield browser


@contextmanager
def window(browser, **options):
    """Its tabs must raise no error, break no security rule and ask nothing of another computer."""
    faults = []

    def on_message(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def on_request(request):
        if not request.url.removeprefix("blob:").startswith(("http://127.0.0.1:", "data:")):
            faults.append(request.url)

    with browser.new_context(**{"permissions": ["camera", "microphone"]} | options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("console", on_message)
        context.on("request", on_request)
        try:
            yield context
        finally:
            assert not faults, faults


def drop(page, selector, *paths):
    """Files or folders from the disk, by the browser's own dragging."""
    target = page.locator(selector).first
    target.scroll_into_view_if_needed()
    box = target.bounding_box()
    place = {"x": box["x"] + 8, "y": max(box["y"], 0) + 8}
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    browser = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "data": data, **place})


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def add_class(page, name):
    page.get_by_label("Name of a new class").fill(name)
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio", name=name, exact=True)).to_be_focused()


def tally(page):
    """What the chosen class says of its pictures."""
    return page.locator(".class:has(:checked) .tally")


def new_digits(folder):
    """Of 7, 8 and 9: forty pictures each to teach with, and those of every fifth signer to test."""
    rest, test = hold_out(read_digits(list_files(folder), (7, 8, 9)), every=5)
    classes = enumerate(rest.labels)
    return {label: [e for e in rest if e.target == at][:40] for at, label in classes}, test


def accuracy_on_uno(path, pictures):
    with open_runner(load_model(path), "virtual", BOARDS["uno"]) as runner:
        answers = [runner.card.decide(runner.run(runner.prepare(e.image))).label for e in pictures]
    return np.mean(np.array(answers) == np.array(pictures.labels)[pictures.targets])


def teach_and_play(page, camera, classes):
    """From an empty Teach view to a model on the virtual Uno. Yields each part as it ends."""
    for label, examples in classes.items():
        add_class(page, label)
        for example in examples:
            camera.show(example.image, page)
            page.keyboard.press("Space")
        expect(tally(page)).to_have_text(f"{len(examples)} in {len(examples)} bursts")
    yield "capture"
    page.get_by_role("button", name="Train", exact=True).click()
    expect(page.locator("#curves, #train-problem").locator("visible=true")).to_be_visible()
    expect(page.locator("#progress")).to_be_hidden(timeout=TRAINING_MS)
    assert page.locator("#train-problem").text_content() == ""
    yield "training"
    page.get_by_role("button", name="Try in Play").click()
    page.get_by_label("Runs on").select_option("virtual")
    expect(page.locator("#play-status")).to_have_text("Running on a virtual Arduino Uno")
    expect(page.locator("#frame-time")).to_contain_text("ms")
    yield "first answer"
