"""Recordings from the Udacity simulator: a `driving_log.csv`, and its pictures in `IMG/`."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

from kibinet.datasets.download import Download
from kibinet.datasets.driving.log import LogRow, read_log
from kibinet.datasets.sources import File, list_files
from kibinet.errors import KibinetError
from kibinet.system.text import listed

UDACITY_SAMPLE = Download(
    "udacity-sample.zip",
    "https://d17h27t6h515a5.cloudfront.net/topher/2016/December/584f6edd_data/data.zip",
    "sha256:7ca6aba7f72df475de32959b3b7a5a825b345c94307e715639dc2a13eb61dd0c",
)
JUNGLE_DRIVE = Download(
    "jungle-drive.zip",
    "https://github.com/nicholas-necyk/self-driving-car-project/archive/"
    "9b1225b533e56ed0e2854924d1c417d9ab3fddad.zip",
    "pictures:24d0f1abe64b988d3d82fbefcec37323487cb2a92ba38330b237f7a7aead53ff",
    folder="track2",
)

LOG_NAME = "driving_log.csv"
MAX_GAP = 0.5  # seconds between two frames of one stretch
USUAL_INTERVAL = 0.1  # seconds a frame, for pictures whose names hold no time
MOST_NAMED = 5  # missing pictures, in one message

_TIME = re.compile(r"(\d{4})_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d\d)_(\d{3})")


@dataclass(frozen=True, slots=True)
class Frame:
    row: int  # from 0, not counting a header
    time: float  # seconds
    pictures: dict[str, File]  # by camera: the centre, and those sides that were found
    steering: float  # -1 to 1
    throttle: float
    brake: float
    speed: float  # mph


@dataclass(frozen=True)
class Recording:
    log: File
    frames: list[Frame]  # the rows whose centre picture was found
    missing: dict[str, list[str]]  # by camera, the names of pictures that were not
    timed: bool  # whether the frames' times are their own, from the files' names

    @property
    def name(self) -> str:
        return self.log.folder


def read_recordings(path: Path) -> list[Recording]:
    """Every recording in a folder or an archive, or that of one log."""
    if path.suffix.lower() == ".csv" and path.is_file():
        files, logs = list_files(path.parent), list_files(path)
    else:
        files = list_files(path)
        logs = [file for file in files if file.path.name.lower() == LOG_NAME]
    if not logs:
        raise KibinetError(
            f"{path}: holds no {LOG_NAME}. Give the folder that has it and IMG, or the log itself."
        )
    pictures = {str(file.path).lower(): file for file in files if file.is_picture}
    return [_read_recording(log, pictures) for log in logs]


def segments(frames: Sequence[Frame]) -> list[list[Frame]]:
    """The runs of frames that were driven without a break."""
    runs: list[list[Frame]] = []
    for frame in frames:
        if not runs or not 0 <= frame.time - runs[-1][-1].time <= MAX_GAP:
            runs.append([])
        runs[-1].append(frame)
    return runs


def describe_missing(camera: str, names: Sequence[str]) -> str:
    return f"{len(names):,} missing from the {camera} camera: {listed(names, MOST_NAMED)}."


def _read_recording(log: File, pictures: dict[str, File]) -> Recording:
    beside = str(log.path.parent).lower()

    def find(written: PureWindowsPath) -> File | None:
        """Logs hold the paths of another machine, so only their last two parts count."""
        places = (
            posixpath.normpath(f"{beside}/{folder}/{written.name}").lower()
            for folder in (written.parent.name, "IMG", "")
        )
        return next(filter(None, map(pictures.get, places)), None)

    rows = read_log(log)
    times = [_time_of(row) for row in rows]
    timed = None not in times
    frames = []
    missing: dict[str, list[str]] = {}
    for index, (row, time) in enumerate(zip(rows, times, strict=True)):
        found = {}
        for camera, text in row.pictures.items():
            written = PureWindowsPath(text)
            if file := find(written):
                found[camera] = file
            else:
                missing.setdefault(camera, []).append(written.name)
        if "center" in found:
            time = index * USUAL_INTERVAL if time is None else time
            frames.append(
                Frame(index, time, found, row.steering, row.throttle, row.brake, row.speed)
            )
    if not frames:
        raise KibinetError(
            f"{log}: none of its centre pictures was found, such as {missing['center'][0]}. "
            "Put the IMG folder beside the log."
        )
    return Recording(log, frames, missing, timed)


def _time_of(row: LogRow) -> float | None:
    stamp = _TIME.search(PureWindowsPath(row.pictures["center"]).name)
    if not stamp:
        return None
    year, month, day, hour, minute, second, milliseconds = map(int, stamp.groups())
    try:
        moment = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
    except ValueError:
        return None
    return moment.timestamp() + milliseconds / 1000
