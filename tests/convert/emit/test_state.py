"""Models that keep state between runs, and recurrent ones that repeat within a run."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from convert.compiler import compile_model
from convert.graph.reference import Interpreter
from convert.plan.steps.loops import find_loops
from convert.program import Options
from convert.read import read_graph
from convert.targets import best_target
from host.inference.runner import BoardRunner
from host.inference.verify import check_virtual
from host.virtual import connect_virtual
from host.virtual.build import build_program
from kibinet.hardware.boards import BOARDS
from kibinet.model.file import Model, load_model
from tests.support.everywhere import RUNNERS, assert_exact_on
from tests.support.micro import Micro, sample_inputs
from tests.support.models.recurrent import lstm_model, streaming_model, unrolled_model
from tests.support.models.tflite import pack
from tests.support.native import cases, joined, run_native
from tests.support.shared import shared

STEPS, RESET_AT = 200, 120
REAL = (
    "wild/mww1__okay_nabu",
    "wild/mww2__okay_nabu",
    "zoo/esphome__vad",
    "zoo/tflm__trained_lstm_int8",
)

# Before each run, it starts one that `read` stops at its last call.
WITH_A_RESET = f"""
#include <stdio.h>
#include <string.h>
#include "model.h"
static int fail_at_the_end(void *context, int8_t *to, size_t count)
{{
    memset(to, 77, count);
    return (*(size_t *)context += count) == MODEL_INPUT_BYTES;
}}
int main(void)
{{
    static int8_t input[MODEL_INPUT_BYTES], output[MODEL_OUTPUT_BYTES];
    for (int step = 0; fread(input, sizeof input, 1, stdin); step++) {{
        size_t given = 0;
        if (step == {RESET_AT})
            model_reset();
        if (!model_run_stream(fail_at_the_end, &given, output))
            return 1;
        model_run(input, (void *)output);
        fwrite(output, 1, sizeof output, stdout);
    }}
    return 0;
}}
"""


def real_model(name):
    return load_model(shared(f"models/{name}.tflite"))


def with_inner_output(model):
    root = schema.ModelT.InitFromPackedBuf(model.data, 0)
    root.subgraphs[0].outputs = root.subgraphs[0].operators[-2].inputs[:1]
    del root.subgraphs[0].operators[-2:]
    return Model(model.name, pack(root))


def session(model, steps=STEPS, reset_at=RESET_AT):
    """Inputs, and TFLite Micro's outputs for them with one reset."""
    micro, inputs, outputs = Micro(model.data), sample_inputs(read_graph(model), steps), []
    for step, each in enumerate(inputs):
        if step == reset_at:
            micro.reset()
        outputs.append(micro.run(each))
    return inputs, outputs


def assert_exact_with_a_reset(model):
    inputs, outputs = session(model)
    program = compile_model(model, Options("c"))
    found = np.frombuffer(run_native(program.files, joined(*inputs), WITH_A_RESET), np.uint8)
    flip = 128 if program.graph.outputs[0].dtype == "uint8" else 0
    assert (found ^ flip).tobytes() == joined(*outputs)
    return inputs, outputs


@pytest.mark.parametrize("name", REAL)
def test_real_models_are_exact_over_200_steps_with_a_reset(name):
    assert_exact_with_a_reset(real_model(name))


@pytest.mark.parametrize("name", REAL[:2])
def test_a_wake_word_model_s_inner_values_are_exact_too(name):
    """On noise its one output hardly moves, so the layer before it is made the output."""
    model = with_inner_output(real_model(name))
    inputs, outputs = assert_exact_with_a_reset(model)
    assert len({joined(each) for each in outputs}) > 20
    assert_exact_on("cortex-m", model, joined(*inputs[:40]), joined(*outputs[:40]))


@pytest.mark.parametrize("make", [streaming_model, lstm_model])
@pytest.mark.parametrize("seed", range(4))
def test_random_models_with_state_are_exact_on_every_target(make, seed):
    model = make(seed)
    inputs, outputs = assert_exact_with_a_reset(model)
    assert joined(outputs[5]) != joined(Micro(model.data).run(inputs[5])), "the state must matter"
    for target in ("avr", "cortex-m"):
        assert_exact_on(target, model, joined(*inputs[:RESET_AT]), joined(*outputs[:RESET_AT]))


@pytest.mark.parametrize("make", [streaming_model, lstm_model])
def test_the_reference_keeps_state_as_tflite_micro_does(make):
    for model in map(make, range(30)):
        inputs, outputs = session(model, 20)
        interpreter = Interpreter(read_graph(model))
        assert joined(*map(interpreter.run, inputs)) == joined(*outputs), model.name


@pytest.mark.parametrize(
    ("name", "board", "steps"), [(REAL[1], "pico", STEPS), (REAL[3], "uno", 5)]
)
def test_state_on_a_virtual_board(name, board, steps):
    model = real_model(name)
    model = with_inner_output(model) if board == "pico" else model
    inputs, outputs = session(model, steps, reset_at=steps * 3 // 5)
    options = Options(best_target(BOARDS[board]), BOARDS[board], app="generic")
    program = compile_model(model, options)
    with connect_virtual(build_program(model, program)) as link:
        runner = BoardRunner(model, link)
        for step, (given, expected) in enumerate(zip(inputs, outputs, strict=True)):
            if step == steps * 3 // 5:
                runner.reset()
            assert runner.run(np.concatenate(given, axis=None)).tobytes() == joined(expected)


@pytest.mark.parametrize(
    "model", [streaming_model(1), lstm_model(1, 30), unrolled_model(12)], ids=lambda m: m.name
)
def test_check_follows_state_and_repeated_layers(model):
    program = compile_model(model, Options("avr", BOARDS["mega2560"], app="generic"))
    result = check_virtual(model, program)
    assert result.exact
    assert result.cycles < 2 * sum(layer.cycles for layer in result.layers), "one run is counted"
    assert len(result.layers) == len(program.layers) < 14


@pytest.mark.parametrize("sequences", [False, True])
def test_an_unrolled_cell_is_exact_on_every_target(sequences):
    model = unrolled_model(40, sequences)
    for target in RUNNERS:
        assert_exact_on(target, model, *cases(model, read_graph(model)))


@pytest.mark.parametrize("make", [unrolled_model, lambda steps: lstm_model(0, steps)])
@pytest.mark.parametrize("options", [Options("avr"), Options("cortex-m", ram=50_000)])
def test_code_weights_and_ram_do_not_grow_with_the_steps(make, options):
    short, long = (compile_model(make(steps), options) for steps in (40, 160))
    assert long.macs == 4 * short.macs
    assert long.flash_bytes <= short.flash_bytes + 200
    assert long.ram_bytes <= short.ram_bytes + 16


def test_a_wake_word_model_is_exact_on_the_avr():
    model = with_inner_output(real_model(REAL[1]))
    inputs, outputs = session(model, 30)
    assert_exact_on("avr", model, joined(*inputs), joined(*outputs))


def test_loops_give_back_what_they_were_made_from():
    items = [*"start", *"abcab" * 30, *"abx", *"y" * 50, *"end"]
    stretches = list(find_loops(items))
    assert [item for part, turns in stretches for item in items[part] * turns] == items
    assert sum(len(items[part]) for part, _ in stretches) < 20
