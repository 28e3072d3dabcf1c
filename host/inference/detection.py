"""The objects in a picture, by a detector or by a classifier with a finder, and their scores."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from host.inference.runner import Runner
from kibinet.datasets.annotations import FORMATS, AnnotatedPicture, Annotation, list_annotated
from kibinet.datasets.images import read_image
from kibinet.datasets.labelled import LEFT_OUT, match_label
from kibinet.datasets.sources import File, label_key, list_files
from kibinet.errors import KibinetError
from kibinet.finder import Finder, is_finder, metrics
from kibinet.finder.objects import read_objects
from kibinet.heads import Boxes
from kibinet.heads.grid import Found
from kibinet.model.card import Card
from kibinet.model.file import Model
from kibinet.preprocess.box import Box
from kibinet.system.text import listed

VIDEOS = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".wmv")


@dataclass(frozen=True)
class DetectedObject:
    box: Box  # in the picture's pixels
    index: int
    label: str
    confidence: float
    accepted: bool


@dataclass(frozen=True)
class Detected:
    file: str
    objects: list[DetectedObject]  # the accepted ones, the surest first
    frame: int | None = None  # of a video or a camera, from 0

    def __str__(self) -> str:
        where = self.file if self.frame is None else f"{self.file}, frame {self.frame}"
        lines = [
            "  {:6.1%}  {}  (box {}, {} to {}, {})".format(each.confidence, each.label, *each.box)
            for each in self.objects
        ]
        return "\n".join([f"{where}:", *lines]) if lines else f"{where}: nothing found"


@dataclass(frozen=True)
class BoxEvaluation:
    count: int  # pictures
    boxes: int  # true ones
    precision: float  # of the accepted boxes, the share that is right
    recall: float  # of the true boxes, the share that was found and accepted
    map50: float
    accuracy: float  # of the true boxes, the share that was found, whether accepted or not
    rejected: int  # boxes that were right, but not accepted
    wrong_accepted: int
    seconds: float  # the mean for a picture
    classes: Sequence[metrics.BoxScore]
    sizes: Sequence[metrics.BoxScore]
    model: str
    notes: tuple[str, ...]

    @property
    def overall(self) -> metrics.BoxScore:
        return metrics.BoxScore("all", self.boxes, self.precision, self.recall, self.map50)


class Detector:
    def __init__(self, runner: Runner) -> None:
        self.runner, self._reads = runner, not is_finder(runner.card)
        finder = runner.finder if self._reads else Finder(runner.model, lambda _: _Runtime(runner))
        if finder is None:
            raise KibinetError(
                f"{runner.model.name} has no finder, so it cannot say where things are. Use "
                "`kibinet classify`, or train a model with `kibinet train detector`."
            )
        if self._reads:
            runner.require_classifier()
        self._finder = finder
        self.labels = runner.labels if self._reads else runner.card.labels

    def detect(self, image: np.ndarray) -> list[DetectedObject]:
        """The accepted objects in an RGB uint8 picture, the surest first."""
        return [each for each in self.candidates(image, None) if each.accepted]

    def detect_file(self, path: Path) -> Iterator[tuple[Detected, np.ndarray]]:
        """Each picture in it, with what was found there."""
        is_video = path.suffix.lower() in VIDEOS
        for number, image in enumerate(_video_frames(path) if is_video else [read_image(path)]):
            yield Detected(str(path), self.detect(image), number if is_video else None), image

    def candidates(self, image: np.ndarray, least: float | None) -> list[DetectedObject]:
        """With those that are not accepted: a detector's down to the confidence `least`."""
        if not self._reads:
            threshold = self._finder.head.threshold
            return [
                DetectedObject(box, index, self.labels[index], confidence, confidence >= threshold)
                for box, confidence, index in self._finder.detect(image, least)
            ]
        height, width = image.shape[:2]
        return [
            DetectedObject(box.within(width, height), **vars(decision))
            for box, decision in read_objects(self._finder, image, partial(self.runner.read, image))
            if decision.index != self.runner.card.background
        ]


def _video_frames(path: Path) -> Iterator[np.ndarray]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    capture = cv2.VideoCapture(str(path.absolute()))
    good, frame = capture.read()
    if not good:
        raise KibinetError(f"{path}: cannot be read as a video. Save it again as MP4.")
    while good:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        good, frame = capture.read()


class _Runtime:
    """A detector's network runs where the runner runs it, which may be on a board."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.inputs = [port.int8 for port in runner.graph.inputs]
        self.outputs = [port.int8 for port in runner.graph.outputs]

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return [self._runner.run(inputs[0]).reshape(self.outputs[0].shape)]


def boxed_test_set(model: Model, paths: Sequence[Path], find: bool) -> list[AnnotatedPicture]:
    """The pictures on which the model's boxes are to be scored; none, if its classes are."""
    card = model.card
    if not card or not (is_finder(card) or (card.finder and find)):
        return []
    files = [file for path in paths for file in list_files(path)]
    if not is_finder(card) and _has_class_folders(files, card):
        return []  # any boxes in them are what its finder was trained on
    found = list_annotated(files)
    folders = {one.folder for one in found if one.labels}
    if not folders and is_finder(card):
        raise KibinetError(
            f"{', '.join(map(str, paths))}: no picture has bounding boxes, which {model.name} is "
            f"scored on. Give boxes as {FORMATS} stores them."
        )
    found = [one for one in found if one.folder in folders]
    for part in "test", "validation":
        found = [one for one in found if one.part == part] or found
    return found


def _has_class_folders(files: Sequence[File], card: Card) -> bool:
    names = {name for file in files if file.is_picture for name in file.path.parent.parts}
    names |= {source.resolve().name for source in {file.source for file in files}}
    labels = (label for at, label in enumerate(card.labels) if at != card.background)
    return not set(map(label_key, names)).isdisjoint(map(label_key, labels))


def evaluate_boxes(
    runner: Runner,
    pictures: Sequence[AnnotatedPicture],
    track: Callable[[Sequence[AnnotatedPicture]], Iterable[AnnotatedPicture]] = iter,
) -> BoxEvaluation:
    detector, seconds, results = Detector(runner), 0.0, []
    for one in track(pictures):
        image, start = one.picture.image(), time.perf_counter()
        objects = detector.candidates(image, metrics.LEAST_CONFIDENCE)
        seconds += time.perf_counter() - start
        results.append((one.read(image.shape), objects))
    annotations = [each for truths, _ in results for each in truths]
    indices = _class_indices(annotations, detector.labels)
    unknown = listed(sorted({each.label for each in annotations} - set(indices)))
    if annotations and not indices:
        raise KibinetError(
            f"The model has none of the boxes' classes ({unknown}). It knows: "
            f"{listed(detector.labels)}."
        )
    scenes = [
        metrics.match(
            [(each.box, indices[each.label]) for each in truths if each.label in indices],
            [(Found(each.box, each.confidence, each.index), each.accepted) for each in objects],
        )
        for truths, objects in results
    ]
    overall = metrics.overall(scenes)
    outcomes = [outcome for scene in scenes for outcome in scene.outcomes]
    right = [outcome for outcome in outcomes if outcome.truth]
    return BoxEvaluation(
        count=len(scenes),
        boxes=overall.count,
        precision=overall.precision,
        recall=overall.recall,
        map50=overall.map50,
        accuracy=len(right) / max(overall.count, 1),
        rejected=sum(not outcome.accepted for outcome in right),
        wrong_accepted=sum(outcome.accepted and not outcome.truth for outcome in outcomes),
        seconds=seconds / len(scenes),
        classes=metrics.by_class(scenes, detector.labels),
        sizes=metrics.by_size(scenes),
        model=runner.model.name,
        notes=(f"{LEFT_OUT}: {unknown}.",) if unknown else (),
    )


def _class_indices(annotations: Sequence[Annotation], labels: Sequence[str]) -> dict[str, int]:
    """By their names, or else by their numbers. For a finder, every class is the one thing."""
    names = {each.label for each in annotations}
    matches = {name: match_label(name, labels, None) for name in names}
    known = {name: index for name, index in matches.items() if index is not None}
    is_one_thing = labels == Boxes.labels or (len(labels) == 1 and not known)
    return dict.fromkeys(names, 0) if is_one_thing else known
