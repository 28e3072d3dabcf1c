import shutil
from collections import Counter
from dataclasses import replace

import h5py
import numpy as np
import pytest
from PIL import Image

from kibinet.datasets import hands
from kibinet.datasets.download import pictures_digest
from kibinet.datasets.hands import absent, hagrid
from kibinet.datasets.pictures import Example
from kibinet.datasets.sources import list_files
from kibinet.errors import KibinetError
from kibinet.preprocess.box import Box
from tests.support.datasets.shapes import write_tree
from tests.support.shared import shared
from tests.support.site import serve
from train.tasks.hands.data import close_ups, sort_sources, without_hand

SIGNS, H5, DIGITS = (shared(f"data/hands/{name}") for name in ("signs", "signs-h5", "digits"))


def groups(pictures):
    return {example.group for example in pictures}


def test_the_twelve_copies_of_test_pictures_are_kept_out_of_training():
    signs = hands.read_signs(list_files(SIGNS))
    assert (len(signs.train), len(signs.test), signs.copies) == (1068, 120, 12)
    assert signs.test.counts.tolist() == [20] * 6


def test_copies_are_found_between_jpeg_and_h5_too():
    paths = SIGNS / "train_signs", SIGNS / "val_signs", H5
    signs = hands.read_signs([file for path in paths for file in list_files(path)])
    assert (len(signs.train), len(signs.test), signs.copies) == (1068, 120, 12)


def test_the_h5_file_holds_the_same_pictures_and_labels_as_the_folder():
    packed, loose = (hands.read_test(list_files(path)) for path in (H5, SIGNS))
    pixels = np.array([example.image for example in loose], np.int16)
    for example in packed.spread(30):
        nearest = np.abs(pixels - example.image).mean(axis=(1, 2, 3)).argmin()
        assert loose[nearest].target == example.target


def write_h5(path, **arrays):
    with h5py.File(path, "w") as store:
        for name, values in arrays.items():
            store[name] = values
    return list_files(path)


def test_a_training_h5_is_read(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(3, 64, 64, 3), dtype=np.uint8)
    signs = hands.read_signs(write_h5(tmp_path / "a.h5", train_set_x=images, train_set_y=[5, 0, 2]))
    assert signs.train.targets.tolist() == [5, 0, 2]
    assert np.array_equal(signs.train[1].image, images[1])


@pytest.mark.parametrize(
    "arrays",
    [
        {"test_set_x": np.zeros((1, 64, 64, 3), np.uint8)},
        {"test_set_x": np.zeros((1, 64, 64, 3), np.uint8), "test_set_y": [6]},
        {"test_set_x": np.zeros((1, 64, 64, 3)), "test_set_y": [1]},
        {"test_set_x": np.zeros((2, 64, 64, 3), np.uint8), "test_set_y": [1]},
    ],
)
def test_a_wrong_h5_is_named(tmp_path, arrays):
    with pytest.raises(KibinetError, match=r"odd\.h5"):
        hands.read_signs(write_h5(tmp_path / "odd.h5", **arrays))


def test_a_truncated_h5_is_named(tmp_path):
    (tmp_path / "cut.h5").write_bytes((H5 / "test_signs.h5").read_bytes()[:5000])
    with pytest.raises(KibinetError, match=r"cut\.h5: not a whole"):
        hands.read_signs(list_files(tmp_path))


def test_other_sets_are_not_taken_for_signs():
    assert hands.read_test(list_files(DIGITS)) is None


def test_digits_are_grouped_by_signer_and_the_misfiled_ones_mended():
    digits = hands.read_digits(list_files(DIGITS))
    by_name = {example.name: example for example in digits}
    assert "3/IMG_5108.JPG" not in by_name
    assert by_name["2/IMG_5176.JPG"].target == 3
    first = [example.name for example in digits if example.group == digits[0].group]
    assert first == [f"{digit}/IMG_{1118 + digit}.JPG" for digit in range(6)]
    sizes = Counter(Counter(example.group for example in digits).values())
    assert sizes == {5: 1, 6: 199, 7: 3, 8: 2}


def test_a_signer_is_the_same_whichever_digits_are_read():
    low, high = (hands.read_digits(list_files(DIGITS), digits) for digits in ((0,), (7, 8, 9)))
    assert high.labels == ("7", "8", "9")
    assert (high[0].name, high[0].target, high[0].group) == ("7/IMG_1125.JPG", 0, low[0].group)


def test_no_signer_is_in_two_parts():
    data = close_ups(sort_sources([DIGITS, SIGNS], ()))
    parts = [groups(part) for part in (data.train, data.validation, data.tests["unseen signers"])]
    assert len(set.union(*parts)) == sum(map(len, parts))
    assert parts[2] == {f"signer {number}" for number in range(4, 205, 5)}


def test_a_test_set_alone_cannot_be_trained_on():
    with pytest.raises(KibinetError, match="training part"):
        close_ups(sort_sources([H5], ()))


def test_the_users_own_folders_are_read_as_signs(tmp_path):
    write_tree(tmp_path, [f"{digit}/{name}.png" for digit in range(8) for name in "abcdefghij"])
    sources = sort_sources([tmp_path], ())
    data = close_ups(sources)
    assert not sources.others
    assert len(data.train) + len(data.validation) + sum(map(len, data.tests.values())) == 60


def test_the_public_close_ups_have_a_box_wherever_they_lie_and_other_pictures_none(tmp_path):
    digits = hands.read_digits(list_files(DIGITS))
    assert sum(bool(example.boxes) for example in digits) > 0.98 * len(digits)
    known = next(example for example in digits if example.boxes)
    write_tree(tmp_path, [f"0/{known.source.path.name}"])
    (tmp_path / "0/mine.jpg").write_bytes(known.source.read())
    assert [example.boxes for example in hands.read_digits(list_files(tmp_path))] == [
        known.boxes,
        (),
    ]


@pytest.mark.parametrize("part", [hagrid.ROOMS, hagrid.MORE_ROOMS])
def test_the_test_rooms_are_never_trained_on(tmp_path, part):
    shutil.copytree(shared("data/hands/rooms/5"), tmp_path / part.folder / "palm")
    sources = sort_sources([tmp_path], ())
    assert len(sources.hagrid) == 16
    assert not hagrid.read_rooms(sources.hagrid)


@pytest.mark.parametrize("top", ["data", "dataset"])
def test_one_s_own_pictures_with_names_like_hagrid_s_are_still_read(tmp_path, top):
    name = "00000001-0000-4000-8000-000000000000.jpg"
    write_tree(tmp_path, [f"signs/{top}/3/{name}", f"rooms/{top}/kitchen/{name}"])
    sources = sort_sources([tmp_path / "signs", tmp_path / "rooms"], ())
    assert (len(sources.digits), len(sources.others), sources.hagrid) == (1, 1, [])


def test_crops_are_read_by_their_gesture_and_once(tmp_path):
    def save(folder, start, side=50):
        path = tmp_path / folder / f"{start}-0000-4000-8000-000000000000.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (30, side)).save(path)

    save("dataset_selected/peace", "00000001")
    save("dataset_selected2/peace", "00000001")
    save("dataset_selected2/fist", "00000002")
    save("dataset_selected/none", "00000003")
    save("dataset_selected2/none", "00000004")  # of an unknown gesture
    save("dataset_selected/palm", "00000005", side=30)  # too small
    save("dataset_selected/palm", "e7160baa")  # from a test room
    crops = hagrid.read_crops(sort_sources([tmp_path], ()).hagrid)
    assert sorted((hagrid.gesture(crop), crop.target) for crop in crops) == [
        ("fist", hands.NO_SIGN), ("none", hands.NO_SIGN), ("peace", 2),
    ]  # fmt: skip


@pytest.mark.parametrize("box", [Box(60, 20, 80, 50), Box(-3, -2, 20, 30), Box(85, 60, 104, 82)])
def test_a_hand_is_painted_out_of_its_room(box):
    image = np.full((80, 100, 3), 90, np.uint8)
    image[max(box.top, 0) + 6 : box.bottom - 6, max(box.left, 0) + 6 : box.right - 6] = 255
    emptied = without_hand(Example(image, 5, "", "", boxes=(box,)))
    assert (emptied.image.max(), emptied.target, emptied.boxes) == (90, hands.NO_SIGN, ())


def test_with_no_paths_both_sets_are_downloaded_and_checked(tmp_path, monkeypatch):
    shutil.copytree(SIGNS, tmp_path / "signs/repository/data/64x64_SIGNS")
    shutil.make_archive(tmp_path / "SIGNS", "zip", tmp_path / "signs")
    shutil.make_archive(tmp_path / "DIGITS", "zip", DIGITS)
    # SIGNS must pass its real pin. The copy of `digits` here lacks three files of the original.
    checksums = {"SIGNS": hands.SIGNS.checksum, "DIGITS": pictures_digest(DIGITS)}
    with serve(tmp_path, monkeypatch) as address:
        for name, checksum in checksums.items():
            pinned = replace(getattr(hands, name), url=f"{address}{name}.zip", checksum=checksum)
            monkeypatch.setattr(hands, name, pinned)
        data = close_ups(sort_sources([], (hands.SIGNS, hands.DIGITS)))
    assert [len(part) for part in data.tests.values()] == [120, 247]


def test_views_of_one_place_stay_together():
    scenes = absent.read_absent(list_files(shared("data/scenes/test")))
    assert groups(scenes) == {"city", "lobby", "sunset", "workshop"}
    assert set(scenes.targets) == {hands.NO_SIGN}
