"""A command's parser is the one judge of its arguments, whether they are typed or from Python."""

import argparse
import os
import re
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

from kibinet.errors import KibinetError

MOST_BYTES = 2**31 - 1


def add_number(
    add: Callable[..., object], option: str, least: int, most: int, meaning: str, **settings: Any
) -> None:
    """`add` is a parser's `add_argument`. It is a whole number, unless `type` says otherwise."""
    kind = settings.pop("type", int)

    def number(text: str) -> float:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return kind(text)

    meaning += " (default: %(default)s)" if "default" in settings else ""
    add(option, **{"type": number, "metavar": "N", "help": meaning} | settings)


def byte_size(text: str) -> int:
    match = re.fullmatch(r"(\d{1,10}) ?([km]?)i?b?", text.strip().lower())
    size = int(match[1]) << {"": 0, "k": 10, "m": 20}[match[2]] if match else 0
    if not 0 < size <= MOST_BYTES:
        raise argparse.ArgumentTypeError(f"{text!r} is not a size, such as 2048, 20k or 1M")
    return size


def read_arguments(parser: argparse.ArgumentParser, values: Mapping[str, Any]) -> dict[str, Any]:
    """Python's values, as the parser would read their text. None leaves an option its default."""
    actions = {action.dest: action for action in parser._actions}
    read = {name: each.default for name, each in actions.items()}
    for name, value in values.items():
        try:
            if name not in actions or name == "help":
                raise argparse.ArgumentTypeError("there is no such option")
            if value is not None or actions[name].required:
                read[name] = _read(actions[name], value)
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise KibinetError(
                f"{name} cannot be {value!r:.80}: {error}. See `{parser.prog} --help`."
            ) from None
    for group in parser._mutually_exclusive_groups:
        if len(names := [each.dest for each in group._group_actions if values.get(each.dest)]) > 1:
            raise KibinetError(f"Give only one of {' and '.join(names)}.")
    return {name: value for name, value in read.items() if value is not argparse.SUPPRESS}


def _read(action: argparse.Action, value: Any) -> Any:
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise ValueError("it must be True or False")
        return value
    several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    words = list(map(_text, value if several else [value]))
    if action.nargs in ("+", "*"):
        return [_read_word(action, word) for word in words]
    return _read_word(action, ",".join(words))


def _text(value: Any) -> str:
    if isinstance(value, slice) and value.step in (None, 1):
        return ":".join("" if end is None else str(end) for end in (value.start, value.stop))
    if not isinstance(value, str | os.PathLike | Real) or type(value) is bool or "\0" in str(value):
        raise ValueError("it must be text, a path or a number")
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def _read_word(action: argparse.Action, word: str) -> Any:
    value = action.type(word) if callable(action.type) else word
    if action.choices is not None and value not in action.choices:
        raise ValueError(f"it must be one of {', '.join(map(str, action.choices))}")
    return value
