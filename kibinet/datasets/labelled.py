"""Test pictures or recordings for a model, from any layout that kibinet reads."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kibinet.datasets import gtsrb, hands
from kibinet.datasets.folders import BACKGROUND_NAMES, read_class_folders
from kibinet.datasets.kinds import PICTURES, FileKind
from kibinet.datasets.listed import list_with_pictures
from kibinet.datasets.pictures import Example, Pictures
from kibinet.datasets.recordings import find_recordings
from kibinet.datasets.sources import File, label_key
from kibinet.errors import KibinetError
from kibinet.system.text import listed

NO_FOLDERS = "There are no class folders"
LEFT_OUT = "Left out the classes that the model does not have"


def read_labelled(
    path: Path, labels: Sequence[str], background: int | None = None, kind: FileKind = PICTURES
) -> Pictures:
    """The files at `path`, with targets that index `labels`; its test part, if it has one.

    Classes are matched by name, or by number where the model's labels are words. The result's
    notes tell of any that the model does not have.
    """
    files = list_with_pictures(path)
    if kind is PICTURES:
        found = (
            gtsrb.read_test(files) or hands.read_test(files) or _held_out(read_class_folders(files))
        )
    elif match_label(path.resolve().name, labels, None) is not None:
        found = _held_out(read_class_folders(files, kind))
    else:
        found = _held_out(find_recordings(files, kind))
    if not found:
        found = _in_one_folder(path, files, labels, background, kind)
    index = [match_label(name, labels, background) for name in found.labels]
    if found.labels == gtsrb.LABELS and len(labels) == len(gtsrb.LABELS) and None in index:
        index = list(range(len(labels)))  # another's model of GTSRB, with names of its own
    examples = [
        replace(example, target=index[target])
        for example, target in zip(found, found.targets, strict=True)
        if index[target] is not None
    ]
    unknown = [found.labels[at] for at in sorted(set(found.targets)) if index[at] is None]
    if not examples:
        raise KibinetError(
            f"{path}: the model has none of its classes ({listed(unknown)}). "
            f"Put the {kind.plural} in folders named for the model's: {listed(labels)}."
        )
    skipped = f"{LEFT_OUT}: {listed(unknown)}."
    return Pictures(tuple(labels), examples, (*found.notes, *([skipped] if unknown else [])))


def _held_out(parts: dict[str, Pictures]) -> Pictures:
    return parts.get("test") or parts.get("validation") or parts["train"]


def _in_one_folder(
    path: Path, files: Sequence[File], labels: Sequence[str], background: int | None, kind: FileKind
) -> Pictures:
    """A single class's folder; or, for a model with a background class, pictures of nothing."""
    if not (pictures := list(filter(kind.includes, files))):
        raise KibinetError(
            f"{path}: holds no {kind.plural}. Give a folder with a folder for each class."
        )
    name, notes = pictures[0].folder, []
    if background is not None and match_label(name, labels, background) is None:
        name = labels[background]
        notes.append(f"{NO_FOLDERS}, so every {kind.noun} counts as '{name}'.")
    examples = [Example(file, 0, str(file), str(file.path)) for file in pictures]
    return Pictures((name,), examples, tuple(notes))


def match_label(name: str, labels: Sequence[str], background: int | None) -> int | None:
    """The index of a data set's class among a model's: by its name, or else by its number."""
    if name in labels:  # `A` and `a` may both be there
        return labels.index(name)
    keys, key = [label_key(label).strip("_") for label in labels], label_key(name).strip("_")
    if key in keys:
        return keys.index(key)
    if key.isdecimal():
        numbers = [int(key) if key.isdecimal() else None for key in keys]
        known = numbers if set(numbers) != {None} else list(range(len(keys)))
        return known.index(int(key)) if int(key) in known else None
    return background if key in BACKGROUND_NAMES else None
