"""Hold a model to the table of supported operators, and list every problem at once."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from convert.read import limits
from convert.read.flatbuffer import damaged
from convert.read.names import layer_name
from convert.read.rules import Rule, has_one_scale, wording
from convert.read.source import Operand, Operator, Source
from convert.read.supported import SUPPORTED, support_for
from kibinet.errors import KibinetError
from kibinet.system.text import listed

NAMES_SHOWN = 3


@dataclass(frozen=True)
class Problem:
    cause: str
    remedy: str


Problems = dict[Problem, list[str]]  # with the layers that have each

CALIBRATE = "--calibration and typical inputs (images, .npy or CSV)"
REBUILD = "Build the model from the operators in docs/operators.md, and export it again."
QUANTISE = f"Quantise it: run kibinet convert with {CALIBRATE}."
FROM_FLOAT = f"Convert the float model (.keras, .h5 or .tflite) instead, with {CALIBRATE}."

FLOAT = Problem("it is a float model", QUANTISE)
HYBRID = Problem("it is a hybrid model, with 8-bit weights but float activations", QUANTISE)
WRONG_TYPES = {
    "float32": Problem("part of it computes in float32, not int8", FROM_FLOAT),
    "int16": Problem("it has int16 activations, not int8", QUANTISE),
    "uint8": Problem("it computes in TensorFlow 1's uint8, not int8", QUANTISE),
}

# What users call the layers that TensorFlow exports as these, and what to do about each.
FROM_KERAS = f"Convert the Keras model (.keras or .h5) instead, with {CALIBRATE}."
UNROLL = f"{FROM_KERAS} Or export it with unroll=True on each LSTM, GRU or SimpleRNN."
LOOP = Problem(
    "it has a loop (WHILE) of an open length, or one that is quantised only in part, as "
    "TensorFlow makes of an LSTM, GRU or SimpleRNN",
    UNROLL,
)
RANDOM = Problem(
    "it has a layer that is random even when not training, such as RandomFlip or RandomRotation",
    "Move data augmentation out of the model, and export it again.",
)
SIGNAL = Problem(
    "it has TFLite Micro's Signal operators, which turn sound into features, and kibinet does not "
    "compile those",
    "Convert the network that reads the features, or make both parts with `kibinet train sounds`.",
)
IN_USERS_WORDS = {
    "WHILE": LOOP,
    "FlexTensorList": LOOP,
    "BIDIRECTIONAL_SEQUENCE": Problem("it has a fused Bidirectional layer", UNROLL),
    "UNIDIRECTIONAL_SEQUENCE_RNN": Problem("it has a fused SimpleRNN", UNROLL),
    "LSTM": Problem("it has an LSTM cell in TensorFlow 1's form", UNROLL),
    "RNN": Problem("it has an RNN cell in TensorFlow 1's form", UNROLL),
    "SVDF": Problem("it has an SVDF layer", "Use a DepthwiseConv1D after a Dense in its place."),
    "Random": RANDOM,
    "RANDOM_": RANDOM,
    "ImageProjectiveTransform": RANDOM,
    "EMBEDDING_LOOKUP": Problem("it has a fused Embedding layer", FROM_KERAS),
    "'Signal": SIGNAL,
    "Detection_PostProcess": Problem(
        "it ends in a detector's non-maximum suppression",
        "Export it without that step, and pick the boxes in your own code.",
    ),
    "ethos-u": Problem(
        "it is code for Arm's Ethos-U accelerator",
        "Convert the .tflite file from before Vela compiled it.",
    ),
}


def is_float(source: Source) -> bool:
    types = {operand.dtype for operand in source.tensors}
    return "float32" in types and not types & {"int4", "int8", "uint8", "int16"}


def check(source: Source) -> None:
    """Refuse a model that cannot be lowered."""
    inputs = [operand for operator in source.operators for operand in operator.inputs]
    for operand in inputs:  # again, since an open batch may have changed its shape
        limits.TENSOR_VALUES.check(operand.size)
    limits.WEIGHTS.check(sum(operand.size for operand in inputs if operand.constant))
    unsupported = _unsupported_operators(source)
    if is_float(source):  # to quantise it is no remedy for a loop
        _refuse(unsupported if LOOP in unsupported else {FLOAT: []} | unsupported)
    problems: Problems = defaultdict(list)
    for operator in (each for each in source.operators if each.kind in SUPPORTED):
        for problem in _problems(operator):
            problems[problem].append(layer_name(operator))
    if HYBRID in problems:  # which explains the rest of its float operators
        problems[HYBRID] += problems.pop(WRONG_TYPES["float32"], [])
    _refuse(unsupported | problems)
    _refuse({problem: [] for problem in _port_problems(source)})
    _check_order(source)


def check_float(source: Source) -> None:
    """Refuse a float model that quantising would not help."""
    _refuse(_unsupported_operators(source))
    _check_order(source)


def _unsupported_operators(source: Source) -> Problems:
    problems = defaultdict(list)
    for operator in source.operators:
        if operator.kind not in SUPPORTED:
            problems[_unsupported(operator.kind)].append(layer_name(operator))
    if SIGNAL in problems:  # which explains its integers too
        _refuse({SIGNAL: []})
    return problems


def _unsupported(kind: str) -> Problem:
    known = (problem for part, problem in IN_USERS_WORDS.items() if part in kind)
    return next(known, Problem(f"{kind} is not supported", REBUILD))


def _problems(operator: Operator) -> Iterator[Problem]:
    support = support_for(operator)
    operands = operator.inputs + operator.outputs
    if any(each.size == 0 and each.dtype == "int8" for each in operands):
        yield Problem(f"{operator.kind} has an empty tensor", REBUILD)
    elif broken := next((rule for rule in support.form if not rule(operator)), None):
        yield _wrong_type(operator) or _breaks(operator, broken)
    else:
        yield from (_breaks(operator, rule) for rule in support.rules if not rule(operator))


def _breaks(operator: Operator, rule: Rule) -> Problem:
    return Problem(f'{operator.kind} breaks the rule "{wording(rule)[:-1]}"', REBUILD)


def _wrong_type(operator: Operator) -> Problem | None:
    operands = operator.inputs + operator.outputs
    computed = {operand.dtype for operand in operands if not operand.constant}
    stored = {operand.dtype for operand in operands if operand.constant}
    if "float32" in computed and stored & {"int4", "int8", "uint8"}:
        return HYBRID
    if others := sorted(computed - {"int8", "bool", "resource", *WRONG_TYPES}):
        return Problem(f"part of it computes in {others[0]}, not int8", REBUILD)
    return next((WRONG_TYPES[dtype] for dtype in reversed(WRONG_TYPES) if dtype in computed), None)


def quantised_side(source: Source, port: Operand) -> Operand | None:
    """The 8-bit tensor that an input or output of the model stands for, if there is just one."""
    if port.dtype != "float32":
        is_tokens = port.dtype == "int32" and port in source.inputs
        return port if port.dtype in ("int8", "uint8") or is_tokens else None
    readers = [operator for operator in source.operators if port in operator.inputs]
    sides = [operator.output for operator in readers if port in source.inputs]
    sides += [operator.input for operator in source.operators if port in operator.outputs]
    if not all(map(has_one_scale, sides)):
        return None
    alike = {(side.scale, side.zero_point) for side in sides}
    return sides[0] if len(alike) == 1 else None


def _port_problems(source: Source) -> Iterator[Problem]:
    if not source.inputs or not source.outputs:
        yield Problem("it has no input or no output", REBUILD)
    for port in source.inputs + source.outputs:
        side = quantised_side(source, port)
        if port.constant:
            yield Problem("an input or output is a constant", REBUILD)
        elif side is None or not has_one_scale(side):
            yield Problem(f"a {port.dtype} input or output has no one 8-bit scale", FROM_FLOAT)
    for operator in source.operators:
        floats = [operand for operand in operator.inputs if operand.dtype == "float32"]
        if floats and operator.root is None and operator.input not in source.inputs:
            yield WRONG_TYPES["float32"]


def _check_order(source: Source) -> None:
    written = set(source.inputs)
    if len(written) < len(source.inputs):
        raise damaged("an input is listed twice")
    for operator in source.operators:
        if not all(
            operand.constant or operand in written or _is_memory(operand, operator)
            for operand in operator.inputs
        ):
            raise damaged("a tensor is read before it is written")
        written.update(operator.outputs)
    if not written.issuperset(source.outputs):
        raise damaged("an output is never written")


def _is_memory(operand: Operand, operator: Operator) -> bool:
    return operand.variable and operator.kind.endswith("LSTM") and operand is not operator.input


def _refuse(problems: Problems) -> None:
    if not problems:
        return
    lines = [f"  - {problem.cause}{_where(names)}" for problem, names in problems.items()]
    remedies = dict.fromkeys(problem.remedy for problem in problems)
    raise KibinetError("\n".join(["cannot be compiled:", *lines, *remedies]))


def _where(layers: list[str]) -> str:
    return f" (in {listed(list(dict.fromkeys(layers)), NAMES_SHOWN)})" if layers else ""
