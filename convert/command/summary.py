"""A conversion's figures, for the terminal and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.console import Console

from convert.command.conversion import Conversion, Written
from convert.output.report import figures
from kibinet.system.console import table


def summarise(conversion: Conversion, written: Written) -> dict[str, Any]:
    program, board = conversion.program, conversion.program.options.board
    flash, ram = figures.usages(program)
    faster = conversion.faster()
    return {
        "model": conversion.model.name,
        "target": conversion.request.target or program.options.target,
        "board": board and board.name,
        "app": program.options.app,
        "flash_bytes": program.flash_bytes,
        "flash_limit": flash.limit,
        "ram_bytes": program.ram_bytes,
        "ram_limit": ram.limit,
        "arena_bytes": program.arena_bytes,
        "stack_bytes": program.stack_bytes,
        "macs": program.macs,
        "cycles": program.cycles,
        "worst_cycles": program.worst_cycles,
        "faster": faster and asdict(faster),
        "frames": program.frames and asdict(program.frames),
        "layers": [asdict(layer) for layer in program.layers],
        "quantisation": conversion.errors and asdict(conversion.errors),
        "folder": str(written.folder),
        "files": written.files,
        "reserve": asdict(program.options.reserve),
        "project": written.project and str(written.project),
    }


def print_summary(console: Console, conversion: Conversion, written: Written) -> None:
    program = conversion.program
    lines = list(conversion.notes)
    if conversion.errors:
        console.print(table(*figures.error_table(conversion.errors)))
        lines.append(figures.error_verdict(conversion.errors))
    for line in lines:
        console.print(line)

    console.print(table(*figures.layer_table(program)))
    for each in filter(None, [program, conversion.firmware]):
        console.print(figures.heading(each), style="bold")
        for usage in figures.usages(each):
            console.print(f"  {usage.name:6}{usage}", soft_wrap=True)
        console.print(f"  {'Work':6}{figures.work(each)}", soft_wrap=True)
    lines = figures.with_frames(program)
    firmware = conversion.firmware or program
    if firmware.options.app and firmware.frames:
        camera = "an ArduCAM Mini 2MP Plus" if firmware.options.arducam else "the board's camera"
        lines.append(
            f"The firmware reads {camera}, so it needs no computer. "
            "docs/no-computer.md has the wiring."
        )
    if faster := conversion.faster():
        lines.append(faster.advice(program))
    lines += [*written.notes, *_next_steps(written)]
    if conversion.request.report:
        lines.append(f"The report is {conversion.request.report}")
    for line in lines:
        console.print(line, soft_wrap=True)


def _next_steps(written: Written) -> Iterator[str]:
    if written.files:
        entries = dict.fromkeys(name.split("/")[0] for name in written.files)
        yield f"Wrote {', '.join(entries)} in {written.folder}"
    if written.project:
        where = "" if written.project == Path() else f' -d "{written.project}"'
        yield f"To flash the board: pio run{where} -t upload"
