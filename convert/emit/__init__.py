"""A planned chain as source files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

from convert.graph import Layer, Port
from convert.plan.assemble import SECOND_STACK
from convert.plan.operations import Fill, Load, LoadState, Operation, StoreState
from convert.plan.planner import Plan
from convert.plan.state import state_array
from convert.program import Options
from convert.targets import find_target
from convert.targets.render import render
from kibinet.chain import FrontEndCode, HeadCode, Network
from kibinet.model.card import Card
from kibinet.model.file import Model


@dataclass(frozen=True)
class PlannedModel:
    """A model with its network planned, and with the C of its front end and its head."""

    model: Model
    card: Card
    options: Options
    network: Network
    front: FrontEndCode
    head: HeadCode
    plan: Plan  # its figures are without the front end and the head

    @property
    def scratch_offset(self) -> int | None:
        """Where in the arena the front end's scratch space lies: it ends where a load's does."""
        if not self.network.lends_arena:
            return None
        load = next(kernel for op, kernel in self.plan.kernels.items() if type(op.job) is Load)
        return load.scratch - self.front.scratch_bytes


def arena_bytes(chain: Sequence[PlannedModel]) -> int:
    """The networks run one after the other, in one arena."""
    return max(each.plan.timeline.arena_bytes for each in chain)


def emit(chain: Sequence[PlannedModel], absence: str | None = None) -> dict[str, str]:
    """The first model has the header and the arena, and its finder follows.

    `absence` says why the front end's functions are left out, if they are.
    """
    if chain[0].options.figures_only:
        return {}
    return {name: text for each in chain for name, text in _files(each, chain, absence).items()}


def _files(
    planned: PlannedModel, chain: Sequence[PlannedModel], absence: str | None
) -> dict[str, str]:
    plan, options, front, head = planned.plan, planned.options, planned.front, planned.head
    name, is_first = options.name, planned is chain[0]
    graph, kernels, shared = plan.graph, plan.kernels, plan.shared
    names = {"input": _names("input", graph.inputs), "output": _names("output", graph.outputs)}
    parameters = [
        f"{qualifier}{'uint8_t' if port.dtype == 'uint8' else 'int8_t'} *{port_name}"
        for qualifier, side, ports in (
            ("const ", "input", graph.inputs),
            ("", "output", graph.outputs),
        )
        for port, port_name in zip(ports, names[side], strict=True)
    ]
    layers = (operation for operation in kernels if isinstance(operation.job, Layer))
    context = {
        "name": name,
        "api": planned.network.api,
        "title": PurePath(planned.model.name).name,
        "card": planned.card,
        "chain": chain,
        "network": planned.network,
        "front": front,
        "head": head,
        "absence": absence,
        "arena_bytes": arena_bytes(chain if is_first else [planned]),
        "shares_arena": bool(front.source) and not absence,
        "scratch_offset": planned.scratch_offset,
        "terms": [
            each.card.terms for each in (chain if is_first else [planned]) if each.card.terms
        ],
        "target_name": find_target(options.target, options.board).title,
        "align": plan.align,
        "graph": graph,
        "dtypes": {port.dtype for port in graph.inputs + graph.outputs},
        "port_names": names,
        "parameters": ", ".join(parameters),
        "kernels": kernels,
        "layers": {operation: number for number, operation in enumerate(layers)},
        "shared": shared,
        "two_cores": any(kernel.slicing.cores > 1 for kernel in kernels.values()),
        "second_stack_bytes": SECOND_STACK,
        "has_assembly": bool(shared.assembly),
        "plan": plan.timeline,
        "steps": plan.timeline.steps,
        "state": state_array(graph),
        "kind": lambda operation: type(operation.job).__name__,
        "describe": _describe,
    }
    # The stems differ because some build systems name an object file after the stem alone.
    files = {f"{name}.h": "model.h", f"{name}.c": "model.c"}
    if not is_first:
        del files[f"{name}.h"]
    if shared.assembly:
        files[f"{name}_kernels.S"] = "model.S"
    if front.source and (head.labels or not absence):
        files[f"{name}_{front.file}.c"] = "chain.c"
    return {file: render(f"emit/{template}.j2", **context) for file, template in files.items()}


def _names(side: str, ports: Sequence[Port]) -> list[str]:
    return [side] if len(ports) == 1 else [f"{side}{number}" for number in range(len(ports))]


def _describe(operation: Operation) -> str:
    job = operation.job
    if isinstance(job, Layer):
        shapes = ("x".join(map(str, tensor.shape)) for tensor in (*job.inputs[:1], job.output))
        times = f", {operation.repeats} times" if operation.repeats > 1 else ""
        return f"{job.name[:24]}: {job.title}, {' to '.join(shapes)}{times}"
    if isinstance(job, Fill):
        return "Padding for a convolution"
    if isinstance(job, LoadState | StoreState):
        return f"A row {'from' if isinstance(job, LoadState) else 'to'} state {job.port}"
    return f"A row of {'input' if isinstance(job, Load) else 'output'} {job.port}"
