"""Float models written by hand, and their int8 forms run on real numbers."""

import subprocess

import numpy as np

from convert.compiler import compile_model
from convert.graph import reference
from convert.program import Options
from convert.quantise.float_model import plain_float
from convert.quantise.float_model.run import FloatModel
from convert.read import read_graph, read_source
from kibinet.model.linear import scaled
from tests.support.models.tflite import Writer


def float_chain(*weights, activation=None, bias=0, shape=None, first=()):
    """Dense layers, after any `first` operators with a constant, such as ("MUL", [2])."""
    file = Writer()
    tensor = file.input(shape or (1, weights[0].shape[1]), dtype="float32")
    for kind, values in first:
        inputs = [tensor, file.constant(values, dtype="float32")]
        tensor = file.operator(kind, inputs, file.tensor(tensor.shape, dtype="float32"))
    for index, each in enumerate(weights):
        offsets = np.zeros(len(each)) + (0 if index else bias)
        inputs = [tensor, *(file.constant(values, dtype="float32") for values in (each, offsets))]
        output = file.tensor((1, len(each)), dtype="float32", name=f"net/layer{index}/MatMul")
        tensor = file.operator("FULLY_CONNECTED", inputs, output)
    if activation:
        options = {"beta": 1.0} if activation == "SOFTMAX" else {}
        output = file.tensor(tensor.shape, dtype="float32")
        tensor = file.operator(activation, [tensor], output, **options)
    return file.finish(tensor)


def float_outputs(model, samples):
    original = FloatModel(plain_float(read_source(model)))
    return np.array([original.run([each]) for each in samples])


def int8_outputs(model, samples):
    """From raw values, by the model's card."""
    graph = read_graph(model)
    (source,), (result,) = graph.inputs, graph.outputs
    values = scaled(np.float32(samples), model.card.scaling if model.card else ())
    levels = source.int8.quantise(values)
    outputs = np.array([reference.run(graph, [each])[0].ravel() for each in levels])
    return (outputs.astype(float) - result.tensor.zero_point) * result.scale


def run_float(model, samples, folder):
    """What the compiled `model_run_float` gives for each sample."""
    graph = read_graph(model)
    inputs, outputs = graph.inputs[0].int8.size, graph.outputs[0].int8.size
    main = f"""#include <stdio.h>
        #include "model.h"
        int main(void) {{
            float input[{inputs}], output[{outputs}];
            while (fread(input, sizeof input, 1, stdin)) {{
                model_run_float(input, output);
                fwrite(output, sizeof output, 1, stdout);
            }}
        }}"""
    for name, text in {**compile_model(model, Options("c")).files, "main.c": main}.items():
        (folder / name).write_text(text)
    build = ["gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "main.c", "model.c", "-o", "main"]
    subprocess.run(build, cwd=folder, check=True)
    run = subprocess.run(folder / "main", input=np.float32(samples).tobytes(), capture_output=True)
    return np.frombuffer(run.stdout, np.float32).reshape(-1, outputs)
