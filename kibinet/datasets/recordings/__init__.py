"""Recordings of sound or motion: finding their classes, and reading them for a front end."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from statistics import median

import numpy as np

from kibinet.chain import FrontEnd
from kibinet.datasets.folders import PARTS, read_class_folders
from kibinet.datasets.kinds import LOGS, PICTURES, SOUNDS, FileKind
from kibinet.datasets.pictures import Example, Pictures
from kibinet.datasets.recordings.edge_impulse import read_labels
from kibinet.datasets.recordings.logs import SHORTEST_BLOCK, Stretch, read_log, stretches_in
from kibinet.datasets.recordings.sounds import stream_sound
from kibinet.datasets.sources import File, label_key, natural_order
from kibinet.frontends import Motion
from kibinet.frontends.stream import Stream

# The class in a file's name: wave.3r7ujkat.json from Edge Impulse, or punch.csv, or punch_12.csv.
NAMED = re.compile(r"([^.]+)\.[^.]+\..+|([^\W\d_]+(?:[_ -][^\W\d_]+)*)[_ -]?\d*\.\w+")


def kind_for(front_end: FrontEnd) -> FileKind:
    if not isinstance(front_end, Stream):
        return PICTURES
    return LOGS if isinstance(front_end, Motion) else SOUNDS


def stream_recording(file: File, front_end: Stream) -> Iterator[np.ndarray]:
    """Its samples in pieces, at the front end's rate."""
    kind_for(front_end).refuse_others([file])
    if isinstance(front_end, Motion):
        yield read_log(file, front_end.channels).at_rate(front_end.rate)
    else:
        yield from stream_sound(file, front_end.rate)


def read_recording(file: File, front_end: Stream) -> np.ndarray:
    return np.concatenate(list(stream_recording(file, front_end)))


def inputs_from(file: File, front_end: Stream) -> list[np.ndarray]:
    """The network's input for each window that stands for the recording."""
    return list(map(front_end.prepare, front_end.excerpts(read_recording(file, front_end))))


def find_recordings(files: Sequence[File], kind: FileKind) -> dict[str, Pictures]:
    """By part, as `read_class_folders` gives them. Without those, a column or the names tell."""
    parts = read_class_folders(files, kind)
    # The one folder in an archive is a wrapper. In a folder, it is the first class.
    if len(parts["train"].labels) > any(file.member for file in files):
        return parts
    wanted = list(filter(kind.includes, files))
    by_column = _classes_by_column(wanted) if kind is LOGS else {}
    named = by_column or _classes_by_name(wanted, read_labels(files))
    spellings = {label_key(label): label for label in named.values()}
    if len(spellings) < 2:
        return parts
    labels = tuple(sorted(spellings.values(), key=natural_order))
    by_part = defaultdict(list)
    for file, label in named.items():
        place = f", row {file.rows.start + 1}" if isinstance(file, Stretch) else ""
        index = labels.index(spellings[label_key(label)])
        example = Example(file, index, str(file), f"{file.path}{place}")
        by_part[PARTS.get(file.folder.lower(), "train")].append(example)
    told = "a column gives each row's" if by_column else "each file's name gives its"
    note = f"With no class folders, {told} class."
    return {part: Pictures(labels, by_part[part], (note,)) for part in ("train", *by_part)}


def _classes_by_column(files: Sequence[File]) -> dict[File, str]:
    """If the class changes within a file, and not so often that the rows are no time steps."""
    found: list[Stretch] = []
    for file in files:
        if not (stretches := stretches_in(file)):
            return {}
        found += stretches
    changes = len({each.label for each in found}) > 1 and len(found) > len(files)
    lasts = changes and median(len(each.rows) for each in found) >= SHORTEST_BLOCK
    return {each: each.label for each in found} if lasts else {}


def _classes_by_name(files: Sequence[File], known: Mapping[PurePosixPath, str]) -> dict[File, str]:
    named = {}
    for file in files:
        if not (match := NAMED.fullmatch(file.path.name)) and file.path not in known:
            return {}
        named[file] = known.get(file.path) or (match and (match[1] or match[2])) or ""
    return named
