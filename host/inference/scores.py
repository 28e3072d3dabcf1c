"""How well a classifier does on labelled samples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from convert.read import read_graph
from convert.samples import arrays, named, read_inputs, table_schema
from convert.samples.classes import UNKNOWN, match_by_name
from convert.samples.pictures import suggests_picture
from convert.samples.ranges import as_raw_values, check_range
from host.inference.classifiers import Classifier, is_float, open_classifier, sharing_cards
from host.inference.runner import no_preprocessing
from kibinet.datasets import tables
from kibinet.datasets.gtsrb import PICKLE_SUFFIXES
from kibinet.datasets.kinds import PICTURES
from kibinet.datasets.labelled import LEFT_OUT, NO_FOLDERS, read_labelled
from kibinet.datasets.listed import list_with_pictures
from kibinet.datasets.pictures import Example
from kibinet.datasets.recordings import inputs_from, kind_for
from kibinet.datasets.sources import File, list_files
from kibinet.errors import KibinetError
from kibinet.frontends import TensorInput
from kibinet.frontends.stream import Stream
from kibinet.hardware.boards import Board
from kibinet.model.file import Model
from kibinet.model.overrides import NO_OVERRIDES, Overrides
from kibinet.system.text import listed

MOST_VALUES = 1 << 26  # of tables and arrays, which are held in memory; more are thinned out
MOST_SAMPLES = 100_000
NAME_OUTPUTS = "The model does not name its outputs: give their classes, in order, with --labels."

Cases = list[list[np.ndarray]]  # each has the model's inputs; their answers are averaged
Sample = tuple[int, Callable[[], Cases]]  # a target, and how to get its cases
Track = Callable[[Sequence[Sample]], Iterable[Sample]]  # which may show progress


@dataclass(frozen=True)
class ClassScore:
    label: str
    count: int
    accuracy: float


@dataclass(frozen=True)
class Confusion:
    label: str
    taken_for: str
    count: int


@dataclass(frozen=True)
class Evaluation:
    count: int
    accuracy: float  # top-1, 0 to 1, whether accepted or not
    rejected: int  # samples that were unsure, or taken for "nothing here"
    wrong_accepted: int
    seconds: float  # the mean for a sample; on a board, from first byte to answer
    classes: tuple[ClassScore, ...]
    confusion: tuple[Confusion, ...]  # the cells of the matrix that are not 0, by output
    model: str
    kind: str  # float or int8
    notes: tuple[str, ...]  # what was left out of the data
    # Of two models, these are the second's figures, or the int8 one's.
    compared: "Evaluation | None" = None  # the other's
    agreement: float | None = None  # the share of samples that both put in the same class


def evaluate(
    models: Sequence[Model],
    data: Sequence[Path],
    port: str | None = None,
    board: Board | None = None,
    find: bool = True,
    track: Track = iter,
    overrides: Overrides = NO_OVERRIDES,
) -> Evaluation:
    """One model, or two to compare."""
    if port and all(map(is_float, models)):
        raise KibinetError(
            f"{models[0].name} is a float model, which no board runs. "
            "Quantise it with `kibinet convert --target tflite`, and give both files."
        )
    results = []
    models = sorted(sharing_cards(models), key=is_float, reverse=True)
    for model in models:
        with open_classifier(model, port, board, find) as classifier:
            if _hold_numbers(data, classifier):
                int8 = models[-1] if is_float(model) else model
                samples, notes = _numbers(classifier, data, overrides, int8)
            else:
                samples, notes = _files(classifier, data)
            results.append(_score(classifier, track(samples), notes))
    (first, its_answers), (last, answers) = results[0], results[-1]
    if first is last:
        return last
    if [each.label for each in first.classes] != [each.label for each in last.classes]:
        raise KibinetError(f"{first.model} and {last.model} have different classes. Give one.")
    return replace(last, compared=first, agreement=float(np.mean(answers == its_answers)))


def _score(
    classifier: Classifier, samples: Iterable[Sample], notes: tuple[str, ...]
) -> tuple[Evaluation, np.ndarray]:
    rows = [(target, *classifier.answer(*cases()), classifier.seconds) for target, cases in samples]
    targets, answers, accepted, seconds = map(np.array, zip(*rows, strict=True))
    # Loose pictures count as the class for "nothing", which is wrong if they are of something.
    if any(note.startswith(NO_FOLDERS) for note in notes) and accepted.mean() > 0.5:
        raise KibinetError(
            f"{classifier.model.name} sees a class in most of the files, but no folder says "
            "which is right. Put them in a folder for each class, "
            f"or in one named '{classifier.labels[targets[0]]}'."
        )
    right, labels = targets == answers, classifier.labels
    pairs, counts = np.unique(np.stack([targets, answers], 1), axis=0, return_counts=True)
    result = Evaluation(
        count=len(rows),
        accuracy=float(right.mean()),
        rejected=int((~accepted).sum()),
        wrong_accepted=int((accepted & ~right).sum()),
        seconds=float(seconds.mean()),
        classes=tuple(
            ClassScore(labels[index], int(count), float(right[targets == index].mean()))
            for index, count in zip(*np.unique(targets, return_counts=True), strict=True)
        ),
        confusion=tuple(
            Confusion(labels[target], labels[answer], int(count))
            for (target, answer), count in zip(pairs, counts, strict=True)
        ),
        model=classifier.model.name,
        kind=classifier.kind,
        notes=notes,
    )
    return result, answers


def _files(classifier: Classifier, paths: Sequence[Path]) -> tuple[list[Sample], tuple[str, ...]]:
    """Pictures or recordings."""
    front_end = classifier.card.front_end
    if isinstance(front_end, TensorInput):
        PICTURES.refuse_others([file for path in paths for file in list_files(path)])
        raise no_preprocessing(classifier.model)
    try:
        sets = [
            read_labelled(path, classifier.labels, classifier.card.background, kind_for(front_end))
            for path in paths
        ]
    except KibinetError as error:
        unnamed = not classifier.card.labels and "none of its classes" in str(error)
        raise KibinetError(f"{error} {NAME_OUTPUTS}" if unnamed else str(error)) from None

    def cases(example: Example) -> Cases:
        if isinstance(front_end, Stream) and isinstance(example.source, File):
            windows = inputs_from(example.source, front_end)
            return [[each.reshape(classifier.shapes[0])] for each in windows]
        return [[classifier.prepare(example.image)]]

    samples: list[Sample] = [(one.index, partial(cases, one)) for each in sets for one in each]
    return samples, tuple(note for each in sets for note in each.notes)


def _hold_numbers(paths: Sequence[Path], classifier: Classifier) -> bool:
    if isinstance(classifier.card.front_end, Stream):
        return False
    takes_pictures = bool(classifier.card.preprocess) or suggests_picture(classifier.shapes[0])
    return all(_holds_numbers(path, takes_pictures) for path in paths)


def _holds_numbers(path: Path, takes_pictures: bool) -> bool:
    """SIGNS and GTSRB come in files of their own kinds, which `read_labelled` knows."""
    files = list_with_pictures(path)
    kinds = {file.suffix for file in files}
    has_pictures = any(file.is_picture for file in files) or kinds & set(PICKLE_SUFFIXES)
    if takes_pictures and has_pictures:
        return False
    return (
        bool(kinds & {*tables.SUFFIXES, *arrays.SUFFIXES})
        or path.suffix.lower() in tables.LOG_SUFFIXES
    )


def _numbers(
    classifier: Classifier, paths: Sequence[Path], overrides: Overrides, int8: Model
) -> tuple[list[Sample], tuple[str, ...]]:
    """`int8` is the model whose input any quantised values are for, if it is not float."""
    size = sum(int(np.prod(shape)) for shape in classifier.shapes)
    most = min(MOST_SAMPLES, max(1, MOST_VALUES // size))
    schema = table_schema(classifier.card, overrides)
    inputs = read_inputs(paths, classifier.shapes, classifier.card, most, schema)
    if classifier.card.preprocess is None and inputs[0].pictures:
        raise no_preprocessing(classifier.model)
    if not is_float(int8):
        ports, scaling = read_graph(int8).inputs, int8.card.scaling if int8.card else ()
        inputs = as_raw_values(inputs, ports, scaling)
        check_range(inputs[0], ports[0], scaling, named(paths))
    first, notes = inputs[0], inputs[0].notes
    if len(first.headings) > 1 and not (schema.headings or schema.columns):
        order = f"The model does not name its inputs, so it got {listed(first.headings)} in that"
        notes += (f"{order} order. If it was trained on another, give that with --columns.",)
    targets = match_by_name(first.classes, classifier.card.labels, len(classifier.labels))
    unknown = listed(sorted({first.classes[at] for at in np.flatnonzero(targets == UNKNOWN)}))
    if (targets == UNKNOWN).all():
        remedy = (
            f"The model's are {listed(classifier.labels)}. Give a file or a folder for "
            "each, or name the column that holds them with --label-column."
        )
        raise KibinetError(
            f"{named(paths)}: the model has none of its classes ({unknown}). "
            + (remedy if classifier.card.labels else f"{remedy} {NAME_OUTPUTS}")
        )
    if (targets == UNKNOWN).any():
        notes += (f"{LEFT_OUT}: {unknown}.",)
    if first.total > len(targets):
        notes += (f"Of {first.total:,} samples, {len(targets):,} were used, evenly spread.",)

    def sample(at: int) -> Sample:
        return int(targets[at]), lambda: [[each.values[at] for each in inputs]]

    return list(map(sample, np.flatnonzero(targets != UNKNOWN).tolist())), notes
