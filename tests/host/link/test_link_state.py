"""A model's state advances once for each input, whatever happens on the line."""

import random
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from convert.compiler import compile_model
from convert.program import Options
from host.inference.runner import BoardRunner
from host.link import Link, LinkError
from host.virtual.build import build_program
from kibinet.hardware.boards import BOARDS
from tests.support.boards.faulty_line import DAMAGES, FaultyLine
from tests.support.models.toy_models import mixing_model

INPUTS, OUTPUTS = 300, 4
# Each output is a running sum of every fourth input. It is scribbled on before the input is whole.
SUMS = {
    "model.h": f"""
#define MODEL_INPUT_BYTES {INPUTS}
#define MODEL_STATE_BYTES {OUTPUTS}
int model_run_stream(int (*)(void *, int8_t *, size_t), void *, int8_t *);
void model_reset(void);
""",
    "model.c": f"""
#include <stdint.h>
#include <string.h>
static int8_t sums[{OUTPUTS}];
void model_reset(void) {{ memset(sums, 0, sizeof sums); }}
int model_run_stream(int (*read)(void *, int8_t *, size_t), void *context, int8_t *output)
{{
    memcpy(output, sums, sizeof sums);
    for (int at = 0; at < {INPUTS}; at++) {{
        int8_t value;
        if (read(context, &value, 1))
            return 1;
        output[at % {OUTPUTS}] += value;
    }}
    memcpy(sums, output, sizeof sums);
    return 0;
}}
""",
}


@cache
def summing():
    model = mixing_model(INPUTS, OUTPUTS)
    program = compile_model(model, Options("avr", BOARDS["uno"], app="generic"))
    return model, build_program(model, replace(program, files=SUMS))


@pytest.fixture
def runner():
    model, firmware = summing()
    with FaultyLine(firmware) as line:
        link = Link(line, line.clock)
        link.refresh()
        yield BoardRunner(model, link)


def test_no_fault_advances_the_state_twice_or_loses_an_input(runner):
    chance, line = random.Random(2), runner.link.port
    inputs = np.random.default_rng(0).integers(-128, 128, (400, INPUTS), np.int8)
    sums = np.zeros(OUTPUTS, np.int8)
    for turn, values in enumerate(inputs):
        if turn == 100:
            runner.reset()
            sums[:] = 0
        direction = chance.choice(["out", "in"])
        after = chance.randrange(306 if direction == "out" else 12)
        line.plan(direction, chance.choice(DAMAGES), after, chance)
        sums += values.reshape(-1, OUTPUTS).sum(0, np.int8)
        assert runner.run(values).tolist() == sums.tolist(), turn
    assert runner.link.faults > 200


def test_a_board_that_restarts_says_so_until_the_state_is_reset(runner):
    ones = np.ones(INPUTS, np.int8)
    first = runner.run(ones).tolist()
    runner.link.port.reset()
    for _ in range(2):
        with pytest.raises(LinkError, match="has restarted"):
            runner.run(ones)
    runner.reset()
    assert runner.run(ones).tolist() == first
