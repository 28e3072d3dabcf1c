"""Reading `driving_log.csv` as the simulator, pandas and spreadsheets write it."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PureWindowsPath

from kibinet.datasets.sources import File
from kibinet.datasets.tables import Row, names_picture, open_csv
from kibinet.errors import KibinetError

CAMERAS = ("center", "left", "right")
# Some builds of the simulator log braking and reversing as negative values. Speed is in mph.
LIMITS = {"steering": 1.0, "throttle": 1.0, "brake": 1.0, "speed": 200.0}

# As the simulator prints a number: no zero leads a whole part or ends a fraction.
_PRINTED = re.compile(r"-?(?:0|[1-9]\d*)(?:,\d*[1-9])?(?:[Ee][-+]?\d+)?")
_NO_PICTURE = {"", "nan", "none", "null", "na", "n/a"}


@dataclass(frozen=True, slots=True)
class LogRow:
    pictures: dict[str, str]  # by camera, as the machine that recorded them wrote their paths
    steering: float
    throttle: float
    brake: float
    speed: float


def read_log(log: File) -> list[LogRow]:
    rows: list[LogRow] = []
    with open_csv(log) as table:
        header = [cell.lower() for cell in table.header]
        for row in table.rows:
            try:
                if any(map(names_picture, row.cells)):
                    rows.append(_read_row(row, header))
                elif "steer" in row.text.lower() and len(row.cells) > len(LIMITS):
                    header = [cell.lower() for cell in row.cells]
                elif rows and not row.is_remark:
                    raise ValueError("it names no picture")
            except ValueError as error:
                where = f"{log}, line {row.line}"
                raise KibinetError(f"{where}: {error}. Mend or remove the line.") from None
    if not rows:
        raise KibinetError(
            f"{log}: no row names a picture. Give the log that the simulator wrote, as UTF-8 CSV."
        )
    return rows


def _read_row(row: Row, header: list[str]) -> LogRow:
    fields = row.cells
    places = [place for place, field in enumerate(fields) if names_picture(field)]
    pictures = {}
    for usual, place in zip(CAMERAS, places, strict=False):
        path = fields[place].strip(" \"'")
        name = PureWindowsPath(path).name.lower()
        title = header[place] if len(fields) == len(header) else ""
        hinted = (camera for hint in (name, title) for camera in CAMERAS if hint.startswith(camera))
        pictures[next(hinted, usual)] = path
    if "center" not in pictures:
        raise ValueError("it names no picture from the centre camera")

    named = [[i for i, title in enumerate(header) if name[:5] in title] for name in LIMITS]
    if len(fields) == len(header) and all(len(columns) == 1 for columns in named):
        cells = [fields[column] for (column,) in named]
    else:
        after = fields[places[-1] + 1 :]
        for _ in CAMERAS[len(places) :]:  # the cells of cameras that were not recorded
            if after and after[0].lower() in _NO_PICTURE:
                del after[0]
        cells = _four_cells(after, row.text)
    in_order = {camera: pictures[camera] for camera in CAMERAS if camera in pictures}
    return LogRow(in_order, *map(_read_number, LIMITS, cells))


def _four_cells(fields: list[str], line: str) -> list[str]:
    """Join again the numbers that their decimal commas split."""
    if len(fields) == len(LIMITS):
        return fields
    text = ",".join(fields)
    spaced = line.strip().split(", ")[-len(LIMITS) :]
    if len(fields) > len(spaced) == len(LIMITS) and f",{','.join(spaced)}".endswith(f",{text}"):
        first = text.removesuffix("," + ",".join(spaced[1:]))
        return [first, *spaced[1:]]
    readings = list(_readings(fields))
    if len(readings) > 1:
        raise ValueError(
            f"with decimal commas, '{text}' may be "
            + " or ".join(" ".join(reading) for reading in readings)
        )
    if not readings:
        raise ValueError(f"'{text}' is not steering, throttle, brake and speed")
    return readings[0]


def _readings(fields: list[str]) -> Iterator[list[str]]:
    for lengths in itertools.product((1, 2), repeat=len(LIMITS)):
        if sum(lengths) == len(fields):
            rest = iter(fields)
            cells = [",".join(itertools.islice(rest, length)) for length in lengths]
            if all(
                _PRINTED.fullmatch(cell) and abs(parse_number(cell)) <= limit
                for cell, limit in zip(cells, LIMITS.values(), strict=True)
            ):
                yield cells


def _read_number(name: str, cell: str) -> float:
    if not cell:
        raise ValueError(f"the {name} is empty")
    if math.isnan(value := parse_number(cell)):
        raise ValueError(f"the {name} '{cell}' is not a number")
    if abs(value) > LIMITS[name]:
        raise ValueError(f"the {name} {value:g} is outside -{LIMITS[name]:g} to {LIMITS[name]:g}")
    return value


def parse_number(text: str) -> float:
    """Or NaN. The simulator prints numbers in its machine's locale, and never groups thousands."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
