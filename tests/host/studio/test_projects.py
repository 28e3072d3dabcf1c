"""What the page says of a project's training stays true. A stand-in trains, in a moment."""

import numpy as np
import pytest
from playwright.sync_api import expect

from kibinet.model.file import load_model
from tests.support.datasets.shapes import png
from tests.support.releases import unpack
from tests.support.studio import TRAINING_MS, add_class, tally, written

PICTURE = png(np.zeros((8, 8, 3), np.uint8))


@pytest.fixture
def quick(stand_in, page):
    """A studio with two classes, open in Teach."""
    for label in ("cat", "dog"):
        written(stand_in.pictures / "pets" / label / "1.png", PICTURE)
    page.goto(f"{stand_in.address}#teach")
    return stand_in


def test_pretraining_shows_an_early_result_and_advice_or_asks_for_a_connection(page, quick):
    expect(page.locator("#train-subject")).to_have_value("things")  # no picture shows a hand
    page.get_by_label("For the").select_option("host")
    offline = written(quick.home / "offline", b"")
    page.locator("#train").click()
    expect(page.locator("#train-problem")).to_contain_text("could not be downloaded")
    expect(page.locator("#train-problem")).not_to_contain_text("--")
    page.get_by_role("button", name="Train from scratch").click()
    expect(page.locator("#result-cost")).to_contain_text(str(quick.trained("pets")))
    assert "--from-scratch" in load_model(quick.trained("pets")).card.training["command"]
    expect(page.locator("#outdated")).to_be_hidden()

    offline.unlink()
    hold = written(quick.home / "hold-comparing", b"")
    page.get_by_label("Start from a pretrained network").check()
    expect(page.locator("#outdated")).to_contain_text("the settings have changed")
    page.locator("#train").click()
    expect(page.locator("#stage-name")).to_contain_text("Trying a small network too")
    expect(page.locator("#early-accuracy")).to_have_text("75%")
    expect(page.locator("#curves polyline")).to_have_count(2)
    expect(page.locator("#curves line")).to_have_count(6)
    assert "NaN" not in page.locator("#curves").inner_html()
    hold.unlink()
    expect(page.locator("#advice li")).to_have_text(["Add pictures of 'cat' first."])
    expect(page.locator("#outdated")).to_be_hidden()
    page.get_by_role("button", name="Try in Play").click()
    expect(page.locator("#play-status")).to_have_text("Running on this computer")

    unpack("0.2.0/studio", quick.home)
    page.get_by_role("link", name="Teach").click()
    expect(page.get_by_label("For the")).to_have_value("mega2560")
    expect(page.get_by_label("Left and right")).to_be_checked()


def test_a_project_keeps_its_settings_and_its_model_is_marked_when_out_of_date(page, quick):
    outdated = page.locator("#outdated")
    page.get_by_label("For the").select_option("mega2560")
    page.get_by_label("Longest answer").fill("250")
    page.get_by_label("Left and right").check()
    expect(page.locator("#capture")).to_be_enabled()
    page.keyboard.press("Space")
    expect(tally(page)).to_have_text("2 in 2 bursts")
    page.locator("#train").dblclick()
    expect(page.locator("#result-cost")).to_contain_text("Arduino Mega:")
    expect(page.locator("#train-problem")).to_be_hidden()
    expect(outdated).to_be_hidden()

    quick.__exit__()
    with quick:
        tab = page.context.new_page()
        tab.goto(f"{quick.address}#teach")
        expect(tab.get_by_label("For the")).to_have_value("mega2560")
        expect(tab.get_by_label("Left and right")).to_be_checked()
        expect(tab.get_by_label("Longest answer")).to_have_value("250")
        expect(tab.locator("#train-notes")).to_have_text("Few pictures.")

        picture = written(quick.pictures / "pets/dog/2.png", PICTURE)
        expect(outdated).to_contain_text("the pictures have changed")
        picture.unlink()
        expect(outdated).to_be_hidden()
        tab.get_by_label("Left and right").uncheck()
        expect(outdated).to_contain_text("the settings have changed")
        tab.get_by_role("button", name="Rename cat").click()
        tab.keyboard.type("lynx\n")
        expect(outdated).to_contain_text("the classes have changed")

        page.get_by_role("button", name="Try in Play").click()
        expect(page.locator("#play-model :checked")).to_have_text("pets (out of date)")
        expect(page.locator("#probabilities li > :first-child")).to_have_text(["cat", "dog"])
        tab.locator("#train").click()
        expect(page.locator("#probabilities li > :first-child")).to_have_text(["dog", "lynx"])
        expect(page.locator("#play-model :checked")).to_have_text("pets")


def test_a_training_is_either_cancelled_or_finished(page, quick):
    problem, cancel = page.locator("#train-problem"), page.get_by_role("button", name="Cancel")
    holds = [written(quick.home / f"hold-{stage}", b"") for stage in ("training", "done")]
    page.locator("#train").click()
    expect(page.locator("#stage-name")).to_contain_text("Learning")
    page.get_by_role("button", name="Delete the project").click()
    expect(page.locator("#toast")).to_contain_text("'pets' is being trained")
    cancel.click()
    expect(problem).to_contain_text("cancelled")
    assert not quick.trained("pets").exists()

    holds[0].unlink()
    page.locator("#train").click()
    expect(page.locator("#stage-name")).to_contain_text("Finishing")
    expect(cancel).to_be_disabled()
    with page.expect_request("**/api/cancel*"):  # as from a tab that is a second behind
        page.evaluate("cancel.onclick({ detail: 1 }), null")
    holds[1].unlink()
    expect(page.locator("#result")).to_be_visible()
    expect(problem).to_be_hidden()


def test_a_failure_is_shown_whatever_has_changed_meanwhile(page, quick):
    hold = written(quick.home / "hold-training", b"")
    written(quick.home / "failure", b"The disk is full.")
    page.locator("#train").click()
    expect(page.locator("#stage-name")).to_contain_text("Learning")
    written(quick.pictures / "pets/cat/2.png", PICTURE)
    expect(tally(page)).to_have_text("2 in 2 bursts")
    page.get_by_role("link", name="Inspect").click()
    hold.unlink()
    expect(page.locator("#toast")).to_contain_text("training of pets failed: The disk is full.")
    page.get_by_role("link", name="Teach").click()
    page.get_by_role("button", name="Rename the project").click()
    page.keyboard.type("animals\n")
    expect(page.locator("#project")).to_have_value("animals")
    expect(page.locator("#train-problem")).to_have_text("The disk is full.")


def test_controls_and_undo_act_on_the_very_project_and_class(page, quick):
    written(quick.pictures / "tools/saw/1.png", PICTURE)
    expect(page.locator("#project option")).to_have_text(["pets", "tools"])
    page.evaluate("""() => {  // all before the studio can answer
        const $ = (id) => document.getElementById(id);
        $("project").value = "tools";
        $("project").dispatchEvent(new Event("change"));
        $("train-mirror").click();
        $("class-name").value = "drill";
        $("add-class").requestSubmit();
    }""")
    expect(page.locator(".class .label")).to_have_text(["drill", "saw"])
    expect(page.get_by_label("Left and right")).to_be_checked()
    page.locator("#project").select_option("pets")
    assert page.locator(".class .label").all_inner_texts() == ["cat", "dog"]
    assert not page.get_by_label("Left and right").is_checked()

    page.get_by_role("button", name="1.png").first.press("Delete")
    expect(page.locator(".tally")).to_have_text(["empty", "1 in 1 burst"])
    page.get_by_role("button", name="Delete cat").click()
    expect(page.locator(".class .label")).to_have_text(["dog"])
    add_class(page, "cat")
    for restored in ("the class cat (2)", "a picture of cat (2)"):
        page.get_by_role("button", name="Undo").click()
        expect(page.locator("#toast")).to_contain_text(f"Put back {restored}.")
    expect(page.locator(".tally")).to_have_text(["empty", "1 in 1 burst", "1 in 1 burst"])

    for length in (41, 20_000):
        page.get_by_label("Name of a new class").fill("x" * length)
        page.keyboard.press("Enter")
        expect(page.locator("#class-problem")).to_contain_text("at most 40 characters")
    page.get_by_role("button", name="New project…").click()
    page.locator("#naming-name").fill("猫" * 5000)
    page.keyboard.press("Enter")
    expect(page.locator("#naming-problem")).to_contain_text("at most 40 characters")


def test_the_adapted_model_stops_playing_simon_only_after_a_warning(page, quick):
    (quick.pictures / "pets").rename(quick.pictures / "asl-mine")
    expect(page.locator("#project")).to_have_value("asl-mine")
    add_class(page, "0")
    page.get_by_label("Camera", exact=True).select_option("off")
    page.locator("#train").click()
    expect(page.locator("#train-problem")).to_contain_text("no pictures of 1, 2, 3, 4, 5")

    warning = page.locator("#simon-warning")
    for label in (*"012345", "no sign"):
        written(quick.pictures / "asl-mine" / label / "1.png", PICTURE)
    page.get_by_role("button", name="Delete dog").click()
    expect(warning).to_contain_text("With the class 'cat', the next model will only name")
    page.get_by_role("button", name="Delete cat").click()
    expect(warning).to_be_hidden()
    page.locator("#train-subject").select_option("things")
    expect(warning).to_contain_text("will not play SIMON")


def test_a_folder_of_release_0_1_opens_whole_and_trains(page, studio):
    unpack("0.1.0/studio", studio.home)
    before = {path: path.read_bytes() for path in studio.home.glob("kibinet-studio/**/*.jpg")}
    page.goto(f"{studio.address}#teach")
    expect(page.locator(".class .label")).to_have_text(["high five", "ring"])
    expect(page.locator(".tally")).to_have_text(["6 in 3 bursts"] * 2)
    expect(page.get_by_label("For the")).to_have_value("mega2560")
    expect(page.get_by_label("Left and right")).to_be_checked()
    expect(page.locator("#result-cost")).to_contain_text("Arduino Mega:")
    expect(page.locator("#outdated")).to_be_hidden()
    page.get_by_role("button", name="Try in Play").click()
    expect(page.locator("#frame-time")).to_contain_text("ms")

    page.get_by_role("link", name="Teach").click()
    page.get_by_label("Camera", exact=True).select_option("off")
    page.locator("#train").click()
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#progress")).to_be_hidden(timeout=TRAINING_MS)
    expect(page.locator("#train-problem")).to_be_hidden()
    card = load_model(studio.trained("my-signs")).card
    assert card.labels == ("high five", "ring")
    assert card.training["figures"]["train"]["int8_accuracy"] == 1
    assert len(before) == 13 and all(path.read_bytes() == before[path] for path in before)
