"""The files that show the committed figures, as they should be."""

import re
from dataclasses import replace
from pathlib import Path

from bench.measure import Figures
from bench.report import recorded
from bench.report.tables import Row, milliseconds, table, tables
from bench.results import Results
from bench.suite import KIBINET, PROCESSORS, TWO_CORES, Case
from kibinet.hardware.boards import BOARDS

ROOT = Path(__file__).parents[2]
START, END = "<!-- `python -m bench --update` writes from here -->\n", "<!-- to here. -->\n"
UNO = BOARDS["uno"]
TITLES = {
    "mlp": "Dense, 19,572 MACs",
    "cnn": "CNN, 43,552 MACs",
    "person_detect": "Person detection",
    "KWS": "MLPerf Tiny keywords",
    "ResNet-8": "MLPerf Tiny ResNet-8",
    "VWW": "MLPerf Tiny Visual Wake Words",
}
UNO_TIME = re.compile(r"^(\| \[?`([\w-]+)`.*\| )[\d,]+( ms \|)$", re.MULTILINE)  # a model's row


def pages(results: Results) -> dict[str, str]:
    """By their paths in the checkout."""
    readme = _with_section("README.md", _headlines(results))
    return {
        "bench/figures.json": results.to_commit(),
        "docs/benchmarks.md": _with_section("docs/benchmarks.md", tables(results)),
        "README.md": UNO_TIME.sub(lambda row: f"{row[1]}{_ms(results, row[2])}{row[3]}", readme),
    }


def _with_section(page: str, section: str) -> str:
    before, rest = (ROOT / page).read_text("utf-8").split(START)
    return f"{before}{START}\n{section}\n{END}{rest.split(END)[1]}"


def _ms(results: Results, model: str) -> str:
    return f"{1000 * _figures(results, model, 'AVR').count / UNO.clock:,.0f}"


def _headlines(results: Results) -> str:
    """What each board would take, beside the best other tool for that board."""

    def row(board: str, case: Case, own: str, tool: str, other: str, ratio: float) -> Row:
        # No packaged emulator has the S3's vector instructions, and Arm gives no timings of the M7.
        basis = "estimated" if case.processor in ("LX7", "M7") else "counted"
        source = "counted" if case.processor == "AVR" else "published"
        return (
            board,
            TITLES[case.model],
            f"{own}, {basis}",
            f"{other}, {source} ({tool})",
            f"{ratio:.1f}",
        )

    rows = []
    for model, tool in ("mlp", recorded.TINYMAIX), ("cnn", recorded.ONNX2C):
        case, other = Case(model, "AVR", KIBINET), recorded.COUNTS["AVR"][tool][model]
        own = _figures(results, model, "AVR")
        times = (f"{milliseconds(case, each)} ms" for each in (own, replace(own, count=other)))
        name = tool.split()[0].strip(",")
        rows.append(row(UNO.title, case, next(times), name, next(times), other / own.count))
    for (processor, cores), (tool, other) in recorded.PERSON_DETECT.items():
        case = Case("person_detect", processor, TWO_CORES if cores > 1 else KIBINET)
        own = _figures(results, case.model, processor, case.code)
        board = BOARDS[PROCESSORS[processor][0]]
        ratio = other / 1000 * board.clock / own.elapsed
        title = board.title + ", two cores" * (cores > 1)
        rows.append(row(title, case, f"{milliseconds(case, own)} ms", tool, f"{other} ms", ratio))
    for processor, counts in recorded.ST_CYCLES.items():
        for model, other in counts.items():
            case, own = Case(model, processor, KIBINET), _figures(results, model, processor)
            cycles, theirs = (f"{count / 1e6:#.3g} M cycles" for count in (own.elapsed, other))
            title = f"Cortex-{processor}"
            rows.append(row(title, case, cycles, recorded.ST_TOOL, theirs, other / own.elapsed))
    headings = "Board", "Model", "kibinet", "The best other tool", "Times as fast"
    return table(headings, rows, labels=4) + "\n"


def _figures(results: Results, model: str, processor: str, code: str = KIBINET) -> Figures:
    figures = results.figures[Case(model, processor, code)]
    assert figures, f"The README quotes {model} on the {processor}, which it does not fit."
    return figures
