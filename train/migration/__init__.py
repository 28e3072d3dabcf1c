"""Resuming a run that kibinet 0.1.0 or 0.2.0 began, whatever its task's design has become."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from kibinet.datasets import gtsrb
from kibinet.datasets.download import fetch
from kibinet.datasets.driving import UDACITY_SAMPLE
from kibinet.preprocess import Preprocess
from train.loop import checkpoint
from train.migration.designs import COMPOSED, released_designs, released_model
from train.migration.names import former_name
from train.task import Request, Task
from train.tasks import task_module


def migrate(
    folder: Path, request: Request, task: Task, as_requested: Callable[[Task], Task]
) -> Task | None:
    """The task as an earlier release began it, if one did. Its checkpoint gets today's name.

    The run goes on as it began: with that release's network, recipe and teacher.
    """
    if not (any(folder.glob(checkpoint.PATTERN)) and isinstance(task.preprocess, Preprocess)):
        return None
    for candidate in _candidates(request, task):
        begun = replace(as_requested(candidate), smaller=(), four_bits=False)
        new = checkpoint.locate(folder, request, begun)
        if new.exists():
            return begun
        if old := _former_checkpoint(folder, request, begun, is_released=candidate is not task):
            old.replace(new)
            return replace(begun, pretrained=None)
    return None


def _candidates(request: Request, task: Task) -> Iterator[Task]:
    yield task
    asked = request
    if start := request.options.get("start"):
        asked = replace(asked, options={**request.options, "start": released_model(start)})
    elif request.task == "images" and task.four_bits:  # a quick network has no mixup
        asked = replace(asked, options={**request.options, "max_ms": 1.0})
    if request.task in ("traffic", "traffic-large") and not request.data:
        asked = replace(asked, data=gtsrb.download())  # without the streets
    if request.task == "steering" and not request.data:
        asked = replace(asked, data=[fetch(UDACITY_SAMPLE)])  # without the jungle
    if asked != request:
        task = task_module(request.task).describe(asked, **asked.options)
    yield from released_designs(request, task)


def _former_checkpoint(
    folder: Path, request: Request, task: Task, is_released: bool
) -> Path | None:
    for version in 2, 1:
        if (path := folder / former_name(version, request, task)).exists():
            return path
    if request.task in COMPOSED and is_released and not request.steps:
        # Its name came from composed pictures, which today's code composes differently.
        for path in sorted(folder.glob(checkpoint.PATTERN)):
            stored = checkpoint.load(path)
            channels = [weights.shape[3] for weights in stored.best if weights.ndim == 4]
            if channels == COMPOSED[request.task] and not stored.settings:
                return path
    return None
