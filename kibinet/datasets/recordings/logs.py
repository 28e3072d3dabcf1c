"""Reading a sensor's log: a CSV file with a row for each sample, or a sample of Edge Impulse."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache, partial
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from kibinet.datasets.kinds import SAMPLE_SUFFIXES
from kibinet.datasets.recordings import edge_impulse
from kibinet.datasets.sources import File, label_key
from kibinet.datasets.tables import CsvFile, open_csv
from kibinet.datasets.tables.columns import choose_columns
from kibinet.datasets.tables.headings import CLOCK, TIMESTAMP, find_named, match_headings, words
from kibinet.datasets.tables.numbers import to_number
from kibinet.datasets.tables.records import read_records
from kibinet.errors import KibinetError, naming
from kibinet.system.text import listed

SAME_RATE = 0.04  # rates that are nearer than this share are one: cheap clocks differ as much
# Seconds in a clock's unit, by a word of its heading.
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "μs", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}
COUNTER = re.compile(r"(n|no|i|sample|step|frame|tick|epoch)\b.*")
SHORTEST_BLOCK, FEWEST_BLOCKS = 16, 5
NO_SAMPLES = "it holds no samples. Record it again, or remove it."


class Log(NamedTuple):
    samples: np.ndarray  # float32, with a column for each channel
    rate: float  # Hz; 0 if it has no clock
    block: int = 0  # samples between the empty lines that part repetitions, if there are such

    def repetitions(self, rate: float) -> list[np.ndarray]:
        parts = np.split(self.samples, len(self.samples) // (self.block or len(self.samples)))
        return [Log(part, self.rate).at_rate(rate) for part in parts]

    def at_rate(self, rate: float) -> np.ndarray:
        if not (rate and self.rate) or abs(self.rate / rate - 1) <= SAME_RATE:
            return self.samples
        old = np.arange(len(self.samples))
        new = np.arange(max(round(len(old) * rate / self.rate), 1)) * self.rate / rate
        columns = [np.interp(new, old, column) for column in self.samples.T]
        return np.stack(columns, axis=1).astype(np.float32)


@dataclass(frozen=True, kw_only=True)
class Stretch(File):
    """The rows of a long log for which its column of classes stays the same."""

    label: str
    rows: range
    read_whole: Callable[[tuple[str, ...]], Log | KibinetError]  # once for all its stretches


def stretches_in(file: File) -> list[Stretch]:
    """There are none without a column of classes. Rows with no class are left out."""

    @cache
    def read_whole(channels: tuple[str, ...]) -> Log | KibinetError:
        try:
            return read_log(file, channels)
        except KibinetError as error:
            return error

    stretch = partial(Stretch, file.source, file.path, file.member, read_whole=read_whole)
    start, found = 0, []
    for label, alike in groupby(_labels(file) if file.suffix not in SAMPLE_SUFFIXES else ()):
        end = start + len(list(alike))
        if label:
            found.append(stretch(label=label, rows=range(start, end)))
        start = end
    return found


def _labels(file: File) -> list[str]:
    with open_csv(file) as table:
        try:
            columns = choose_columns(table, None)
        except ValueError:  # which is told when its samples are read
            return []
        columns = replace(columns, inputs=columns.inputs[:1])  # others may have gaps and be unused
        return [] if columns.label is None else [row.label for row in read_records(table, columns)]


def resampled(rows: Iterable[np.ndarray], step: float) -> Iterator[np.ndarray]:
    """As `Log.at_rate`, for samples that arrive one by one. A new one is due each `step` old."""
    due = 0.0
    for before, after in pairwise(rows):
        shares = np.arange(due, 1, step)
        yield before + shares[:, None] * (after - before)
        due += len(shares) * step - 1


def channels_in(file: File, named: Sequence[str] = ()) -> tuple[str, ...]:
    """The headings, or else the numbers from 1, of the columns that the user has `named`.

    With none named, they are those that are no clock, index or label.
    """
    if file.suffix in SAMPLE_SUFFIXES:
        sensors = edge_impulse.read_sample(file).sensors
        with naming(file, ValueError):
            return tuple(sensors[at] for at in find_named(named, sensors, len(sensors))) or sensors
    with open_csv(file) as table:
        header = table.header
        places = find_named(named, header, _width(table)) or choose_columns(table, None).inputs
    unique = {at: name for at, name in enumerate(header) if name and header.count(name) == 1}
    return tuple(unique.get(at, str(at + 1)) for at in places)


def read_log(file: File, channels: Sequence[str]) -> Log:
    if isinstance(file, Stretch):
        if isinstance(whole := file.read_whole(tuple(channels)), KibinetError):
            raise whole
        return Log(whole.samples[file.rows.start : file.rows.stop], whole.rate)
    if file.suffix in SAMPLE_SUFFIXES:
        values, sensors, rate = edge_impulse.read_sample(file)
        with naming(file, ValueError):
            places = _places(channels, sensors, range(len(sensors)), len(sensors))
        return Log(values[:, places], rate)
    with open_csv(file) as table:
        if not table.first_rows:
            raise ValueError(NO_SAMPLES)
        columns = choose_columns(table, None)
        places = _places(channels, table.header, columns.inputs, _width(table))
        rows = [each.numbers for each in read_records(table, replace(columns, inputs=places))]
        if not rows:
            raise ValueError(NO_SAMPLES)
        return Log(np.array(rows, np.float32), _rate(table, places), _block(table, len(rows)))


def _width(table: CsvFile) -> int:
    return max((len(row.cells) for row in table.first_rows), default=0)


def _places(
    channels: Sequence[str], header: Sequence[str], measured: Sequence[int], width: int
) -> tuple[int, ...]:
    """`measured` are the file's columns that are no clock, index or label."""
    by_heading = match_headings(channels, header) if header else [None] * len(channels)
    by_number = [int(name) - 1 if name.isdecimal() else None for name in channels]
    places = [
        number if at is None else at for at, number in zip(by_heading, by_number, strict=True)
    ]
    found = tuple(at for at in places if at is not None and 0 <= at < width)
    if len(found) == len(channels) and (set(found) <= set(measured) or None not in by_heading):
        return found
    # This file may have a clock or a header where the training files had none, or lack theirs.
    if len(measured) == len(channels) and not (header and None in by_number):
        return tuple(measured)
    if len(found) == len(channels):
        return found
    if None not in by_heading:
        raise ValueError(f"the column {header[width]} is empty. Record it again, or remove it.")
    has = f"the columns {listed(header)}" if header else f"{width} columns and no header"
    raise ValueError(f"it has {has}, but every file needs the columns {listed(channels)}.")


def _rate(table: CsvFile, channels: Sequence[int]) -> float:
    """By the first column that is no channel, may be a clock, and rises."""
    for at in range(len(table.header) or 2):
        heading = words(table.header[at]) if table.header else ""
        is_clock = CLOCK.fullmatch(heading) or TIMESTAMP.fullmatch(heading) or not table.header
        if at in channels or not is_clock or COUNTER.fullmatch(heading):
            continue
        times, unit = _times(table, at)
        steps = np.diff(times)
        if len(steps) < 2 or np.mean(steps >= 0) < 0.9 or not (steps > 0).any():
            continue
        # A pause between takes is no step. A coarse clock repeats itself, so zeros are.
        step = float(steps[(steps >= 0) & (steps <= 4 * np.median(steps[steps > 0]))].mean())
        unit = unit or next((UNITS[word] for word in heading.split() if word in UNITS), 0)
        if unit or step != 1:  # a column that counts in ones may be an index
            return 1 / (step * (unit or _likely_unit(step)))
    return 0


def _times(table: CsvFile, at: int) -> tuple[list[float], float]:
    """A column's first times, and their unit in seconds if the cells show it."""
    cells = [row.cell(at) for row in table.first_rows if not row.is_remark]
    unit = re.sub(r".*\d\s*", "", label_key(cells[0])) if cells else ""  # as in "20 ms"
    numbers = [cell[: -len(unit)].strip() for cell in cells] if unit in UNITS else cells
    with suppress(ValueError):
        return [to_number(cell, table.decimal_marks) for cell in numbers], UNITS.get(unit, 0)
    for day in "", "2000-01-01 ":
        with suppress(ValueError):
            times = [datetime.fromisoformat(day + cell) for cell in cells]
            return [(time - times[0]).total_seconds() for time in times], 1
    return [], 0


def _likely_unit(step: float) -> float:
    """The one that puts the rate between 2 Hz and 2 kHz."""
    return next((unit for unit in (1, 1e-3, 1e-6) if step * unit < 0.5), 1e-9)


def _block(table: CsvFile, count: int) -> int:
    """Arduino's gesture tutorial prints an empty line after each gesture."""
    lines = [row.line for row in table.first_rows]
    ends = [at for at, (line, after) in enumerate(pairwise(lines), 1) if after > line + 1]
    size = ends[0] if ends else 0
    regular = size >= SHORTEST_BLOCK and ends == list(range(size, len(lines), size))
    return size if regular and count % size == 0 and count >= FEWEST_BLOCKS * size else 0
