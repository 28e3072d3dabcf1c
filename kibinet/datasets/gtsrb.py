"""The German Traffic Sign Recognition Benchmark, in its official, Kaggle and Udacity layouts."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from kibinet.datasets.array_pickle import read_arrays
from kibinet.datasets.download import Download, fetch
from kibinet.datasets.pictures import Example, Pictures
from kibinet.datasets.sources import File
from kibinet.datasets.tables import names_picture, open_csv
from kibinet.errors import KibinetError

CREDIT = "GTSRB: Stallkamp, Schlipsing, Salmen and Igel, Neural Networks 32 (2012)"

# Each fits one line of a 16x2 LCD.
LABELS = (
    *(f"Speed limit {speed}" for speed in (20, 30, 50, 60, 70, 80)),
    *("End of limit 80", "Speed limit 100", "Speed limit 120", "No passing", "No truck passing"),
    *("Right of way", "Priority road", "Yield", "Stop", "No vehicles", "No trucks", "No entry"),
    *("General caution", "Curve left", "Curve right", "Double curve", "Bumpy road"),
    *("Slippery road", "Narrows on right", "Road work", "Traffic signals", "Pedestrians"),
    *("Children", "Bicycles", "Ice or snow", "Wild animals", "End of limits", "Turn right ahead"),
    *("Turn left ahead", "Ahead only", "Ahead or right", "Ahead or left", "Keep right"),
    *("Keep left", "Roundabout", "End no passing", "Trucks may pass"),
)

SITE = "https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/"
DOWNLOADS = tuple(
    Download(name, SITE + name, f"md5:{md5}")
    for name, md5 in (
        ("GTSRB_Final_Training_Images.zip", "f33fd80ac59bff73c82d25ab499e03a3"),
        ("GTSRB_Final_Test_Images.zip", "c7e4e6327067d32654124b0fe9e82185"),
        ("GTSRB_Final_Test_GT.zip", "fe31e9c9270bbcd7b84b7f21a9d9d9e5"),
    )
)

FRAME_NAME = re.compile(r"(?:[0-9]{5}_)?([0-9]{5})_([0-9]{5})")  # [class_]track_frame
TRACK_FRAMES = 30
PICKLE_SUFFIXES = (".p", ".pkl", ".pickle")


def download() -> list[Path]:
    return [fetch(part) for part in DOWNLOADS]


def read_training(files: Sequence[File]) -> Pictures:
    """The training pictures, grouped by track, in the same order from either folder layout."""
    frames = {}  # Kaggle's archive holds every picture twice
    for file in files:
        if file.is_picture and (name := FRAME_NAME.fullmatch(file.path.stem)):
            target = _class_number(file.folder, f"{file}: its folder")
            track = f"{target}/{name[1]}"
            frames[target, name[1], name[2]] = Example(file, target, track, str(file.path))
    return Pictures(LABELS, [frames[key] for key in sorted(frames)] or _pickled(files, "train"))


def read_validation(files: Sequence[File]) -> Pictures:
    """Only Udacity's layout has such a part."""
    return Pictures(LABELS, _pickled(files, "valid"))


def read_test(files: Sequence[File]) -> Pictures:
    """The pictures that a CSV file labels, other than training frames and Kaggle's drawings."""
    by_stem = defaultdict(list)
    for file in files:
        if file.is_picture and _may_be_test(file.path):
            by_stem[file.path.stem.casefold()].append(file)
    examples: dict[str, Example] = {}
    missing = []
    for table in (file for file in files if file.suffix == ".csv"):
        for path, target in _rows(table):
            if not _may_be_test(path):
                continue
            if not (found := by_stem.get(path.stem.casefold())):
                missing.append(str(path))
                continue
            folder = (path.parent.name or table.folder).casefold()
            file = max(found, key=lambda file: file.folder.casefold() == folder)
            name = str(file.path)
            if examples.setdefault(str(file), Example(file, target, name, name)).target != target:
                raise KibinetError(f"{table}: {path} is given two classes. Keep one.")
    notes = [
        f"{len(missing)} listed test pictures are missing, such as {path}." for path in missing[:1]
    ]
    return Pictures(LABELS, list(examples.values()) or _pickled(files, "test"), tuple(notes))


def _may_be_test(path: PurePosixPath) -> bool:
    return not FRAME_NAME.fullmatch(path.stem) and path.parent.name.lower() != "meta"


def _class_number(text: str, where: str) -> int:
    number = re.fullmatch(r"0*([0-9]{1,2})([.,]0+)?", text)
    if not number or int(number[1]) >= len(LABELS):
        raise KibinetError(f"{where} gives the class '{text}'. Use a number from 0 to 42.")
    return int(number[1])


def _rows(file: File) -> Iterator[tuple[PurePosixPath, int]]:
    """Each picture's path and class; nothing from a table that has no such columns."""
    with open_csv(file) as table:
        name = str(file)
        headings = [re.sub("[^a-z]", "", cell.lower()) for cell in table.header]
        wanted = "path" if "path" in headings else "filename", "classid"
        if not set(wanted) <= set(headings):
            return
        for row in table.rows:
            path, target = (row.cell(headings.index(each)) for each in wanted)
            if not names_picture(path) and row.is_remark:
                continue
            if not path:
                raise ValueError(f"line {row.line} names no picture. Mend or remove the line.")
            picture = PurePosixPath(path.replace("\\", "/"))
            yield picture, _class_number(target, f"{name}: line {row.line}")


def _pickled(files: Sequence[File], part: str) -> list[Example]:
    named = (file for file in files if file.suffix in PICKLE_SUFFIXES)
    if not (file := next((file for file in named if file.path.stem.lower() == part), None)):
        return []
    images, targets = read_arrays(file, "features", "labels")
    if not (
        images.dtype == np.uint8
        and images.ndim == 4
        and images.shape[3] == 3
        and targets.shape == images.shape[:1]
        and np.isin(targets, range(len(LABELS))).all()
    ):
        raise KibinetError(
            f"{file}: needs 8-bit RGB pictures and a class from 0 to 42 for each. "
            "Use Udacity's own files."
        )
    # Udacity's arrays name no tracks, but keep the frames of each one together.
    counters: dict[int, Iterator[int]] = defaultdict(itertools.count)
    examples = []
    for index, target in enumerate(map(int, targets)):
        name = f"{file.path.name}[{index}]"
        track = f"{part}/{target}/{next(counters[target]) // TRACK_FRAMES}"
        examples.append(Example(images[index], target, name if part == "test" else track, name))
    return examples
