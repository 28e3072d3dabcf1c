"""The real TFLite Micro, which defines what "exact" means. It exists for Linux x86-64 only."""

import os
from copy import copy
from importlib import import_module
from importlib.util import find_spec
from itertools import groupby

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from convert.graph import reference
from convert.read import read_graph
from convert.read.flatbuffer import KINDS
from kibinet.model.file import Model
from tests.support.models.tflite import pack

ARENA_BYTES = 8 << 20
# LiteRT's reference kernels decide these: TFLite Micro has no int8 kernel for them, or a wrong one.
BY_LITERT = {"RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "GELU", "EXP", "LOG", "POW", "SELECT", "TILE"}
BY_LITERT |= {"SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND", "FILL", "GATHER", "REDUCE_PROD"}


def has_micro():
    if find_spec("tflite_micro") is None and os.environ.get("CI"):
        pytest.fail("TFLite Micro is missing, and CI must compare with it")
    return find_spec("tflite_micro") is not None


class Micro:
    """`Micro(data).run(inputs)` is what `reference.run` and the compiled code must give.

    Where there is no TFLite Micro, the reference interpreter stands in for it.
    """

    def __new__(cls, data):
        return super().__new__(cls) if has_micro() else _StandIn(read_graph(Model("model", data)))

    def __init__(self, data):
        self.model = _loadable(data)
        self.graph = self.model.subgraphs[0]
        self.reset()

    def reset(self):
        runs = groupby(self.graph.operators, lambda op: _kind(self.model, op) in BY_LITERT)
        self.stretches = [_Stretch(self.model, list(ops), by_litert) for by_litert, ops in runs]

    def run_native(self, inputs):
        """Inputs and outputs have the types that the file declares."""
        values = dict(zip(self.graph.inputs, inputs, strict=True))
        for stretch in self.stretches:
            values |= stretch.run(values)
        return [values[index] for index in self.graph.outputs]

    def run(self, inputs):
        """Inputs and outputs are int8, even where the file's edges are uint8 or float."""
        given = [self._from_int8(*pair) for pair in zip(self.graph.inputs, inputs, strict=True)]
        outputs = self.run_native(given)
        return [self._to_int8(*pair) for pair in zip(self.graph.outputs, outputs, strict=True)]

    def _from_int8(self, index, values):
        kind = self.graph.tensors[index].type
        if kind == schema.TensorType.INT32:  # tokens
            return values.reshape(-1).view(np.int32)
        if kind == schema.TensorType.FLOAT32:
            edge = next(op.outputs[0] for op in self.graph.operators if index in op.inputs)
            scale, zero_point = self._quantisation(edge)
            return (values.astype(np.float32) - zero_point) * scale
        return values.view(np.uint8) ^ 128 if kind == schema.TensorType.UINT8 else values

    def _to_int8(self, index, values):
        if values.dtype == np.float32:
            edge = next(op.inputs[0] for op in self.graph.operators if index in op.outputs)
            scale, zero_point = self._quantisation(edge)
            return (np.round(values / scale) + zero_point).astype(np.int8)
        if values.dtype.itemsize > 1:  # the index from ARG_MAX
            return values.astype(np.int8)
        return (values ^ 128).view(np.int8) if values.dtype == np.uint8 else values

    def _quantisation(self, index):
        quantisation = self.graph.tensors[index].quantization
        return np.float32(quantisation.scale[0]), int(quantisation.zeroPoint[0])


class _StandIn(reference.Interpreter):
    def run_native(self, inputs):
        given = map(self._to_int8, self.graph.inputs, inputs)
        return list(map(self._from_int8, self.graph.outputs, self.run(list(given))))

    @staticmethod
    def _to_int8(port, values):
        if port.dtype == "float32":
            steps = values / np.float32(port.scale)
            levels = np.trunc(steps + np.copysign(0.5, steps)) + port.tensor.zero_point
            return levels.clip(-128, 127).astype(np.int8)
        return (values ^ 128).view(np.int8) if port.dtype == "uint8" else values

    @staticmethod
    def _from_int8(port, values):
        if port.dtype == "float32":
            return (values.astype(np.float32) - port.tensor.zero_point) * np.float32(port.scale)
        return values.view(np.uint8) ^ 128 if port.dtype == "uint8" else values


class _Stretch:
    """Operators that follow each other, as a model of their own in one of the two runtimes."""

    def __init__(self, model, operators, by_litert):
        whole = model.subgraphs[0]
        written = [index for op in operators for index in op.outputs]
        others = [op for op in whole.operators if op not in operators]
        given = {*whole.inputs, *(index for op in others for index in op.outputs)}
        wanted = {*whole.outputs, *(index for op in others for index in op.inputs)}
        self.graph = graph = copy(whole)
        graph.operators = operators
        graph.inputs = sorted(given & {index for op in operators for index in op.inputs})
        graph.outputs = [index for index in written if index in wanted] or written[-1:]
        part = copy(model)
        part.subgraphs, part.signatureDefs = [graph, *model.subgraphs[1:]], None
        if by_litert:
            self.litert = litert_reference(pack(part))
        else:
            runtime = import_module("tflite_micro.python.tflite_micro.runtime")
            self.litert = None
            self.micro = runtime.Interpreter.from_bytes(pack(part), arena_size=ARENA_BYTES)

    def run(self, values):
        graph = self.graph
        inputs = [
            np.ascontiguousarray(values[i]).reshape(graph.tensors[i].shape) for i in graph.inputs
        ]
        if self.litert:
            for index, array in zip(graph.inputs, inputs, strict=True):
                self.litert.set_tensor(index, array)
            self.litert.invoke()
            return {index: self.litert.get_tensor(index) for index in graph.outputs}
        for number, array in enumerate(inputs):
            self.micro.set_input(array, number)
        self.micro.invoke()
        return {index: self.micro.get_output(n).copy() for n, index in enumerate(graph.outputs)}


def litert_reference(data):
    """An interpreter with LiteRT's reference kernels, in which every tensor can be read."""
    litert = Interpreter(
        model_content=data,
        experimental_op_resolver_type=OpResolverType.BUILTIN_REF,
        experimental_preserve_all_tensors=True,
    )
    litert.allocate_tensors()
    return litert


def _kind(model, operator):
    code = model.operatorCodes[operator.opcodeIndex]
    return KINDS[max(code.builtinCode, code.deprecatedBuiltinCode)]


def _loadable(data):
    """The model with no DENSIFY and no open lengths, which LiteRT fills in."""
    model = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = model.subgraphs[0]
    for op in graph.operators:
        op.inputs, op.outputs = ([] if x is None else list(x) for x in (op.inputs, op.outputs))
    sparse = [op for op in graph.operators if _kind(model, op) == "DENSIFY"]
    batch_varies = any(
        _kind(model, op) in ("SPACE_TO_BATCH_ND", "REDUCE_PROD") for op in graph.operators
    )
    open_lengths = [
        index
        for index, tensor in enumerate(graph.tensors)
        if tensor.shapeSignature is not None
        and -1 in tensor.shapeSignature[0 if batch_varies else 1 :]
    ]
    if sparse or open_lengths:
        litert = litert_reference(data)
        litert.invoke()
        for index in open_lengths:
            graph.tensors[index].shape = list(litert.get_tensor(index).shape)
        for op in sparse:
            graph.operators.remove(op)
            graph.tensors[op.outputs[0]].buffer = len(model.buffers)
            dense = litert.get_tensor(op.outputs[0])
            model.buffers.append(schema.BufferT(data=dense.reshape(-1).view(np.uint8)))
    return model


def sample_inputs(graph, count=4, seed=0):
    """Lists of int8 inputs: all lowest, all highest, a mix of the two, then random ones."""
    rng = np.random.default_rng(seed)
    makers = [
        lambda shape: np.full(shape, -128),
        lambda shape: np.full(shape, 127),
        lambda shape: rng.choice([-128, 127], shape),
    ]
    makers += [lambda shape: rng.integers(-128, 128, shape)] * (count - len(makers))
    shapes = [x.tensor.shape if x.int8.tokens else x.shape for x in graph.inputs]
    return [[make(shape).astype(np.int8) for shape in shapes] for make in makers[-count:]]
