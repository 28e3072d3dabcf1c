"""All that `kibinet convert` does, as functions: nothing is written until everything is ready."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from convert.command.request import Request
from convert.compiler import DoesNotFit, compile_chain, compile_model
from convert.containers.opening import as_int8, open_to_quantise
from convert.firmware import choose_app, uses_camera
from convert.graph import Conv
from convert.output.exports import Export, export
from convert.output.project import remembered, write_project
from convert.output.report.page import render_report
from convert.program import Program
from convert.quantise.error_report import ErrorReport
from convert.targets.weights import has_four_bits
from kibinet.errors import KibinetError
from kibinet.hardware.boards import KB
from kibinet.model.card import Card
from kibinet.model.file import Model
from kibinet.model.overrides import NO_OVERRIDES, Overrides
from kibinet.system.output import check_output, holds_output, write_output

DEFAULT_FOLDER = Path("kibinet-model")
WORTH_TELLING = 1.25  # times the speed
EVERY_BYTE = 1 << 40
STILL_IN_PROJECT = "The earlier model is still in the project: `pio run` would build that one."


@dataclass(frozen=True)
class Faster:
    ram: int  # to give as --ram, a whole number of KB
    cycles: int
    flash_bytes: int

    def advice(self, program: Program) -> str:
        speed = (program.cycles or 0) / self.cycles
        return (
            f"With --ram {self.ram // KB}k the model would be {speed:.2f} times as fast, "
            f"in {self.flash_bytes:,} bytes of flash."
        )


@dataclass(frozen=True)
class Conversion:
    request: Request
    model: Model  # int8
    program: Program
    errors: ErrorReport | None = None  # if the model was quantised here
    notes: tuple[str, ...] = ()
    firmware: Program | None = None  # where one goes with `program`, and fits

    def faster(self) -> Faster | None:
        """What --ram would buy, if that is much. It compiles the model again."""
        request, program, board = self.request, self.program, self.program.options.board
        if request.target == "tflite" or request.ram or board is None or program.cycles is None:
            return None
        room, used = (board.ram - board.reserve.ram) // KB * KB, program.whole.ram_bytes
        had_plenty = 2 * used < (program.options.spare_ram or 0)
        if had_plenty or room < used + KB:
            return None
        try:
            roomy = compile_request(replace(request, ram=room), self.model)
        except DoesNotFit:
            return None
        if not roomy.cycles or WORTH_TELLING * roomy.cycles > program.cycles:
            return None
        return Faster(-(-roomy.whole.ram_bytes // KB) * KB, roomy.cycles, roomy.flash_bytes)

    def report(self) -> str:
        """A self-contained HTML page."""
        return render_report(self.model, self.program, self.errors)


@dataclass(frozen=True)
class Written:
    folder: Path
    files: tuple[str, ...]  # within the folder; none are listed for a PlatformIO project
    notes: tuple[str, ...] = ()
    project: Path | None = None  # where `pio run` builds the firmware


def convert(request: Request) -> Conversion:
    """Open the model, quantise it if it is float, and compile it."""
    request.options()  # a wrong board should fail before a long quantisation
    opened = open_to_quantise(request.model, request.overrides, request.calibration)
    model, errors, notes = _quantise(request, opened)
    if request.camera:
        model = _with_camera(model, request)
    try:
        conversion = Conversion(request, model, compile_request(request, model), errors, notes)
    except DoesNotFit as refusal:
        refusal.args = (f"{refusal}{_offer_four_bits(refusal, request, opened)}",)
        raise
    return _with_firmware(conversion) if request.adds_firmware else conversion


def compile_request(request: Request, model: Model) -> Program:
    """Compile an int8 model that is already in memory."""
    app = request.app or (choose_app(model) if request.has_firmware else None)
    compiler = compile_model if request.target == "tflite" else compile_chain
    return compiler(model, request.options(app))


def write(conversion: Conversion) -> Written:
    request, model, program = conversion.request, conversion.model, conversion.program
    folder = request.out or DEFAULT_FOLDER
    if request.target == "tflite":
        result = Export({f"{request.name}.tflite": _file_of(model, request.overrides)})
    else:
        result = Export({}) if request.has_firmware else export(request.format, model, program)
    paths = [folder / name for name in result.files]
    _check_distinct(Path(request.model), [*paths, *filter(None, [request.report])])
    if request.report:
        check_output(request.report)

    notes, project = result.notes, None
    if not request.has_firmware:
        notes += write_output(folder, result.files, _obsolete(request))
    if firmware := program if request.has_firmware else conversion.firmware:
        project, project_notes = write_project(model, firmware, request.out or Path())
        folder = project if request.has_firmware else folder
        notes += project_notes
    elif request.adds_firmware and remembered(Path()):
        notes += (STILL_IN_PROJECT,)
    if request.report:
        notes += write_output(request.report.parent, {request.report.name: conversion.report()})
    return Written(folder, tuple(result.files), notes, project)


@contextmanager
def naming_the_earlier_model(out: Path | None, name: str) -> Iterator[None]:
    """Say, with a failure, that a build would go on with the model of an earlier conversion."""
    try:
        yield
    except KibinetError as error:
        folder = out or DEFAULT_FOLDER
        outputs = f"{name}.h", f"{name}.zip", f"{name}.tflite"
        if remembered(out or Path()):
            remains = STILL_IN_PROJECT
        elif any(holds_output(folder, file) for file in (*outputs, f"{name}/library.json")):
            remains = f"The earlier model is still in {folder}."
        else:
            raise
        error.args = (f"{error}\n{remains}",)
        raise


def _quantise(request: Request, model: Model) -> tuple[Model, ErrorReport | None, tuple[str, ...]]:
    bytes_over = None if request.bits == "8" else partial(_bytes_over, request)
    return as_int8(model, request.overrides, request.calibration, request.insist, bytes_over)


def _offer_four_bits(refusal: DoesNotFit, request: Request, model: Model) -> str:
    """What four-bit weights would do for a model that does not fit, if they make it fit."""
    program, budget = refusal.program, refusal.program.options.budget
    layers = (layer for layer in program.graph.layers if isinstance(layer, Conv))
    weights = sum(layer.weights.size for layer in layers if not has_four_bits(layer))
    lacks_ram = budget.ram is not None and program.ram_bytes > budget.ram
    if request.bits != "8" or lacks_ram or not 0 < _flash_over(program) < weights // 2:
        return ""
    if not request.calibration:
        return "\nWith four-bit weights it may fit: add --bits auto, and --calibration."
    request = replace(request, bits="auto", insist=True)
    try:
        smaller, _, notes = _quantise(request, model)
        flash = compile_request(request, smaller).flash_bytes
    except KibinetError:
        return ""
    return f"\nOr add --bits auto: it then fits, in {flash:,} bytes of flash. {notes[-1]}"


def _bytes_over(request: Request, model: Model) -> int:
    if request.bits == "4":
        return EVERY_BYTE
    try:
        compile_request(request, model)
    except DoesNotFit as refusal:
        return _flash_over(refusal.program)
    return 0


def _flash_over(program: Program) -> int:
    return program.flash_bytes - (program.options.budget.flash or program.flash_bytes)


def _with_camera(model: Model, request: Request) -> Model:
    card = replace(model.card or Card(), camera=True)
    if not (request.has_firmware and uses_camera(request.options(request.app or card.app), card)):
        raise KibinetError(
            "--camera is for a classifier of pictures, in the simon or label firmware of an Uno, "
            "a Nano, a Mega or the like. Give such a --board and --app, and no --out."
        )
    return replace(model, given_card=card)


def _with_firmware(conversion: Conversion) -> Conversion:
    """The code alone is still of use where no firmware fits beside it."""
    request = replace(conversion.request, format="project")
    try:
        return replace(conversion, firmware=compile_request(request, conversion.model))
    except DoesNotFit as refusal:
        cause = " ".join(refusal.problems)
        note = f"No firmware was written: beside Arduino's core it does not fit. {cause}"
        return replace(conversion, notes=(*conversion.notes, note))


def _file_of(model: Model, overrides: Overrides) -> bytes:
    """With its card inside, unless that says only what the file already shows."""
    card = model.card
    if (
        card is None
        or card == model.stored_card
        or not (card.labels or card.finder or overrides != NO_OVERRIDES)
    ):
        return model.data
    return model.with_card(card).data


def _check_distinct(model: Path, outputs: list[Path]) -> None:
    for index, path in enumerate(outputs):
        if model.is_file() and path.is_file() and path.samefile(model):
            raise KibinetError(f"{path}: that is the model itself. Choose another name or folder.")
        if path.resolve() in map(Path.resolve, outputs[:index]):
            raise KibinetError(f"{path}: the model's code goes there. Give --report another name.")


def _obsolete(request: Request) -> list[str]:
    """Sources from an earlier conversion would clash with code that no longer calls them."""
    if request.format == "platformio":
        return [f"{request.name}/{files}" for files in (f"src/{request.name}_*", "examples/*/*")]
    has_sources = request.target != "tflite" and request.format != "arduino"
    optional = ["kernels.S", "frame.c", "feed.c"]
    # A finder has no header, so one of this name is another export's.
    if not ((request.out or DEFAULT_FOLDER) / f"{request.name}_finder.h").exists():
        optional += ["finder.c", "finder_kernels.S", "finder_frame.c"]
    return [f"{request.name}_{file}" for file in optional] if has_sources else []
