"""The results as Markdown, for the terminal and the docs alike."""

from collections.abc import Iterator, Sequence

from bench.measure import Figures
from bench.report import recorded
from bench.results import Results
from bench.suite import KIBINET, PROCESSORS, Case
from kibinet.hardware.boards import BOARDS

Row = Sequence[str | int | None]

SECTIONS = {
    "AVR": ("AVR", "Cycles"),
    "M0+": ("Cortex-M0+: the Pico", "Cycles"),
    "M3": ("Cortex-M3: the Blue Pill", "Cycles"),
    "M4": ("Cortex-M4: the Nucleo-F401RE", "Cycles"),
    "M7": ("Cortex-M7: the Teensy 4.1", "Cycles"),
    "RV32": ("RV32IMC: the ESP32-C3", "Instructions"),
    "LX6": ("Xtensa LX6: the ESP32", "Cycles"),
    "LX7": ("Xtensa LX7: the ESP32-S3", "Cycles"),
}
ARENAS = ("AVR", "M0+", "M4")


def tables(results: Results) -> str:
    parts = []
    for processor, (title, unit) in SECTIONS.items():
        headings = "Model", "Code", unit, "Per MAC", "With misses", "ms", "Estimate", "Flash", "RAM"
        if rows := list(_speeds(results, processor)):
            filled = [column for column in zip(headings, *rows, strict=True) if any(column[1:])]
            shown = list(zip(*filled, strict=True))
            parts += [f"## {title}", table(shown[0], shown[1:], labels=2)]
    own = [SECTIONS[processor][0].partition(":")[0] for processor in ARENAS]
    columns = "Model", *own, f"TFLite Micro {results.micro}", recorded.RAM_TOOL
    parts += ["## The least arena, in bytes", table(columns, list(_arenas(results)), labels=1)]
    return "\n\n".join(parts) + "\n"


def _speeds(results: Results, processor: str) -> Iterator[Row]:
    for model in results.models:
        own = results.figures.get(Case(model, processor, KIBINET))
        if own is None:
            continue
        for case, figures in results.figures.items():
            if (case.model, case.processor) == (model, processor):
                yield _measured(case, figures)
        for tool, counts in recorded.COUNTS.get(processor, {}).items():
            if count := counts.get(model):
                yield "", f"{tool} (recorded)", count, f"{count / own.macs:.2f}", *[None] * 5


def _measured(case: Case, figures: Figures | None) -> Row:
    if figures is None:
        return "", f"{case.code}, refused", *[None] * 7
    remarks = [
        figures.chip.upper().replace("MEGA", "mega") if case.processor == "AVR" else "",
        figures.note,
        "" if figures.exact else "not exact",
    ]
    return (
        case.model if case.code == KIBINET else "",
        ", ".join(filter(None, [case.code, *remarks])),
        figures.count,
        f"{figures.count / figures.macs:.2f}",
        figures.elapsed if figures.misses else None,
        milliseconds(case, figures) if case.code.startswith(KIBINET) else None,
        figures.estimate and f"{figures.estimate / figures.elapsed:.0%}",
        figures.flash,
        figures.ram,
    )


def milliseconds(case: Case, figures: Figures) -> str:
    """To three figures, at the board's clock."""
    time = 1000 * figures.elapsed / BOARDS[PROCESSORS[case.processor][0]].clock
    return f"{time:,.{0 if time >= 100 else 1 if time >= 10 else 2}f}"


def _arenas(results: Results) -> Iterator[Row]:
    for model in results.models:
        own = (results.figures.get(Case(model, processor, KIBINET)) for processor in ARENAS)
        arenas = [figures.arena if figures else None for figures in own]
        yield model, *arenas, results.micro_arenas.get(model), recorded.RAM.get(model)


def table(headings: Sequence[str], rows: Sequence[Row], labels: int) -> str:
    """The first `labels` columns are text, and the rest are numbers."""
    cells = [
        headings,
        *([f"{c:,}" if isinstance(c, int) else c or "" for c in row] for row in rows),
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rule = ["-" * (width - 1) + ("-" if n < labels else ":") for n, width in enumerate(widths)]
    lines = (
        " | ".join(f"{cell:{'<' if n < labels else '>'}{widths[n]}}" for n, cell in enumerate(row))
        for row in (cells[0], rule, *cells[1:])
    )
    return "\n".join(f"| {line} |" for line in lines)
