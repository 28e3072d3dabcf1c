"""The code for each 32-bit processor against TFLite Micro, in the simulator."""

import random
import re
import subprocess
from dataclasses import replace
from itertools import cycle, pairwise, product

import numpy as np
import pytest

from bench.cores import run_on_core
from convert.compiler import compile_model
from convert.plan.slicing import Slicing
from convert.program import Options
from convert.read import read_graph
from convert.targets import best_target
from convert.targets.assembly.listing import wide_bytes
from convert.targets.cortex_m.dsp import Dsp
from convert.targets.scalar import Scalar
from kibinet.hardware.boards import BOARDS
from kibinet.system.files import write_files
from tests.support.micro import Micro, sample_inputs
from tests.support.models.graphs import random_model
from tests.support.models.networks import Network
from tests.support.models.zoo import COMPILED, zoo_model
from tests.support.native import cases, joined

M4, M3, M0, RV32, M7 = CORES = [
    BOARDS[name] for name in ("mps2-an386", "blue-pill", "pico", "esp32-c3", "teensy41")
]
PROCESSORS = {board.processor.name: board.processor for board in BOARDS.values()}
HARNESS_FLASH = 128  # main, and what it reads its input with
PLENTY = 1 << 20
on_each_core = pytest.mark.parametrize("board", CORES, ids=lambda board: board.processor.name)


def run_exactly(model, board=M4, samples=None, cache=None, **options):
    options = {"target": best_target(board), "flash": 4 * PLENTY} | options
    program = compile_model(model, Options(board=board, **options))
    if samples is None:
        inputs, expected = cases(model, read_graph(model), 2 if program.macs > 10**6 else 5)
    else:
        inputs, expected = joined(*samples), joined(*map(Micro(model.data).run, samples))
    measured = run_on_core(program.files, board.processor, inputs, cache=cache)
    assert measured.outputs == expected
    assert measured.stack_bytes <= program.stack_bytes + 16  # main's
    assert measured.flash_bytes <= program.flash_bytes + HARNESS_FLASH
    return program, measured


def assembly(program):
    return program.files["model_kernels.S"]


def force_shapes(monkeypatch, seed, template=None):
    """Give each layer any one of its shapes, with this template if it has such a one.

    Many are in slices, on one core or two.
    """
    rng = random.Random(seed)

    def sliced(shapes, *_):
        for shape in shapes:
            cores = rng.choice([1, 2])
            turns = min(rng.choice([0, 0, 1, 2, 3]), shape.whole_blocks // cores)
            yield replace(shape, slicing=Slicing(turns * cores, cores)) if turns else shape

    monkeypatch.setattr("convert.targets.assembly.shortlist", sliced)
    for backend in (Dsp, Scalar):

        def any_one(self, operation, layer, every=backend.shapes):
            shapes = list(every(self, operation, layer))
            shapes = [shape for shape in shapes if shape.template == template] or shapes
            return rng.sample(shapes, len(shapes))[:1]

        monkeypatch.setattr(backend, "shapes", any_one)
    monkeypatch.setattr("convert.plan.planner.choose", lambda offers, *_: list(map(forced, offers)))
    # Even where a plan with less scratch space would be faster.
    monkeypatch.setattr("convert.plan.planner.by_scratch", lambda offers, *_: [offers])
    monkeypatch.setattr("convert.plan.planner.best_plan", lambda plans, _: plans[0])


def forced(kernels):
    return max(kernels, key=lambda kernel: bool(kernel.assembly))


@pytest.mark.parametrize(
    ("name", "board"),
    [*product(COMPILED, [M4]), *zip(COMPILED, cycle([M0, RV32, M3]), strict=False)],
    ids=lambda value: getattr(value, "name", value),
)
def test_other_people_s_models_are_exact(name, board):
    model = zoo_model(name)
    run_exactly(model, board)
    # The fastest kernels spend flash as well as RAM.
    _, measured = run_exactly(model, board, least_ram=True)
    assert measured.flash_bytes <= 1.25 * len(model.data) + 24 * 1024


@pytest.mark.parametrize("seed", range(64))
def test_random_graphs_are_exact(seed):
    run_exactly(random_model(seed), CORES[seed % 5], least_ram=seed % 3 > 0)


@pytest.mark.parametrize("seed", range(80))
def test_every_shape_is_exact_and_not_only_the_fastest(seed, monkeypatch):
    force_shapes(monkeypatch, seed)
    steps = "conv", "conv_and_pool", "pointwise", "depthwise", "dense"
    run_exactly(random_model(1000 + seed, steps), CORES[seed % 5], ram=PLENTY)


EXTREME_WEIGHTS = {
    "least": [-128],
    "greatest": [127],
    "alternating": [127, -128, -128, 127, 127],
    "runs that just fit": [-128, -127, 0, 0, 127, 127, 1, -1],
    "any": None,
}


@pytest.mark.parametrize("weights", EXTREME_WEIGHTS)
@pytest.mark.parametrize(
    ("template", "board"),
    [("winograd", M4), ("winograd", M7), *product(["winograd", "lanes"], [M3, M0, RV32])],
    ids=lambda value: getattr(value, "name", value),
)
def test_gathered_kernels_are_exact_at_the_extremes(template, board, weights, monkeypatch):
    """On rows that tiles do not fill, with and without a pool, and on inputs at both ends."""
    force_shapes(monkeypatch, f"{board.name} {weights}", f"scalar/{template}")
    values = EXTREME_WEIGHTS[weights]
    first, second = (values and np.resize(values, (n, 3, 3, 6)) for n in (6, 4))
    network = Network(6, 21, 6).conv(6, same=True, zero_point=5, weights=first)
    model = network.conv(4, weights=second).pool().model()
    ends = [[np.full(6 * 21 * 6, end, np.int8)] for end in (-128, 127)]
    samples = [*ends, *sample_inputs(read_graph(model), 3)]
    program, _ = run_exactly(model, board, samples, ram=PLENTY)
    assert assembly(program).count({"winograd": "Winograd's", "lanes": "Two lanes"}[template]) == 2


EDGES = {
    "an arena past 64 KB": lambda: Network(3, 2100, 8).conv(8, same=True).pool(3),
    "pixels past a load's reach": lambda: (
        Network(2, 5, 2).conv(2100, (1, 1)).conv(2100, (2, 2), depthwise=True).conv(3, (1, 1))
    ),
    "a patch past an immediate's reach": lambda: Network(3, 7, 300).conv(7),
    "a window of many rows": lambda: Network(70, 4, 1).conv(2, (66, 2)).conv(2, (4, 1)),
    "a tall and a wide depthwise": lambda: (
        Network(8, 20, 3).conv(3, (5, 5), depthwise=True).conv(3, (2, 9), depthwise=True)
    ),
    "a pool in passes": lambda: Network(14, 17, 3).conv(5).pool(3).conv(5, depthwise=True).pool(),
    "sums that fill 16 bits": lambda: Network(16, 32, 4).pool(16, "AVERAGE_POOL_2D"),
    "sums past 16 bits": lambda: Network(17, 17, 260).pool(17, "AVERAGE_POOL_2D"),
    "a weight of -128": lambda: Network(4, 6, 4).conv(3, weights=[-128, 5, -128, -7]).dense(2),
    "a loop over 2 KB of weights": lambda: Network(1, 1, 128).dense(128).dense(16),
    "a pruned output": lambda: Network(1, 3, 8).conv(
        2, (1, 1), bias=[2**30, 5], scales=[2.0**-29, 0.004]
    ),
    "a sum that wraps": lambda: Network(1, 3, 8).conv(
        2, (1, 1), bias=[2**31 - 99] * 2, scales=[3e-8] * 2
    ),
}


@on_each_core
@pytest.mark.parametrize("name", EDGES)
def test_the_edges_of_each_kernel(name, board):
    run_exactly(EDGES[name]().model(), board, ram=PLENTY)


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(("depth", "crossed"), [(344, True), (352, False)])
def test_operands_are_crossed_only_while_the_sum_fits_24_bits(sign, depth, crossed):
    weights = np.resize([127, 127], depth) * sign
    scales = np.full(2, 0.4 / 127 / depth)
    model = (
        Network(1, 3, depth).conv(2, (1, 1), weights=weights, bias=[0, 9], scales=scales).model()
    )
    program, _ = run_exactly(model)
    assert ("orn " in assembly(program)) == crossed


@on_each_core
@pytest.mark.parametrize("zero_point", [-128, 3])
@pytest.mark.parametrize("exponents", [range(-21, -1), range(-8, 3)], ids=["small", "large"])
def test_rounding_of_ties_on_both_sides_of_zero(exponents, zero_point, board):
    """Every sum from -128 to 127 around an exact half, for each power of two and its neighbour."""
    scales = np.outer(2.0 ** np.array(exponents), [1, 1, 1.37, 1.37]).ravel()
    halves = np.resize([20.5, -20.5], len(scales))
    numbers = {"weights": 1, "bias": np.round(halves / scales), "scales": scales}
    network = Network(4, 64, 1, zero_point=0)
    network.conv(len(scales), (1, 1), zero_point=zero_point, **numbers)
    program, _ = run_exactly(network.model(), board, [[np.arange(-128, 128, dtype=np.int8)]])
    assert "Requantise" in assembly(program)


@pytest.mark.parametrize("board", [M4, M3, M0, RV32], ids=lambda board: board.processor.name)
def test_more_ram_is_never_slower_and_buys_speed(board):
    model = Network(5, 32, 16).conv(16, same=True).conv(16, (1, 1)).model()
    least, slow = run_exactly(model, board, least_ram=True)
    budgets = [round(least.ram_bytes * share) for share in (1, 1.1, 1.3, 2, 3, 8)]
    options = (Options(best_target(board), board, ram=ram) for ram in budgets)
    programs = [least, *(compile_model(model, each) for each in options)]
    assert all(more.cycles <= less.cycles for less, more in pairwise(programs))
    assert all(program.ram_bytes <= ram for program, ram in zip(programs[1:], budgets, strict=True))
    assert run_exactly(model, board, ram=budgets[-1])[1].cycles < 0.9 * slow.cycles


@on_each_core
@pytest.mark.parametrize("target", ["c", "best"])
def test_the_estimate_is_within_15_percent_of_the_count(board, target):
    network = Network(12, 14, 3).conv(8).pool().conv(8, depthwise=True, same=True).conv(12, (1, 1))
    model = network.pool(2, "AVERAGE_POOL_2D").dense(10).model()
    program, measured = run_exactly(
        model,
        board,
        None,
        board.flash_cache,
        target=best_target(board) if target == "best" else "c",
    )
    assert program.cycles == pytest.approx(measured.cycles, rel=0.15)


@on_each_core
@pytest.mark.parametrize("memory", ["flash", "ram"])
def test_kernels_shrink_to_fit(memory, board):
    model = Network(6, 34, 16).conv(16).conv(8).model()
    roomy = compile_model(model, Options(best_target(board), board, ram=PLENTY))
    limit = getattr(roomy, f"{memory}_bytes") - 200
    tight, _ = run_exactly(model, board, **{"ram": PLENTY, memory: limit})
    assert getattr(tight, f"{memory}_bytes") <= limit


@pytest.fixture(scope="module")
def residual():
    return zoo_model("tinymaix__mnist_resnet_q")


@pytest.mark.parametrize(
    ("made_for", "processor", "flags"),
    [
        (M4, "cortex-m4", "-O0"),
        (M4, "cortex-m4", "-O3 -flto -mfloat-abi=hard -mfpu=fpv4-sp-d16"),
        (M4, "cortex-m7", "-O2"),
        (M4, "cortex-m33", "-O2"),
        (M4, "cortex-m3", "-O2"),
        (M4, "cortex-m0plus", "-O0"),
        (M3, "cortex-m0plus", "-O3"),
        (M0, "cortex-m0plus", "-O3 -flto"),
        (M0, "cortex-m33", "-O2"),
        (M0, "rv32imc", "-O2"),
        (RV32, "rv32imc", "-O3 -flto"),
        (RV32, "cortex-m4", "-Os"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_one_output_serves_every_processor_and_every_build(residual, made_for, processor, flags):
    files = compile_model(residual, Options(best_target(made_for), made_for, ram=30_000)).files
    inputs, expected = cases(residual, read_graph(residual), 1)
    assert run_on_core(files, PROCESSORS[processor], inputs, flags.split()).outputs == expected


@pytest.mark.parametrize(
    ("board", "cpu", "language"),
    [
        (M4, "cortex-m33", "-xc -std=c99"),
        (M4, "cortex-m33+nodsp", "-xc++ -std=c++11"),
        (M3, "cortex-m33", "-xc++ -std=c++11"),
        (M3, "cortex-m23", "-xc -std=c99"),
        (M0, "cortex-m23", "-xc++ -std=c++11"),
    ],
    ids=lambda value: getattr(value, "name", value),
)
@pytest.mark.parametrize("assembler_is_told", [True, False])
def test_two_models_link_with_no_warning(board, cpu, language, assembler_is_told, tmp_path):
    """Some Arduino cores name no processor when they assemble."""
    for seed, name in enumerate(["model", "other"]):
        model = random_model(seed, ["conv", "dense"])
        write_files(tmp_path, compile_model(model, Options("cortex-m", board, name)).files)
    processor = f"-mcpu={cpu} -mthumb"
    for command in (
        f"{processor if assembler_is_told else ''} -c model_kernels.S other_kernels.S",
        f"{processor} model_kernels.o other_kernels.o {language} model.c other.c -fno-exceptions"
        " -nostartfiles -Wl,--entry=model_run,--fatal-warnings,--gc-sections",
    ):
        command = f"arm-none-eabi-gcc -Wall -Wextra -pedantic -Werror {command}"
        subprocess.run(command.split(), cwd=tmp_path, check=True)


@on_each_core
def test_the_assembly_names_its_variables(board):
    network = (
        Network(6, 16, 8).conv(8, same=True).conv(8, depthwise=True).pool(2, "AVERAGE_POOL_2D")
    )
    program = compile_model(
        network.dense(3).model(), Options(best_target(board), board, ram=PLENTY)
    )
    lines = re.findall(r"^ +(?!push|pop|mov r\d+, r\d+$)[a-z].*", assembly(program), re.MULTILINE)
    saving = re.compile(r"[ls]w (s\d+|ra), \d+\(sp\)")
    assert len(lines) > 300
    assert not [s for s in lines if re.search(r"\b[rats]\d+\b", s) and not saving.search(s)]


def test_the_m7_s_order_is_faster_on_it_than_the_m4_s():
    network = Network(6, 12, 16).conv(16, depthwise=True, same=True).conv(32, (1, 1))
    model = network.model()
    _, own = run_exactly(model, M7, least_ram=True)
    files = compile_model(model, Options("cortex-m", M4, least_ram=True)).files
    other = run_on_core(files, M7.processor, cases(model, read_graph(model), 1)[0])
    assert other.cycles > 1.25 * own.cycles


def test_the_m4_s_inner_loops_fit_an_stm32f4_s_cache():
    model = Network(3, 20, 64).conv(16, (1, 1)).conv(8, same=True).model()
    text = assembly(compile_model(model, Options("cortex-m", BOARDS["nucleo-f401re"])))
    loops = re.findall(r"^(\d+):(?=(.*?)bne \1b)", text, re.DOTALL | re.MULTILINE)
    innermost = [body for _, body in loops if "smlad" in body and "bne" not in body]
    assert innermost and max(map(wide_bytes, innermost)) <= 1024
