import json

import numpy as np
import pytest

from kibinet.datasets.annotations import list_annotated
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from tests.support.datasets.annotations import VOC, write


def read(tmp_path, picture, labels, text):
    write(tmp_path / picture, np.zeros((100, 200, 3), np.uint8))
    write(tmp_path / labels, text)
    (one,) = list_annotated(list_files(tmp_path))
    return [each.box for each in one.read((100, 200))]


@pytest.mark.parametrize(
    ("picture", "labels", "text"),
    [
        ("a.png", "a.txt", "0 0.25 0.5 0.3 0.4\n"),
        ("images/train/a.PNG", "labels/train/A.TXT", "\ufeff\r\n0\t0.25\t0.5\t0.3\t0.4 \r\n\r\n"),
        ("train/images/a.png", "train/labels/a.txt", "0 0,25 0,5 0,3 0,4"),
        ("a.png", "a.txt", "0,0.25,0.5,0.3,0.4"),
        ("a.png", "a.txt", "0, 0.25, 0.5, 0.3, 0.4, 0.9"),
        ("a.png", "a.txt", "0;0,25;0,5;0,3;0,4"),
        ("a.png", "a.txt", "0 0.1 0.3 0.4 0.5 0.2 0.7"),
        ("JPEGImages/a.png", "Annotations/a.xml", VOC.format(200, 100, 20, 30, 80, 70)),
        ("photos/a.png", "xml/a.xml", VOC.format(400, 200, 40.0, 60, 160, 140)),
        ("a.png", "a.xml", VOC.format(0, 0, 20, 30, 80, 70)),
    ],
)
def test_boxes_as_people_save_them(tmp_path, picture, labels, text):
    assert read(tmp_path, picture, labels, text) == [(20, 30, 80, 70)]


@pytest.mark.parametrize(
    ("labels", "text", "cause"),
    [
        ("a.txt", "0 .5 .5 .1 .1\n0 50 50 60 40", "line 2 is no box in shares"),
        ("a.txt", "0 nan .5 .1 .1", "line 1 is no box"),
        ("a.txt", "a ball", "line 1 is not 'class x y width height'"),
        ("a.xml", "<annotation>", "no element found"),
        ("a.xml", VOC.format(100, 200, 20, 30, 80, 70), "the upright picture is 200 x 100"),
        ("a.xml", VOC.format(200, 100, 80, 30, 20, 70), "object 1 has no box"),
    ],
)
def test_a_bad_file_of_boxes_is_named_with_its_cause(tmp_path, labels, text, cause):
    with pytest.raises(KibinetError, match=f"{labels}: .*{cause}"):
        read(tmp_path, "a.png", labels, text)


def test_a_picture_never_takes_the_boxes_of_its_namesake(tmp_path):
    for name in ("JPEGImages/1.jpg", "SegmentationClass/1.png", "empty rooms/1.jpg"):
        write(tmp_path / name, np.zeros((100, 200, 3), np.uint8))
    write(tmp_path / "Annotations/1.xml", VOC.format(200, 100, 20, 30, 80, 70))
    boxed = [str(one.picture.path) for one in list_annotated(list_files(tmp_path)) if one.labels]
    assert boxed == ["JPEGImages/1.jpg"]


@pytest.mark.parametrize(
    "sources", [["."], ["train", "test"], ["train/images", "train/labels", "test"]]
)
def test_folders_given_apart_keep_their_boxes(tmp_path, sources):
    tmp_path /= "dev/train"
    for part in ("train", "test"):
        write(tmp_path / part / "images/1.png", np.zeros((8, 8, 3), np.uint8))
        write(tmp_path / part / "labels/1.txt", f"{part} .5 .5 .5 .5")
    listed = list_annotated([file for source in sources for file in list_files(tmp_path / source)])
    found = {one.read((8, 8))[0].label: one.part for one in listed}
    assert found == {"train": "train", "test": "test"}


def test_namesakes_in_two_sets_each_get_their_own_xml(tmp_path):
    for name in ("day", "night"):
        write(tmp_path / name / "photos/1.png", np.zeros((8, 8, 3), np.uint8))
        write(tmp_path / name / "xml/1.xml", VOC.format(8, 8, 1, 1, 5, 5))
    found = [str(one.labels.path) for one in list_annotated(list_files(tmp_path))]
    assert found == ["day/xml/1.xml", "night/xml/1.xml"]


def found_in(folder, files, pictures=("a.png", "b.png")):
    for name in pictures:
        write(folder / name, np.zeros((100, 200, 3), np.uint8))
    for name, content in files.items():
        write(folder / name, content if isinstance(content, str) else json.dumps(content))
    return {
        str(one.picture.path): [(each.label, each.box) for each in one.read((100, 200))]
        for one in list_annotated(list_files(folder))
    }


def coco(name="a.png", label="Stop", **more):
    return {
        "images": [{"id": 7, "file_name": name, "width": 400, "height": 200}],
        "categories": [{"id": 0, "name": "signs"}, {"id": 3, "name": label}],
        "annotations": [
            {"image_id": 7, "category_id": 3, "bbox": [40, 60, 120, 80]} | more,
            {"image_id": 7, "category_id": 3, "bbox": [0, 0, 400, 200], "iscrowd": 1},
        ],
    }


YOLO = "1 0.25 0.5 0.3 0.4"
EDGE_IMPULSE = [{"label": "Stop", "x": 20, "y": 30, "width": 60, "height": 40}]
LABELME = {"label": "Stop", "shape_type": "rectangle", "points": [[80, 70], [20, 30]]}


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": YOLO, "data.yaml": "nc: 2\nnames: [no, 'Stop']"},
        {"a.txt": YOLO, "data.yaml": "names:\n  0: go\n  1: Stop", "args.yaml": "[}"},
        {"a.txt": YOLO, "classes.txt": "go\r\nStop\r\n"},
        {"a.txt": YOLO, "data/obj.names": "go\nStop"},
        {"a.xml": VOC.format(200, 100, 20, 30, 80, 70).replace("ball", "Stop")},
        {"a.json": {"shapes": [LABELME], "imageWidth": 200, "imageHeight": 100}},
        {"_annotations.coco.json": coco(), "other.json": "{"},
        {"annotations/all.json": coco("C:\\photos\\A.PNG")},
        {"bounding_boxes.labels": {"boundingBoxes": {"a.png": EDGE_IMPULSE, "b.png": []}}},
        {"info.labels": {"files": [{"path": "a.png", "boundingBoxes": EDGE_IMPULSE}]}},
        {"gt.txt": "a.ppm;20;30;80;70;14\n"},
        {
            "boxes.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
            "a.png,400,200,Stop,40,60,160,140"
        },
        {"boxes.csv": "filename,class,xmin,ymin,xmax,ymax\na.png,Stop,0.1,0.3,0.4,0.7"},
        {"boxes.csv": "Label;Image;X min;Y min;X max;Y max\nStop;a.png;20,0;30;80;70"},
    ],
)
def test_every_format_gives_the_box_and_the_name_of_its_class(tmp_path, files):
    assert found_in(tmp_path, files) == {"a.png": [("Stop", (20, 30, 80, 70))], "b.png": []}


@pytest.mark.parametrize(
    "points",
    [
        "0.25 0.35 0.12 0.5 0.38 0.5",
        "0.25 0.35 2 0 0 0 0.38 0.5 1",
        "0.25 0.35 2 0.3 0.6 2",
        "0.2 0.4",
        "0.2 0.4 0 0",
    ],
)
def test_keypoints_leave_a_box_as_it_is(tmp_path, points):
    assert found_in(tmp_path, {"a.txt": f"{YOLO} {points}"})["a.png"] == [("1", (20, 30, 80, 70))]


@pytest.mark.parametrize(
    "points", [".45 .45 .55 .45 .55 .55 .45 .55", ".5 .45 .55 .5 .53 .55 .47 .55 .45 .5"]
)
def test_a_small_outline_in_the_middle_is_no_pose(tmp_path, points):
    assert found_in(tmp_path, {"a.txt": f"0 {points}"})["a.png"] == [("0", (90, 45, 110, 55))]


def test_lines_that_may_be_either_are_refused_until_the_settings_tell(tmp_path):
    files = {"a.txt": f"{YOLO} .25 .35 .12 .5", "b.txt": f"{YOLO} .9 .9 .8 .1"}
    with pytest.raises(KibinetError, match="outlines, or boxes with keypoints"):
        found_in(tmp_path, files)
    found = found_in(tmp_path, {"data.yaml": "names: [a, b]\nkpt_shape: [2, 2]"})
    assert found["b.png"] == [("b", (20, 30, 80, 70))]


@pytest.mark.parametrize(
    "lists",
    [
        ["train/_annotations.coco.json", "val/_annotations.coco.json"],
        ["annotations/instances_train.json", "annotations/instances_val.json"],
    ],
)
def test_each_list_finds_its_own_of_two_namesakes(tmp_path, lists):
    files = {name: coco(label=label) for name, label in zip(lists, "tv", strict=True)}
    found = found_in(tmp_path, files, ["train/a.png", "val/a.png"])
    assert [found[f"{part}/a.png"][0][0] for part in ("train", "val")] == ["t", "v"]


def test_the_names_of_lists_give_the_parts_of_one_folder(tmp_path):
    found_in(tmp_path, {"train.json": coco("a.png"), "test.json": coco("b.png")})
    assert [one.part for one in list_annotated(list_files(tmp_path))] == ["train", "test"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("coco.json", '{"images": [', "Expecting value"),
        ("coco.json", coco(category_id=9), "a field is missing"),
        ("coco.json", coco(bbox=[900, 0, 9, 9]), "annotation 1 has no box within"),
        ("bounding_boxes.labels", [], "a field is missing"),
        ("gt.txt", "a.ppm;1;1;9;9;1\nb.ppm;1;x;9;9;1", "line 2: 'x' is not a number"),
    ],
)
def test_a_bad_list_is_named_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(KibinetError, match=f"{name}: .*{cause}"):
        found_in(tmp_path, {name: content})
