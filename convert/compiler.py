"""The whole way from a model's file to a program: its chain, planned in one budget and arena."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from convert.emit import PlannedModel, arena_bytes, emit
from convert.firmware import uses_camera
from convert.firmware.footprint import NOTHING, Footprint, footprint, settle_ram
from convert.graph import Conv, Graph
from convert.plan.assemble import SECOND_CORE_RAM
from convert.plan.planner import PROGRAM_ROOM, Plan, best_plan, make_plan
from convert.plan.resident import with_weights_in_ram
from convert.program import FrameFigures, Options, Program
from convert.read import read_graph
from convert.refusal import DoesNotFit as DoesNotFit
from convert.refusal import check_fit
from convert.rewrite import forms
from convert.targets import find_target
from convert.targets.weights import has_four_bits
from kibinet.chain import FrontEndCode, HeadCode, Network
from kibinet.errors import KibinetError, naming
from kibinet.finder import finder_card
from kibinet.frontends import TensorInput
from kibinet.model.card import Card
from kibinet.model.file import Model, load_finder

NO_FINDER = "The finder is left out, so the middle of each frame is read."
FINDER_RAM = 768  # bytes that a finder's network takes beside the arena, at most


def compile_model(model: Model, options: Options) -> Program:
    """The network alone. Raises DoesNotFit if the smallest plan passes the budget."""
    return _program([_plan_bare(model, options)])


def compile_chain(model: Model, options: Options) -> Program:
    """The network, and as much of its card's front end, head and finder as the budget holds."""
    card = model.card or Card()
    network = _network(read_graph(model), card, options, options.name)
    front, head = card.front_end.code(network), card.head.code(network)
    if not front.source or (options.app and not uses_camera(options, card)):
        return compile_model(model, options)
    arducam = network.is_avr and options.app is not None
    options = replace(options, most_spare_ram=front.most_spare_ram, arducam=arducam)
    network = replace(network, only_rgb888=arducam)
    cause, notes = front.obstacle or head.obstacle, []
    finder = load_finder(model) if options.find and not (cause or head.max_boxes) else None
    if finder and network.is_avr and least_flash(finder) > (options.budget.flash or 0):
        notes.append(f"{NO_FINDER} It needs a larger board.")
    elif finder:
        try:
            return _program(_plan_with_finder(model, finder, card, options, network))
        except DoesNotFit as refusal:
            notes.append(f"{NO_FINDER} It needs {refusal.shortage}.")
    if not cause:
        try:
            return replace(_program([_plan_best(model, card, options, network)]), notes=(*notes,))
        except DoesNotFit as refusal:
            cause = f"the preprocessing needs {refusal.shortage}"
    absence = f"There is no {options.name}_{front.function or head.verb}: {cause}."
    bare = _plan_bare(model, replace(options, arducam=False))
    return _program([replace(bare, card=card, front=front, head=head)], absence)


def least_flash(model: Model) -> int:
    """No kernel takes fewer bytes for the weights, so it rules a board out with no planning."""
    with naming(model.name):
        layers = [layer for layer, *_ in forms(read_graph(model), spend_ram=False)[0].groups]
    convs = (layer for layer in layers if isinstance(layer, Conv))
    return sum(int(np.count_nonzero(conv.weights)) // (1 + has_four_bits(conv)) for conv in convs)


def _network(graph: Graph, card: Card, options: Options, api: str) -> Network:
    return Network(
        name=options.name,
        api=api,
        processor=options.board.processor if options.board else None,
        inputs=tuple(port.int8 for port in graph.inputs),
        outputs=tuple(port.int8 for port in graph.outputs),
        input_rows=graph.inputs[0].tensor.shape[0],
        output_rows=graph.outputs[0].tensor.shape[0],
        has_state=bool(graph.states),
        quantise=partial(card.quantise, port=graph.inputs[0].int8),
        scaled_channels=len(card.scaling),
    )


def _plan_bare(model: Model, options: Options) -> PlannedModel:
    card = replace(model.card or Card(), front_end=TensorInput())
    return _plan(model, card, options, _network(read_graph(model), card, options, options.name))


def _plan_best(model: Model, card: Card, options: Options, network: Network) -> PlannedModel:
    """Lending saves an AVR's RAM, but may grow the arena for a program that uses no front end."""
    if not (network.is_avr and card.front_end.code(network).scratch_bytes):
        return _plan(model, card, options, network)
    plans = [_plan(model, card, options, replace(network, lends_arena=True))]
    with suppress(DoesNotFit):
        plans.append(_plan(model, card, options, network))
    return min(plans, key=lambda each: (each.plan.cycles or 0, each.plan.timeline.arena_bytes))


def _plan_with_finder(
    model: Model, finder: Model, card: Card, options: Options, network: Network
) -> list[PlannedModel]:
    # A firmware around the two is counted with the reader, but a core's reserve limits both.
    own_card, library = finder_card(finder), options.reserve.flash > 0
    own_options = replace(
        options, name=f"{options.name}_finder", app=None, library=library, cores=options.cores_used
    )
    own = _network(read_graph(finder), own_card, own_options, options.name)
    front, head = own_card.front_end.code(own), own_card.head.code(own)
    if obstacle := front.obstacle or head.obstacle:
        raise KibinetError(f"{finder.name}: {obstacle}. Train it again, or use --no-find.")
    network = replace(network, finder_boxes=head.max_boxes)
    if network.is_avr:
        own = replace(own, only_rgb888=network.only_rgb888)
        return _share_an_avr(
            _Unplanned(model, card, options, network),
            _Unplanned(finder, own_card, own_options, own),
        )
    second_core = SECOND_CORE_RAM * (options.cores_used > 1)
    room = Footprint(0, _ends(own, front, head).ram + FINDER_RAM + second_core)
    reader = _plan(model, card, options, network, room)
    return [reader, _plan(finder, own_card, own_options, own, _beside_arena(reader))]


class _Needs(NamedTuple):
    """In bytes."""

    flash: int
    arena: int
    stack: int
    static: int  # RAM beside the arena


class _Unplanned(NamedTuple):
    model: Model
    card: Card
    options: Options
    network: Network

    def plan(self, taken: Footprint, flash: int | None) -> PlannedModel:
        options = replace(self.options, flash=flash, least_ram=True)
        return _plan(self.model, self.card, options, replace(self.network, lends_arena=True), taken)

    def least(self) -> _Needs:
        """With the smallest kernels, which a refusal shows."""
        try:
            self.plan(NOTHING, flash=1)
        except DoesNotFit as refusal:
            program = refusal.program
        stack = program.stack_bytes + self.card.front_end.code(self.network).ram_bytes
        static = program.ram_bytes - program.arena_bytes - stack
        return _Needs(program.flash_bytes, program.arena_bytes, stack, static)


def _share_an_avr(reader: _Unplanned, finder: _Unplanned) -> list[PlannedModel]:
    """They share the arena and the stack, and halve any flash that is left for faster kernels."""
    options = reader.options
    assert options.budget.flash
    reads, finds = reader.least(), finder.least()
    left = options.budget.flash - reads.flash - finds.flash
    spare = max(left - (0 if options.app or options.library else PROGRAM_ROOM), 0)
    ram = finds.static + max(finds.arena - reads.arena, 0) + max(finds.stack - reads.stack, 0)
    first = reader.plan(Footprint(finds.flash + spare // 2, ram), options.flash)
    beside = _beside_arena(first)
    unspent = max(spare - (beside.flash - reads.flash), 0)
    taken = Footprint(0, beside.ram - min(finds.stack, _shared_stack(first)))
    return [first, finder.plan(taken, finds.flash + unspent)]


def _shared_stack(planned: PlannedModel) -> int:
    """On an AVR, a front end keeps its variables there too."""
    return planned.plan.stack_bytes + planned.front.ram_bytes if planned.network.is_avr else 0


def _plan(
    model: Model, card: Card, options: Options, network: Network, taken: Footprint = NOTHING
) -> PlannedModel:
    """Leaves room for the card's front end and head, and for what another network has `taken`."""

    def attempt(network: Network, reuse: bool) -> PlannedModel:
        front, head = card.front_end.code(network), card.head.code(network)
        ends, lent = _ends(network, front, head), 0
        if network.lends_arena:
            lent = max(front.scratch_bytes - reuse * front.reusable_bytes, 0)
        plan = _plan_network(model, options, taken.flash + ends.flash, taken.ram + ends.ram, lent)
        inputs, outputs = (
            side[0].tensor.shape[0] for side in (plan.graph.inputs, plan.graph.outputs)
        )
        network = replace(network, input_rows=inputs, output_rows=outputs)
        front, head = card.front_end.code(network), card.head.code(network)
        return PlannedModel(model, card, options, network, front, head, plan)

    # Only the plan shows how long the network's rows are, and whether a load has scratch space.
    planned = attempt(network, reuse=True)
    assumed = _ends(network, card.front_end.code(network), card.head.code(network))
    grew = _ends(planned.network, planned.front, planned.head).ram > assumed.ram
    if grew or (planned.scratch_offset or 0) < 0:
        return attempt(planned.network, reuse=False)
    return planned


def _plan_network(model: Model, options: Options, flash: int, ram: int, lent: int) -> Plan:
    """It leaves `flash` and `ram` bytes free, which its figures do not count."""
    backend = find_target(options.target, options.board).backend(options)
    graph = read_graph(model)
    around = footprint(model, graph, options)
    around = replace(around, flash=around.flash + flash, ram=around.ram + ram)
    with naming(model.name):
        graphs = forms(graph, spend_ram=bool(options.spare_ram))
        plan = best_plan(
            (make_plan(form, backend, options, around, lent) for form in graphs), options
        )
    program = settle_ram(plan.program(options, graph.macs))
    check_fit(model, program, backend.limits_passed(plan.timeline.steps, plan.kernels.values()))
    return replace(plan, flash_bytes=plan.flash_bytes - flash, ram_bytes=plan.ram_bytes - ram)


def _ends(network: Network, front: FrontEndCode, head: HeadCode) -> Footprint:
    """What a front end and a head take, with the output that passes between them."""
    if not front.source:
        return NOTHING
    scratch = 0 if network.lends_arena else front.scratch_bytes
    ram = front.ram_bytes + scratch + (head.ram_bytes or network.output_bytes)
    return Footprint(front.flash_bytes + head.flash_bytes, ram)


def _beside_arena(planned: PlannedModel) -> Footprint:
    plan, ends = planned.plan, _ends(planned.network, planned.front, planned.head)
    ram = plan.ram_bytes - plan.timeline.arena_bytes + ends.ram
    return Footprint(plan.flash_bytes + ends.flash, ram)


def _program(chain: Sequence[PlannedModel], absence: str | None = None) -> Program:
    if len(chain) == 1:  # two networks share their RAM, and neither knows what is left of it
        (only,) = chain
        taken = _ends(only.network, only.front, only.head).ram if not absence else 0
        chain = [replace(only, plan=with_weights_in_ram(only.plan, only.options, taken))]
    first, arena = chain[0], arena_bytes(chain)
    plan = first.plan
    plan = replace(plan, ram_bytes=plan.ram_bytes + arena - plan.timeline.arena_bytes)
    program = settle_ram(plan.program(first.options, read_graph(first.model).macs))
    frames = _figures(chain) if first.front.source and not absence else None
    if frames and first.options.app:  # the firmware reads a camera, and so holds all of that
        program = replace(program, flash_bytes=frames.flash_bytes, ram_bytes=frames.ram_bytes)
    return replace(
        program,
        files=emit(chain, absence),
        arena_bytes=arena,
        frames=frames,
        notes=(absence,) if absence else (),
    )


def _figures(chain: Sequence[PlannedModel]) -> FrameFigures:
    first, board = chain[0], chain[0].options.board
    flash = sum(_beside_arena(each).flash for each in chain)
    ram = arena_bytes(chain) + max(map(_shared_stack, chain))
    ram += sum(_beside_arena(each).ram - _shared_stack(each) for each in chain)
    times = [
        each.plan.cycles and each.plan.cycles + each.front.cycles + each.head.cycles
        for each in chain
    ]
    return FrameFigures(
        function=f"{first.options.name}_{first.front.function or first.head.verb}",
        finder=PurePath(chain[1].model.name).name if chain[1:] else None,
        flash_bytes=flash,
        ram_bytes=ram + (flash if board and board.runs_from_ram else 0),
        frame=first.front.typical_input,
        cycles=None if None in times else sum(filter(None, times)),
    )
