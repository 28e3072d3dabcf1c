"""Users' names and labels, made fit to show."""

from collections.abc import Sequence
from typing import NamedTuple

LISTED = 12  # names in a message

# A byte of a file's name that is not UTF-8 reaches Python as a lone surrogate, which cannot be
# written out. Such names are from older systems, and most are Latin-1.
_LATIN_1 = {0xDC00 + byte: chr(byte) for byte in range(0x80, 0x100)}
_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\n\t"
}


class Table(NamedTuple):
    header: list[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1  # those after them hold numbers


def readable(text: str) -> str:
    """Text that UTF-8 can hold."""
    return text.translate(_LATIN_1)


def printable(text: str) -> str:
    """Text that cannot steer a terminal: ESC and the other control characters are spelt out."""
    return readable(text).translate(_CONTROLS)


def listed(names: Sequence[str], most: int = LISTED) -> str:
    more = len(names) - most
    return ", ".join([*names[:most], *([f"and {more:,} more"] if more > 0 else [])])
