"""YOLO's text files: a class, then a box, a box with keypoints, or the points of an outline."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import yaml

from kibinet.datasets.annotations.formats import Entry, StoredBox, read_small
from kibinet.datasets.listed import nearest
from kibinet.datasets.sources import File
from kibinet.errors import KibinetError

NAMES_FILE = re.compile(r"classes\.txt|labels\.txt|labelmap\.txt|_darknet\.labels|.*\.names")
FILES_TRIED = 200  # to tell keypoints from outlines
CLEAR_SHARE = 0.7  # of lines, that must agree on which they are


class YoloSet:
    """What a single file does not show: the names of the classes, and what long lines hold."""

    def __init__(self, files: Sequence[File], label_files: Sequence[File]) -> None:
        self._files, self._label_files = files, label_files

    def read(self, file: File) -> Entry:
        source = nearest(list(self._names), file)
        names, objects = self._names[source] if source else {}, []
        for number, name, values in _lines(file):
            if len(values) in (4, 5) or (len(values) > 5 and self._has_keypoints):
                x, y, width, height = values[:4]  # a fifth is a confidence
                edges = x - width / 2, y - height / 2, x + width / 2, y + height / 2
            elif len(values) > 5 and len(values) % 2 == 0:
                edges = min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])
            else:
                raise ValueError(f"line {number} is not 'class x y width height'")
            objects.append(StoredBox(names.get(name, name), edges, f"line {number}", name))
        return Entry(objects, are_shares=True)

    @cached_property
    def _settings(self) -> dict[File, dict[str, Any]]:
        """Ultralytics' data.yaml."""
        found = {}
        for file in (file for file in self._files if file.suffix in (".yaml", ".yml")):
            with suppress(yaml.YAMLError, ValueError, RecursionError):  # it may be anything else
                # Every value stays text, so a class may be called `no` or `off`.
                settings = yaml.load(read_small(file), yaml.BaseLoader)
                if isinstance(settings, dict) and isinstance(settings.get("names"), list | dict):
                    found[file] = settings
        return found

    @cached_property
    def _names(self) -> dict[File, dict[str, str]]:
        lists: dict[File, Any] = {file: each["names"] for file, each in self._settings.items()}
        for file in set(self._files) - set(self._label_files):
            if not self._settings and NAMES_FILE.fullmatch(file.path.name.lower()):
                lines = read_small(file).decode("utf-8-sig", errors="replace").splitlines()
                lists[file] = [line.strip() for line in lines if line.strip()]
        return {
            file: {
                str(number): name
                for number, name in (names.items() if isinstance(names, dict) else enumerate(names))
                if isinstance(name, str)
            }
            for file, names in sorted(lists.items(), key=lambda pair: str(pair[0]))
        }

    @cached_property
    def _has_keypoints(self) -> bool:
        """A line can be read either way, so all the lines decide together."""
        if any("kpt_shape" in each for each in self._settings.values()):
            return True
        lines: list[list[float]] = []
        for file in self._label_files[:: len(self._label_files) // FILES_TRIED + 1]:
            with suppress(ValueError):  # which is told when that file is read
                lines += [values for _, _, values in _lines(file) if len(values) > 5]
        if len(set(map(len, lines))) != 1:  # every pose has as many keypoints
            return False
        share = np.mean([_is_pose(np.array(values)) for values in lines])
        if 1 - CLEAR_SHARE < share < CLEAR_SHARE:
            raise KibinetError(
                f"{self._label_files[0].location.parent}: the lines may hold outlines, or boxes "
                "with keypoints. For keypoints, add a data.yaml with `names` and `kpt_shape`. "
                "For outlines, export the labels as boxes."
            )
        return bool(share >= CLEAR_SHARE)


def _lines(file: File) -> Iterator[tuple[int, str, list[float]]]:
    """Each one's number, class and values. It has no values if one of them is no number."""
    for number, line in enumerate(read_small(file).decode("utf-8-sig").splitlines(), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        # Between spaces, a comma is a decimal one.
        spaced = re.sub(r"[,;]\s+|;", " ", line).split()
        name, *words = spaced if len(spaced) > 1 else line.split(",")
        try:
            values = [float(word.replace(",", ".")) for word in words]
        except ValueError:
            values = []
        yield number, name.removesuffix(".0"), values


def _is_pose(values: np.ndarray) -> bool:
    """Whether the first four values are a box, and the rest are points within it."""
    middle, size, rest = values[:2], values[2:4], values[4:]
    if len(rest) % 3 == 0 and (len(rest) % 2 or np.isin(rest[2::3], (0, 1, 2)).all()):
        return True  # each third value says whether its point is visible
    if len(rest) % 2:
        return False
    points = rest.reshape(-1, 2)
    if len(points) == 2 and np.allclose(middle + points[0], size + points[1], atol=0.005):
        return False  # the corners of a turned box
    seen = points.any(axis=1)  # 0, 0 is a point out of sight
    points = np.vstack([middle, points[seen]])
    if (np.abs(points - middle) > 0.6 * size).any():
        return False
    if seen.sum() < 2 or not seen.all():  # no tool draws such an outline
        return True
    # A small outline lies within that "box" too, but then the "size" is a point of it.
    span = np.ptp(points, axis=0)
    return bool((span > 0.3 * size).any() or np.abs(size - middle).max() > 2 * span.max())
