"""ONNX files, as PyTorch exports them."""

import socket

import numpy as np
import pytest

from convert.containers.onnx import onnx_file
from convert.quantise.pipeline import quantise
from convert.read import read_graph
from kibinet.errors import KibinetError
from kibinet.model.file import Model
from kibinet.model.overrides import NO_OVERRIDES
from kibinet.system.isolated import answer_to
from tests.support.models.floats import int8_outputs
from tests.support.models.mutations import damage_bytes

onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
node = onnx.helper.make_node


def network(*sides):
    """Conv, ReLU, MaxPool, `x.view(x.size(0), -1)` and Linear, with an open batch."""
    rng, ones = np.random.default_rng(0), [1] * len(sides)
    features = 4 * int(np.prod(np.array(sides) // 2))
    shapes = {"w": (4, 3, *[3] * len(sides)), "b": (4,), "fc": (5, features), "fb": (5,)}
    weights = {name: rng.normal(0, 0.2, shape).astype(np.float32) for name, shape in shapes.items()}
    weights |= {"first": np.array([0]), "rest": np.array([-1])}
    nodes = [
        node("Conv", ["input", "w", "b"], ["conv"], kernel_shape=[3] * len(sides), pads=ones * 2),
        node("Relu", ["conv"], ["relu"]),
        node(
            "MaxPool", ["relu"], ["pool"], kernel_shape=[2] * len(sides), strides=[2] * len(sides)
        ),
        node("Shape", ["pool"], ["shape"]),
        node("Gather", ["shape", "first"], ["batch"]),
        node("Concat", ["batch", "rest"], ["flat_shape"], axis=0),
        node("Reshape", ["pool", "flat_shape"], ["flat"]),
        node("Gemm", ["flat", "fc", "fb"], ["output"], transB=1),
    ]
    ports = (
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])]
        for name, shape in (("input", (3, *sides)), ("output", (5,)))
    )
    constants = [onnx.numpy_helper.from_array(values, name) for name, values in weights.items()]
    graph = onnx.helper.make_graph(nodes, "main_graph", *ports, constants)
    versions = {"opset_imports": [onnx.helper.make_opsetid("", 17)], "ir_version": 8}
    return onnx.helper.make_model(graph, **versions).SerializeToString()


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))


@pytest.mark.parametrize("sides", [(8, 6), (12,)], ids=["picture", "series"])
def test_it_takes_its_channels_last_and_answers_as_onnx_does(tmp_path, sides):
    path, data = tmp_path / "m.onnx", network(*sides)
    path.write_bytes(data)
    samples = np.random.default_rng(1).random((20, *sides, 3), np.float32)
    np.save(tmp_path / "x.npy", samples)
    exported = Model("", onnx_file.export(path, NO_OVERRIDES, ()).data)
    model = quantise(exported, [tmp_path / "x.npy"]).model
    (wanted,) = runtime.InferenceSession(data).run(None, {"input": np.moveaxis(samples, -1, 1)})
    assert read_graph(model).inputs[0].shape == (1, *sides, 3)
    np.testing.assert_allclose(int8_outputs(model, samples), wanted, atol=0.03 * np.ptp(wanted))
    assert path.read_bytes() == data


def test_mutations_give_a_result_or_a_refusal(tmp_path):
    data, rng, path = network(2), np.random.default_rng(0), tmp_path / "m.onnx"
    outcomes = set()
    for _ in range(15):
        path.write_bytes(damage_bytes(data, rng))
        answer = answer_to(onnx_file.export, (path, NO_OVERRIDES, ()))
        outcomes.add("refused" if isinstance(answer, KibinetError) else answer.data[4:8].decode())
    assert outcomes == {"refused", "TFL3"}


def weights(*shape):
    return np.random.default_rng(shape).normal(0, 0.4, shape).astype(np.float32)


def chain(shape, *steps):
    """Each step is a kind, its other inputs, and perhaps its attributes. "x" is the last result."""
    nodes, constants = [], []
    for at, (kind, *others) in enumerate(steps):
        attributes = others.pop() if others and isinstance(others[-1], dict) else {}
        names = [f"t{at}"]
        for other in others:
            if isinstance(other, str):
                names.append(other and f"t{at}")
            else:
                names.append(f"c{len(constants)}")
                values = np.float32(other) if isinstance(other, float) else np.asarray(other)
                constants.append(onnx.numpy_helper.from_array(np.asarray(values), names[-1]))
        nodes.append(node(kind, names, [f"t{at + 1}"], **attributes))
    describe, real = onnx.helper.make_tensor_value_info, onnx.TensorProto.FLOAT
    ports = [describe("t0", real, (1, *shape))], [describe(f"t{len(steps)}", real, None)]
    graph = onnx.helper.make_graph(nodes, "chain", *ports, constants)
    versions = {"opset_imports": [onnx.helper.make_opsetid("", 17)], "ir_version": 8}
    return onnx.helper.make_model(graph, **versions).SerializeToString()


def window(size, stride, pad, **others):
    return {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [pad] * 4, **others}


CHAINS = {
    "pictures": [
        (3, 12, 10),
        ("Conv", weights(4, 3, 3, 3), window(3, 2, 1)),
        ("MaxPool", window(3, 2, 1, ceil_mode=1)),  # of negative values too
        ("PRelu", weights(4, 1, 1)),
        ("BatchNormalization", *[weights(4)] * 3, abs(weights(4)) + 1),
        ("Conv", weights(8, 1, 3, 3), weights(8), window(3, 1, 2, group=4, dilations=[2, 2])),
        ("HardSwish",),
        ("ConvTranspose", weights(8, 4, 3, 3), window(3, 2, 1, output_padding=[1, 1])),
        ("AveragePool", window(3, 2, 1)),
        ("Pad", [0, 0, 1, 0, 0, 0, 0, 2], {"mode": "reflect"}),
        ("Resize", "", np.float32([1, 1, 2, 2]), {"mode": "linear"}),
        ("Concat", "x", {"axis": 1}),
        ("Slice", [1], [7], [1]),
        ("ReduceMean", {"axes": [2], "keepdims": 0}),
        ("Softmax", {"axis": 1}),
    ],
    "channels last already": [
        (6, 6, 3),
        ("Transpose", {"perm": [0, 3, 1, 2]}),
        ("Conv", weights(8, 3, 1, 1)),
        ("Clip", 0.0, 6.0),
        ("DepthToSpace", {"blocksize": 2, "mode": "CRD"}),
        ("Flatten",),
    ],
    "series": [
        (5, 3),
        ("Transpose", {"perm": [1, 0, 2]}),
        (
            "GRU",
            weights(2, 12, 3),
            weights(2, 12, 4),
            weights(2, 24),
            {"hidden_size": 4, "direction": "bidirectional", "linear_before_reset": 1},
        ),
        ("Transpose", {"perm": [0, 2, 1, 3]}),
        ("Reshape", [0, 0, -1]),
        ("RNN", weights(1, 6, 8), weights(1, 6, 6), {"hidden_size": 6}),
        ("Reshape", [1, 5, 6]),
        ("LayerNormalization", weights(6), weights(6)),
        ("MatMul", weights(6, 4)),
        ("Erf",),
        ("Gather", -1, {"axis": 1}),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_operators_answer_as_onnx_does(tmp_path, name):
    (tmp_path / "m.onnx").write_bytes(data := chain(*CHAINS[name]))
    shape, moves = CHAINS[name][0], name == "pictures"
    given = np.random.default_rng(0).uniform(-1, 1, (30, 1, *shape)).astype(np.float32)
    session = runtime.InferenceSession(data)
    wanted = np.array([session.run(None, {"t0": each})[0][0] for each in given])
    if moves:
        given, wanted = np.moveaxis(given, 2, -1), np.moveaxis(wanted, 1, -1)
    np.save(tmp_path / "x.npy", given[:, 0])
    exported = Model("", onnx_file.export(tmp_path / "m.onnx", NO_OVERRIDES, ()).data)
    errors = int8_outputs(quantise(exported, [tmp_path / "x.npy"]).model, given)
    assert np.std(errors - wanted.reshape(30, -1)) < 0.1 * wanted.std()


def test_an_operator_that_is_not_read_is_named(tmp_path):
    (tmp_path / "m.onnx").write_bytes(chain((4,), ("CumSum", 1)))
    with pytest.raises(KibinetError, match="does not read: 'CumSum'"):
        onnx_file.export(tmp_path / "m.onnx", NO_OVERRIDES, ())
