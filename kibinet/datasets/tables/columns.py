"""Which columns of a table are a model's input, and which gives the class.

What is known comes first: the user's word, then the headings that the model was calibrated on, then
the size of its input. A heading alone never outweighs the values below it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from kibinet.datasets.sources import label_key
from kibinet.datasets.tables import CsvFile, headings
from kibinet.datasets.tables.headings import find_named, match_headings
from kibinet.datasets.tables.profile import Column, profile_columns
from kibinet.system.text import listed

FEWEST_STEPS = 4  # in a flat input. With fewer, it is likelier that the table lacks columns
ALIKE = 0.5  # the autocorrelation from which rows are time steps
NAME_THEM = (
    "Name the input's columns with --columns, in the model's order, "
    "and the column of classes with --label-column."
)

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Schema:
    """What is known of a table before it is read."""

    columns: tuple[str, ...] = ()  # the inputs, as the user names them
    label_column: str = ""
    headings: tuple[str, ...] = ()  # of the inputs, at calibration or in an earlier table
    labels: tuple[str, ...] = ()  # the model's classes


NO_SCHEMA = Schema()


@dataclass(frozen=True)
class Columns:
    inputs: tuple[int, ...]  # counted from 0, in the model's order
    label: int | None
    clock: int | None
    headings: tuple[str, ...]  # of the inputs, if each has one of its own
    left_out: tuple[str, ...]  # columns of numbers that are neither input nor label
    is_series: bool  # whether something shows that each row is a time step


def choose_columns(table: CsvFile, shape: Shape | None, schema: Schema = NO_SCHEMA) -> Columns:
    """A ValueError says why the rows can be neither samples of `shape` nor its time steps."""
    columns = profile_columns(table)
    size = math.prod(shape) if shape else None
    widths = {size, channels_of(shape)} if shape else set()
    known = _known_inputs(columns, table.header, schema)
    others = _without(columns, known)
    if schema.label_column:
        label: Column | None = _named_label(columns, table.header, schema.label_column)
    else:
        label = _find_label(others, schema.labels, set() if known else widths)
    known = _without(known, [label])
    numeric = [each for each in columns if each.is_numeric and each is not label]
    inputs = known or _find_inputs(numeric, widths, size)
    left_out = tuple(each.title for each in _without(numeric, inputs))
    if not inputs or (shape and not _fits(len(inputs), shape)):
        raise ValueError(_misfit(inputs, left_out, shape))

    spare = _without(columns, [*inputs, label])
    clocks = [each for each in spare if each.is_clock or _is_unnamed_clock(each)]
    names = tuple(each.heading or "" for each in inputs)
    return Columns(
        inputs=tuple(each.at for each in inputs),
        label=label.at if label else None,
        clock=next((each.at for each in clocks if each.is_numeric), None),
        headings=names if all(names) and len(set(names)) == len(names) else (),
        left_out=left_out,
        is_series=len(inputs) != size
        and bool(known or clocks or _looks_like_series(inputs, label)),
    )


def channels_of(shape: Shape) -> int | None:
    """Of a series. A flat input does not show them."""
    lengths = [length for length in shape if length > 1]
    if len(lengths) == 1 and len(shape) > 2 and shape[-1] == 1:
        return 1
    return lengths[-1] if len(lengths) > 1 else None


def _without(columns: list[Column], others: Iterable[Column | None]) -> list[Column]:
    unwanted = set(others)
    return [each for each in columns if each not in unwanted]


def _known_inputs(columns: list[Column], header: list[str], schema: Schema) -> list[Column]:
    """Those that the user names, or that have the known headings. Else none."""
    places = match_headings(schema.headings, header)
    matched = [columns[at] for at in places if at is not None]
    if schema.columns:
        named = [columns[at] for at in find_named(schema.columns, header, len(columns))]
        return matched if set(matched) == set(named) and None not in places else named
    if matched and None in places:
        missing = [name for name, at in zip(schema.headings, places, strict=True) if at is None]
        raise ValueError(
            f"it has no column for {listed(missing)}. The model's input is "
            f"{listed(schema.headings)}. Use those headings, or name the columns with --columns."
        )
    return matched


def _named_label(columns: list[Column], header: list[str], name: str) -> Column:
    if len(places := find_named([name], header, len(columns))) != 1:
        raise ValueError(f"--label-column must name one column, and '{name}' does not.")
    return columns[places[0]]


def _find_label(
    columns: list[Column], labels: Sequence[str], widths: set[int | None]
) -> Column | None:
    keys = set(map(label_key, labels))
    columns = [each for each in columns if not headings.PREDICTION.fullmatch(each.words)]
    texts = [each for each in columns if not each.is_numeric and any(each.cells)]
    discrete = [each for each in columns if (each.is_whole if each.is_numeric else any(each.cells))]
    surest, sure, possible = (
        [each for each in discrete if pattern.fullmatch(each.words)] for pattern in headings.LABELS
    )
    if columns and columns[-1].words == "y" and not {"x", "z"} & {each.words for each in columns}:
        possible += [each for each in discrete if each is columns[-1]]
    # A number such as `activity` is an input, if the model has none to spare.
    if len(_measurements([each for each in columns if each.is_numeric])) in widths:
        possible = [each for each in possible if not each.is_numeric]
    holding = [
        each
        for each in texts
        if 2 * sum(label_key(cell) in keys for cell in each.cells) > len(each.cells)
    ]
    headed = [each for each in holding if each in surest + sure + possible]
    for found in filter(None, (headed[:1], holding, surest, sure, possible)):
        # A class's name and its number may both be there.
        pairs = set(zip(*(each.cells for each in found), strict=True))
        if any(len(set(each.cells)) < len(pairs) for each in found):
            raise ValueError(
                f"the class may be in any of {listed([each.title for each in found])}. "
                "Say which with --label-column."
            )
        return found[0]
    plain = [each for each in texts if _may_be_classes(each)]
    return plain[0] if len(plain) == 1 and not labels else None


def _may_be_classes(column: Column) -> bool:
    """Unlike dates, remarks and people's names."""
    patterns = headings.REMARK, headings.IDENTIFIER, headings.CLOCK, headings.TIMESTAMP
    is_named_otherwise = any(pattern.fullmatch(column.words) for pattern in patterns)
    return all(column.cells) and not column.cells[0][0].isdigit() and not is_named_otherwise


def _measurements(numeric: list[Column]) -> list[Column]:
    return [each for each in numeric if not each.is_identifier and not each.is_clock]


def _find_inputs(numeric: list[Column], widths: set[int | None], size: int | None) -> list[Column]:
    measured = _measurements(numeric)
    certain = [
        each
        for each in measured
        if not _is_unnamed_clock(each) and not headings.LABELS[-1].fullmatch(each.words)
    ]
    for reading in (measured, certain):
        if len(reading) in widths:
            return reading
    # A time that rises unevenly may be a measurement that the rows are sorted by.
    with_times = [
        each
        for each in numeric
        if not (each.is_identifier or each.is_timestamp or (each.is_clock and each.counts_up))
    ]
    return with_times if len(with_times) == size else certain or measured or numeric


def _is_unnamed_clock(column: Column) -> bool:
    """Loggers write theirs first, or after an index. Further right, it is a sensor that drifts."""
    return column.at < 2 and not column.is_identifier and column.counts_up


def _looks_like_series(inputs: list[Column], label: Column | None) -> bool:
    if headings.has_axes([each.title for each in inputs]):
        return True
    return (
        median(abs(each.autocorrelation(label.cells if label else ())) for each in inputs) > ALIKE
    )


def _fits(count: int, shape: Shape) -> bool:
    size, channels = math.prod(shape), channels_of(shape)
    if channels or count == size:
        return count in (size, channels)
    return size % count == 0 and size // count >= FEWEST_STEPS


def _misfit(inputs: list[Column], left_out: tuple[str, ...], shape: Shape | None) -> str:
    names = f" ({listed([each.title for each in inputs])})" if inputs and inputs[0].heading else ""
    besides = f" besides {listed(left_out)}" if left_out else ""
    sample = f", but a row must be a sample of {math.prod(shape)}" if shape else ""
    step = f", or a time step of {channels}" if shape and (channels := channels_of(shape)) else ""
    return f"it has {len(inputs)} columns of numbers{names}{besides}{sample}{step}. {NAME_THEM}"
