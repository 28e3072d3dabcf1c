"""A user's own inputs, from pictures, NumPy arrays or tables, in the shape that a model takes."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from convert.samples import arrays
from convert.samples.classes import classes_of_files
from convert.samples.pictures import picture_layout, suggests_picture
from convert.samples.tables import table_samples
from kibinet.datasets import tables
from kibinet.datasets.folders import read_class_folders
from kibinet.datasets.kinds import PICTURES
from kibinet.datasets.listed import list_with_pictures
from kibinet.datasets.recordings import inputs_from, kind_for
from kibinet.datasets.sources import File, list_files
from kibinet.datasets.tables.columns import NO_SCHEMA, Schema, choose_columns
from kibinet.datasets.tables.headings import match_headings
from kibinet.errors import KibinetError
from kibinet.frontends import TensorInput
from kibinet.frontends.stream import Stream
from kibinet.model.card import Card
from kibinet.model.overrides import Overrides
from kibinet.preprocess import Preprocess, preprocess
from kibinet.system.text import listed

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Samples:
    values: np.ndarray  # float32, along a first axis
    classes: tuple[str, ...]  # for each sample, what its label, folder or file calls it, or ""
    total: int  # how many the data holds
    pictures: bool = False  # if so, they are prepared as was asked, or else run from 0 to 255
    columns: int = 0  # of a table's rows
    notes: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()  # of those columns
    stored_type: str = ""  # of arrays that are all of one, such as int8


def table_schema(card: Card, overrides: Overrides) -> Schema:
    headings = card.front_end.headings if isinstance(card.front_end, TensorInput) else ()
    return Schema(overrides.columns, overrides.label_column, headings, card.labels)


def read_inputs(
    paths: Sequence[Path],
    shapes: Sequence[Shape],
    card: Card | None,
    most: int,
    schema: Schema = NO_SCHEMA,
) -> list[Samples]:
    """For each of a model's inputs. One takes all the paths, and several take one each."""
    if len(shapes) not in (1, len(paths)):
        raise KibinetError(f"The model has {len(shapes)} inputs. Give a path of data for each.")
    if card and isinstance(card.front_end, Stream):
        return [_recordings(paths, shapes[0], card.front_end, most)]
    spec = card.preprocess if card else None
    groups = [paths] if len(shapes) == 1 else [[path] for path in paths]
    inputs = [read_samples(*pair, spec, most, schema) for pair in zip(groups, shapes, strict=True)]
    if len({each.total for each in inputs}) > 1:
        raise KibinetError(
            f"{named(paths)}: they hold different numbers of samples. Give each input as many."
        )
    return inputs


def read_samples(
    paths: Sequence[Path],
    shape: Shape,
    spec: Preprocess | None,
    most: int,
    schema: Schema = NO_SCHEMA,
) -> Samples:
    """At most so many, spread evenly, since data is often sorted by class."""
    spec = spec if spec and math.prod(spec.shape) == math.prod(shape) else None
    files = data_files(paths, takes_pictures=bool(spec) or suggests_picture(shape))
    if pictures := [file for file in files if file.is_picture]:
        samples = _pictures(pictures, paths, shape, spec, most)
    else:
        samples = _numbers(files, shape, spec, most, schema)
    if not samples.total:
        raise KibinetError(f"{named(paths)}: it holds no samples. Give real inputs.")
    if not np.isfinite(samples.values).all():
        raise KibinetError(
            f"{named(paths)}: some values are NaN or infinite. Remove those samples."
        )
    return replace(samples, values=samples.values.reshape(-1, *shape))


def data_files(paths: Sequence[Path], takes_pictures: bool = True) -> list[File]:
    """Of each path, its pictures, or else its arrays and tables."""
    files = []
    for path in paths:
        present = list_with_pictures(path) if takes_pictures else list_files(path)
        pictures = [file for file in present if file.is_picture]
        numbers = [file for file in present if file.suffix in tables.SUFFIXES + arrays.SUFFIXES]
        are_plots = not takes_pictures and len(pictures) <= len(numbers)  # of a sensor's logs
        found = numbers if are_plots else pictures or numbers
        if not found and not (path.is_file() and path.suffix.lower() in tables.LOG_SUFFIXES):
            PICTURES.refuse_others(present)
            raise KibinetError(f"{path}: no samples. Give pictures, .npy or CSV files.")
        files += found or present
    if len({file.is_picture for file in files}) > 1:
        raise KibinetError(f"{named(paths)}: give pictures, or .npy and CSV files, but not both.")
    return files


def named(paths: Sequence[Path]) -> str:
    return ", ".join(map(str, paths))


def _recordings(paths: Sequence[Path], shape: Shape, front_end: Stream, most: int) -> Samples:
    kind, files = kind_for(front_end), [file for path in paths for file in list_files(path)]
    kind.refuse_others(files)
    if not (files := list(filter(kind.includes, files))):
        raise KibinetError(f"{named(paths)}: it holds no {kind.plural}. Check the path.")
    windows = (
        each for at in spread(len(files), most) for each in inputs_from(files[at], front_end)
    )
    kept, _ = _thinned(((window, "") for window in windows), most)
    values = np.array([window for window, _ in kept]).reshape(-1, *shape)
    return Samples(values, ("",) * len(kept), len(kept))


def _pictures(
    files: list[File], paths: Sequence[Path], shape: Shape, spec: Preprocess | None, most: int
) -> Samples:
    layout = picture_layout(shape)
    if spec is None:
        if layout is None:
            raise KibinetError(
                f"{files[0]}: the model's input, of shape {shape}, is not a picture. "
                "Give .npy or CSV."
            )
        spec = layout.preprocess("byte")
    names: dict[str, str] = defaultdict(str)
    others = [file for path in paths for file in list_files(path) if not file.is_picture]
    for part in read_class_folders([*files, *others]).values():
        names.update({str(example.source): part.labels[example.index] for example in part})
    chosen = [files[at] for at in spread(len(files), most)]
    values = [preprocess(file.image(), spec) for file in chosen]
    values = [layout.from_image(each) if layout else each for each in values]
    classes = tuple(names[str(file)] for file in chosen)
    return Samples(np.array(values, np.float32), classes, len(files), pictures=True)


def _numbers(
    files: list[File], shape: Shape, spec: Preprocess | None, most: int, schema: Schema
) -> Samples:
    reader = _NumberReader(files, shape, schema)
    kept, total = _thinned(reader, most)
    with np.errstate(over="ignore"):
        values = np.array([sample for sample, _ in kept], np.float32)
    samples = reader.describe(Samples(values, tuple(name for _, name in kept), total))
    only_bytes = samples.stored_type == "uint8"
    layout = picture_layout(shape)
    if not layout or not total or not (spec or (only_bytes and suggests_picture(shape))):
        return samples
    if not only_bytes and not (values.max() > 1 and _are_bytes(values)):
        return samples
    if spec:
        whole = replace(spec, region=(0.0, 1.0, 0.0, 1.0), blur=0)  # they are at the input's size
        prepared = (preprocess(layout.to_image(each), whole) for each in values)
        values = np.array(list(map(layout.from_image, prepared)), np.float32)
    return replace(samples, values=values, pictures=True)


def _are_bytes(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 255 and not (values % 1).any())


class _NumberReader:
    """The samples of arrays and tables, one at a time."""

    def __init__(self, files: list[File], shape: Shape, schema: Schema) -> None:
        self.files, self.shape, self.schema = files, shape, schema
        self.types: set[str] = set()
        self.widths: set[int] = set()
        self.headings: tuple[str, ...] = ()  # the first table's
        self.left_out: dict[str, None] = {}
        self.are_samples = False  # whether any table shows that its rows may be joined
        self.notes: dict[str, None] = {}

    def __iter__(self) -> Iterator[tuple[np.ndarray, str]]:
        files = arrays.without_targets(self.files)
        for file, fallback in zip(files, classes_of_files(files, self.schema.labels), strict=True):
            found = self._array(file) if file.suffix in arrays.SUFFIXES else self._table(file)
            yield from ((sample, name or fallback) for sample, name in found)
        if self.widths and not self.are_samples:
            raise KibinetError(
                f"{files[0]}: a row has {min(self.widths)} numbers and a sample has "
                f"{math.prod(self.shape)}, but nothing shows that the rows are time steps. If they "
                "are, name their columns with --columns. If not, some inputs are missing."
            )

    def _array(self, file: File) -> Iterator[tuple[np.ndarray, str]]:
        array, targets = arrays.read_arrays(file, self.files)
        self.types.add(array.dtype.name)
        rows = arrays.as_samples(file, np.asarray(array), self.shape)
        # A view would hold its file open, and a folder may have thousands.
        rows = rows.copy() if rows.nbytes < 1 << 20 else rows
        return zip(rows, arrays.class_names(targets, len(rows)), strict=True)

    def _table(self, file: File) -> Iterator[tuple[np.ndarray, str]]:
        self.types.add("")
        known = self.schema.headings or self.headings
        with tables.open_csv(file) as table:
            columns = choose_columns(table, self.shape, replace(self.schema, headings=known))
            self.are_samples |= yield from table_samples(table, columns, self.shape)
        if known and columns.headings and None in match_headings(known, columns.headings):
            self.notes[f"{listed(columns.headings)} were read in place of {listed(known)}."] = None
        self.headings = self.headings or columns.headings
        self.widths.add(len(columns.inputs))
        self.left_out |= dict.fromkeys(columns.left_out)

    def describe(self, samples: Samples) -> Samples:
        """Add what reading them has shown."""
        notes, width = list(self.notes), min(self.widths, default=0)
        if self.left_out:
            notes.append(f"These columns were not read as inputs: {listed(list(self.left_out))}.")
        if 0 < width < (size := math.prod(self.shape)):
            notes.append(f"Each row is a time step, and {size // width} rows are a sample.")
        return replace(
            samples,
            columns=width,
            notes=tuple(notes),
            headings=self.headings,
            stored_type=min(self.types) if len(self.types) == 1 else "",
        )


def _thinned(
    samples: Iterable[tuple[np.ndarray, str]], most: int
) -> tuple[list[tuple[np.ndarray, str]], int]:
    """A spread, and the count of all. No more than twice `most` are ever held."""
    rng = random.Random(0)
    kept: list[tuple[np.ndarray, str]] = []  # one of each `stride` samples, any as likely
    stride, count = 1, 0
    for sample in samples:
        if count == 2 * most * stride:
            kept = [rng.choice(kept[at : at + 2]) for at in range(0, len(kept), 2)]
            stride *= 2
        place = count % stride
        if place == 0:
            kept.append(sample)
        elif rng.randint(0, place) == 0:
            kept[-1] = sample
        count += 1
    return [kept[at] for at in spread(len(kept), most)], count


def spread(count: int, most: int) -> np.ndarray:
    """One from each of equal stretches. A fixed step would miss classes that take turns."""
    edges = np.linspace(0, count, min(count, most) + 1).round().astype(int)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])
