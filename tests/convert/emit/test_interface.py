"""The generated functions, as a user's program calls them."""

import numpy as np
import pytest

from convert.command.request import Request
from convert.compiler import compile_model
from convert.program import Options
from convert.read import read_graph
from kibinet.errors import KibinetError
from kibinet.heads import Values
from kibinet.model.card import Card
from tests.support.micro import Micro
from tests.support.models.graphs import random_model
from tests.support.models.networks import Network
from tests.support.native import cases, run_native

INCLUDES = '#include <stdio.h>\n#include "model.h"\n'
C_TYPES = {"int8": "int8_t", "uint8": "uint8_t", "float32": "float"}


def call_with_pointers(graph, function, types):
    ports = graph.inputs + graph.outputs
    names = [f"port{number}" for number in range(len(ports))]
    lines = [
        f"static {t} {n}[{p.tensor.size}];" for t, n, p in zip(types, names, ports, strict=True)
    ]
    inputs, outputs = names[: len(graph.inputs)], names[len(graph.inputs) :]
    lines += [f"if (!fread({name}, sizeof {name}, 1, stdin)) return 1;" for name in inputs]
    lines += [f"{function}({', '.join(names)});"]
    lines += [f"fwrite({name}, sizeof {name}, 1, stdout);" for name in outputs]
    return INCLUDES + "int main(void) {\n" + "\n".join(lines) + "\nreturn 0; }\n"


def first_model(wanted):
    for seed in range(2000):
        model = random_model(seed)
        graph = read_graph(model)
        if wanted([port.dtype for port in graph.inputs], [port.dtype for port in graph.outputs]):
            return model, graph
    raise AssertionError("no such model")


@pytest.mark.parametrize(
    "wanted",
    [
        lambda inputs, outputs: inputs == outputs == ["int8"],
        lambda inputs, outputs: inputs == ["int8"] * 2 and outputs == ["int8"] * 2,
        lambda inputs, outputs: inputs == outputs == ["uint8"],
        lambda inputs, outputs: inputs == outputs == ["float32"],
    ],
    ids=["int8", "several", "uint8", "float"],
)
def test_each_port_is_a_pointer_of_the_file_s_own_type(wanted):
    model, graph = first_model(wanted)
    rng = np.random.default_rng(0)
    inputs = []
    for port in graph.inputs:
        halves = rng.integers(-700, 700, port.shape)  # ties, and values out of range
        inputs.append(
            (halves / 2 * port.scale if port.dtype == "float32" else halves).astype(port.dtype)
        )
    types = [C_TYPES[port.dtype] for port in graph.inputs + graph.outputs]
    main = call_with_pointers(graph, "model_run_float" if "float" in types else "model_run", types)
    files = compile_model(model, Options("c")).files
    result = run_native(files, b"".join(values.tobytes() for values in inputs), main)
    assert result == b"".join(values.tobytes() for values in Micro(model.data).run_native(inputs))


def test_a_failed_read_stops_the_run_and_the_next_one_starts_clean():
    main = (
        INCLUDES
        + """
        static int calls;
        static int failing(void *context, int8_t *to, size_t count)
        {
            (void)context;
            while (count--)
                *to++ = 77;
            return ++calls == 5 ? -42 : 0;
        }
        static int from_stdin(void *file, int8_t *to, size_t count)
        {
            return fread(to, 1, count, (FILE *)file) != count;
        }
        int main(void)
        {
            int8_t output[MODEL_OUTPUT_BYTES];
            if (model_run_stream(failing, NULL, output) != -42 || calls != 5)
                return 1;
            if (model_run_stream(from_stdin, stdin, output) || getchar() != EOF)
                return 2;
            return !fwrite(output, sizeof output, 1, stdout);
        }
    """
    )
    # The stride never reaches the last row, which must be read all the same.
    model = Network(8, 8, 3).conv(4, stride=2).dense(3).model()
    inputs, expected = cases(model, read_graph(model), count=1)
    assert run_native(compile_model(model, Options("c")).files, inputs, main) == expected


def test_names_and_labels_stay_text():
    labels = ('*/ #error "', "??/\n\\", "Straße 止まれ", "\x001", "/* %s")
    network = Network(4)
    network.graph.tensors[0].name = "*/ #error input \\"
    network.dense(len(labels)).graph.tensors[-1].name = "*/\n#error output ??/"
    model = network.finish(network.last, name="*/ #error.tflite").with_card(
        Card("t", head=Values(labels))
    )
    main = (
        INCLUDES
        + """
        int main(void)
        {
            static const char labels[MODEL_LABEL_COUNT][32] = MODEL_LABELS;
            return !fwrite(labels, sizeof labels, 1, stdout);
        }
    """
    )
    result = run_native(compile_model(model, Options("c")).files, main=main)
    assert result == b"".join(label.encode().ljust(32, b"\0") for label in labels)


@pytest.mark.parametrize("name", ["", "9lives", "my-model", "a b", "../up", "modèle"])
def test_a_name_that_c_cannot_use_is_refused(name):
    with pytest.raises(KibinetError, match="cannot name C files"):
        Request("asl", name=name)


@pytest.mark.parametrize("target", ["c", "avr"])
def test_the_same_model_always_gives_the_same_files(target):
    model = Network(12, 12, 2).conv(6, same=True).pool().conv(4).dense(5).model()
    assert (
        compile_model(model, Options(target)).files == compile_model(model, Options(target)).files
    )
