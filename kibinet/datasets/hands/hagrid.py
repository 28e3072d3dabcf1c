"""HaGRID: many people's gestures at home, as whole rooms and as crops with no margin."""

import re
from collections.abc import Sequence

import numpy as np

from kibinet.datasets.download import Download
from kibinet.datasets.hands import ALL_LABELS, NO_SIGN
from kibinet.datasets.hands.labels import face_place, hand_boxes, hand_joints, sorted_gesture
from kibinet.datasets.pictures import Example, Pictures
from kibinet.datasets.sources import File
from kibinet.preprocess.box import Box

_COPY = "https://github.com/Shadowfax221/553.806_Capstone_HandGesture/archive/"
ROOMS = Download(
    "hagrid-rooms.zip",
    _COPY + "607e1579f2cae880bb22f3ff136b25f92b2f39b9.zip",
    "pictures:31aa57f13bdebd483866568663248b1660b5beee387cf5036b059aca1d48377f",
    folder="dataset",
)
CROPS = Download(
    "hagrid-crops.zip",
    _COPY + "a7825411c5103d2e86575d5f7ce39b272e0cb83f.zip",
    "pictures:a260423e2e0ca387915bf96472092264aff4a2f97b4916740b79684cacd7eac8",
    folder="datasets",
)
MORE_ROOMS = Download(
    "hagrid-more-rooms.zip",
    "https://github.com/hanaa-mahmuod/sign-language/archive/"
    "97a78522144ec36535a6fec2c2fa3d16055441e3.zip",
    "pictures:f52ed49f49b7fbdbc212bb1bd21290a7eb1cd29971240dc46d6892db713ef9d9",
    folder="data",
)
CREDIT = "HaGRID, by Kapitanov and others (arXiv:2206.08219, a variant of CC BY-SA 4.0)"

IDLE = "none"  # a hand that hangs or rests
DIGITS = {"one": 1, "peace": 2, "peace_inverted": 2, "three2": 3, "four": 4, "palm": 5}
OTHERS = (
    *("call", "dislike", "fist", "like", "mute", "ok", "rock", "stop", "stop_inverted"),
    *("three", "two_up", "two_up_inverted"),
)

_NAME = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ROOM_SETS = ROOMS.folder, MORE_ROOMS.folder
_IDLE_SET, _MIXED_SET = "dataset_selected", "dataset_selected2"  # by what their `none` holds
_OF_TEST_ROOMS = ("e7160baa", "f359904b", "f3783525", "faa69d31")  # crops, by how their names start
_LEAST_SIDE = 40  # pixels of a crop's longer side; in fewer, the fingers run together


def is_hagrid(file: File) -> bool:
    """Webcam scripts name their files as HaGRID does, so the folder must be a gesture's too."""
    is_named = _NAME.fullmatch(file.path.stem) and file.folder in (*DIGITS, *OTHERS, IDLE)
    return file.is_picture and bool(is_named) and _set_of(file).startswith("data")


def gesture(example: Example) -> str:
    return example.name.split("/")[0]


def joints_of(crop: Example) -> np.ndarray | None:
    """They are known for most crops of signs, fists and thumbs up, and for some others."""
    return hand_joints(f"{gesture(crop)}/{crop.group[:8]}")


def face_of(room: Example) -> Box | None:
    """A square from the brow to the chin. It is known for nearly every room."""
    if (place := face_place(room.group[:8])) is None:
        return None
    height, width = room.image.shape[:2]
    x, y, side = np.rint(place * (width, height, width)).astype(int).tolist()
    return Box(x, y, x, y).resized(side, side)


def read_rooms(files: Sequence[File]) -> Pictures:
    """Those with a box. The test rooms have none, and so are never trained on."""
    examples = [
        _example(file, file.folder, boxes)
        for file in files
        if _set_of(file) in _ROOM_SETS and (boxes := hand_boxes(file))
    ]
    return Pictures(ALL_LABELS, examples)


def read_crops(files: Sequence[File]) -> Pictures:
    examples = {}
    for file in files:
        part = _set_of(file)
        if part in (_IDLE_SET, _MIXED_SET) and not file.path.name.startswith(_OF_TEST_ROOMS):
            is_mixed = (part, file.folder) == (_MIXED_SET, IDLE)
            if name := sorted_gesture(file) if is_mixed else file.folder:
                examples[name, file.path.name] = _example(file, name)
    crops = Pictures(ALL_LABELS, list(examples.values())).decoded()
    return Pictures(ALL_LABELS, [crop for crop in crops if max(crop.image.shape) >= _LEAST_SIDE])


def _example(file: File, gesture: str, boxes: tuple[Box, ...] = ()) -> Example:
    """The copy does not say who is shown, so each picture is a group of its own."""
    name = f"{gesture}/{file.path.name}"
    return Example(file, DIGITS.get(gesture, NO_SIGN), file.path.stem, name, boxes=boxes)


def _set_of(file: File) -> str:
    return (file.source.absolute() / file.path).parent.parent.name
