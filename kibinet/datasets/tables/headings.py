"""What a heading suggests, and which column a name stands for."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from kibinet.datasets.sources import label_key
from kibinet.system.text import listed

# Each matches the whole of a heading, as `words` gives it. Of the labels, the first is the surest.
_OF_CLASS = r"( (id|name|index))?"
LABELS = (
    re.compile(rf"((true|actual) )?labels?{_OF_CLASS}"),
    re.compile(rf"((true|actual) )?(class(es)?|target){_OF_CLASS}"),
    re.compile(
        r"(\w+ )?(labels?|class|target|category|activity|gesture|outcome|species|kind)" + _OF_CLASS
    ),
)
PREDICTION = re.compile(r"pred\w*( \w+)*")
REMARK = re.compile(r"(\w+ )?(notes?|comments?|remarks?|description|file|filename|path)( \w+)?")
# pandas leaves its index unnamed.
IDENTIFIER = re.compile(r"|unnamed \d+|(\w+ )?id|index|idx|subject|user|session|recording")
TIMESTAMP = re.compile(r"(\w+ )*(time ?stamps?|date|datetime)( \w+)*")
# These are clocks only if they rise: there is a rise time, and t may be a temperature.
CLOCK = re.compile(
    r"(\w+ )*(time|millis|micros|elapsed)( \w+)*"
    r"|(t|ts|s|ms|us|secs?|seconds|n|no|i|sample|step|frame|tick|epoch)( \w+)?"
)
MOST_COMPARED = 256  # headings, that are each held against every other


@lru_cache(4096)  # each file of a data set repeats them
def words(heading: str) -> str:
    """In lower case, with single spaces between them: `riseTime (ms)` is `rise time ms`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return " ".join(re.findall(r"[^\W_]+", label_key(spaced)))


def find_named(names: Sequence[str], header: Sequence[str], width: int) -> list[int]:
    """The columns that a user names, by heading, by number from 1, or as a range such as 2-5."""
    places: list[int] = []
    for name in names:
        parts = [name] if _places(name, header) else filter(str.strip, name.split(","))
        for part in map(str.strip, parts):
            found = _places(part, header)
            ends = re.fullmatch(r"(\d{1,7})(?:-(\d{1,7}))?", part)
            if len(found) > 1:
                raise ValueError(f"several columns are headed '{part}'. Give its number, from 1.")
            if not found and ends and 1 <= int(ends[1]) <= int(ends[2] or ends[1]) <= width:
                found = list(range(int(ends[1]) - 1, int(ends[2] or ends[1])))
            if not found:
                headings = f"a heading ({listed(header)}) or " if header else ""
                raise ValueError(
                    f"it has no column '{part}'. Give {headings}a number from 1 to {width}."
                )
            places += found
    return places


def match_headings(wanted: Sequence[str], header: Sequence[str]) -> list[int | None]:
    """Each one's column. `rise` is also `Rise time (ms)`, where it can be no other."""
    unique = {key: at for at, key in enumerate(map(_letters, header))}
    counts = Counter(map(_letters, header))
    exact = (
        {heading: at for at, heading in enumerate(header)}
        if len(set(header)) == len(header)
        else {}
    )
    places = [
        exact.get(name, unique[_letters(name)] if counts[_letters(name)] == 1 else None)
        for name in wanted
    ]
    if len(wanted) > MOST_COMPARED:
        return places
    taken = set(places)
    free = {at: set(words(each).split()) for at, each in enumerate(header) if at not in taken}
    free = {at: its for at, its in free.items() if its != {"time"}}  # which is no `rise time`
    alike = {}
    for index in (index for index, at in enumerate(places) if at is None):
        own = set(words(wanted[index]).split())
        alike[index] = [at for at, its in free.items() if own & its in (own, its) and own & its]
    claimed = [at for found in alike.values() for at in found]
    for index, found in alike.items():
        if len(found) == 1 and claimed.count(found[0]) == 1:
            places[index] = found[0]
    return places


def has_axes(header: Sequence[str]) -> bool:
    """Whether three headings differ only by x, y and z, as those of a motion sensor do."""
    keys = set(map(_letters, header))
    return any(
        {key[:at] + axis + key[at + 1 :] for axis in "yz"} <= keys
        for key in keys
        for at, letter in enumerate(key)
        if letter == "x"
    )


def _letters(heading: str) -> str:
    return words(heading).replace(" ", "")


def _places(name: str, header: Sequence[str]) -> list[int]:
    same = [at for at, heading in enumerate(header) if heading == name]
    return same or [at for at, heading in enumerate(header) if _letters(heading) == _letters(name)]
