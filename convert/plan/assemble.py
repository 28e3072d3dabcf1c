"""A plan from chosen kernels: their steps in order, their rows in place, and the figures."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from convert.firmware.footprint import Footprint
from convert.graph import Graph, Layer
from convert.plan.backend import Backend
from convert.plan.cache.misses import is_staged, reload_cycles, step_reads
from convert.plan.cache.stages import cached_schedule
from convert.plan.kernel import Kernel, Shared
from convert.plan.operations import Operation
from convert.plan.state import state_array
from convert.plan.steps.calls import Timeline, place_calls
from convert.plan.steps.place import in_use
from convert.plan.steps.schedule import Flow, Schedule
from convert.program import LayerCost, Options, Program

STEP_WORDS = 3  # what choosing and calling a kernel costs, against copying an operand
NEARLY_LEAST = 1.1  # with RAM to spare, the search for offsets stops this near to the peak
SECOND_STACK = 2048  # bytes
SECOND_CORE_FLASH, SECOND_CORE_RAM = 600, SECOND_STACK + 400  # with FreeRTOS's record of a task


@dataclass(frozen=True)
class Plan:
    graph: Graph
    kernels: dict[Operation, Kernel]
    shared: Shared
    schedule: Schedule
    timeline: Timeline
    align: int
    flash_bytes: int  # this and the next two include the firmware
    ram_bytes: int  # stack included
    stack_bytes: int
    driver_cycles: int
    reload_cycles: dict[Operation, int]  # misses because other kernels ran between its steps

    @property
    def cycles(self) -> int | None:
        """None unless every kernel has an estimate."""
        estimates = [kernel.cycles for kernel in self.kernels.values()]
        around = self.driver_cycles + sum(self.reload_cycles.values())
        return None if None in estimates else sum(filter(None, estimates)) + around

    def program(self, options: Options, macs: int) -> Program:
        """Its figures, with no files yet. `macs` are those of the model as its file has it."""
        return Program(
            options=options,
            graph=self.graph,
            files={},
            layers=self._layer_costs(),
            blocks=self.timeline.blocks,
            macs=macs,
            arena_bytes=self.timeline.arena_bytes,
            stack_bytes=self.stack_bytes,
            flash_bytes=self.flash_bytes,
            ram_bytes=self.ram_bytes,
            cycles=self.cycles,
            skipped_cycles=sum(kernel.skipped_cycles for kernel in self.kernels.values()),
        )

    def _layer_costs(self) -> tuple[LayerCost, ...]:
        spans = [(block.first_step, block.last_step, block.size) for block in self.timeline.blocks]
        used = in_use(*zip(*spans, strict=True))
        peaks = dict.fromkeys(self.kernels, 0)
        for call, held in zip(self.timeline.calls, used.tolist(), strict=True):
            peaks[call.operation] = max(peaks[call.operation], held)
        timed, reloads = self.cycles is not None, self.reload_cycles
        return tuple(
            LayerCost(
                name=layer.name,
                kind=layer.title,
                shape=layer.output.shape,
                macs=layer.macs * operation.repeats,
                flash_bytes=kernel.flash_bytes,
                ram_bytes=peaks[operation],
                cycles=(kernel.cycles or 0) + reloads.get(operation, 0) if timed else None,
            )
            for operation, kernel in self.kernels.items()
            if isinstance(layer := operation.job, Layer)
        )


def assemble(
    graph: Graph,
    chosen: dict[Operation, Kernel],
    backend: Backend,
    options: Options,
    firmware: Footprint,
    room: int = 0,
) -> Plan:
    """The arena may grow to `room` bytes where that saves misses of the flash cache."""
    cache = options.flash_cache
    schedule, timeline = _timeline(chosen, backend.align, options, room)
    uses = Counter(call.operation for call in timeline.calls)
    fills = {}
    for fill in timeline.fills:
        key = fill.name, fill.job, fill.target, options.kernel_choices
        fills[fill] = repeated(options.memo.get(key, partial(backend.kernels, fill))[0], uses[fill])
    kernels = chosen | fills
    shared = backend.shared(frozenset().union(*(kernel.routines for kernel in kernels.values())))
    driver, state = backend.driver(graph, len(kernels)), state_array(graph)

    flash = driver.code_bytes + timeline.steps.flash_bytes + shared.code_bytes
    cycles = driver.word_cycles * sum(STEP_WORDS + len(call.operands) for call in timeline.calls)
    if cache:
        cycles += (flash + sum(fill.flash_bytes for fill in fills.values())) * cache.byte_cycles
    flash += state.flash_bytes + sum(kernel.flash_bytes for kernel in kernels.values())
    ram = timeline.arena_bytes + timeline.steps.ram_bytes + state.ram_bytes
    stack = driver.stack_bytes + max(kernel.stack_bytes for kernel in kernels.values())
    if any(kernel.slicing.cores > 1 for kernel in kernels.values()):
        flash, ram, stack = flash + SECOND_CORE_FLASH, ram + SECOND_CORE_RAM, stack + 48
    stack = firmware.stack(stack, driver.stack_bytes)
    return Plan(
        graph=graph,
        kernels=kernels,
        shared=shared,
        schedule=schedule,
        timeline=timeline,
        align=backend.align,
        flash_bytes=flash + firmware.flash,
        ram_bytes=ram + firmware.ram + stack,
        stack_bytes=stack,
        driver_cycles=round(cycles),
        reload_cycles=reload_cycles(cache, chosen, schedule) if cache else {},
    )


def _timeline(
    chosen: dict[Operation, Kernel], align: int, options: Options, room: int
) -> tuple[Schedule, Timeline]:
    """Many choices of kernels need the same memory, and so have the same timeline."""
    memo, cache = options.memo, options.flash_cache
    operations, kernels = list(chosen), list(chosen.values())
    needs = tuple(
        (op, kernel.scratch, kernel.sums, kernel.slicing) for op, kernel in chosen.items()
    )
    flow = memo.get(needs, lambda: Flow(operations, kernels))
    if room and is_staged(cache):
        schedule = cached_schedule(flow, cache, list(map(step_reads, operations, kernels)), room)
    else:
        schedule = flow.smallest
    enough = round(NEARLY_LEAST * schedule.peak)
    if room == 0 or schedule.peak <= NEARLY_LEAST * room:  # or it cannot fit anyway
        enough = min(enough, room)
    key = flow, tuple(schedule.order), tuple(schedule.bands), align, enough
    return schedule, memo.get(key, lambda: place_calls(chosen, schedule, align, enough))


def repeated(kernel: Kernel, count: int) -> Kernel:
    cycles = kernel.cycles and kernel.cycles * count
    return replace(kernel, cycles=cycles, skipped_cycles=kernel.skipped_cycles * count)
