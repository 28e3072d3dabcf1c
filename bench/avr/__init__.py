"""A compiled model alone on a simulated AVR, with no link or firmware around it."""

import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from kibinet.system.files import write_files

HERE = Path(__file__).parent
FLAGS = "-std=gnu99", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-Wl,--gc-sections"
SECONDS = 300


@dataclass(frozen=True)
class Measured:
    outputs: bytes  # of every run, back to back
    cycles: int  # of the slowest run
    stack_bytes: int
    flash_bytes: int  # this and the next include the small program around the model
    static_bytes: int
    mean_cycles: int | None = None  # where the time depends on the input
    miss_cycles: int = 0  # of `cycles`, those spent waiting for flash


def run_on_avr(
    files: Mapping[str, str],
    cpu: str,
    inputs: bytes,
    flags: Sequence[str] = ("-Os",),
    main: Path = HERE / "main.c",
) -> Measured:
    """`inputs` holds any number of runs' bytes. With -DWHOLE_INPUT, `model_run` is timed."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, files)
        sources = [folder / file for file in files if file.endswith((".c", ".S"))]
        elf, results = folder / "model.elf", folder / "outputs"
        _run("avr-gcc", f"-mmcu={cpu}", *FLAGS, *flags, "-I", folder, main, *sources, "-o", elf)
        text, data, bss = map(int, _run("avr-size", elf).stdout.split()[6:9])
        log = _run(Path(_stopwatch().name, "stopwatch"), cpu, elf, results, stdin=inputs).stderr
        runs = [line.split()[1:] for line in log.splitlines() if line.startswith(b"run ")]
        cycles, stack = (max(map(int, column)) for column in zip(*runs, strict=True))
        mean = sum(int(run[0]) for run in runs) // len(runs)
        return Measured(results.read_bytes(), cycles, stack, text + data, data + bss, mean)


@cache
def _stopwatch() -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory()
    _run(
        "cc", "-O2", HERE / "stopwatch.c", "-lsimavr", "-lelf", "-o", Path(folder.name, "stopwatch")
    )
    return folder


def _run(*command: str | Path, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=SECONDS, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr.decode()[-3000:]}")
    return done
