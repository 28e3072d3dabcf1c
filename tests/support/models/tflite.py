"""Write .tflite files by hand, with no TensorFlow."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.read.flatbuffer import OPTIONS
from kibinet.model.file import Model


def pack(model):
    builder = flatbuffers.Builder(1024)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


@dataclass(frozen=True)
class Handle:
    index: int
    shape: tuple
    scale: float | None
    zero_point: int

    @property
    def size(self):
        return int(np.prod(self.shape))


class Writer:
    """Tensors and operators go in as given, so a test can also write what is not valid."""

    def __init__(self):
        self.graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.root = schema.ModelT(
            version=3, operatorCodes=[], subgraphs=[self.graph], buffers=[schema.BufferT()]
        )
        self.kinds = []

    def tensor(self, shape, scale=None, zero_point=0, dtype="int8", name="", axis=0):
        tensor = schema.TensorT(
            shape=[int(length) for length in shape],
            type=getattr(schema.TensorType, dtype.upper()),
            name=name,
        )
        if scale is not None:
            scales = np.atleast_1d(np.float32(scale))
            tensor.quantization = schema.QuantizationParametersT(
                scale=scales, zeroPoint=[int(zero_point)] * len(scales), quantizedDimension=axis
            )
            scale = float(scales[0])
        self.graph.tensors.append(tensor)
        return Handle(len(self.graph.tensors) - 1, tuple(tensor.shape), scale, int(zero_point))

    def input(self, *arguments, **keywords):
        handle = self.tensor(*arguments, **keywords)
        self.graph.inputs.append(handle.index)
        return handle

    def constant(self, values, scale=None, zero_point=0, dtype="int8", axis=0):
        values = np.asarray(values, dtype)
        handle = self.tensor(values.shape, scale, zero_point, dtype, axis=axis)
        self.graph.tensors[-1].buffer = len(self.root.buffers)
        self.root.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
        return handle

    def indices(self, values):
        return self.constant(values, dtype="int32")

    def operator(self, kind, inputs, output, table=None, **options):
        """Append an operator, and return its output or outputs. None is an input left out."""
        if kind not in self.kinds:
            code = getattr(schema.BuiltinOperator, kind)
            self.kinds.append(kind)
            self.root.operatorCodes.append(
                schema.OperatorCodeT(deprecatedBuiltinCode=min(code, 127), builtinCode=code)
            )
        operator = schema.OperatorT(
            opcodeIndex=self.kinds.index(kind),
            inputs=[-1 if handle is None else handle.index for handle in inputs],
            outputs=[each.index for each in (output if isinstance(output, list) else [output])],
        )
        if table := table or OPTIONS.get(kind):
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, table)
            operator.builtinOptions = getattr(schema, f"{table}T")(**options)
        self.graph.operators.append(operator)
        return output

    def finish(self, *outputs, name="test.tflite"):
        self.graph.outputs = [handle.index for handle in outputs]
        return Model(name, pack(self.root))
