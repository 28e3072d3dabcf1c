"""The name of a checkpoint of format 1 (kibinet 0.1.0) or 2 (0.2.0).

Those store no settings. Their names are digests of the settings as Python then printed them, so
this module prints today's settings in that way.
"""

import hashlib
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from kibinet.model.card import Card
from kibinet.model.file import load_model
from kibinet.preprocess import Preprocess
from train.architecture import Conv, Depthwise
from train.loop import checkpoint
from train.migration.designs import MODELS
from train.task import Recipe, Request, Task

# The fields that these had in each format. Any other must hold its default.
_RECIPE = (
    "epochs batch learning_rate schedule weight_decay label_smoothing epoch_size echo patience "
    "teacher distillation_weight distillation_temperature start freeze_batch_norm muon"
)
_PREPROCESS = "height width colour fit region blur contrast local_sigma"
_LAYERS = {Conv: "channels kernel stride padding normalise", Depthwise: "kernel stride padding"}
FIELDS = {
    1: {**_LAYERS, Recipe: _RECIPE, Preprocess: _PREPROCESS},
    2: {**_LAYERS, Recipe: _RECIPE, Preprocess: f"{_PREPROCESS} integer margin"},
}
FORMER_NAMES = {
    "label_smoothing": "smoothing",
    "distillation_weight": "teacher_share",
    "distillation_temperature": "softening",
    "freeze_batch_norm": "fixed_statistics",
    "DetectionHead": "Cells",
}
CARD_1 = "task preprocess app labels background temperature threshold training"


def former_name(version: int, request: Request, task: Task) -> str:
    data, recipe = task.data, task.recipe
    layers = task.architecture if isinstance(task.architecture, tuple) else ()
    parts = [
        repr(version),
        repr(
            (request.seed, request.bfloat16, sorted(checkpoint.deciding_options(request).items()))
        ),
        _printed(task.preprocess, version),
        f"({', '.join(_printed(layer, version) for layer in layers)}{',' * (len(layers) == 1)})",
        _printed(recipe, version),
        repr([(example.name, example.target) for example in data.train + data.validation]),
    ]
    digest = hashlib.sha256(f"({', '.join(parts)})".encode())
    for example in data.train.spread(checkpoint.SAMPLED):
        digest.update(example.image.tobytes())
    for name in filter(None, (recipe.teacher, recipe.start)):
        model = load_model(name)
        if version == 1 and Path(name).parent == MODELS and model.card:
            model = model.with_card(_FirstCard(**vars(model.card)))
        digest.update(model.data)
    return f"checkpoint-{digest.hexdigest()[:12]}.npz"


def _former_fields(value: Any, version: int) -> dict[str, Any]:
    if isinstance(value, Preprocess) and value.contrast == "soft":
        value = replace(value, local_sigma=int(value.local_sigma))  # its card gave 2, and not 2.0
    if isinstance(value, Recipe):
        value = replace(value, teacher=_as_given(value.teacher), start=_as_given(value.start))
    known = FIELDS[version].get(type(value))
    return {
        FORMER_NAMES.get(each.name, each.name): getattr(value, each.name)
        for each in fields(value)
        if not known or each.name in known.split() or getattr(value, each.name) != each.default
    }


def _as_given(model: str | Path | None) -> str | Path | None:
    return model.stem if isinstance(model, Path) and model.parent == MODELS else model


def _printed(value: Any, version: int) -> str:
    kind = type(value).__name__
    spelt = (f"{name}={each!r}" for name, each in _former_fields(value, version).items())
    return f"{FORMER_NAMES.get(kind, kind)}({', '.join(spelt)})"


class _FirstCard(Card):
    """A shipped model's, as 0.1.0 wrote it."""

    def to_json(self) -> bytes:
        stored = self.as_data() | {"preprocess": _former_fields(self.preprocess, 1)}
        return json.dumps({"format": 1} | {name: stored[name] for name in CARD_1.split()}).encode()
