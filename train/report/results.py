"""The half of the report that tells how the model did."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from convert.output.report.figures import layer_table
from train.cost import Cost
from train.objectives import objective_for
from train.scoring import figure_table
from train.sections import Section, Table, panels
from train.task import Result, Task

REFITTED = (
    "After the rows for training and validation were measured, the model also learnt from the "
    "validation set. Any test row is of that final model."
)


def summary_section(task: Task, result: Result) -> Section:
    card = result.card
    meaning = objective_for(card.head).explain_figures(task)
    return Section(
        "Results",
        [
            figure_table(card.training["figures"]),
            f"{meaning} The row for training is a sample, not augmented.",
            *([REFITTED] if task.refit else []),
            f"Command: {card.training['command']}",
        ],
    )


def model_sections(task: Task, result: Result) -> list[Section]:
    sections = [Section("Advice", result.advice)] if result.advice else []
    sections += [_architecture(result), _training(task, result)]
    sections += objective_for(result.card.head).result_sections(result)
    sections += task.result_sections(result)
    return [*sections, _cost(result.cost)] if result.cost else sections


def _cost(cost: Cost) -> Section:
    firmware = cost.program.options.app
    return Section(
        "Cost on the chip",
        [
            f"It needs {cost}{f', with the {firmware} firmware' if firmware else ''}. "
            "The time is an estimate, and leaves out the serial transfer.",
            *([cost.refusal] if cost.refusal else []),
            layer_table(cost.program),
        ],
    )


def _architecture(result: Result) -> Section:
    rows = [
        [
            layer.name,
            type(layer).__name__,
            _by(getattr(layer, "kernel_size", getattr(layer, "pool_size", ()))),
            _by(getattr(layer.output, "shape", ())[1:]),
            f"{layer.count_params():,}",
        ]
        for layer in result.network.layers
        if not layer.name.endswith(("_norm", "_relu", "_flatten", "_pad"))
    ]
    return Section(
        "Architecture",
        [
            Table(["layer", "kind", "window", "output", "parameters"], rows),
            f"{result.network.count_params():,} parameters, counting any batch normalisation, "
            f"which int8 folds away. The int8 file has {len(result.model.data):,} bytes.",
        ],
    )


def _by(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))


def _training(task: Task, result: Result) -> Section:
    recipe = {key: value for key, value in asdict(task.recipe).items() if value}
    if not task.recipe.teacher:
        del recipe["distillation_weight"], recipe["distillation_temperature"]
    for key in recipe.keys() & {"teacher", "start"}:
        recipe[key] = Path(recipe[key]).name
    optimiser = "Muon and Adam" if recipe.pop("muon", False) else "Adam"
    settings = ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in recipe.items())
    return Section(
        "Training",
        [f"{optimiser}; {settings}.", *result.card.training["choices"], _curves(result.history)],
    )


def _curves(history: Sequence[Mapping[str, float]]) -> Figure:
    figure, row = panels(2)
    epochs = [figures["epoch"] for figures in history]
    second = "accuracy" if "accuracy" in history[0] else "error"
    for axes, name in zip(row, ("loss", second), strict=True):
        for key, label in ((name, "train (augmented)"), (f"validation_{name}", "validation")):
            axes.plot(epochs, [figures[key] for figures in history], ".-", ms=3, label=label)
        axes.set(xlabel="epoch", title=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.25)
    if second == "accuracy":
        row[1].yaxis.set_major_formatter(PercentFormatter(1))
    row[0].set_ylim(bottom=0)
    row[0].legend(frameon=False)
    return figure
