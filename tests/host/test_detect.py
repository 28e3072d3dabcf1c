import json

import cv2
import numpy as np
import pytest
from PIL import Image

from host import detect, evaluate
from kibinet import api
from kibinet.errors import KibinetError
from tests.support.models.toy_models import colour_detector, save_with_finder, stripe_model, stripes

CELL = 20
GREEN, BLUE = [70, 30, 150, 70], [230, 150, 270, 190]


def scene(*colours):
    picture = np.zeros((12 * CELL, 16 * CELL, 3), np.uint8)
    if "green" in colours:
        picture[2 * CELL : 3 * CELL, 5 * CELL : 6 * CELL] = 255, 255, 0
    if "blue" in colours:
        picture[8 * CELL : 9 * CELL, 12 * CELL : 13 * CELL] = 200, 0, 255
    return picture


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "colours.tflite").write_bytes(colour_detector().data)
    (tmp_path / "data").mkdir()
    Image.fromarray(scene("green", "blue")).save("data/a.png")
    Image.fromarray(scene()).save("data/b.png")
    return "colours.tflite"


def test_a_folder_gives_each_picture_s_objects_the_surest_first(model, capsys):
    detect.main([model, "data", "--json", "--picture", "boxes.png"])
    first, second = json.loads(capsys.readouterr().out)
    found = [(each["label"], each["index"], each["box"]) for each in first["objects"]]
    assert found == [("green", 0, GREEN), ("blue", 1, BLUE)]
    assert second["objects"] == []
    drawn = np.asarray(Image.open("boxes.png"))
    assert tuple(drawn[BLUE[3], BLUE[0] + 9]) == detect.OUTLINE

    detect.main([model, "data"])
    assert "green  (box 70, 30 to 150, 70)" in capsys.readouterr().out


@pytest.mark.parametrize("port", [None, "virtual"])
def test_the_api_finds_the_same_here_and_on_a_board(model, port):
    (result,) = api.detect(model, scene("blue"), port=port, board="mega2560")
    assert [(each.label, list(each.box)) for each in result.objects] == [("blue", BLUE)]


def test_a_video_gives_a_result_for_each_frame(model, capsys):
    video = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240))
    for colours in (), ("green",), ():
        video.write(scene(*colours)[..., ::-1].copy())
    video.release()
    detect.main([model, "clip.avi", "--json"])
    results = json.loads(capsys.readouterr().out)
    assert [(each["frame"], len(each["objects"])) for each in results] == [(0, 0), (1, 1), (2, 0)]


def test_what_cannot_be_looked_at_is_named(model, tmp_path):
    for name in "cut.mp4", "cut.webm":
        (tmp_path / name).write_bytes(b"\0" * 99)
    for words, cause in {
        (model, "cut.mp4"): r"cut\.mp4: cannot be read as a video",
        (model, "cut.webm"): r"cut\.webm: cannot be read as a video",
        (model, "*.mp4"): r"cut\.mp4: cannot be read as a video",
        (model,): "Give either files or --camera",
        ("asl-mlp", "data"): "asl-mlp has no finder",
    }.items():
        with pytest.raises(KibinetError, match=cause):
            detect.main(words)


@pytest.mark.parametrize("names", [("Green", "blue"), ("0", "1"), ("00", "blue")])
def test_evaluate_scores_boxes_by_name_or_by_number(model, tmp_path, capsys, names):
    lines = (
        f"a.png,{names[0]},70,30,150,70",
        f"a.png,{names[0]},230,150,270,190",
        f"b.png,{names[1]},1,1,9,9",
    )
    (tmp_path / "data/boxes.csv").write_text(
        "\n".join(["filename,class,xmin,ymin,xmax,ymax", *lines])
    )
    evaluate.main([model, "--data", "data", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert [result[key] for key in ("count", "precision", "recall", "map50")] == [
        2,
        1 / 2,
        1 / 3,
        1 / 4,
    ]
    evaluate.main([model, "--data", "data"])
    assert "50.0%" in capsys.readouterr().out


def test_evaluate_says_that_a_detector_needs_boxes(model):
    with pytest.raises(KibinetError, match="no picture has bounding boxes"):
        api.evaluate(model, "data")


def test_with_no_test_part_the_training_pictures_are_not_scored(model, tmp_path):
    for part, line in ("train", "0 0.344 0.208 0.25 0.167"), ("valid", "1 0.1 0.9 0.1 0.1"):
        (folder := tmp_path / "parts" / part).mkdir(parents=True)
        Image.fromarray(scene("green")).save(folder / "a.png")
        (folder / "a.txt").write_text(line)
    result = api.evaluate(model, "parts")
    assert (result.count, result.recall) == (1, 0)


def test_class_folders_score_a_classifier_though_they_hold_its_finder_s_boxes(tmp_path):
    labels = "left", "right"
    path = save_with_finder(stripe_model(labels, "generic", None), tmp_path)
    for index, label in enumerate(labels):
        (folder := tmp_path / "data" / label).mkdir(parents=True)
        Image.fromarray(stripes(index, count=2)).save(folder / "a.png")
        (folder / "a.txt").write_text("0 0.5 0.5 0.5 0.5")
    result = api.evaluate(path, tmp_path / "data")
    assert (result.count, result.accuracy) == (2, 1)


def test_a_classifier_that_cannot_say_nothing_reads_the_object_and_not_the_scene(tmp_path):
    classifier = stripe_model(("left", "right"), "generic", None, threshold=0)
    path = save_with_finder(classifier, tmp_path, colour_detector(labels=("thing",)))
    assert list(api.classify(path, scene("green"))[0].box) == GREEN
