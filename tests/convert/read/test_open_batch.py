"""The forms that TensorFlow writes when the batch size is open. TFLite Micro cannot run them, so
each is held to what it makes of the same model with a batch of 1."""

import numpy as np
import pytest
from ai_edge_litert.schema_py_generated import Padding

from convert.graph import reference
from convert.read import read_graph
from kibinet.errors import KibinetError
from kibinet.model.file import Model
from tests.support.micro import Micro, sample_inputs
from tests.support.models.mutations import damage_fields
from tests.support.models.tflite import Writer

PLAIN = {"strideH": 1, "strideW": 1}


def opened(file, output):
    for tensor in file.graph.tensors:
        if not tensor.buffer:
            tensor.shapeSignature = [-1, *tensor.shape[1:]]
    return file.finish(output)


def weights(file, *shape):
    return file.constant(np.random.default_rng(0).integers(-127, 128, shape), 0.002)


def dense_on_a_series(open_batch):
    file = Writer()
    steps = 1 if open_batch else 6
    source = file.input((1, 6, 4), 0.1)
    rows = file.operator("RESHAPE", [source], file.tensor((1, 1) if open_batch else (6, 4), 0.1))
    inputs = [rows, weights(file, 5, 4), None]
    dense = file.operator("FULLY_CONNECTED", inputs, file.tensor((steps, 5), 0.05))
    bent = file.operator("TANH", [dense], file.tensor((steps, 5), 1 / 128))
    output = file.operator("RESHAPE", [bent], file.tensor((1, 6, 5), 1 / 128))
    return opened(file, output) if open_batch else file.finish(output)


def dilated_image(open_batch):
    file = Writer()
    source, output = file.input((1, 11, 7, 2), 0.1, 9), file.tensor((1, 11, 7, 3), 0.1)
    kernel = weights(file, 3, 3, 2, 2)
    if not open_batch:
        dilation = {"dilationHFactor": 2, "dilationWFactor": 3}
        return file.finish(file.operator("CONV_2D", [source, kernel], output, **PLAIN, **dilation))
    inputs = [source, file.indices([2, 3]), file.indices([[2, 3], [1, 4]])]
    spread = file.operator("SPACE_TO_BATCH_ND", inputs, file.tensor((1, 8, 4, 2), 0.1, 9))
    conv = file.tensor((1, 6, 3, 3), 0.1)
    file.operator("CONV_2D", [spread, kernel], conv, padding=Padding.VALID, **PLAIN)
    inputs = [conv, file.indices([2, 3]), file.indices([[0, 1], [0, 2]])]
    return opened(file, file.operator("BATCH_TO_SPACE_ND", inputs, output))


def dilated_series(open_batch):
    file = Writer()
    kernel = weights(file, 3, 1, 3, 2)
    if not open_batch:
        inputs, output = (
            [file.input((1, 1, 12, 2), 0.1, 9), kernel],
            file.tensor((1, 1, 12, 3), 0.1),
        )
        return file.finish(file.operator("CONV_2D", inputs, output, **PLAIN, dilationWFactor=4))
    inputs = [file.input((1, 12, 2), 0.1, 9), file.indices([4]), file.indices([[4, 4]])]
    spread = file.operator("SPACE_TO_BATCH_ND", inputs, file.tensor((1, 5, 2), 0.1, 9))
    image = file.operator("EXPAND_DIMS", [spread], file.tensor((1, 1, 5, 2), 0.1, 9))
    conv = file.tensor((1, 1, 3, 3), 0.1)
    file.operator("CONV_2D", [image, kernel], conv, padding=Padding.VALID, **PLAIN)
    series = file.operator("RESHAPE", [conv], file.tensor((1, 3, 3), 0.1))
    inputs = [series, file.indices([4]), file.indices([[0, 0]])]
    return opened(file, file.operator("BATCH_TO_SPACE_ND", inputs, file.tensor((1, 12, 3), 0.1)))


FORMS = [dense_on_a_series, dilated_image, dilated_series]


@pytest.mark.parametrize("build", FORMS)
def test_same_bytes_as_with_a_batch_of_one(build):
    graph, micro = read_graph(build(open_batch=True)), Micro(build(open_batch=False).data)
    for inputs in sample_inputs(graph):
        assert reference.run(graph, inputs)[0].tobytes() == micro.run(inputs)[0].tobytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("build", FORMS)
def test_damage_gives_a_result_or_a_refusal(build):
    data, rng, refused = build(open_batch=True).data, np.random.default_rng(0), 0
    for _ in range(400):
        try:
            graph = read_graph(Model("", damage_fields(data, rng)))
            reference.run(graph, sample_inputs(graph, 1)[0])
        except KibinetError:
            refused += 1
    assert 0 < refused < 400
