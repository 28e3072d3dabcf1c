import os
import pickle
import shutil

import numpy as np
import pytest

from kibinet.datasets import gtsrb
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from tests.support.datasets.shapes import write_tree
from tests.support.shared import shared


def content(pictures):
    return [(one.target, one.image.tobytes()) for one in pictures]


def test_there_are_43_names_that_fit_the_lcd():
    assert len(set(gtsrb.LABELS)) == 43
    assert max(map(len, gtsrb.LABELS)) <= 16
    assert [gtsrb.LABELS[at] for at in (0, 14, 25, 40)] == [
        "Speed limit 20",
        "Stop",
        "Road work",
        "Roundabout",
    ]


def test_the_official_and_kaggle_layouts_agree_as_folders_and_archives(tmp_path):
    official, kaggle = (shared(f"data/traffic/layout-{name}") for name in ("official", "kaggle"))
    downloads = [  # as the three official archives divide the set
        shutil.make_archive(tmp_path / str(at), "zip", official, part)
        for at, part in enumerate(["GTSRB/Final_Training", "GTSRB/Final_Test", "GT-final_test.csv"])
    ]
    layouts = [
        list_files(official),
        list_files(kaggle),
        [file for path in downloads for file in list_files(tmp_path / path)],
    ]
    for read, count in ((gtsrb.read_training, 119), (gtsrb.read_test, 30)):
        first, *others = (content(read(files)) for files in layouts)
        assert len(first) == count
        assert others == [first, first]
    tracks = {example.group for example in gtsrb.read_training(layouts[0])}
    assert tracks == {"0/00000", "14/00000", "14/00001", "33/00019"}
    assert gtsrb.read_test(layouts[0]).targets[:2].tolist() == [16, 1]


def test_kaggles_second_copies_count_once(tmp_path):
    kaggle = shutil.copytree(shared("data/traffic/layout-kaggle"), tmp_path / "kaggle")
    for name in ("Train", "Test"):
        shutil.copytree(kaggle / name, kaggle / "again" / name.lower())
    files = list_files(kaggle)
    assert (len(gtsrb.read_training(files)), len(gtsrb.read_test(files))) == (119, 30)


def read_table(folder, text):
    write_tree(folder, ["Test/a.png", "Test/b.png"])
    (folder / "Test.csv").write_bytes(text.encode())
    return gtsrb.read_test(list_files(folder))


@pytest.mark.parametrize(
    "text",
    [
        "ClassId,Path\n14,Test/a.png\n2,Test/b.png\n",
        "\ufeffMy signs\r\n\r\nFILENAME ; Class Id\r\na.ppm ; 14\r\n;\r\nB.ppm;02\r\n",
        "ClassId,Path\n(number),(file)\n14,Test/a.png\n2,Test/b.png\nTotal,2\n```",
        '"path"\t"classid"\n"C:\\signs\\Test\\a.png"\t14.0\n"Test\\b.png"\t2',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    found = [(one.name, one.target) for one in read_table(tmp_path, text)]
    assert found == [("Test/a.png", 14), ("Test/b.png", 2)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("43,a.png", "line 2 gives the class '43'"),
        ("1,a.png\nstop,b.png", "line 3 gives the class 'stop'"),
        ("1,", "line 2 names no picture"),
        ("1,a.png\n2,a.png", "a.png is given two classes"),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    with pytest.raises(KibinetError, match=f"Test.csv: .*{message}"):
        read_table(tmp_path, "ClassId,Path\n" + rows)


def test_missing_pictures_are_counted(tmp_path):
    test = read_table(tmp_path, "ClassId,Path\n1,Test/a.png\n1,Test/c.png\n1,Test/d.png")
    assert test.notes == ("2 listed test pictures are missing, such as Test/c.png.",)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_udacitys_pickles(tmp_path, protocol):
    features = np.random.default_rng(0).integers(0, 256, (90, 32, 32, 3), np.uint8)
    labels = np.repeat(np.array([41, 41, 3], np.uint8), 30)
    for part in ("train", "valid", "test"):
        arrays = {"features": features, "labels": labels, "sizes": np.ones((90, 2))}
        (tmp_path / f"{part}.p").write_bytes(pickle.dumps(arrays, protocol))
    files = list_files(tmp_path)
    train, validation = gtsrb.read_training(files), gtsrb.read_validation(files)
    expected = [(label, image.tobytes()) for label, image in zip(labels, features, strict=True)]
    assert content(train) == content(validation) == content(gtsrb.read_test(files)) == expected
    assert len({example.group for example in train + validation}) == 6


def test_a_pickle_runs_no_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "train.p").write_bytes(pickle.dumps({"features": MakesAFolder()}))
    with pytest.raises(KibinetError, match=r"train\.p: not a pickle of the plain arrays.*mkdir"):
        gtsrb.read_training(list_files(tmp_path))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "data",
    [
        b"",
        pickle.dumps([1, 2]),
        pickle.dumps({"features": np.array([None]), "labels": np.zeros(1)}),
        pickle.dumps({"features": np.zeros((1, 32, 32, 3)), "labels": np.zeros(1)}),
        pickle.dumps({"features": np.zeros((1, 4, 4, 3), np.uint8), "labels": np.array([43])}),
    ],
    ids=["empty", "list", "objects", "floats", "class"],
)
def test_other_pickles_are_refused(tmp_path, data):
    (tmp_path / "train.p").write_bytes(data)
    with pytest.raises(KibinetError, match=r"train\.p: "):
        gtsrb.read_training(list_files(tmp_path))
