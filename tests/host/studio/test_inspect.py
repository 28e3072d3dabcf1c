"""The Inspect view, and the look of all three, in Chromium."""

import numpy as np
import pytest
from playwright.sync_api import expect

from convert.command.conversion import convert
from convert.command.request import Request
from convert.compiler import DoesNotFit
from host.inference.board_fit import arduino_library, fit
from host.studio.models.uploads import open_upload
from host.studio.security import MAX_UPLOAD_BYTES
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import load_finder
from kibinet.model.overrides import NO_OVERRIDES
from tests.support.datasets.shapes import png
from tests.support.models.tflite import Writer
from tests.support.models.toy_models import mixing_model, red_finder, save_with_finder, stripe_model
from tests.support.models.zoo import REFUSED, zoo_path
from tests.support.studio import RunningStudio, add_class, drop, written

UNNAMED = """() => [...document.querySelectorAll("a, button, input, select")]
    .filter((each) => each.checkVisibility())
    .filter((each) => !(each.ariaLabel || each.labels?.length || each.innerText.trim()))
    .map((each) => each.outerHTML)"""


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with RunningStudio(tmp_path_factory.mktemp("home")) as running:
        yield running


def test_a_dropped_model_gets_the_command_s_figures_for_each_board(page, studio, tmp_path):
    (path := tmp_path / "<i>wide.tflite").write_bytes(
        mixing_model(2500, 16).data
    )  # 40 KB of weights
    page.goto(f"{studio.address}#inspect")
    drop(page, "#inspect-empty", path)
    fitting = sum(board.flash > 40_000 for board in BOARDS.values())
    expect(page.locator("#inspect-status")).to_have_text(f"Fits {fitting} of {len(BOARDS)} boards")
    expect(page.locator("#inspect-name")).to_have_text("<i>wide.tflite")
    expect(page.locator("#report-title")).to_have_text("On the Arduino Mega")
    program = convert(Request(path, board="mega2560")).program
    report = page.frame_locator("#report").locator("body")
    expect(report).to_contain_text(f"{program.flash_bytes:,} of 253,952 bytes")
    expect(page.get_by_role("row", name="Arduino Mega")).to_contain_text(f"{program.ram_bytes:,}")

    expect(page.get_by_role("row", name="Arduino Uno Does")).to_contain_text("the board has 32,256")
    assert all(page.locator("[data-fits=false] .reason").all_inner_texts())

    page.get_by_role("radio", name="Arduino Mega").press("ArrowUp")
    expect(page.locator("#misfit")).to_contain_text("the board has 30,720")
    expect(page.locator("#report")).to_be_hidden()
    expect(page.locator("#inspect-library")).to_be_hidden()

    (small := tmp_path / "small.tflite").write_bytes(stripe_model().data)
    page.get_by_role("radio", name="Arduino Mega").check()
    expect(report).to_contain_text("of 253,952 bytes")
    drop(page, "#report", small)
    expect(page.locator("#inspect-name")).to_have_text("small.tflite")
    studio.__exit__()
    expect(page.locator("#offline")).to_be_visible()
    studio.__enter__()
    expect(page.locator("#inspect-status")).to_have_text(
        f"Fits {len(BOARDS)} of {len(BOARDS)} boards"
    )
    expect(report).to_contain_text("of 32,768 bytes")
    page.get_by_role("button", name="Flash…").click()
    expect(page.locator("#flash-title")).to_have_text("Flash small.tflite")

    page.reload()
    expect(page.locator("#inspect-name")).to_have_text("small.tflite")
    studio.__exit__()
    studio.__enter__()
    expect(page.locator("#inspect-prompt")).to_contain_text("Drop small.tflite here again")


def test_a_c_array_with_its_labels_is_inspected_and_played(page, studio, camera, tmp_path):
    model = zoo_path("hobby-mnist__model_int8")
    array = ", ".join(f"0x{byte:02x}" for byte in model.read_bytes())
    written(tmp_path / "sketch/model.h", f"const unsigned char model[] = {{{array}}};".encode())
    written(
        tmp_path / "sketch/labels.txt", "".join(f"{at} digit {at}\n" for at in range(10)).encode()
    )
    page.goto(studio.address)
    expect(page.locator("#play-status")).to_contain_text("Running")
    drop(page, "header", tmp_path / "sketch")
    expect(page.locator("#inspect-outline")).to_contain_text("28")
    page.get_by_role("link", name="Play").click()
    page.locator("#play-model").select_option(label="sketch")
    expect(page.locator("#probabilities li").first).to_contain_text("digit ")
    expect(page.locator("#frame-time")).to_contain_text("ms")


def logits_model(scale):
    """Of a grey picture: the mean of its upper half, and of its lower half."""
    writer = Writer()
    picture = writer.input((1, 16, 16, 1), scale, -128)
    halves = writer.constant(np.repeat(np.eye(2), 128, axis=1) * 127, 1 / 127 / 16 / (255 * scale))
    logits = writer.tensor((1, 2), 8 / 255, -128)
    return writer.finish(writer.operator("FULLY_CONNECTED", [picture, halves, None], logits)).data


def test_labels_are_used_whenever_they_come_and_only_what_runs_is_listed(
    page, studio, camera, tmp_path
):
    model = written(tmp_path / "halves.tflite", logits_model(1 / 255))
    labels = written(tmp_path / "labels.txt", b"upper\nlower\n")
    wrong = written(tmp_path / "other/labels.txt", b"a\nb\nc\n")
    notes, opened = page.locator("#inspect-notes"), page.locator("#play-model [label=Opened] *")
    camera.show(np.repeat([[[0] * 3] * 4, [[255] * 3] * 4], 3, axis=0).astype(np.uint8))
    page.goto(f"{studio.address}#inspect")
    expect(page.locator("#inspect-empty")).to_be_visible()
    drop(page, "header", labels)
    expect(page.locator("#toast")).to_contain_text("Drop it together with its model")
    drop(page, "header", model, wrong)
    expect(notes).to_contain_text("not used: it has 2 outputs, but labels.txt names 3")
    drop(page, "header", labels)
    expect(notes).to_contain_text("now ends in a softmax")
    listed = opened.all_text_contents()
    assert listed.count(model.name) == 1

    for number in range(9):
        writer = Writer()
        source, result = (writer.input((1, number + 1), 1.0), writer.tensor((1, number + 1), 1.0))
        refused = writer.finish(writer.operator("ATAN2", [source, source], result))
        content = refused.with_card(stripe_model().card).data
        drop(page, "header", written(tmp_path / f"refused{number}.tflite", content))
        expect(page.locator("#refusal")).to_contain_text(f"refused{number}.tflite")
    page.get_by_role("link", name="Play").click()
    page.locator("#play-model").select_option(label=model.name)
    expect(page.locator("#verdict")).to_have_text("lower")
    assert opened.all_text_contents() == listed
    expect(page.locator("#threshold-note")).to_be_hidden()
    expect(page.locator("#probabilities")).not_to_have_class("marked")

    drop(page, "header", written(tmp_path / "vague.tflite", logits_model(1 / 400)), labels)
    page.get_by_label("To play it").select_option("unit")
    page.get_by_role("button", name="Use", exact=True).click()
    expect(opened.last).to_have_text("vague.tflite")


def test_a_dropped_model_keeps_the_finder_that_came_with_it(tmp_path):
    save_with_finder(stripe_model(), tmp_path)
    files = {(path.name,): path.read_bytes() for path in tmp_path.iterdir()}
    model, _ = open_upload(files | {("..",): b"stray"}, NO_OVERRIDES, [])
    assert (model.name, load_finder(model).data) == ("stripes.tflite", red_finder().data)


def test_a_float_model_is_quantised_on_a_project_s_pictures(page, studio, photos, tmp_path):
    for digit in range(3):
        written(studio.pictures / "typical" / "hands" / f"{digit}.png", png(photos[digit][0]))
    written(studio.pictures / "broken/hands/1.png", b"words")
    page.goto(f"{studio.address}#inspect")
    expect(page.locator("#inspect-empty")).to_be_visible()
    drop(page, "header", zoo_path("tinymaix__mnist_valid_f"))
    expect(page.locator("#inspect-status")).to_have_text("Not quantised yet")
    page.get_by_label("Or here").select_option("broken")
    page.get_by_role("button", name="Quantise").click()
    expect(page.locator("#refusal-text")).to_contain_text("1.png")
    for view in ("Teach", "Inspect"):
        page.get_by_role("link", name=view).click()
    page.get_by_label("Or here").select_option("typical")
    page.get_by_label("It learnt pixels as").select_option("unit")
    page.get_by_role("button", name="Quantise").click()
    expect(page.locator("#inspect-notes")).to_contain_text("Quantised here. Of 3 pictures")
    expect(page.locator("#inspect-outline")).to_contain_text("int8 in")


def test_what_fits_only_without_arduino_s_core_says_so_at_once():
    nano = BOARDS["nano"]
    model = mixing_model(1650, 16)  # 26 KB of weights
    found = fit(model, nano)
    assert (found.verdict, found.flashes) == ("Fits, but not as a library", True)
    assert f"{nano.reserve.flash:,} bytes of flash" in found.problems[0]
    with pytest.raises(DoesNotFit):
        arduino_library(model, nano)
    assert fit(model, BOARDS["mega2560"]).verdict == "Fits"
    assert arduino_library(model, BOARDS["mega2560"])[1].startswith(b"PK")


def test_a_model_that_cannot_compile_gets_every_reason(page, studio, tmp_path):
    with (huge := tmp_path / "huge.tflite").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    (words := tmp_path / "words.tflite").write_text("these are only words")
    (cut := tmp_path / "cut.tflite").write_bytes(stripe_model().data[:300])
    page.goto(f"{studio.address}#inspect")
    expect(page.locator("#inspect-empty")).to_be_visible()
    for path, reasons in [
        (zoo_path("hobby-prosthetic__best_model"), REFUSED["hobby-prosthetic__best_model"]),
        (zoo_path("tflm__hello_world_float"), ["float", "--calibration"]),
        (huge, ["larger than 32 MB"]),
        (words, ["not a TFLite model"]),
        (cut, ["damaged"]),
    ]:
        page.locator("#inspect-file").set_input_files(path)
        for text in (path.name, *reasons):
            expect(page.locator("#refusal")).to_contain_text(text)
        expect(page.locator("#refusal")).to_be_visible()


def test_every_view_fits_a_narrow_window_and_names_its_controls(page, studio):
    page.goto(f"{studio.address}#teach")
    add_class(page, "W" * 40)
    for view, ready in [("Teach", ".class"), ("Play", "#signs"), ("Inspect", "#report-card")]:
        page.get_by_role("link", name=view).press("Enter")
        if view == "Inspect":
            page.locator("#inspect-model").select_option("asl")
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate(UNNAMED) == []
        for width in (360, 760, 1000, 1366):
            page.set_viewport_size({"width": width, "height": 720})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, view
