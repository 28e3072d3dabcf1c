"""What the planner asks of a target."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from typing import Protocol

from convert.graph import Graph
from convert.plan.kernel import Kernel, Shared
from convert.plan.operations import Operation
from convert.plan.steps.calls import StepTable


@dataclass(frozen=True)
class Driver:
    """What the loop over the steps takes, with the C library's memset and memcpy."""

    code_bytes: int
    stack_bytes: int
    word_cycles: float = 0  # for each word of a step, where the kernels' estimates leave that out


class Backend(Protocol):
    """A target's kernels, for one compilation."""

    planar: bool = False  # whether a row holds one channel after another, and not pixels
    align: int = 1  # of every block in the arena

    def kernels(self, operation: Operation) -> list[Kernel]:
        """The ways to do an operation, the fastest first. There is always one."""

    def shared(self, routines: Set[str]) -> Shared:
        """The code of the routines that the chosen kernels name."""

    def driver(self, graph: Graph, operations: int) -> Driver: ...

    def limits_passed(self, steps: StepTable, kernels: Iterable[Kernel]) -> list[str]:
        """What no processor of this kind can do, even with the memory for it."""
        return []
