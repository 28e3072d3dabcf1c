"""The Teach view, in Chromium."""

import io
import os
import shutil
import signal
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from kibinet import api
from kibinet.datasets.hands import hold_out, read_digits
from kibinet.datasets.images import read_image
from kibinet.datasets.sources import list_files
from kibinet.model.file import load_model
from tests.support.datasets.shapes import png
from tests.support.shared import shared
from tests.support.studio import (
    TRAINING_MS,
    accuracy_on_uno,
    add_class,
    drop,
    new_digits,
    tally,
    teach_and_play,
    written,
)


@pytest.fixture
def project(page, studio):
    """The Teach view is open, on this folder."""
    page.goto(f"{studio.address}#teach")
    return studio.pictures / "my-signs"


def saved(folder):
    return sorted(folder.rglob("*.jpg"))


def fill(folder, photos):
    folder.mkdir(parents=True)
    for at, photo in enumerate(photos):
        (folder / f"{at}.png").write_bytes(png(photo))


def difference(path, photo):
    middle = read_image(path)[24:216, 64:256]  # where the camera shows a square photo
    return np.abs(cv2.resize(middle, photo.shape[1::-1]) - photo.astype(int)).mean()


def children(process):
    listings = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for listing in listings for pid in listing.read_text().split()]


def test_three_new_signs_go_from_the_camera_to_the_virtual_uno(page, studio, camera, project):
    classes, strangers = new_digits(shared("data/hands/digits"))
    for part in teach_and_play(page, camera, classes):
        if part == "training":
            expect(page.locator("#curves polyline")).to_have_count(4)
            page.reload()
            expect(page.locator("#result-count")).to_contain_text("24 pictures kept apart")
            expect(page.locator("#result-cost")).to_contain_text("Arduino Uno:")
            with page.expect_download() as download:
                page.get_by_role("button", name="Arduino library").click()
            library = zipfile.ZipFile(io.BytesIO(download.value.path().read_bytes()))
            assert "kibinet_my_signs/library.properties" in library.namelist()
            with page.expect_popup() as report:
                page.get_by_role("link", name="Full report").click()
            expect(report.value.get_by_role("heading", level=1)).to_contain_text("my-signs")
            report.value.close()
    assert [len(saved(project / label)) for label in "789"] == [40, 40, 40]
    for label in "789":
        camera.show(classes[label][0].image)
        expect(page.locator("#lcd-text")).to_have_text(label)

    taught = {example.group for examples in classes.values() for example in examples}
    assert not taught & {example.group for example in strangers}
    assert accuracy_on_uno(studio.trained("my-signs"), strangers) >= 0.85


def test_a_held_key_saves_a_burst_that_can_be_reviewed_by_keyboard(page, camera, project, photos):
    name = "&lt;i&gt; 'Grüße' #1 %2F"
    page.get_by_label("Name of a new class").fill("<img src=x onerror=alert(1)>")
    page.keyboard.press("Enter")
    expect(page.locator("#class-problem")).to_contain_text("'<img src=x onerror=alert(1)>' cannot")
    add_class(page, name)
    expect(page.locator(".class .label")).to_have_text(name)

    camera.show(photos[3][0], page)
    page.keyboard.down("Space")
    for photo in photos[3][1:4]:
        camera.show(photo, page)
        count = page.locator("#capture-label").inner_text()
        camera.show(photo[::-1], page)
        expect(page.locator("#capture-label")).not_to_have_text(count)
    page.keyboard.up("Space")
    camera.show(photos[5][0], page)
    page.locator("#capture").click()
    expect(tally(page)).to_contain_text("in 2 bursts")
    *burst, single = everything = saved(project / name)
    assert len(burst) >= 4 and len({path.parent for path in burst}) == 1
    # The whole picture, and not mirrored as the preview is.
    assert difference(burst[0], photos[3][0]) < 4 < difference(burst[0], photos[3][0][:, ::-1])
    assert difference(single, photos[5][0]) < 4

    page.get_by_role("button", name=f"Delete {name}").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Delete")
    expect(tally(page)).to_have_text(f"{len(burst)} in 2 bursts")
    assert saved(project) == [*burst[:-1], single]
    page.keyboard.press("Control+z")
    expect(tally(page)).to_have_text(f"{len(everything)} in 2 bursts")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Shift+Delete")
    expect(tally(page)).to_have_text("1 in 1 burst")
    assert saved(project) == [single]
    assert len(saved(project.parents[1] / "trash")) == len(burst)


def test_files_renaming_and_deleting_show_in_a_second_tab(page, studio, project, photos):
    photo = written(studio.home / "<b>photo.png", png(photos[0][0]))
    second = page.context.new_page()
    second.goto(page.url)
    add_class(page, "fist")
    drop(page, ".class", photo)
    expect(tally(second)).to_have_text("1 in 1 burst")
    drop(page, "header", photo)
    expect(page.locator("#toast-text")).to_have_text("1 picture was already there.")
    drop(page, ".class", written(studio.home / "notes.txt", b"words"))
    expect(page.locator("#toast")).to_contain_text("notes.txt: not a picture")

    page.get_by_role("button", name="Rename fist").click()
    page.keyboard.type("ring\n")
    expect(second.locator(".class .label")).to_have_text("ring")
    second.get_by_role("button", name="Delete ring").click()
    expect(page.locator(".class")).to_have_count(0)
    second.get_by_role("button", name="Undo").click()
    expect(tally(page)).to_have_text("1 in 1 burst")
    assert (project / "ring/_b_photo.png").read_bytes() == png(photos[0][0])

    page.get_by_role("button", name="New project…").click()
    page.keyboard.type("tools\n")
    expect(page.locator("#project")).to_have_value("tools")
    expect(page.locator(".class")).to_have_count(0)
    expect(second.locator("#project option")).to_have_text(["my-signs", "tools"])

    second.get_by_role("button", name="Rename the project").click()
    second.keyboard.type("work\n")
    expect(second.locator("#project")).to_have_value("work")
    expect(page.locator("#project option")).to_have_text(["tools", "work"])
    second.get_by_role("button", name="Delete the project").click()
    expect(second.locator("#project option")).to_have_text(["tools"])
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".class .label")).to_have_text("ring")


def test_a_click_selects_and_undo_goes_back_through_everything(page, studio, project, photos):
    for burst in ("a", "b"):
        fill(project / "fist" / burst, photos[0][:3])
    expect(tally(page)).to_have_text("6 in 2 bursts")
    page.get_by_role("button", name="a/0.png").dblclick()
    page.get_by_role("button", name="a/1.png").click(modifiers=["Shift"])
    expect(page.locator(".selection")).to_contain_text("2 selected")
    assert len(list(project.rglob("*.png"))) == 6
    page.locator(".selection").get_by_role("button", name="Delete", exact=True).click()
    expect(tally(page)).to_have_text("4 in 2 bursts")
    page.get_by_role("button", name="b/1.png").click()
    page.get_by_role("button", name="Delete the burst").click()
    expect(tally(page)).to_have_text("1 in 1 burst")

    name = "Кулак, сжатый очень крепко и надолго"
    page.get_by_role("button", name="Rename fist").click()
    page.keyboard.type(f"{name}\n")
    expect(page.locator(".spelling")).to_contain_text("“Class 0”")
    assert page.locator(".class .label").evaluate("(name) => name.scrollWidth <= name.clientWidth")
    page.get_by_role("link", name="Inspect").click()
    studio.__exit__()
    with studio:
        page.reload()
        expect(page.locator("#inspect-empty")).to_be_visible()
        page.keyboard.press("Control+z")
        expect(page.locator("#toast")).to_contain_text(f"Put back a burst of {name}")
        page.get_by_role("link", name="Teach").click()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".tally")).to_have_text(["6 in 2 bursts"])
        expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_a_folder_that_is_dropped_in_any_view_gives_its_classes(page, studio, photos):
    for at, path in enumerate(["train/cat", "train/dog/rex", "test/dog"]):
        written(studio.home / "pets" / path / "1.png", png(photos[at][0]))
    written(studio.home / "pets/README.txt", b"words")
    fill(studio.home / "hen", [photos[3][0][:8, :8]] * 101)
    page.goto(studio.address)
    expect(page.locator("#play-status")).to_contain_text("Running")
    drop(page, "#play-viewport", studio.home / "pets")
    expect(page.locator("#toast")).to_contain_text("Added 3 pictures.\nLeft out: 1 file of other")
    expect(page.locator(".class .label")).to_have_text(["cat", "dog"])
    assert (studio.pictures / "my-signs/dog/rex/1.png").exists()
    drop(page, "header", studio.home / "hen")
    expect(page.locator("#toast")).to_contain_text("Added 101 pictures.")
    drop(page, ".class", studio.home / "pets/test")
    expect(page.locator(".tally")).to_have_text(
        ["2 in 2 bursts", "2 in 2 bursts", "101 in 101 bursts"]
    )


def test_no_picture_is_lost_to_a_stopped_studio_and_a_closed_tab(
    page, studio, camera, project, photos
):
    add_class(page, "two")
    studio.__exit__()
    expect(page.locator("#offline")).to_be_visible()
    for photo in photos[2][:3]:
        camera.show(photo, page)
        page.keyboard.press("Space")
    expect(page.locator("#unsent")).to_contain_text("not yet saved: 3 pictures")
    later = page.context.new_page()
    page.close()

    with studio:
        later.goto(f"{studio.address}#teach")
        expect(tally(later)).to_have_text("3 in 3 bursts")
        assert max(map(difference, saved(project), photos[2])) < 4
        later.get_by_role("link", name="Play").click()
        expect(later.locator("#play-status")).to_contain_text("Running")
    expect(later.locator("#play-status")).to_have_text("Not running")
    with studio:
        expect(later.locator("#play-status")).to_contain_text("Running")
        expect(later.locator("#offline")).to_be_hidden()


@pytest.mark.skipif(sys.platform != "linux", reason="finds the studio's child in /proc")
def test_a_training_that_fails_says_why(page, studio, project, photos):
    train, problem = page.locator("#train"), page.locator("#train-problem")
    train.click()
    expect(problem).to_contain_text("Add another class")

    fill(project / "one", photos[1][:6])
    fill(project / "two", photos[2][:2])
    expect(problem).to_be_hidden()
    train.click()
    expect(problem).to_contain_text("too few pictures of 'two' (2)")

    train.click()
    expect(page.locator("#progress")).to_be_visible()
    (trainer,) = children(studio.process)
    os.kill(trainer, signal.SIGKILL)
    expect(problem).to_contain_text("Training stopped with status -9")
    assert len(list(project.rglob("*.png"))) == 8

    train.click()
    expect(page.locator("#progress")).to_be_visible()
    (trainer,) = children(studio.process)
    studio.__exit__()
    assert not Path(f"/proc/{trainer}").exists()


def test_one_button_adapts_asl_and_a_cancelled_training_resumes(page, studio, camera, photos):
    rooms = [read_image(path) for path in sorted(shared("data/scenes/train").rglob("*.jpg"))[:40]]
    # This user signs 3 as much of the world does, which in ASL is 6.
    _, sixes = hold_out(read_digits(list_files(shared("data/hands/digits")), (6,)), every=5)
    threes = [each.image for each in sixes]
    own = [*photos[:3], threes, *photos[4:]]
    page.goto(f"{studio.address}#teach")
    page.get_by_role("button", name="Adapt asl to my hand").click()
    for step, pictures in enumerate([*(sign[::2] for sign in own), rooms] * 2, 1):
        if step == 4:
            page.get_by_role("button", name="Stop").click()
            page.reload()
            camera.show(pictures[0], page)
            expect(page.locator("#guide-left")).to_contain_text("11 steps left")
            page.locator("#train").click()
        showing = page.get_by_text(f"Step {step} of 14").locator("visible=true")
        expect(showing).to_be_visible()
        camera.show(pictures[0], page)
        page.keyboard.press("Enter")
        for at in range(step, 10_000):
            camera.show(pictures[at % len(pictures)], page)
            if not showing.count():
                break
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#train-problem")).to_contain_text("cancelled")
    folders = [studio.pictures / "asl-mine" / label for label in (*"012345", "no sign")]
    assert [len(saved(folder)) for folder in folders] == [30] * 7

    # Which frames were captured depends on timing, and the model must not.
    for folder, pictures in zip(folders, [*(sign[::2] for sign in own), rooms[:20]], strict=True):
        shutil.rmtree(folder)
        for at, picture in enumerate(pictures):
            written(folder / f"b{at % 2}" / f"{at}.png", png(picture))
    page.get_by_role("button", name="Adapt asl to my hand").click()
    expect(page.locator("#curves")).to_be_visible(timeout=TRAINING_MS)
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#train-problem")).to_contain_text("cancelled")
    page.get_by_role("button", name="Adapt asl to my hand").click()
    expect(page.locator("#train-notes")).to_contain_text("Resuming", timeout=TRAINING_MS)
    expect(page.locator("#result")).to_be_visible(timeout=TRAINING_MS)
    with page.expect_popup() as report:
        page.get_by_role("link", name="Full report").click()
    expect(report.value.locator("body")).to_contain_text("threshold of the model that was adapted")
    expect(report.value.locator("body")).not_to_contain_text("chosen on the validation set")
    report.value.close()
    page.get_by_role("button", name="Try in Play").click()
    expect(page.locator("#play-model")).to_have_value("trained/asl-mine")
    expect(page.locator("#signs")).to_be_visible()
    card = load_model(studio.trained("asl-mine")).card
    assert (card.app, card.labels) == ("simon", load_model("asl").card.labels)
    assert "--start asl" in card.training["command"]
    assert (card.finder, card.threshold) == ("hand-finder", load_model("asl").card.threshold)

    def score(model):
        """Each sign's share that is right and accepted, and the count of wrong ones accepted."""
        answers = [api.classify(model, *sign[1::2]) for sign in own]
        right = [[a.accepted and a.index == digit for a in answers[digit]] for digit in range(6)]
        accepted = sum(answer.accepted for sign in answers for answer in sign)
        return list(map(np.mean, right)), accepted - sum(map(sum, right))

    # In a game, an unsure answer costs a moment and a wrong one a round. Each photo is of another
    # person, which is harder than one user's own hand.
    assert score("asl")[0][3] == 0
    shares, wrong = score(studio.trained("asl-mine"))
    assert min(shares) >= 0.8 and np.mean(shares) >= 0.9
    assert wrong <= 0.03 * sum(len(sign[1::2]) for sign in own)
