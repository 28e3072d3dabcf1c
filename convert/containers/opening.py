"""From a name that a user gives to a .tflite model, int8 or float, with all that is known of it."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from convert.containers import bundle, c_array
from convert.containers.cards import make_card
from convert.quantise.classifier import (
    ADDED_OUTPUT,
    ADDED_SOFTMAX,
    class_count,
    with_own_head,
    with_softmax,
)
from convert.quantise.error_report import ErrorReport
from convert.quantise.float_model.operators import needs_quantising
from convert.read import read_graph, read_source
from convert.read.check import FLOAT
from convert.read.source import Source
from convert.samples import table_schema
from convert.write import write
from kibinet.errors import KibinetError, naming
from kibinet.model.card import IMPORTED, Card
from kibinet.model.file import MAX_FILE_BYTES, Model, load_model, shipped_names, with_finder_beside
from kibinet.model.overrides import NO_OVERRIDES, Overrides, Pixels
from kibinet.system.isolated import call_isolated

ARCHIVES = (".zip", ".tar", ".tgz", ".gz")
SUFFIXES = (*bundle.MODELS, *c_array.SUFFIXES, *ARCHIVES, ".pb")  # of the files that can be opened
NOT_CALIBRATED = "The model is already quantised, so --calibration was not used."

# Each of these runs in a process of its own.
KERAS_READER = "convert.containers.keras.keras_file:export"
SAVED_MODEL_READER = "convert.containers.saved_model:export"
ONNX_READER = "convert.containers.onnx.onnx_file:export"
QUANTISER = "convert.quantise.pipeline:quantise"


@dataclass(frozen=True)
class Exported:
    data: bytes  # a .tflite file
    pixels: Pixels | None = None  # if the container showed more of them than that file does


def open_model(
    name: str | Path, overrides: Overrides = NO_OVERRIDES, data: Sequence[Path] = ()
) -> Model:
    """Nothing in a file is ever run. `data` gives an input's shape, where nothing else does."""
    path, pixels = Path(name), None
    labels = b""
    if name in shipped_names() or not path.exists():
        model = load_model(name)
    else:
        with naming(name), tempfile.TemporaryDirectory() as folder:
            exported, labels = _open(path, Path(folder), overrides, data)
        model, pixels = Model(str(name), exported.data), exported.pixels
        model = with_finder_beside(model, path.parent)
    stored = model.card or _twin_card(path)
    source = read_source(model)
    with naming(model.name):
        card = make_card(source, stored, overrides, labels, pixels)
    asked = overrides.labels or overrides.pixels or overrides.front_end
    if asked and card and card.task == IMPORTED and not needs_quantising(source):
        model = _as_classifier(model, source, len(card.labels))
        card = with_own_head(card, read_source(model))
    return replace(model, given_card=card)


def open_int8(
    name: str | Path, overrides: Overrides = NO_OVERRIDES, calibration: Sequence[Path] = ()
) -> tuple[Model, ErrorReport | None, tuple[str, ...]]:
    """Quantised if it needs that. Gives how far it then is from float, and notes for the user."""
    model = open_to_quantise(name, overrides, calibration)
    return as_int8(model, overrides, calibration, insist=False)


def open_to_quantise(name: str | Path, overrides: Overrides, calibration: Sequence[Path]) -> Model:
    for path in calibration:
        if not path.exists():
            raise KibinetError(f"{path}: no such file or folder. Check --calibration.")
    is_float = Path(name).suffix.lower() in (*bundle.KERAS, ".onnx") and Path(name).is_file()
    if is_float and not calibration:  # which spares the wait for TensorFlow
        raise KibinetError(f"{name}: {FLOAT.cause}. {FLOAT.remedy}")
    return open_model(name, overrides, calibration)


def as_int8(
    model: Model,
    overrides: Overrides,
    calibration: Sequence[Path],
    insist: bool,
    bytes_over: Callable[[Model], int] | None = None,
) -> tuple[Model, ErrorReport | None, tuple[str, ...]]:
    """With `bytes_over`, layers get four-bit weights until that gives 0, even in an int8 model."""
    source = read_source(model)
    if not calibration or not (bytes_over or needs_quantising(source)):
        notes = [NOT_CALIBRATED] if calibration else []
        if overrides != NO_OVERRIDES and [each.name for each in source.outputs] == [ADDED_OUTPUT]:
            notes.append(ADDED_SOFTMAX)
        return model, None, tuple(notes)
    schema = table_schema(model.card or Card(), overrides)
    with naming(model.name):
        quantised = call_isolated(
            QUANTISER, model, calibration, insist, bool(overrides.labels), schema, bytes_over
        )
    return quantised.model, quantised.errors, quantised.notes


def _as_classifier(model: Model, source: Source, labels: int) -> Model:
    """An int8 model that the user gives classes ends in their probabilities."""
    if not labels or class_count(source) != labels or with_softmax(source) is source:
        return model
    if read_graph(model).states:  # and what is not supported cannot be written again
        raise KibinetError(
            f"{model.name}: it keeps state, so kibinet cannot add a softmax to it. "
            "Leave out --labels, or export it with one."
        )
    return replace(model, data=write(with_softmax(source)))


def _open(
    path: Path, scratch: Path, overrides: Overrides, data: Sequence[Path]
) -> tuple[Exported, bytes]:
    path = path.parent if path.name == bundle.SAVED_MODEL else path
    if path.is_dir() or path.suffix.lower() in ARCHIVES:
        unpacked, labels = bundle.unpack(path, scratch)
        is_saved_model = path.is_dir() and (path / bundle.SAVED_MODEL).is_file()
        labels = labels or (bundle.labels_beside(path) if is_saved_model else b"")
        return _read(unpacked, overrides, data), labels
    return _read(path, overrides, data), bundle.labels_beside(path)


def _read(path: Path, overrides: Overrides, data: Sequence[Path]) -> Exported:
    suffix = path.suffix.lower()
    if path.is_dir():
        return call_isolated(SAVED_MODEL_READER, path, overrides, data)
    if suffix in (*bundle.KERAS, ".json", ".onnx"):
        _check_size(path, bundle.MAX_BYTES)
        return call_isolated(
            ONNX_READER if suffix == ".onnx" else KERAS_READER, path, overrides, data
        )
    if suffix in c_array.SUFFIXES:
        _check_size(path, c_array.MAX_BYTES)
        return Exported(c_array.read_c_array(path.read_text("utf-8-sig", errors="replace")))
    if suffix in (".pt", ".pth", ".pkl"):
        raise KibinetError(
            "a pickled model would run code as it loads. "
            "Export it with torch.onnx.export, and give the .onnx file."
        )
    _check_size(path, MAX_FILE_BYTES)
    return Exported(path.read_bytes())


def _check_size(path: Path, most: int) -> None:
    if path.stat().st_size > most:
        raise KibinetError(f"larger than {most >> 20} MB. Use a smaller model.")


def _twin_card(path: Path) -> Card | None:
    """Training leaves a Keras file's card in the .tflite file beside it.

    One that a conversion left there may be of an earlier model, with other classes or pixels.
    """
    twin = path.with_suffix(".tflite") if path.suffix.lower() in bundle.KERAS else None
    card = load_model(twin).card if twin and twin.is_file() else None
    return replace(card, scaling=card.float_scaling) if card and card.task != IMPORTED else None
