import os
import sys
import unicodedata

import pytest

from kibinet.datasets import gtsrb
from kibinet.datasets.folders import read_class_folders
from kibinet.datasets.labelled import read_labelled
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from tests.support.datasets.shapes import write_tree
from tests.support.shared import shared

HANDS = [*"012345", "no sign"]


def read(folder, names):
    return read_class_folders(list_files(write_tree(folder, names)))


def test_labels_have_one_order_and_one_spelling(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Käse")
    one = write_tree(tmp_path / "one", ["10/a.png", "2/a.png", f"{decomposed}/a.png"])
    two = write_tree(tmp_path / "two", ["käse/b.png", "2/b.png"])
    train = read_class_folders(list_files(one) + list_files(two))["train"]
    assert train.labels == ("2", "10", "Käse")
    assert train.counts.tolist() == [2, 1, 2]


def test_wrappers_and_strays_are_passed_over(tmp_path):
    names = ["top/set/cat/1.JPG", "top/set/dog/1.png", "top/logo.png", "top/set/dog/2.CR3"]
    train = read(tmp_path, [*names, "top/set/cat/.DS_Store", "top/set/cat/Thumbs.db"])["train"]
    assert (train.labels, train.counts.tolist()) == (("cat", "dog"), [1, 1])
    assert "top/logo.png: in no class's folder" in train.notes[0]
    assert "2.CR3: in a format that cannot be read" in train.notes[1]


def test_a_folder_within_a_class_is_a_group_across_classes(tmp_path):
    train = read(tmp_path, ["a/p/1.png", "a/p/2.png", "a/q/1.png", "b/p/1.png", "b/1.png"])["train"]
    groups = {example.name: example.group for example in train}
    assert groups["a/p/1.png"] == groups["a/p/2.png"] == groups["b/p/1.png"]
    assert len(set(groups.values())) == 3


def test_folders_for_parts_are_not_classes(tmp_path):
    parts = read(
        tmp_path, ["x/Train/a/1.png", "x/Train/b/1.png", "x/val/b/1.png", "x/test/a/1.png"]
    )
    counts = {part: pictures.counts.tolist() for part, pictures in parts.items()}
    assert counts == {"train": [1, 1], "validation": [0, 1], "test": [1, 0]}


@pytest.mark.parametrize(
    ("train", "other", "part"),
    [
        ("training_set", "test_set", "test"),
        ("train", "dev", "validation"),
        ("TrainData", "Validation Images", "validation"),
        ("seg_train/seg_train", "seg_test/seg_test", "test"),
        ("train_signs", "test_signs", "test"),
        ("train/photos", "test1/photos", "test"),
    ],
)
def test_parts_have_many_names(train, other, part, tmp_path):
    names = [f"{folder}/{label}/1.png" for folder in (train, other) for label in ("cat", "dog")]
    parts = read(tmp_path, names)
    assert list(parts) == ["train", part]
    assert all((one.labels, len(one)) == (("cat", "dog"), 2) for one in parts.values())


@pytest.mark.parametrize("unsorted", ["test/1.png", "test/test/1.png"])
def test_a_test_part_without_classes_is_left_out(unsorted, tmp_path):
    parts = read(tmp_path, ["train/cat/1.png", "train/dog/1.png", unsorted, "to_try/1.png"])
    assert (list(parts), parts["train"].labels) == (["train"], ("cat", "dog"))
    assert parts["train"].notes[0].startswith(f"Left out 2 of the pictures, such as {unsorted}")


def test_parts_that_are_given_apart_stay_apart(tmp_path):
    folders = [write_tree(tmp_path / part, ["a/1.png", "b/1.png"]) for part in ("test", "train")]
    parts = read_class_folders([file for folder in folders for file in list_files(folder)])
    assert {part: pictures[0].source.source.name for part, pictures in parts.items()} == {
        "train": "train",
        "test": "test",
    }


def test_parts_without_classes_are_not_classes(tmp_path):
    assert read(tmp_path, ["train/cat.1.png", "test/1.png"])["train"].labels == ()


def test_a_layout_with_two_readings_is_refused(tmp_path):
    names = [f"{part}/{label}/1.png" for part in ("train", "check") for label in ("cat", "dog")]
    with pytest.raises(KibinetError, match="may be 'train' and 'check', or 'cat' and 'dog'"):
        read(tmp_path, names)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_names_that_only_linux_has(tmp_path):
    train = read(tmp_path, ["A/1.png", "a/1.png", os.fsdecode(b"Caf\xe9/1.png")])["train"]
    assert train.labels == ("A", "a", "Café")
    assert read_labelled(tmp_path, ["a", "A", "café"]).targets.tolist() == [1, 0, 2]


def test_a_folder_without_pictures_is_named(tmp_path):
    (tmp_path / "eel").mkdir()
    assert read(tmp_path, ["cat/1.png", "dog/1.png", "fox/1.dng"])["train"].notes == (
        "The folder 'eel' has no pictures that can be read.",
        "The folder 'fox' has no pictures that can be read.",
    )


def test_a_train_can_be_a_class(tmp_path):
    assert read(tmp_path, ["train/p/1.png", "car/p/1.png"])["train"].labels == ("car", "train")


@pytest.mark.parametrize(
    ("names", "labels", "targets"),
    [
        (["Dog/1.png", "cat/1.png"], ["dog", "cat"], [1, 0]),
        (["00002/1.png", "00014/1.png"], gtsrb.LABELS, [2, 14]),
        (["stop/1.png"], gtsrb.LABELS, [14]),
        (["03/1.png", "6/1.png", "nothing/1.png"], HANDS, [3, 6]),
        (["train/0/1.png", "test/1/1.png"], HANDS, [1]),
    ],
)
def test_classes_are_matched_to_a_models_labels(tmp_path, names, labels, targets):
    background = 6 if labels == HANDS else None
    found = read_labelled(write_tree(tmp_path, names), labels, background)
    assert found.targets.tolist() == targets


def test_one_folder_is_its_own_class(tmp_path):
    folder = write_tree(tmp_path / "4", ["1.png"])
    assert read_labelled(folder, HANDS, 6).targets.tolist() == [4]


def test_unknown_classes_are_named(tmp_path):
    write_tree(tmp_path, ["cat/1.png", "dgo/1.png"])
    assert read_labelled(tmp_path, ["cat", "dog"]).notes[0].endswith("does not have: dgo.")
    with pytest.raises(KibinetError, match=r"none of its classes \(cat, dgo\).*ant, bee"):
        read_labelled(tmp_path, ["ant", "bee"])


@pytest.mark.parametrize(
    ("path", "labels", "count", "classes"),
    [
        ("hands/signs", HANDS, 120, 6),
        ("hands/signs-h5", HANDS, 120, 6),
        ("hands/digits", HANDS, 1237, 6),
        ("scenes/test", HANDS, 56, 1),
        ("traffic/test-fifth", gtsrb.LABELS, 2526, 43),
    ],
)
def test_real_layouts(path, labels, count, classes):
    found = read_labelled(shared(f"data/{path}"), labels, 6 if labels == HANDS else None)
    assert (len(found), len(set(found.targets))) == (count, classes)


@pytest.mark.parametrize(
    "table",
    [
        "filename, ball, empty, Unlabeled\na.png, 1, 0, 0\nb.png, 0, 1, 0\nc.png, 0, 0, 1\n",
        "filename,notes,ball,empty\na.png,again,1,0\nb.png,,0,1\n",
        "Label;Image\nball;a.png\nempty;photos/b.png\n",
    ],
)
def test_a_table_gives_pictures_their_classes(tmp_path, table):
    write_tree(tmp_path, ["train/a.png", "train/b.png", "train/c.png"])
    (tmp_path / "train/_classes.csv").write_text(table)
    train = read_class_folders(list_files(tmp_path))["train"]
    assert [(each.name, train.labels[each.index]) for each in train] == [
        ("train/a.png", "ball"),
        ("train/b.png", "empty"),
    ]
    assert "such as train/c.png" in train.notes[0]


def test_a_picture_of_two_classes_is_refused(tmp_path):
    write_tree(tmp_path, ["a.png"])
    (tmp_path / "_classes.csv").write_text("filename,ball,cat\na.png,1,1\n")
    with pytest.raises(KibinetError, match=r"a\.png is of two classes, 'ball' and 'cat'"):
        read_class_folders(list_files(tmp_path))
