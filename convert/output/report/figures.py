"""The wording that the terminal and the page share."""

from dataclasses import dataclass

from convert.program import Program
from convert.quantise.error_report import ErrorReport
from kibinet.system.text import Table


@dataclass(frozen=True)
class Usage:
    name: str
    used: int
    limit: int | None
    detail: str = ""

    def __str__(self) -> str:
        share = (
            f" of {self.limit:,} bytes ({self.used / self.limit:.0%})" if self.limit else " bytes"
        )
        return f"{self.used:,}{share}{self.detail}"


def heading(program: Program) -> str:
    options = program.options
    board = f" on the {options.board.title}" if options.board else ""
    contents = "with its example sketch" if options.library and board else "the model alone"
    if options.app:
        contents = f"with the {options.app} firmware"
    if (reserve := options.reserve).flash:
        contents += (
            f"; {reserve.flash:,} bytes of flash and {reserve.ram:,} of RAM "
            "are kept for Arduino's core"
        )
    return f"Target {options.target}{board}, {contents}"


def usages(program: Program) -> list[Usage]:
    budget = program.options.budget
    detail = f": arena {program.arena_bytes:,}, stack {program.stack_bytes:,}"
    if program.graph.states:
        detail += f", and {program.graph.state_bytes:,} kept until {program.options.name}_reset()"
    return [
        Usage("Flash", program.flash_bytes, budget.flash),
        Usage("RAM", program.ram_bytes, budget.ram, detail),
    ]


def work(program: Program) -> str:
    time = f", {_time(program, program.cycles)}" if program.cycles else ""
    if program.worst_cycles and program.skipped_cycles:
        time += f"; at worst {_time(program, program.worst_cycles)}"
    return f"{program.macs:,} MACs{time}"


def with_frames(program: Program) -> list[str]:
    """The figures of a program that starts from a camera's frame, and what is left out."""
    if (frames := program.frames) is None:
        return list(program.notes)
    finder = f" and its finder, {frames.finder}" if frames.finder else ""
    time = f"; {_time(program, frames.cycles)} for {frames.frame}" if frames.cycles else ""
    sizes = f"{frames.flash_bytes:,} bytes of flash and {frames.ram_bytes:,} of RAM"
    return [f"With {frames.function}{finder}: {sizes} in all{time}.", *program.notes]


def _time(program: Program, cycles: int) -> str:
    text = f"about {cycles:,} cycles"
    if (board := program.options.board) and board.clock:
        text += f" ({1000 * cycles / board.clock:,.1f} ms at {board.clock / 1e6:g} MHz)"
    return text


def layer_table(program: Program) -> Table:
    timed = program.cycles is not None
    rows = []
    for layer in program.layers:
        numbers = [layer.macs, layer.flash_bytes, layer.ram_bytes, *[layer.cycles or 0] * timed]
        shape = "x".join(map(str, layer.shape)).removeprefix("1x1x")
        rows.append([layer.name, layer.kind, shape, *(f"{number:,}" for number in numbers)])
    return Table(["Layer", "Kind", "Output", "MACs", "Flash", "RAM", *["Cycles"] * timed], rows, 2)


def error_table(errors: ErrorReport) -> Table:
    rows = [[each.name, f"{each.error:.1%}", f"{each.own_error:.1%}"] for each in errors.layers]
    return Table(["Layer", "Error so far", "Its own error"], rows)


def error_verdict(errors: ErrorReport) -> str:
    text = "".join(
        f"The range of {port.name} is {port.least:.4g} to {port.greatest:.4g}. "
        for port in errors.inputs
    )
    text += (
        f"On {errors.samples} calibration samples, int8 outputs differ from float "
        f"by at most {errors.greatest_difference:.3g}"
    )
    if errors.agreement is not None:
        text += f", and the top class is the same for {errors.agreement:.0%}"
    if errors.float_accuracy is not None:
        text += (
            f". Accuracy on them is {errors.float_accuracy:.1%} in float "
            f"and {errors.int8_accuracy:.1%} in int8"
        )
    if worst := errors.worst:
        text += f". The layer that loses most is {worst.name} ({worst.own_error:.1%} RMS)"
    return f"{text}."
