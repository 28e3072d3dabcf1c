"""What the tasks for a user's own classes share: checking the folders, reading, and splitting."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from kibinet.datasets.kinds import FileKind
from kibinet.datasets.pictures import Example, Pictures
from kibinet.errors import KibinetError

FEWEST = 5  # examples of a class: four to learn from and one to check on
ADVISED = 30
AT_LEAST = f"Each class needs at least {FEWEST}; {ADVISED} or more, varied, work far better."
MOST_CLASSES = 250
MOST_NAMED = 10  # unreadable files in one message
VALIDATION_SHARE = 0.2
LEAST_HELD = 0.05  # of a class, that whole groups must give validation

Content = TypeVar("Content")


def refusal(paths: Sequence[Path], examples: Pictures, cause: str, advice: str) -> KibinetError:
    where = ", ".join(map(str, paths))
    return KibinetError(" ".join([f"{where}: {cause}", *examples.notes, advice]))


def check_classes(paths: Sequence[Path], examples: Pictures, kind: FileKind) -> None:
    labels = examples.labels
    if len(labels) < 2:
        cause = f"found only the class '{labels[0]}'." if labels else "found no class folders."
        advice = f"Make a folder of {kind.plural} for each of two or more classes"
        raise refusal(paths, examples, cause, f"{advice}, such as cat/ and dog/.")
    if len(labels) > MOST_CLASSES:
        cause = f"found {len(labels)} classes."
        raise refusal(paths, examples, cause, f"Keep to {MOST_CLASSES} or fewer.")


def fewer_than(least: int, examples: Pictures, fewest: int = 0) -> str:
    counts = zip(examples.labels, examples.counts, strict=True)
    return ", ".join(f"'{label}' ({count})" for label, count in counts if fewest <= count < least)


def read_all(
    parts: Mapping[str, Pictures], read: Callable[[Example], Content]
) -> dict[str, list[Content]]:
    """By part; or one message for all that cannot be read."""
    loaded: dict[str, list[Content]] = {part: [] for part in parts}
    faults = []
    for part, examples in parts.items():
        for example in examples:
            try:
                loaded[part].append(read(example))
            except KibinetError as error:
                faults.append(str(error))
    if faults := list(dict.fromkeys(faults)):  # one file may hold many examples
        more = [f"... and {len(faults) - MOST_NAMED} more."] if len(faults) > MOST_NAMED else []
        raise KibinetError("\n".join([*faults[:MOST_NAMED], *more]))
    return loaded


def split_by_group(examples: Pictures, most_held: float) -> tuple[Pictures, Pictures, list[str]]:
    """Training and validation, in whole groups, and the classes whose groups do not allow that.

    Those are cut into fifths, so that at least neighbours stay on one side.
    """
    counts, held = examples.counts, examples.split(VALIDATION_SHARE, most=most_held)[1].counts
    labels = enumerate(examples.labels)
    cut = {at: f"'{label}'" for at, label in labels if held[at] < LEAST_HELD * counts[at]}
    grouped = []
    seen: Counter[int] = Counter()
    for example in examples:
        if (index := example.index) in cut:
            example = replace(
                example, group=f"{cut[index]}/{FEWEST * seen[index] // counts[index]}"
            )
            seen[index] += 1
        grouped.append(example)
    parts = replace(examples, examples=grouped).split(VALIDATION_SHARE, most=most_held)
    return *parts, list(cut.values())
