"""From a rewritten graph to a plan: the search for the fastest kernels that fit the budget."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from convert.firmware.footprint import Footprint
from convert.graph import Graph
from convert.plan.assemble import SECOND_CORE_RAM, assemble, repeated
from convert.plan.assemble import Plan as Plan
from convert.plan.backend import Backend
from convert.plan.cache.misses import is_staged, own_cycles
from convert.plan.choose import LEAST_GAIN, LEAST_GAIN_WHEN_SPENDING, Offers, by_scratch, choose
from convert.plan.kernel import Kernel
from convert.plan.layout import lay_out
from convert.plan.operations import Load, Operation, list_operations
from convert.plan.skipping import limit_risk
from convert.program import Options, allowance
from kibinet.hardware.boards import BOARDS

PROGRAM_ROOM = 4096  # bytes of flash that unrolling leaves for the user's own program
BESIDE_ARENA = 600  # bytes of RAM, as a first guess: operands and stack
WORTH_RECHOOSING = 0.05  # of the time, spent on loading kernels into the cache again


def make_plan(
    graph: Graph, backend: Backend, options: Options, firmware: Footprint, lent: int = 0
) -> Plan:
    """The fastest within the spare RAM or, if none is, the smallest.

    `lent` bytes after a load's own scratch space stay free, for the code that reads its row.
    """
    memo, planar = options.memo, backend.planar
    operations = memo.get((graph, planar), lambda: list_operations(graph, lay_out(graph, planar)))
    key = options.kernel_choices
    offers = [[*memo.get((op, key), partial(_offers, backend, op, options))] for op in operations]
    for operation, kernels in zip(operations, offers, strict=True):
        if type(operation.job) is Load:
            kernels[:] = [replace(kernel, scratch=kernel.scratch + lent) for kernel in kernels]
    small = [[kernel for kernel in kernels if not kernel.spends_ram] for kernels in offers]
    search, spare = _Search(graph, operations, backend, options, firmware), options.spare_ram

    if spare is None:
        return search.smallest(small)
    if options.ram:
        return best_plan([search.within_ram(offers, spare), search.within_flash(small)], options)
    if search.fits(fastest := search.spending(offers, spare), spare):
        return fastest
    least = replace(search, options=replace(options, least_ram=True)).smallest(small)
    if least.ram_bytes > spare and not is_staged(options.flash_cache):
        return least
    spare = max(spare, least.ram_bytes)
    fast = search.within_ram(offers, spare)
    is_better = search.fits(fast, spare) and (fast.cycles or 0) < (least.cycles or 0)
    return fast if is_better else least


def best_plan(plans: Iterable[Plan], options: Options) -> Plan:
    """The first of the fastest, among those that come nearest to the budget."""

    def rank(plan: Plan) -> tuple[int, int, int, int]:
        flash_over = max(plan.flash_bytes - (options.budget.flash or plan.flash_bytes), 0)
        overspent = max(plan.ram_bytes - (options.spare_ram or plan.ram_bytes), 0)
        return _ram_over(plan, options), flash_over, overspent, plan.cycles or 0

    return min(plans, key=rank)


@dataclass(frozen=True)
class _Search:
    graph: Graph
    operations: list[Operation]
    backend: Backend
    options: Options
    firmware: Footprint

    @property
    def least_gain(self) -> float:
        return LEAST_GAIN if self.options.spare_ram is None else LEAST_GAIN_WHEN_SPENDING

    def fits(self, plan: Plan, spare: int) -> bool:
        """The budget, and `spare` bytes of RAM unless that is 0."""
        return not _ram_over(plan, self.options) and plan.ram_bytes <= (spare or plan.ram_bytes)

    def smallest(self, offers: Offers) -> Plan:
        usual = self.within_flash(offers)
        over = _ram_over(usual, self.options)
        if over == 0 or over > 2 * max(kernel.scratch for kernel in usual.kernels.values()):
            return usual  # no less scratch space would do
        return best_plan([self.within_ram(offers, 0), usual], self.options)

    def within_ram(self, offers: Offers, spare: int) -> Plan:
        """With the most scratch space that fits."""
        ladder = by_scratch(offers, _flash_goals(self.options)[0], self.least_gain)
        rung = cache(lambda number: self.spending(ladder[number], spare))

        def fits(number: int) -> bool:
            return self.fits(rung(number), spare)

        return rung(0 if fits(0) else bisect_left(range(len(ladder) - 1), True, key=fits))

    def within_flash(self, offers: Offers, room: int = 0) -> Plan:
        def plan_of(chosen: list[Kernel]) -> Plan:
            kernels = dict(zip(self.operations, chosen, strict=True))
            return assemble(self.graph, kernels, self.backend, self.options, self.firmware, room)

        *goals, last = _flash_goals(self.options)
        least = sum(min(kernel.flash_bytes for kernel in kernels) for kernels in offers)
        for flash in (*(goal for goal in goals if goal and goal > least), last):
            bounded = limit_risk(offers, flash, self.least_gain)
            plan = plan_of(chosen := choose(bounded, flash, self.least_gain))
            # The kernels tell nearly all; what the steps and the driver add is known only now.
            while flash and (over := plan.flash_bytes - flash) > 0:
                left = sum(kernel.flash_bytes for kernel in chosen) - over
                if (smaller := choose(bounded, left, self.least_gain)) == chosen:
                    break
                plan = plan_of(chosen := smaller)
            if flash is None or plan.flash_bytes <= flash:
                break
        return plan

    def spending(self, offers: Offers, spare: int) -> Plan:
        """What RAM the kernels leave goes to bands of rows, for the flash cache."""
        beside = BESIDE_ARENA + self.firmware.ram
        room = max(spare - beside - SECOND_CORE_RAM * (self.options.cores_used > 1), 1)
        plan = self.within_flash(offers, spare and room)
        if not (spare and is_staged(self.options.flash_cache)):
            return plan
        for _ in range(2):
            if 0 < (over := plan.ram_bytes - spare) < spare / 6:  # gaps between rows, or state
                room = max(min(room, plan.timeline.arena_bytes) - 2 * over, 1)
                plan = self.within_flash(offers, room)
        reloads = sum(plan.reload_cycles.values())
        if plan.ram_bytes > spare or reloads < WORTH_RECHOOSING * (plan.cycles or 0):
            return plan
        # Kernels were priced as if read once. Where they are not, smaller ones may be faster.
        pairs = zip(self.operations, offers, strict=True)
        prices = {
            op: plan.reload_cycles[op] / plan.kernels[op].flash_bytes for op in self.operations
        }
        fewer = [_no_larger_than_best(kernels, prices[op]) for op, kernels in pairs]
        other = self.within_flash(fewer, room)
        is_faster = (other.cycles or 0) < (plan.cycles or 0)
        return other if is_faster and self.fits(other, spare) else plan


def _no_larger_than_best(kernels: Sequence[Kernel], byte_cycles: float) -> list[Kernel]:
    best = min(kernels, key=lambda kernel: (kernel.cycles or 0) + byte_cycles * kernel.flash_bytes)
    return [kernel for kernel in kernels if kernel.flash_bytes <= best.flash_bytes]


def _ram_over(plan: Plan, options: Options) -> int:
    copied = plan.flash_bytes if options.board and options.board.runs_from_ram else 0
    limit = options.budget.ram
    return 0 if limit is None else max(plan.ram_bytes + copied - limit, 0)


def _offers(backend: Backend, operation: Operation, options: Options) -> list[Kernel]:
    """A target sees one layer, however many like it the kernel will serve, and no wait states."""
    kernels = [repeated(kernel, operation.repeats) for kernel in backend.kernels(operation.once)]
    if (flash_cache := options.flash_cache) is None:
        return kernels
    priced = (
        replace(kernel, cycles=(kernel.cycles or 0) + own_cycles(flash_cache, operation, kernel))
        for kernel in kernels
    )
    return sorted(priced, key=lambda kernel: kernel.cycles or 0)


def _flash_goals(options: Options) -> list[int | None]:
    """The sizes to aim for, until one is met."""
    board, limit = options.board, options.budget.flash
    if board is None:
        return [limit]
    if options.app is None and not options.library:
        limit = allowance(options.flash, board.flash, PROGRAM_ROOM)
    if options.spare_ram and not options.ram and limit:
        # Speed that nobody asked for leaves a quarter of the memory to the user's program.
        free = board.flash - board.reserve.flash
        if board.runs_from_ram:
            free = board.ram - board.reserve.ram - options.spare_ram
        return [min(options.flash or free * 3 // 4, limit), limit]
    if options.app is None or options.library:
        return [limit]
    # Where it can, one firmware serves every board with this chip, whatever its bootloader.
    alike = (other for other in BOARDS.values() if other.processor == board.processor)
    least = min((other.flash for other in alike), default=board.flash)
    return [least, limit] if least < board.flash and options.flash is None else [limit]
