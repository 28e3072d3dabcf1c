"""A model against a board: whether it fits, its figures, its report and its Arduino library."""

import itertools
import os
import re
from collections import ChainMap, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any

from convert.command.conversion import compile_request
from convert.command.request import Request
from convert.compiler import DoesNotFit, compile_chain, least_flash
from convert.firmware import choose_app
from convert.graph import Port
from convert.memo import Memo
from convert.output.exports import export
from convert.output.report.page import render_report
from convert.program import FrameFigures, Options, Program
from convert.read import read_graph
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board, Reserve
from kibinet.model.card import IMPORTED, Card
from kibinet.model.file import Model
from kibinet.system.isolated import call_isolated


@dataclass(frozen=True)
class Fit:
    """The figures are those of kibinet's firmware, or for a board with none of the Arduino
    library. They include the reserve for an Arduino core, where that is built in."""

    verdict: str
    flashes: bool = False  # it fits with kibinet's firmware
    as_library: bool = False  # it fits beside the reserve for Arduino's core and a sketch
    problems: tuple[str, ...] = ()  # why not, for whichever of the two does not
    flash: int | None = None  # bytes
    ram: int | None = None
    seconds: float | None = None  # the compiler's estimate
    frames: FrameFigures | None = None  # the library's, with its preprocessing
    notes: tuple[str, ...] = ()  # what the library leaves out

    @property
    def fits(self) -> bool:
        return self.flashes or self.as_library


@dataclass(frozen=True)
class Inspection:
    model: str
    bytes: int
    inputs: list[dict[str, Any]]  # each has its shape, type, scale and zero point
    outputs: list[dict[str, Any]]
    card: Card | None
    expects: list[str]  # the steps from a raw input to the input's real numbers
    boards: dict[str, Fit]


def inspect(model: Model, boards: Sequence[Board] = ()) -> Inspection:
    """With no `boards`, for all of them."""
    card = model.card
    return Inspection(
        model=model.name,
        **outline(model),
        card=card,
        expects=card.describe_input() if card else [],
        boards=fit_all(model, boards or list(BOARDS.values())),
    )


def outline(model: Model) -> dict[str, Any]:
    """Raises KibinetError with all the reasons why it compiles for no board at all."""
    graph = read_graph(model)
    return {
        "inputs": list(map(_port, graph.inputs)),
        "outputs": list(map(_port, graph.outputs)),
        "bytes": len(model.data),
    }


def firmware(model: Model, board: Board) -> Program:
    """A model from elsewhere gets the firmware that shows its labels, if it has any."""
    request, card = _firmware_request(model, board), model.card
    if card and card.task == IMPORTED and card.labels and card.preprocess:
        request = replace(request, app="label")
    return compile_request(request, model)


@lru_cache(maxsize=64)
def fit(model: Model, board: Board) -> Fit:
    def attempt(request: Request) -> tuple[Program, list[str]]:
        # Under one name, the library and the firmware share their kernels.
        named = replace(_options(request, model), name=_library_request(model, board).name)
        return _attempt(model, replace(named, figures_only=True, memo=_memo(model)))

    try:
        if (least := least_flash(model)) > board.flash:
            cause = f"Its weights take {least:,} bytes of flash: the board has {board.flash:,}."
            return Fit("Does not fit", problems=(cause,))
        program, problems = attempt(_library_request(model, board))
        library, as_library, flashes = program, not problems, False
        if problems:
            problems = [f"As an Arduino library, {_beside(board.reserve)}:", *problems]
        if board.drivers:
            program, own = attempt(_firmware_request(model, board))
            flashes = not own
            if own:
                problems = ["With kibinet's firmware:", *own] if as_library else own
    except KibinetError as error:
        return Fit("Does not fit", problems=(str(error),))
    if as_library:
        verdict = "Fits only as a library" if problems else "Fits"
    else:
        verdict = "Fits, but not as a library" if flashes else "Does not fit"
    # A firmware that reads a camera runs the finder and the preprocessing too.
    cycles = program.frames.cycles if program.frames and program.options.app else program.cycles
    return Fit(
        verdict,
        flashes,
        as_library,
        tuple(problems),
        flash=program.flash_bytes + program.options.reserve.flash,
        ram=program.ram_bytes + program.options.reserve.ram,
        seconds=cycles and cycles / board.clock,
        frames=library.frames,
        notes=library.notes,
    )


def fit_all(model: Model, boards: Sequence[Board]) -> dict[str, Fit]:
    """By the boards' names. Architectures share no kernels, so other processes can plan some."""
    groups = defaultdict(list)
    for board in boards:
        groups[board.processor.architecture].append(board)
    own, *others = sorted(groups.values(), key=len, reverse=True)
    workers = min((os.cpu_count() or 1) - 1, len(others))
    if not workers:
        return fit_each(model, boards)
    shares = [list(itertools.chain(*others[first::workers])) for first in range(workers)]
    with ThreadPoolExecutor(workers) as pool:
        elsewhere = pool.map(partial(call_isolated, f"{__name__}:fit_each", model), shares)
        fits = ChainMap(fit_each(model, own), *elsewhere)
    return {board.name: fits[board.name] for board in boards}


def fit_each(model: Model, boards: Sequence[Board]) -> dict[str, Fit]:
    return {board.name: fit(model, board) for board in boards}


def report(model: Model, board: Board) -> str:
    """A model that does not fit has one too, since it shows where the memory goes."""
    request = _firmware_request if board.drivers else _library_request
    program, _ = _attempt(model, _options(request(model, board), model))
    return render_report(model, program)


def arduino_library(model: Model, board: Board) -> tuple[str, bytes]:
    """The name and the content of its .zip."""
    program = compile_request(_library_request(model, board), model)
    ((file, content),) = export("arduino", model, program).files.items()
    assert isinstance(content, bytes)
    return file, content


def _port(port: Port) -> dict[str, Any]:
    zero_point = port.tensor.zero_point + (128 if port.dtype == "uint8" else 0)
    return {"shape": port.shape, "type": port.dtype, "scale": port.scale, "zero_point": zero_point}


def _firmware_request(model: Model, board: Board) -> Request:
    return Request(model.name, board=board.name, format="project")


def _library_request(model: Model, board: Board) -> Request:
    words = re.findall("[a-z0-9]+", PurePath(model.name).name.lower().removesuffix(".tflite"))
    name = "_".join(["kibinet", *words])[:40]
    return Request(model.name, board=board.name, name=name, format="arduino")


@lru_cache(maxsize=1)
def _memo(model: Model) -> Memo:
    """One for all boards."""
    return Memo()


def _options(request: Request, model: Model) -> Options:
    return request.options(choose_app(model) if request.has_firmware else None)


def _attempt(model: Model, options: Options) -> tuple[Program, list[str]]:
    """The smallest program that could be made, and why it does not fit if it does not."""
    try:
        return compile_chain(model, options), []
    except DoesNotFit as error:
        return error.program, list(error.problems)


def _beside(reserve: Reserve) -> str:
    return (
        f"with {reserve.flash:,} bytes of flash and {reserve.ram:,} of RAM "
        "kept for the core and a sketch"
    )
