"""An ONNX model that was quantised with QuantizeLinear and DequantizeLinear, in float again."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

FUSES_RELU = ("Conv", "ConvTranspose", "Gemm", "MatMul", "Add", "BatchNormalization")


def dequantise(graph: Any) -> None:
    """In place. Weights keep their rounded values, and computed tensors are no longer rounded."""
    stored = {each.name: each for each in graph.initializer}
    constants = (node for node in graph.node if node.op_type == "Constant")
    stored |= {node.output[0]: node.attribute[0].t for node in constants}
    writers = {output: node.op_type for node in graph.node for output in node.output}

    def store(name: str, values: Any) -> str:
        stored[name] = numpy_helper.from_array(np.asarray(values, np.float32), name)
        graph.initializer.append(stored[name])
        return name

    for node in [each for each in graph.node if each.op_type.lower().endswith("quantizelinear")]:
        given, result = node.input[0], node.output[0]
        scale, *rest = (numpy_helper.to_array(stored[name]) for name in node.input[1:] if name)
        zero_point = rest[0] if rest else np.uint8(0)
        kind, inputs = "Identity", [given]
        if given in stored:
            values = numpy_helper.to_array(stored[given])
            if values.dtype.kind != "f":
                axis = next((each.i for each in node.attribute if each.name == "axis"), 1)
                along = [-1 if at == axis % values.ndim else 1 for at in range(values.ndim)]
                shape = along if scale.size > 1 else []
                values = (values.astype(float) - zero_point.reshape(shape)) * scale.reshape(shape)
            store(result, values)
            graph.node.remove(node)
            continue
        if node.op_type == "QuantizeLinear" and writers.get(given) in FUSES_RELU:
            # A quantiser leaves out a ReLU that the range of the result already applies.
            ends = np.iinfo(zero_point.dtype)
            if (zero_point == ends.min).all():
                kind = "Relu"
                if np.allclose(scale * (ends.max - ends.min), 6, rtol=1e-3):
                    kind, inputs = "Clip", [given, store(f"{result}_0", 0), store(f"{result}_6", 6)]
        node.CopyFrom(helper.make_node(kind, inputs, [result]))
