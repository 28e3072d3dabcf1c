"""Holding a board's results to the reference, and measuring what they cost."""

from binascii import crc_hqx
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from convert.command.request import Request
from convert.compiler import compile_model
from convert.firmware import choose_app
from convert.graph import Graph, Port, reference
from convert.output.project import remembered
from convert.program import Program
from convert.read import read_graph
from convert.samples import read_inputs, table_schema
from convert.samples.ranges import as_raw_values
from host.inference.board import connect_real, is_virtual
from host.inference.runner import BoardRunner, no_preprocessing
from host.link.upload import upload
from host.virtual import connect_virtual
from host.virtual.avr_tools import NoSimulator
from host.virtual.build import DEFAULT_BOARD, NoRoom, build_program
from host.virtual.core_board import CoreBoard
from host.virtual.cores.meter import Counts
from host.virtual.port import SimulatedPort
from kibinet.errors import KibinetError
from kibinet.hardware.boards import BOARDS, Board
from kibinet.hardware.processors import ATMEGA328P
from kibinet.hardware.protocol import PIE_REPORT, STACK_REPORT, STEP
from kibinet.hardware.timing import timing_of
from kibinet.model.card import App, Card
from kibinet.model.file import Model
from kibinet.model.overrides import NO_OVERRIDES, Overrides

OWN_INPUTS = 20  # of the user's, unless they ask for another number

Inputs = list[np.ndarray]  # one int8 array for each of a model's inputs


@dataclass(frozen=True)
class LayerCheck:
    name: str
    kind: str
    macs: int
    cycles: int
    exact: bool


@dataclass(frozen=True)
class Check:
    """What a real board's firmware does not measure is None, or empty."""

    exact: bool
    inputs: int  # how many were tried
    seconds: float  # from first byte to answer, for the first input
    cycles: int | None = None  # in the network alone, for the first input
    stack_bytes: int | None = None  # of the whole firmware
    ram_bytes: int | None = None  # stack included
    flash_bytes: int | None = None
    layers: tuple[LayerCheck, ...] = ()
    first_difference: str | None = None  # the layer's name
    worst_cycles: int | None = None  # with no zeros to skip, where the kernels skip any
    note: str = ""
    unit: str = "cycles"  # what `cycles` counts
    counts: Counts | None = None  # where those went, on a virtual 32-bit board
    kernels: str | None = None  # on an ESP32-S3, those that ran: "PIE", "MAC16" or "PIE and MAC16"


def check(
    model: Model,
    port: str,
    board: Board | None = None,
    *,
    count: int | None = None,
    data: Sequence[Path] = (),
    overrides: Overrides = NO_OVERRIDES,
    app: App | None = None,
    may_upload: bool = False,
    **budget: Any,
) -> Check:
    """Run `count` inputs, of `data` or seeded. Only `may_upload` changes a board's firmware.

    `budget` has more fields of the conversion's Request, such as `target` and `ram`.
    """
    cases = own_inputs(model, data, count or OWN_INPUTS, overrides) if data else None
    count = len(cases) if cases else count or 3

    def compiled(board: Board | None, app: App) -> Program:
        if board is None:
            raise KibinetError("Say which board this is with --board.")
        request = Request(model.name, board=board.name, **budget)
        return compile_model(model, request.options(app))

    if is_virtual(port):
        program = compiled(board or DEFAULT_BOARD, app or choose_app(model))
        return check_virtual(model, program, count, cases)
    if board is None and (project := remembered(Path.cwd())):
        board = project[1]
    uploaded = compiled(board, "generic") if may_upload else None
    if uploaded:
        upload(model, uploaded, port, profile=True)
    with connect_real(port, board) as link:
        runner = BoardRunner(model, link)
        cases = cases or sample_inputs(runner.graph, count)
        if link.hello.profiled:
            return _profile(runner, uploaded or compiled(board, "generic"), cases)
        exact = [not runner.graph.states or _is_exact(runner, *cases)]
        exact += [_is_exact(runner, inputs) for inputs in reversed(cases)]
    note = "For cycles and stack, add --upload, which replaces the board's firmware."
    return Check(all(exact), count, runner.seconds, note=note, kernels=_kernels_run(runner))


def check_virtual(
    model: Model, program: Program, count: int = 3, cases: list[Inputs] | None = None
) -> Check:
    """The totals are those of the firmware as it would be flashed; a second build adds layers."""
    firmware = build_program(model, program)
    with connect_virtual(firmware) as link:
        chip = link.port
        assert isinstance(chip, SimulatedPort)
        runner = BoardRunner(model, link, recovery=0)
        cases = cases or sample_inputs(runner.graph, count)
        wrong = [] if _is_exact(runner, cases[0]) else [cases[0]]
        seconds, cycles = runner.seconds, chip.model_cycles
        counts = chip.model_counts if isinstance(chip, CoreBoard) else None
        wrong += [inputs for inputs in cases[1:] if not _is_exact(runner, inputs)]
        exact = not wrong and (not runner.graph.states or _is_exact(runner, *cases))
    ram = firmware.static_bytes + chip.stack_bytes
    totals = Check(exact, count, seconds, cycles, chip.stack_bytes, ram, len(firmware.image))
    if firmware.linked:
        note = _how_counted(firmware.board)
        totals = replace(totals, counts=counts, note=note, kernels=_kernels_run(runner))
    if program.skipped_cycles:
        totals = replace(totals, worst_cycles=_worst_cycles(model, program, cases[0]))

    # An ATmega1284P runs an ATmega328P's code in the same cycles, and has room for the profiler.
    larger = [BOARDS["atmega1284p"]] if firmware.board.processor == ATMEGA328P else []
    for board in (firmware.board, *larger):
        bare = replace(program, options=replace(program.options, board=board, app="generic"))
        with (
            suppress(NoRoom, NoSimulator),
            connect_virtual(build_program(model, bare, profile=True)) as link,
        ):
            runner = BoardRunner(model, link, recovery=0)
            profile = _profile(runner, program, [cases[0], *wrong[:1]])
            return replace(
                totals,
                exact=totals.exact and profile.exact,
                layers=profile.layers,
                first_difference=profile.first_difference,
            )
    return replace(totals, note="The board has no room to profile this model's layers.")


def _how_counted(board: Board) -> str:
    note = "These cycles are simulated, as if the flash had no wait states."
    if cache := board.flash_cache:
        note = f"These cycles are simulated, with {cache.miss} for each miss of the flash cache."
    if timing_of(board.processor).unit == "instructions":
        note += " Each instruction counts as one, so a real board takes somewhat longer."
    return note


def _kernels_run(runner: BoardRunner) -> str | None:
    """A PIE kernel that fails its self-test leaves its layer to a MAC16 one."""
    for layer, passed, failed, _ in map(STEP.unpack, runner.link.steps):
        if layer == PIE_REPORT:
            return " and ".join(["PIE"] * passed + ["MAC16"] * failed) or None
    return None


def _worst_cycles(model: Model, program: Program, inputs: Inputs) -> int:
    with connect_virtual(build_program(model, program, worst_case=True)) as link:
        assert isinstance(link.port, SimulatedPort)
        BoardRunner(model, link, recovery=0).run(np.concatenate(inputs, axis=None))
        return link.port.model_cycles


def own_inputs(model: Model, data: Sequence[Path], most: int, overrides: Overrides) -> list[Inputs]:
    """The user's, prepared as the model's card says."""
    ports, card = read_graph(model).inputs, model.card or Card()
    shapes, schema = [port.shape for port in ports], table_schema(card, overrides)
    inputs = read_inputs(data, shapes, card, most, schema)
    if card.preprocess is None and any(each.pictures for each in inputs):
        raise no_preprocessing(model)
    inputs = as_raw_values(inputs, ports, card.scaling)
    levels = (
        card.quantise(each.values, port.int8) for each, port in zip(inputs, ports, strict=True)
    )
    return [list(case) for case in zip(*levels, strict=True)]


def sample_inputs(graph: Graph, count: int) -> list[Inputs]:
    """Random bytes, random extremes and random values near zero, in turn."""
    generator = np.random.default_rng(0)

    def draw(turn: int, port: Port) -> np.ndarray:
        near_zero = np.arange(-16, 17) + port.tensor.zero_point
        choices = np.arange(-128, 128), np.array([-128, 127]), near_zero.clip(-128, 127)
        shape = port.tensor.shape if port.int8.tokens else port.shape
        return generator.choice(choices[turn % 3], shape).astype(np.int8)

    return [[draw(turn, port) for port in graph.inputs] for turn in range(count)]


def _is_exact(runner: BoardRunner, *cases: Inputs) -> bool:
    """From a reset, and with no other between the runs."""
    interpreter = reference.Interpreter(runner.graph)
    runner.reset()
    return all(
        np.array_equal(
            runner.run(np.concatenate(inputs, axis=None)),
            np.concatenate(interpreter.run(inputs), axis=None),
        )
        for inputs in cases
    )


def _profile(runner: BoardRunner, program: Program, cases: Sequence[Inputs]) -> Check:
    exact, stack = True, 0
    matches = [True] * len(program.layers)
    # Backwards, so that the figures left at the end are the first input's.
    for inputs in reversed(cases):
        exact &= _is_exact(runner, inputs)
        rest = [values.tobytes() for values in reference.trace(program.graph, inputs)]
        cycles = [0] * len(rest)
        for layer, count, crc, spent in map(STEP.unpack, runner.link.steps):
            if layer == STACK_REPORT:
                stack = max(stack, spent)
            if layer in (STACK_REPORT, PIE_REPORT):
                continue
            cycles[layer] += spent
            matches[layer] &= crc_hqx(rest[layer][:count], 0) == crc
            rest[layer] = rest[layer][count:]
        matches = [match and not left for match, left in zip(matches, rest, strict=True)]
    layers = tuple(
        LayerCheck(cost.name, cost.kind, cost.macs, spent, match)
        for cost, spent, match in zip(program.layers, cycles, matches, strict=True)
    )
    return Check(
        exact and all(matches),
        len(cases),
        runner.seconds,
        sum(cycles),
        stack or None,
        layers=layers,
        first_difference=next((layer.name for layer in layers if not layer.exact), None),
        note="The time and the stack include the profiler's own.",
        kernels=_kernels_run(runner),
    )
