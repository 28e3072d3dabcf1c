"""The state of a run after each epoch, so that the same command takes it up again."""

import hashlib
import io
import json
import zipfile
from dataclasses import dataclass, field, fields, is_dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from kibinet.errors import KibinetError
from kibinet.system.files import write_file
from train.architecture import Architecture
from train.task import Data, Request, Task, float_model_path

if TYPE_CHECKING:
    import keras

FORMAT_VERSION = 3
PATTERN = "checkpoint-*.npz"
NEUTRAL = "from_scratch", "pretrained"
SAMPLED = 64  # examples whose contents are part of a run's identity


@dataclass
class Checkpoint:
    history: list[dict[str, float]] = field(default_factory=list)
    variables: list[np.ndarray] = field(default_factory=list)  # the network's, then the optimiser's
    best: list[np.ndarray] = field(default_factory=list)  # the weights of the best epoch
    settings: dict[str, Any] = field(default_factory=dict)  # all that decides the weights


def deciding_options(request: Request) -> dict[str, Any]:
    """Not those that only say which networks to try: each of those has its own checkpoint."""
    return {name: value for name, value in request.options.items() if name not in NEUTRAL}


def settings_of(request: Request, task: Task) -> dict[str, Any]:
    recipe = task.recipe
    settings = {
        "seed": request.seed,
        "bfloat16": request.bfloat16,
        "options": deciding_options(request),
        "front_end": task.front_end,
        "architecture": _layers(task.architecture),
        "recipe": replace(recipe, teacher=_weights(recipe.teacher), start=_weights(recipe.start)),
        "data": _contents(task.data),
    }
    return dict(json.loads(json.dumps(settings, default=_as_data)))


def _as_data(value: Any) -> Any:
    """A dataclass without its defaults, so that a new field with one changes nothing."""
    if not is_dataclass(value):
        return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else str(value)
    given = {each.name: getattr(value, each.name) for each in fields(value)}
    defaults = {each.name: each.default for each in fields(value)}
    return {
        type(value).__name__: {name: given[name] for name in given if given[name] != defaults[name]}
    }


def _layers(architecture: "Architecture | keras.Model") -> object:
    """Of a Keras model, not the layers' names or weights, which may differ each time it is made."""
    if isinstance(architecture, tuple | list):
        return architecture
    return [
        [type(layer).__name__, layer.trainable, *(weights.shape for weights in layer.weights)]
        for layer in architecture.layers
    ]


def _weights(name: str | Path | None) -> str | None:
    """A digest that does not depend on the model's card."""
    return None if name is None else hashlib.sha256(float_model_path(name).read_bytes()).hexdigest()


def _contents(data: Data) -> str:
    examples = [(example.name, example.target) for example in data.train + data.validation]
    rounded = json.loads(json.dumps(examples, default=float), parse_float=_billionths)
    digest = hashlib.sha256(json.dumps(rounded).encode())
    for example in data.train.spread(SAMPLED):
        digest.update(example.image.tobytes())
    return digest.hexdigest()


def _billionths(number: str) -> int:
    """The last bits of a computed target, such as smoothed steering, vary by processor."""
    return round(float(number) * 1e9)


def locate(folder: Path, request: Request, task: Task) -> Path:
    """The file is named for its settings, so that no other run resumes or replaces it."""
    settings = json.dumps(settings_of(request, task), sort_keys=True)
    return folder / PATTERN.replace("*", hashlib.sha256(settings.encode()).hexdigest()[:12])


def save(path: Path, checkpoint: Checkpoint) -> None:
    index = {
        "format": FORMAT_VERSION,
        "settings": checkpoint.settings,
        "history": checkpoint.history,
        "variables": len(checkpoint.variables),
    }
    content = io.BytesIO()
    np.savez(content, json.dumps(index), *checkpoint.variables, *checkpoint.best)
    write_file(path, content.getvalue())


def load(path: Path) -> Checkpoint:
    if not path.exists():
        return Checkpoint()
    try:
        with np.load(io.BytesIO(path.read_bytes())) as stored:
            text, *arrays = stored.values()
        index = json.loads(str(text))
        history, count = index["history"], index["variables"]
        return Checkpoint(history, arrays[:count], arrays[count:], index.get("settings", {}))
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise KibinetError(f"{path}: damaged. Delete it to train from the start.") from error
