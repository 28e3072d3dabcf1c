"""The shapes of a convolution's kernel, and which few of them are worth writing out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, inf
from typing import NamedTuple

import numpy as np

from convert.plan.cache.misses import Reads, alone_cycles, is_staged, table_room
from convert.plan.operations import Operation
from convert.plan.slicing import WHOLE, Slicing
from convert.program import Options

PRICES = (1, 30, 10_000)  # cycles that a byte of flash may be worth
LESS_SCRATCH = 0.8  # each further offer takes less than this share of the last one's
CODE_BYTES = 2000  # of a usual kernel, which shares the cache with a slice of its weights
CALL_CYCLES = 150  # to start a kernel


@dataclass(frozen=True, eq=False, kw_only=True)
class Shape:
    """One way to do a convolution. The defaults suit one that reads its inputs where they lie."""

    slicing: Slicing = WHOLE

    @property
    def template(self) -> str:
        raise NotImplementedError

    @property
    def cost(self) -> tuple[float, int]:
        """Rough cycles for a step in one slice, and bytes of flash."""
        raise NotImplementedError

    @property
    def whole_blocks(self) -> int:
        """The blocks of outputs that slices can share out."""
        raise NotImplementedError

    def tables(self) -> Mapping[str, np.ndarray]:
        raise NotImplementedError

    @property
    def scratch(self) -> int:
        """Bytes, for one core."""
        return 0

    @property
    def frame_bytes(self) -> int:
        return 0

    @property
    def spends_ram(self) -> bool:
        """Whether it is only for a program that has RAM to spare."""
        return False

    @property
    def sweeps(self) -> int:
        """How many times a step goes through all of the weights."""
        return 1

    @property
    def gather_cycles(self) -> float:
        """Of those for a step, the ones that each slice repeats."""
        return 0


class _Candidate(NamedTuple):
    shape: Shape
    slicing: Slicing
    cycles: float  # for all steps, with the cache's misses
    flash: int
    scratch: int


def shortlist(shapes: Iterable[Shape], operation: Operation, options: Options) -> list[Shape]:
    """Each is sliced in the way that suits the board."""
    usable = (shape for shape in shapes if options.spare_ram or not shape.spends_ram)
    candidates = [_best_slicing(shape, len(operation.steps), options) for shape in usable]
    chosen = list(_best([each for each in candidates if not each.shape.spends_ram]))
    to_beat = min((each.cycles for each in chosen), default=inf)
    chosen += _best([c for c in candidates if c.shape.spends_ram and c.cycles < to_beat])
    return [
        options.memo.get((shape, slicing), partial(replace, shape, slicing=slicing))
        for shape, slicing, *_ in chosen
    ]


def _best_slicing(shape: Shape, steps: int, options: Options) -> _Candidate:
    cache, (cycles, flash) = options.flash_cache, shape.cost
    if cache is None and options.cores_used == 1:
        return _Candidate(shape, WHOLE, steps * cycles, flash, shape.scratch)
    reads = Reads(min(flash / 2, CODE_BYTES), flash - min(flash / 2, CODE_BYTES))
    pieces = 1
    # With no RAM for a band of rows, slices help only a kernel that sweeps its weights again.
    rereads = shape.sweeps * (steps if options.spare_ram else 1) > 1
    if is_staged(cache) and rereads:
        pieces = ceil(reads.tables / table_room(cache, reads.code))

    def candidate(slicing: Slicing) -> _Candidate:
        time = cycles
        if slicing.count > 1:
            repeated = shape.gather_cycles
            mean = (cycles - repeated) / slicing.count + repeated + CALL_CYCLES
            time = slicing.elapsed(mean, shape.whole_blocks)
        time *= steps
        if cache:
            time += alone_cycles(cache, reads, slicing, steps * shape.sweeps)
        return _Candidate(shape, slicing, time, flash, slicing.scratch(shape.scratch))

    slicings, cores = [WHOLE], options.cores_used
    if pieces > 1 or cores > 1:
        turns = -(-pieces // cores) if cache and cache.per_core else pieces
        most = shape.whole_blocks // cores
        slicings += [Slicing(cores * n, cores) for n in {1, min(turns, most)} if 0 < n <= most]
    return min(map(candidate, slicings), key=lambda each: each.cycles)


def _best(candidates: list[_Candidate]) -> Iterator[_Candidate]:
    """The best at each price of flash. Then the best with ever less scratch space."""
    prices: tuple[int, ...] = PRICES
    while candidates:
        best = dict.fromkeys(
            min(candidates, key=lambda each: each.cycles + price * each.flash) for price in prices
        )
        yield from best
        less = LESS_SCRATCH * next(iter(best)).scratch
        candidates = [each for each in candidates if each.scratch < less and each not in best]
        prices = PRICES[:1]
