"""The Play view, in Chromium."""

import base64
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from host.inference.runner import HostRunner
from kibinet.model.file import load_model
from tests.support.boards.bootloader import blank_arduino
from tests.support.boards.cable import Cable, plugged_in
from tests.support.boards.pio import install_platform
from tests.support.datasets.shapes import png
from tests.support.models.toy_models import red_finder, save_with_finder, stripe_model, stripes
from tests.support.studio import RunningStudio, drop, window, written

MENU = "1: Simon Says"
# A finished game's score stays for a few seconds only, so every screen is kept.
RECORD_SCREENS = """() => {
    const lcd = document.getElementById("lcd-text");
    window.screens = [];
    new MutationObserver(() => screens.push(lcd.textContent)).observe(lcd, { childList: true });
}"""
SCREEN_WITH = """(pattern) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(screens.join("|"))), 120000);
    const timer = setInterval(() => {
        const found = screens.find((screen) => new RegExp(pattern).test(screen));
        if (found) resolve(found, clearInterval(timer));
    }, 20);
})"""


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with RunningStudio(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture(scope="module")
def asl():
    return HostRunner(load_model("asl"))


@pytest.fixture(scope="module")
def clear_signs(asl, photos):
    """A player signs clearly. How often `asl` is right is for the tests of the model."""

    def is_clear(photo, digit):
        return asl.dequantise(asl.run(asl.prepare(photo)))[digit] > 0.97

    return [next(p for p in photos[digit] if is_clear(p, digit)) for digit in range(6)]


def win(page, sign):
    page.evaluate(RECORD_SCREENS)
    sign(1)
    for played in range(5):
        screen = page.evaluate(SCREEN_WITH, rf"^Simon says.*\n.*/{played}$")
        assert screen.endswith(f"{played}/{played}")
        digit = int(screen[len("Simon says: ")])
        expect(page.locator("#signs [aria-current=true] b")).to_have_text(str(digit))
        sign(digit)
    assert page.evaluate(SCREEN_WITH, "^Game over") == "Game over       \nCorrect      5/5"


def test_simon_says_is_won_against_the_virtual_board(page, studio, camera, clear_signs):
    page.goto(studio.address)
    camera.show(np.full((8, 8, 3), 200, np.uint8), page)
    page.get_by_label("Runs on").select_option("virtual")
    expect(page.locator("#play-status")).to_have_text("Running on a virtual Arduino Uno")
    expect(page.locator("#play-model")).to_have_value("asl")
    expect(page.locator("#lcd-text")).to_contain_text("1: Simon Says")
    win(page, lambda digit: camera.show(clear_signs[digit]))
    expect(page.locator("#input-picture")).to_have_css("transform", "none")
    assert 50 < float(page.locator("#frame-time").inner_text().split()[0]) < 400

    page.reload()
    expect(page.locator("#play-status")).to_have_text("Running on a virtual Arduino Uno")


def test_with_the_camera_denied_the_game_is_won_by_keyboard(browser, studio):
    with window(browser, permissions=[]) as context:
        page = context.new_page()
        page.goto(studio.address)
        expect(page.locator("#camera-title")).to_have_text("The camera is blocked")
        expect(page.locator("#play-status")).to_have_text("Running on this computer")
        win(page, lambda digit: page.keyboard.press(str(digit)))

        context.grant_permissions(["camera"])
        page.keyboard.press("Escape")
        page.locator("#camera-retry").press("Enter")
        expect(page.locator("#camera")).to_have_attribute("data-state", "on")
        page.evaluate("video.srcObject.getTracks()[0].dispatchEvent(new Event('ended'))")
        expect(page.locator("#camera-title")).to_have_text("The camera has stopped")


def test_a_dropped_picture_shows_the_very_bytes_that_the_chip_gets(
    page, studio, asl, clear_signs, tmp_path
):
    page.goto(studio.address)
    page.get_by_label("Camera", exact=True).select_option("off")
    expect(page.locator("#camera-title")).to_have_text("The camera is off")
    expect(page.locator("#verdict")).to_have_text("\N{EN DASH}")
    drop(page, "#play-viewport", written(tmp_path / "notes.png", b"words"))
    expect(page.locator("#toast")).to_contain_text("not a picture")

    Image.fromarray(clear_signs[4]).save(tmp_path / "four.ppm")
    drop(page, "header", tmp_path / "four.ppm")
    expect(page.locator("#verdict")).to_have_text("4")
    expect(page.locator("#still-picture")).to_have_js_property("naturalWidth", 100)
    sent = base64.b64decode(page.locator("#input-picture").get_attribute("src").split(",")[1])
    values = asl.prepare(clear_signs[4])
    assert (np.asarray(Image.open(io.BytesIO(sent)), int).ravel() - 128 == values.ravel()).all()
    shown = page.locator("#probabilities li > :last-child").all_inner_texts()
    chances = 100 * asl.dequantise(asl.run(values))
    assert [int(text[:-1]) for text in shown] == pytest.approx(chances, abs=0.5)


def test_keys_play_as_held_signs_and_nothing_old_enters_a_new_game(browser, studio):
    with window(browser, permissions=[]) as context:
        page = context.new_page()
        lcd, status = page.locator("#lcd-text"), page.locator("#play-status")
        page.goto(studio.address)
        expect(status).to_contain_text("Running")
        page.keyboard.press("0")
        expect(lcd).to_contain_text("Hold 0 for menu")
        expect(lcd).to_contain_text("I see: 0")
        page.keyboard.press("Escape")
        expect(lcd).to_have_text("I see: - Hold 0 for menu")
        page.keyboard.press("4")
        expect(lcd).to_contain_text("I see: 4")
        drop(page, "header", written(studio.home / "notes.png", b"words"))
        expect(lcd).to_have_text("I see: - Hold 0 for menu")
        page.keyboard.down("0")
        expect(lcd).to_contain_text(MENU)
        page.keyboard.up("0")

        page.get_by_label("Runs on").focus()
        page.get_by_label("Runs on").select_option("virtual")
        expect(status).to_contain_text("Running on a virtual")
        expect(page.locator("#still")).to_be_hidden()
        expect(lcd).to_contain_text(MENU)
        page.keyboard.type("11")  # Simon never asks for the sign that began the game
        expect(lcd).to_contain_text("Incorrect    0/1")

        page.get_by_label("Runs on").select_option("")
        page.locator("#play-model").select_option("asl-mlp")
        expect(status).to_have_text("Running on this computer")
        page.keyboard.press("1")
        expect(lcd).to_contain_text("Score")
        studio.__exit__()
        expect(status).to_have_text("Not running")
        studio.__enter__()
        expect(status).to_contain_text("Running")
        page.keyboard.press("0")  # it would be an answer, had the old picture begun a game
        expect(lcd).to_contain_text("Hold 0 for menu")


def test_no_answer_outlasts_the_camera_and_a_misfit_has_a_way_out(
    page, studio, camera, clear_signs
):
    page.goto(studio.address)
    camera.show(clear_signs[0])
    expect(page.locator("#lcd-text")).to_contain_text("I see: 0")
    page.get_by_label("Camera", exact=True).select_option("off")
    expect(page.locator("#lcd-text")).to_contain_text("I see: -")
    expect(page.locator("#verdict")).to_have_text("\N{EN DASH}")

    page.locator("#play-model").select_option("traffic-large")
    page.get_by_label("Runs on").select_option("virtual")
    expect(page.locator("#play-problem")).to_contain_text("does not fit the Arduino Uno")
    expect(page.locator("#play-problem")).not_to_contain_text("--")
    page.get_by_role("button", name="Run on this computer").click()
    expect(page.locator("#play-status")).to_have_text("Running on this computer")


def test_the_box_is_drawn_on_the_thing_that_the_finder_finds(page, tmp_path, camera):
    model = save_with_finder(stripe_model(("a", "b", "c"), "label", None), tmp_path)
    room = np.full((240, 320, 3), (0, 0, 200), np.uint8)
    room[40:80, 240:280] = 255, 0, 0

    def middle_of(view):
        expect(page.locator(f"{view} .found")).to_be_visible()
        box, picture = (page.locator(each).bounding_box() for each in (f"{view} .found", view))
        sides = (("x", "width"), ("y", "height"))
        return [(box[at] + box[side] / 2 - picture[at]) / picture[side] for at, side in sides]

    camera.show(room)
    with RunningStudio(tmp_path, "--model", model) as studio:
        page.goto(studio.address)
        assert middle_of("#camera-view") == pytest.approx([1 - 260 / 320, 60 / 240], abs=0.03)
        camera.show(room[:, :200])
        expect(page.locator("#camera-view .overlay")).to_be_hidden()
        drop(page, "header", written(tmp_path / "room.png", png(room)))
        assert middle_of("#still-view") == pytest.approx([260 / 320, 60 / 240], abs=0.03)


def test_a_detector_s_boxes_are_drawn_live_with_their_labels(page, studio, camera, tmp_path):
    finder = red_finder()
    detector = finder.with_card(finder.card.with_head(labels=("<b>berry",), max_boxes=5))
    room = np.full((240, 320, 3), (0, 0, 200), np.uint8)
    room[40:80, 240:280] = room[160:200, 40:80] = 255, 0, 0
    camera.show(room)
    page.goto(f"{studio.address}#inspect")
    expect(page.locator("#inspect-empty")).to_be_visible()
    drop(page, "header", written(tmp_path / "berries.tflite", detector.data))
    expect(page.locator("#inspect-name")).to_have_text("berries.tflite")
    page.get_by_role("link", name="Play").click()
    page.locator("#play-model").select_option(label="berries.tflite")
    boxes = page.locator("#camera-view .object")
    expect(boxes).to_contain_text(["<b>berry "] * 2)
    expect(page.locator("#verdict")).to_have_text("2 objects")
    lefts = boxes.evaluate_all("(all) => all.map((box) => +box.style.getPropertyValue('--left'))")
    assert sorted(lefts) == pytest.approx([20 / 320, 220 / 320], abs=0.03)
    room[160:200] = room[0]
    camera.show(room)
    expect(boxes).to_have_count(1)


def test_a_page_without_the_key_waits_for_the_printed_address(page, studio):
    page.goto(f"{studio.origin}/?key=guessed#teach")
    expect(page.locator("#locked")).to_be_visible()
    expect(page.locator("#teach-view")).to_be_hidden()
    second = page.context.new_page()
    second.goto(f"{studio.address}#inspect")
    expect(second).to_have_url(f"{studio.origin}/#inspect")
    expect(page.locator("#teach-view")).to_be_visible()
    expect(page.locator("#locked")).to_be_hidden()


def test_a_second_tab_takes_over_and_the_first_can_take_back(page, studio):
    page.goto(studio.address)
    expect(page.locator("#play-status")).to_contain_text("Running")
    second = page.context.new_page()
    second.goto(studio.address)
    expect(second.locator("#play-status")).to_contain_text("Running")
    expect(page.locator("#play-problem")).to_contain_text("moved to another tab")
    page.get_by_role("button", name="Play here").click()
    expect(page.locator("#play-status")).to_contain_text("Running")
    expect(second.locator("#play-problem")).to_contain_text("moved to another tab")


@contextmanager
def unavailable_compiler(core):
    """Meanwhile the local platform wants one from a server of ours, which refuses every request."""
    manifest = core / "platforms/atmelavr/platform.json"
    original = manifest.read_text()
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = {"type": "toolchain", "version": f"http://127.0.0.1:{server.server_port}/gcc.zip"}
        manifest.write_text(json.dumps(json.loads(original) | {"packages": {"gcc": source}}))
        yield
        server.shutdown()
    manifest.write_text(original)


def test_a_blank_board_is_flashed_played_unplugged_and_plugged_in_again(page, tmp_path, camera):
    labels = ("<b>bold</b>", "plain", "third")
    (model := tmp_path / "stripes.tflite").write_bytes(stripe_model(labels, "label", None).data)
    env = install_platform(tmp_path / "platformio")
    camera.show(stripes(0, count=3))
    port = tmp_path / "ttyBoard"
    with (
        plugged_in(blank_arduino()) as cable,
        RunningStudio(tmp_path, "--model", model, "--port", port, env=env) as studio,
    ):
        port.symlink_to(cable.device)
        page.goto(studio.address)
        expect(page.locator("#play-problem")).to_contain_text("nothing answers")
        page.get_by_role("button", name="Flash…").click()
        with unavailable_compiler(tmp_path / "platformio"):
            page.get_by_role("button", name="Flash", exact=True).click()
            expect(page.locator("#flash-news")).to_contain_text("could not download the compiler")
        expect(page.locator("#flash-news")).not_to_contain_text("use the port")
        page.get_by_role("button", name="Flash", exact=True).click()
        expect(page.locator("#flash-news")).to_contain_text("now runs stripes.tflite")
        page.keyboard.press("Escape")
        expect(page.locator("#verdict")).to_have_text(labels[0])
        expect(page.locator("#lcd-text")).to_have_text(labels[0])
        assert page.locator("#probabilities b, #verdict b").count() == 0

        port.unlink()
        cable.unplug()
        expect(page.locator("#play-port")).to_contain_text("(unplugged)")
        expect(page.locator("#play-status")).to_have_text("Not running")
        camera.show(stripes(1, count=3))
        again = Cable(cable.board)
        try:
            port.symlink_to(again.device)
            expect(page.locator("#lcd-text")).to_have_text(labels[1])
        finally:
            again.unplug()


def test_another_site_in_the_same_browser_gets_nothing(browser, studio):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    attempts = """async ([studio, key]) => {
        const outcome = (target, good) => new Promise((resolve) => {
            target.addEventListener(good, () => resolve(true));
            target.addEventListener("error", () => resolve(false));
        });
        const planting = `${studio}/api/folder?name=planted&key=${key}`;
        await fetch(planting, { method: "POST", mode: "no-cors" }).catch(() => {});
        return Promise.all([
            fetch(`${studio}/api/state?key=${key}`).then(() => true, () => false),
            outcome(new WebSocket(`ws${studio.slice(4)}/api/play?key=${key}`), "open"),
            outcome(Object.assign(new Image(), { src: `${studio}/hands/1.jpg` }), "load"),
        ]);
    }"""
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as site, window(browser) as context:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page = context.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
        assert page.evaluate(attempts, [studio.origin, studio.key]) == [False, False, False]
        assert not (studio.pictures / "planted").exists()

        page.goto(f"{studio.address}#inspect")
        assert page.evaluate(attempts, [studio.origin, studio.key]) == [True, True, True]
        assert (studio.pictures / "planted").exists()
