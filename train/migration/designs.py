"""The tasks as kibinet 0.1.0 and 0.2.0 designed them. Never change these."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from kibinet.preprocess import Preprocess
from train.architecture import (
    Architecture,
    Conv,
    Dense,
    Depthwise,
    DetectionHead,
    Dropout,
    Mean,
    Pool,
)
from train.task import Recipe, Request, Task

MODELS = Path(__file__).with_name("models")  # those of 0.2.0 that its runs depend on

DESIGNS: dict[str, tuple[Preprocess, Architecture, Recipe]] = {
    "asl": (
        Preprocess(
            38, 30, "grey", "height", contrast="soft", local_sigma=2, integer=True, margin=120
        ),
        (Conv(12), Pool(), Conv(18, 2), Pool(), Conv(28), Conv(34), Conv(48, 1), Mean()),
        Recipe(86, 256, 0.02, weight_decay=0.01, epoch_size=49_152, echo=4, muon=True),
    ),
    "hand-finder": (
        Preprocess(80, 112, "rgb", "pad", contrast="signed", integer=True),
        (
            *(Conv(16, 3, 2, "same"), Conv(24, 3, 2, "same"), Conv(32, 3, 2, "same")),
            *(Conv(32, 3, 1, "same"), Conv(64, 3, 2, "same"), *[Conv(64, 3, 1, "same")] * 3),
            DetectionHead(),
        ),
        Recipe(44, 64, 0.01, weight_decay=0.03, epoch_size=24_576, echo=2, muon=True),
    ),
    "steering": (
        Preprocess(16, 48, "grey", "stretch", (64 / 160, 132 / 160, 0.0, 1.0), 0, "local", 3),
        (Conv(8, 4, 2), Conv(16, 3, (1, 2)), Conv(24, 3, (1, 2)), Dense(40)),
        Recipe(20, 128, 0.02, epoch_size=16_000, echo=3, muon=True),
    ),
    "traffic": (
        Preprocess(32, 32, "grey", "height", contrast="local"),
        (Conv(16), Pool(), Conv(22), Pool(), Conv(36), Depthwise(), Conv(96, 1), Mean()),
        Recipe(40, 128, 0.02, weight_decay=0.02, echo=4, teacher="traffic-large", muon=True),
    ),
    "traffic-large": (
        Preprocess(32, 32, "rgb", "height", contrast="local"),
        (
            *(Conv(32, padding="same"), Pool(), Conv(64), Conv(64), Pool()),
            *(Conv(192), Mean(), Dropout(0.2)),
        ),
        Recipe(24, 64, 4e-3, weight_decay=0.05, label_smoothing=0.02),
    ),
}
# These tasks compose their pictures. Each is given with the channels of its convolutions.
COMPOSED = {"asl": [12, 18, 28, 34, 48], "hand-finder": [16, 24, 32, 32, 64, 64, 64, 64, 5]}

_ADAPTING = Recipe(6, 32, 1e-3, weight_decay=0.05, distillation_weight=0.03, freeze_batch_norm=True)
_NARROW: list[Architecture] = [
    (Conv(a), Pool(), Conv(b), Pool(), Conv(c), Depthwise(), Conv(d, 1), Mean(), Dropout(0.1))
    for a, b, c, d in ((8, 16, 32, 64), (8, 16, 24, 48), (6, 12, 20, 32))
]
_QUICK: list[Architecture] = [
    (*(Conv(n * a, stride=2) for n in (1, 2, 4)), Mean()) for a in (8, 6, 4, 2)
]
_WIDE: list[Architecture] = [
    (Conv(a, stride=2), Conv(b), Pool(), Conv(c), Conv(d), Conv(d), Mean(), Dropout(0.2))
    for a, b, c, d in ((16, 32, 48, 64), (12, 24, 36, 48), (8, 16, 24, 32))
]


def released_model(name: str | Path | None) -> str | Path | None:
    """For a shipped model's name, the file that it stood for. A path stays as it is."""
    path = MODELS / f"{name}.tflite"
    return path if isinstance(name, str) and name == path.stem and path.is_file() else name


def released_designs(request: Request, task: Task) -> Iterator[Task]:
    """Each design that a release may have given this task's data."""
    if request.task in DESIGNS:
        spec, architecture, recipe = DESIGNS[request.task]
        teacher = released_model(request.options.get("teacher", recipe.teacher))
        recipe = replace(recipe, teacher=teacher)
        yield replace(task, preprocess=spec, architecture=architecture, recipe=recipe)
    elif request.task == "images" and isinstance(task.preprocess, Preprocess):
        count, recipe, spec = len(task.data.train), task.recipe, task.preprocess
        size = min(max(15 * count, 2000), max(count, 12_000))
        if recipe.teacher:
            recipe = replace(_ADAPTING, epoch_size=size, start=recipe.start, teacher=recipe.teacher)
        elif not recipe.start:
            recipe = Recipe(20, 32, 6e-3, weight_decay=0.05, label_smoothing=0.05, epoch_size=size)
        for each in spec, Preprocess(spec.height, spec.width, contrast="standard"):  # 0.1.0's
            for architecture in *_NARROW, *_QUICK, *_WIDE:
                yield replace(task, preprocess=each, architecture=architecture, recipe=recipe)
