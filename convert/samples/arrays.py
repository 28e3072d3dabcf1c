"""Samples from NumPy's files, with their classes if an array of those lies beside them."""

import io
import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from tokenize import TokenError

import numpy as np

from kibinet.datasets.sources import ARCHIVE_FAULTS, MAX_MEMBER_BYTES, File
from kibinet.errors import KibinetError

SUFFIXES = (".npy", ".npz")
_WORD = r"(?<![a-z])({})(?![a-z])"
INPUTS = re.compile(_WORD.format("x|data|inputs|features|samples|images"), re.IGNORECASE)
TARGETS = re.compile(_WORD.format("y|labels?|targets?|classes"), re.IGNORECASE)
FAULTS = (
    *ARCHIVE_FAULTS,
    ValueError,
    TypeError,
    OverflowError,
    MemoryError,
    SyntaxError,
    TokenError,
    OSError,
)

Labelled = tuple[np.ndarray, np.ndarray | None]  # samples, and perhaps a class for each


def without_targets(files: Sequence[File]) -> list[File]:
    """y_test.npy holds no samples where x_test.npy is given too."""
    paired = {(file.path.parent, _rest(file.path.stem, INPUTS)) for file in files}
    return [
        file
        for file in files
        if not TARGETS.search(file.path.stem)
        or (file.path.parent, _rest(file.path.stem, TARGETS)) not in paired
    ]


def read_arrays(file: File, others: Sequence[File]) -> Labelled:
    """`others` are the files among which its classes may be; those beside it are tried too."""
    try:
        if file.suffix == ".npz":
            return _from_bundle(file)
        if not INPUTS.search(file.path.stem):
            return _load(file), None
        rest = _rest(file.path.stem, INPUTS)
        for other in (*others, *_beside(file)):
            stem, near = other.path.stem, other.path.parent == file.path.parent
            if near and TARGETS.search(stem) and _rest(stem, TARGETS) == rest:
                return _load(file), _load(other)
        return _load(file), None
    except FAULTS:
        raise KibinetError(
            f"{file}: not a whole array of numbers (pickled objects are never loaded). "
            "Save one with numpy.save."
        ) from None


def as_samples(file: File, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    wanted, found = ([length for length in each if length != 1] for each in (shape, array.shape))
    if array.dtype.kind not in "biuf":
        raise KibinetError(f"{file}: it holds {array.dtype}, not numbers. Save it as float32.")
    flat = [math.prod(shape)]
    squeezed = len(wanted) == 1 and flat == [math.prod(array.shape[1:])]
    if not squeezed and not any(each in (wanted, flat) for each in (found, found[1:])):
        raise KibinetError(
            f"{file}: its shape is {array.shape}, but the model takes {shape}. "
            "Save samples of that shape, stacked along a first axis."
        )
    return array.reshape(-1, flat[0])


def class_names(targets: np.ndarray | None, count: int) -> list[str]:
    """From names, numbers or one-hot rows. A regression's targets give none."""
    if targets is None or targets.shape[:1] != (count,) or not count:
        return [""] * count
    rows = targets.reshape(count, -1)
    if rows.dtype.kind in "SU":
        return rows[:, 0].astype(str).tolist()
    if rows.dtype.kind not in "biuf" or (rows % 1).any():
        return [""] * count
    if rows.shape[1] == 1:
        return [str(int(number)) for number in rows[:, 0]]
    return list(map(str, rows.argmax(1))) if (rows.sum(1) == 1).all() else [""] * count


def _rest(stem: str, role: re.Pattern[str]) -> str:
    return role.sub("*", stem).casefold()


def _beside(file: File) -> Iterator[File]:
    if file.member is None:
        for path in sorted((file.source / file.path).parent.glob("*.npy")):
            yield replace(file, path=file.path.with_name(path.name))


def _load(file: File) -> np.ndarray:
    if file.member is None:  # mapped, so that only the samples that are used take memory
        return np.lib.format.open_memmap(file.source / file.path, mode="r")
    return np.lib.format.read_array(io.BytesIO(file.read()), allow_pickle=False)


def _from_bundle(file: File) -> Labelled:
    """The test part, if it has several."""
    content = io.BytesIO(file.read())
    with zipfile.ZipFile(content) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_MEMBER_BYTES:
            raise KibinetError(f"{file}: over 1 GB when unpacked. Save it with numpy.save.")
    with np.lib.npyio.NpzFile(content, allow_pickle=False) as bundle:
        names = sorted(bundle.files, key=lambda name: "test" not in name.lower())
        if not (inputs := [name for name in names if not TARGETS.search(name)]):
            raise ValueError("no samples")
        rest = _rest(inputs[0], INPUTS)
        paired = [name for name in names if TARGETS.search(name) and _rest(name, TARGETS) == rest]
        targets = paired or (names[1:] if len(names) == 2 and names[0] == inputs[0] else [])
        return bundle[inputs[0]], bundle[targets[0]] if targets else None
