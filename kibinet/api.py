"""What the commands do, as functions. Each raises KibinetError where its command would fail.

A `model` is a shipped name or a path. A `port` is a serial port, "auto" or "virtual"; with none,
the model runs on this computer. `find=False` reads the middle of each picture, and not the box
that the model's finder gives.
`overrides` describe a model from elsewhere, as the commands' options do: `labels`, `pixels`,
`scale`, `lambdas` and `shape`. With tables, `columns` and `label_column` name their columns.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kibinet.errors import KibinetError
from kibinet.frontends.stream import Stream
from kibinet.model.file import load_model
from kibinet.model.overrides import NO_OVERRIDES, Pixels, pop_overrides
from kibinet.packages import claim
from kibinet.system.arguments import read_arguments
from kibinet.system.command import make_parser
from kibinet.system.text import printable

if TYPE_CHECKING:
    from convert.command.conversion import Conversion
    from convert.command.request import Format, Ram
    from host.drive.replay import Replay
    from host.inference.classifiers import Classified
    from host.inference.detection import BoxEvaluation, Detected
    from host.inference.runner import Runner
    from host.inference.scores import Evaluation
    from host.inference.verify import Check
    from host.listen import Event
    from kibinet.chain import FrontEnd
    from kibinet.model.card import App
    from train.task import Result

__all__ = [
    "KibinetError",
    "check",
    "classify",
    "connect",
    "convert",
    "detect",
    "evaluate",
    "listen",
    "replay",
    "train",
]

AnyPath = str | Path


def train(
    task: str,
    data: AnyPath | Iterable[AnyPath] = (),
    *,
    board: str | None = None,
    out: AnyPath | None = None,
    name: str | None = None,
    seed: int = 0,
    epochs: int | None = None,
    steps: int | None = None,
    **options: Any,
) -> Result:
    """Write the model and its report. `options` are the task's own, such as `max_ms`."""
    named = dict(locals())
    claim("convert", "train")
    from train import pipeline
    from train.__main__ import add_task_arguments, make_request

    add_task_arguments(parser := make_parser(f"train {task}", None), named.pop("task"))
    request = make_request(read_arguments(parser, named.pop("options") | named) | {"task": task})
    return pipeline.train(request, lambda progress: _tell(progress.note))


def convert(
    model: AnyPath,
    target: str | None = None,
    *,
    board: str | None = None,
    out: AnyPath | None = None,
    name: str = "model",
    format: Format = "source",
    app: App | None = None,
    ram: Ram = None,
    flash: int | None = None,
    cores: int | None = None,
    calibration: AnyPath | Iterable[AnyPath] = (),
    pixels: Pixels | None = None,
    bits: int | str = 8,
    insist: bool = False,
    find: bool = True,
    **overrides: Any,
) -> Conversion:
    """The code and its figures are in the result's `program`. Only `out` has them written."""
    # The command takes no `out` to mean the firmware of the project in this folder.
    given = _parse("convert.__main__", locals() | {"out": out or "."})
    from convert.__main__ import make_request
    from convert.command import conversion

    request = make_request(given)
    earlier = conversion.naming_the_earlier_model(request.out, name)
    with earlier if out is not None else nullcontext():
        result = conversion.convert(request)
        _tell(*result.notes, *result.program.notes)
        if out is not None:
            _tell(*conversion.write(result).notes)
    return result


@contextmanager
def connect(
    model: AnyPath,
    port: str | None = None,
    board: str | None = None,
    *,
    find: bool = True,
    **overrides: Any,
) -> Iterator[Runner]:
    """A model ready to run many times: `runner.run(int8 values)`, or `runner.prepare(picture)`."""
    given = _parse("host.classify", locals())
    from convert.containers.opening import open_model
    from host.inference.runner import open_runner

    opened = open_model(given["model"], pop_overrides(given))
    with open_runner(opened, given["port"], given["board"], find=find) as runner:
        yield runner


def classify(
    model: AnyPath,
    *pictures: AnyPath | np.ndarray,
    port: str | None = None,
    board: str | None = None,
    find: bool = True,
    **overrides: Any,
) -> list[Classified]:
    """Each picture is a file, or an RGB uint8 array of height, width and 3.

    A model of sound or motion takes recordings instead: files, or samples at its own rate.
    """
    with connect(model, port, board, find=find, **overrides) as runner:
        from host.inference.classifiers import classify

        return [classify(runner, *_raw(each, runner.card.front_end)) for each in pictures]


def listen(
    model: AnyPath,
    file: AnyPath | None = None,
    *,
    port: str | None = None,
    board: str | None = None,
    sensor: str | None = None,
    microphone: str | None = None,
    baud: int | None = None,
    **overrides: Any,
) -> Iterator[Event]:
    """Each word, sound or gesture as it comes: from a file, a `sensor`'s port or the microphone."""
    given = _parse("host.listen", locals())
    from host.listen import listen

    return listen(given)


def detect(
    model: AnyPath,
    *pictures: AnyPath | np.ndarray,
    port: str | None = None,
    board: str | None = None,
) -> list[Detected]:
    """The objects in each picture. The model is a detector, or a classifier with a finder."""
    with connect(model, port, board) as runner:
        from host.inference.detection import Detected, Detector

        detector = Detector(runner)
        images = (_raw(each, runner.card.front_end) for each in pictures)
        return [Detected(name, detector.detect(image)) for image, name in images]


def evaluate(
    model: AnyPath,
    data: AnyPath | Iterable[AnyPath],
    *,
    other: AnyPath | None = None,
    port: str | None = None,
    board: str | None = None,
    find: bool = True,
    **overrides: Any,
) -> Evaluation | BoxEvaluation:
    """`other` is a second model to compare, such as the float one of an int8 one."""
    given = _parse("host.evaluate", locals())
    from host.evaluate import evaluate

    result = evaluate(given | {"model": given["other"], "other": given["model"]})
    _tell(*result.notes)
    return result


def check(
    model: AnyPath,
    *,
    port: str = "virtual",
    board: str | None = None,
    data: AnyPath | Iterable[AnyPath] = (),
    ram: Ram = None,
    flash: int | None = None,
    cores: int | None = None,
    **overrides: Any,
) -> Check:
    given = _parse("host.check", locals())
    from host.check import check

    return check(given)


def replay(
    model: AnyPath,
    recording: AnyPath,
    rows: slice = slice(None),
    *,
    port: str | None = None,
    board: str | None = None,
) -> Replay:
    """Drive a recording in closed loop."""
    named = {"model": model, "replay": recording, "rows": rows, "port": port, "board": board}
    given = _parse("host.drive.__main__", named)
    from host.drive.pilot import open_pilot
    from host.drive.replay import read_route, replay

    _, frames = read_route(given["replay"], given["rows"])
    with open_pilot(load_model(given["model"]), given["port"], given["board"]) as pilot:
        return replay(frames, pilot)


def _raw(given: AnyPath | np.ndarray, front_end: FrontEnd) -> tuple[np.ndarray, str]:
    from host.inference.classifiers import read_input
    from host.inference.listener import as_samples

    if isinstance(given, str | os.PathLike):
        return read_input(Path(given), front_end), str(given)
    if not isinstance(front_end, Stream):
        return _picture(given), ""
    if not np.size(given):
        raise KibinetError("The recording is empty. Give at least one sample.")
    return as_samples(np.asarray(given), front_end), ""


def _picture(picture: np.ndarray) -> np.ndarray:
    if not isinstance(picture, np.ndarray):
        raise KibinetError(
            f"A picture must be a path or an RGB uint8 array, not {type(picture).__name__}. "
            "Give several as separate arguments."
        )
    if picture.dtype != "uint8" or picture.shape[2:] != (3,) or not picture.size:
        raise KibinetError(
            f"A picture must be RGB uint8 of shape (height, width, 3), not {picture.dtype} "
            f"{picture.shape}."
        )
    return picture


def _parse(command: str, named: dict[str, Any]) -> dict[str, Any]:
    """A function's arguments, as the parser of its command reads them."""
    claim("convert", command.partition(".")[0])
    named = dict(named)
    overrides = named.pop("overrides", {})
    if unknown := sorted(overrides.keys() - vars(NO_OVERRIDES).keys()):
        known = ", ".join([*named, *vars(NO_OVERRIDES)])
        raise KibinetError(f"There is no argument '{unknown[0]}'. Use {known}.")
    return read_arguments(import_module(command).arguments(), overrides | named)


def _tell(*notes: str) -> None:
    """What the command would say beside its result, such as that pictures were left out."""
    for note in filter(None, notes):
        logging.getLogger("kibinet").warning("%s", printable(note))
