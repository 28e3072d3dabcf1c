"""The one pipeline: describe, fit, calibrate, quantise, test, report."""

import os
import platform
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import metadata, util
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convert.quantise import quiet
from kibinet.errors import GET_TENSORFLOW, KibinetError
from kibinet.model.file import Model
from kibinet.system.files import make_folder
from kibinet.system.output import write_version
from train.cost import cost_on
from train.migration import migrate
from train.objectives import objective_for
from train.progress import Listener, Progress, ignore
from train.report.page import data_report, full_report
from train.task import HOST, TRIAL_SAMPLES, Request, Result, Task
from train.tasks import task_module
from train.tasks.time_limit import check_max_ms

if TYPE_CHECKING:
    import keras

    from train.loop.finishing import Finished
    from train.loop.selection import Fitted

LOCK = ".training.lock"
PACKAGES = "tensorflow", "keras", "filelock", "huggingface_hub", "safetensors"


def train(request: Request, listen: Listener = ignore) -> Result:
    """Write NAME.tflite, NAME.keras and NAME.html. An interrupted request resumes."""
    require_tensorflow()
    return train_task(_describe(request, listen), request, listen)


def explore(request: Request, listen: Listener = ignore) -> Path:
    """Write the data half of the report alone."""
    task, (folder, name) = _describe(request, listen), _place(request)
    listen(Progress("reporting", note=objective_for(task.card.head).data_summary(task.data.train)))
    _publish(folder, {f"{name}-data.html": data_report(name, task)}, listen)
    return folder / f"{name}-data.html"


def require_tensorflow() -> None:
    """Import it quietly, or say how to install it."""
    if missing := [name for name in PACKAGES if not util.find_spec(name)]:
        raise KibinetError(f"Training needs {', '.join(missing)}. {GET_TENSORFLOW}")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if platform.machine() in ("x86_64", "AMD64"):
        # TensorFlow leaves it off on many processors. With AVX2 it saves a third of a step or more.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with quiet():
        import tensorflow as tf

        tf.config.list_logical_devices()  # the search for GPUs is the noisy part


def train_task(task: Task, request: Request, listen: Listener = ignore) -> Result:
    """Train a task that is already described, such as one of the caller's own."""
    require_tensorflow()
    from train.loop.finishing import finish
    from train.loop.selection import Selection

    task, (folder, name) = _as_requested(task, request), _place(request)
    with _sole_use_of(folder):
        selection = Selection(request, folder, listen)
        as_requested = partial(_as_requested, request=request)
        fitted = selection.best(migrate(folder, request, task, as_requested) or task, as_requested)
        refit = partial(selection.fit, listen=ignore, network=fitted.network)
        result = _result(
            fitted, finish(fitted.task, request, fitted.network, refit, listen), request
        )
        listen(Progress("reporting"))
        files: dict[str, str | bytes] = {
            f"{name}.tflite": result.model.data,
            f"{name}.keras": _keras_file(result.network),
            f"{name}.html": full_report(name, fitted.task, result),
        }
        _publish(folder, files, listen)
        for path in selection.checkpoints:
            path.unlink(missing_ok=True)
    return result


@contextmanager
def _sole_use_of(folder: Path) -> Iterator[None]:
    """The system releases the lock when its process ends, so a kill leaves none behind."""
    from filelock import FileLock, Timeout

    make_folder(folder)  # a folder that cannot be written should fail now, not in an hour
    try:
        held = FileLock(folder / LOCK, timeout=0).acquire()
    except Timeout:
        raise KibinetError(
            f"{folder}: another training is writing there. Wait for it, or give another --out."
        ) from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes it on release
                (folder / LOCK).unlink()


def _describe(request: Request, listen: Listener) -> Task:
    _place(request)  # refuses a bad name before any download
    check_max_ms(request.options.get("max_ms"))
    listen(Progress("reading"))
    task = task_module(request.task).describe(request, **request.options)
    for note in (*task.data.notes, *task.data.advice):
        listen(Progress("reading", note=note))
    return task


def _place(request: Request) -> tuple[Path, str]:
    name = request.name or request.task
    if name.startswith(".") or set(name) & set('/\\:*?"<>|'):
        raise KibinetError(f"'{name}' cannot name a file. Use letters, digits and dashes.")
    return request.out or Path("runs", name), name


def _as_requested(task: Task, request: Request) -> Task:
    from train.four_bit import rounded_layers
    from train.networks import load_trained

    data, recipe = task.data, task.recipe
    if not (len(data.train) and len(data.validation)):
        raise KibinetError("Too few examples to keep some apart for validation. Give more data.")
    tests = {name: examples for name, examples in data.tests.items() if len(examples)}
    data, recipe = (
        replace(data, tests=tests),
        replace(recipe, epochs=request.epochs or recipe.epochs),
    )
    if request.steps:
        size = request.steps * recipe.batch
        recipe = replace(recipe, epochs=request.epochs or 1, epoch_size=size, echo=1)
        recipe = replace(recipe, linear_probe=min(recipe.linear_probe, size))
        tests = {name: examples.spread(TRIAL_SAMPLES) for name, examples in tests.items()}
        data = replace(data, validation=data.validation.spread(TRIAL_SAMPLES), tests=tests)
    if recipe.start:  # it would no longer fit its board with more bits
        layers = rounded_layers(load_trained(recipe.start).network)
        recipe = replace(recipe, four_bit_layers=layers)
    board = request.board or task.board
    return replace(task, data=data, recipe=recipe, board=None if board is HOST else board)


def _result(fitted: "Fitted", finished: "Finished", request: Request) -> Result:
    task, (folder, name) = fitted.task, _place(request)
    record = {
        "command": _command(request),
        "data": list(task.data.sources),
        "pictures": len(task.data.train),
        "seed": request.seed,
        "epochs": len(fitted.history),
        "versions": {"kibinet": metadata.version("kibinet"), "keras": metadata.version("keras")},
        "choices": list(fitted.choices),
        **task.record,
        **finished.card.training,
    }
    path = folder / f"{name}.tflite"
    model = Model(str(path), finished.tflite).with_card(replace(finished.card, training=record))
    cost = cost_on(task.board, model) if task.board else None
    return Result(
        path, model, finished.network, fitted.history, finished.scores, cost, finished.advice
    )


def _command(request: Request) -> str:
    """The command that repeats the run. Paths keep only their last part, since cards travel."""
    options: dict[str, Any] = {
        "data": list(request.data) or None,
        "board": request.board and request.board.name,
        "seed": request.seed,
        "epochs": request.epochs,
        "steps": request.steps,
        "bfloat16": request.bfloat16,
        **request.options,
    }
    words = ["kibinet", "train", request.task]
    for key, value in options.items():
        if value is not None and value is not False:
            words.append("--" + key.replace("_", "-"))
            for item in value if isinstance(value, list | tuple) else [value]:
                if item is not True:
                    words.append(Path(item).absolute().name if _is_path(item) else str(item))
    return shlex.join(words)


def _is_path(value: object) -> bool:
    return isinstance(value, Path) or (isinstance(value, str) and Path(value).is_absolute())


def _keras_file(network: "keras.Model") -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.keras")
        network.save(path)
        return path.read_bytes()


def _publish(folder: Path, files: Mapping[str, str | bytes], listen: Listener) -> None:
    for note in write_version(folder, files):
        listen(Progress("reporting", note=note))
