"""A new kind of front end is one class, its templates and a line in a list."""

from dataclasses import dataclass, fields, replace
from itertools import product

import numpy as np
from jinja2 import ChoiceLoader, DictLoader

from convert.compiler import compile_chain
from convert.program import Options
from convert.targets.render import ENVIRONMENT
from host.inference.board_fit import inspect
from host.inference.runner import HostRunner
from kibinet.chain import FrontEnd, FrontEndCode
from kibinet.frontends import FRONT_ENDS
from kibinet.hardware.boards import BOARDS
from kibinet.heads import HEADS
from kibinet.model.card import Card
from tests.support.models.toy_models import stripe_model
from tests.support.native import run_native

TEMPLATES = {
    "reversed.h.j2": """
{{ head_c.declarations() }}
void {{ api }}_{{ head.verb }}(const uint8_t *bytes, {{ head.result_type }} *result);
""",
    "reversed.c.j2": """
{{ head_c.decide() }}

static int feed(void *context, int8_t *to, size_t count)
{
    const uint8_t **end = (const uint8_t **)context;
    while (count--)
        *to++ = (int8_t)(*--*end - 128);
    return 0;
}

void {{ api }}_{{ head.verb }}(const uint8_t *bytes, {{ head.result_type }} *result)
{
    int8_t output[{{ network.output_bytes }}];
    bytes += {{ network.inputs[0].size }};
    decide({{ name }}_run_stream(feed, &bytes, output), output, result);
}
""",
}
MAIN = """
#include <stdio.h>
#include "model.h"
int main(void)
{
    uint8_t bytes[MODEL_INPUT_BYTES];
    model_answer answer;
    if (!fread(bytes, sizeof bytes, 1, stdin))
        return 1;
    model_classify(bytes, &answer);
    putchar(answer.index);
    return 0;
}
"""


@dataclass(frozen=True)
class Reversed(FrontEnd):
    kind = "reversed"
    full_scale: int

    def prepare(self, raw):
        return raw[::-1] / self.full_scale

    def code(self, network):
        return FrontEndCode("reversed.h.j2", "reversed.c.j2", "reversed", flash_bytes=100)

    def describe(self):
        return ["Reverse the bytes."]


def test_a_new_front_end_is_stored_compiled_and_described(monkeypatch):
    monkeypatch.setattr("kibinet.model.card.FRONT_ENDS", (*FRONT_ENDS, Reversed))
    loader = ChoiceLoader([DictLoader(TEMPLATES), ENVIRONMENT.loader])
    monkeypatch.setattr(ENVIRONMENT, "loader", loader)
    model = stripe_model().with_card(replace(stripe_model().card, front_end=Reversed(255)))
    assert model.card.front_end == Reversed(255)

    raw, runner = np.uint8([0, 255, 0, 0, 0, 0, 0]), HostRunner(model)
    on_host = runner.run(runner.quantise(model.card.front_end.prepare(raw)))
    program = compile_chain(model, Options("c"))
    assert list(run_native(program.files, raw.tobytes(), MAIN)) == [on_host.argmax()] == [5]
    assert program.frames.flash_bytes > program.flash_bytes + 100
    assert inspect(model, [BOARDS["uno"]]).expects == ["Reverse the bytes."]


def test_no_two_parts_of_a_card_store_a_field_under_one_name():
    for kinds in product([Card], FRONT_ENDS, HEADS):
        names = [field.name for kind in kinds for field in fields(kind)]
        assert len({"format", *names}) == len(names) + 1
