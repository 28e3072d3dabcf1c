"""Parse a .tflite file, believing none of its counts, indices or offsets."""

import struct
from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convert.read import limits
from convert.read.flatbuffer.sparse import densify
from convert.read.source import Operand, Operator, Source
from kibinet.errors import KibinetError

ABSENT = -1  # the index of an optional input that is left out
NUMBER_TYPES = {"bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32"}

OPTIONS = {
    "ADD": "AddOptions",
    "ARG_MAX": "ArgMaxOptions",
    "AVERAGE_POOL_2D": "Pool2DOptions",
    "BATCH_MATMUL": "BatchMatMulOptions",
    "CALL_ONCE": "CallOnceOptions",
    "CONCATENATION": "ConcatenationOptions",
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "DIV": "DivOptions",
    "FULLY_CONNECTED": "FullyConnectedOptions",
    "GATHER": "GatherOptions",
    "GELU": "GeluOptions",
    "L2_NORMALIZATION": "L2NormOptions",
    "LEAKY_RELU": "LeakyReluOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "MEAN": "ReducerOptions",
    "MIRROR_PAD": "MirrorPadOptions",
    "MUL": "MulOptions",
    "PACK": "PackOptions",
    "REDUCE_ALL": "ReducerOptions",
    "REDUCE_ANY": "ReducerOptions",
    "REDUCE_MAX": "ReducerOptions",
    "RESIZE_BILINEAR": "ResizeBilinearOptions",
    "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighborOptions",
    "SOFTMAX": "SoftmaxOptions",
    "SPLIT": "SplitOptions",
    "SPLIT_V": "SplitVOptions",
    "STRIDED_SLICE": "StridedSliceOptions",
    "SUB": "SubOptions",
    "SUM": "ReducerOptions",
    "TRANSPOSE_CONV": "TransposeConvOptions",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTMOptions",
    "UNPACK": "UnpackOptions",
    "VAR_HANDLE": "VarHandleOptions",
    "WHILE": "WhileOptions",
}


def _names(enumeration: type) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


KINDS = _names(schema.BuiltinOperator)
TYPES = _names(schema.TensorType)


def parse(data: bytes) -> Source:
    """The main subgraph, with those that it calls: its loops, and the setting of its variables."""
    if data[4:8] != b"TFL3":
        raise KibinetError("not a TFLite model. Give a .tflite file.")
    try:
        return _with_subgraphs(data, _source(data, 0))
    except (struct.error, TypeError, ValueError, LookupError, AttributeError, OverflowError):
        raise damaged() from None


def damaged(detail: str = "") -> KibinetError:
    return KibinetError(
        f"the file is truncated or damaged{detail and f' ({detail})'}. Copy or export it again."
    )


def _with_subgraphs(data: bytes, source: Source) -> Source:
    if sum(operator.kind == "CALL_ONCE" for operator in source.operators) > 1:
        raise damaged("its variables are set up twice")
    limits.LOOPS.check(sum(operator.kind == "WHILE" for operator in source.operators))
    count = len(source.operators)

    def subgraph(index: int) -> Source:
        nonlocal count
        called = _source(data, index)
        count = limits.OPERATORS.check(count + len(called.operators))
        return called

    operators = []
    for each in source.operators:
        if each.kind == "CALL_ONCE":
            each = replace(each, options=subgraph(each.options.initSubgraphIndex).operators)
        elif each.kind == "WHILE":
            indices = each.options.condSubgraphIndex, each.options.bodySubgraphIndex
            each = replace(each, options=tuple(map(subgraph, indices)))
        operators.append(each)
    return replace(source, operators=tuple(operators))


def _source(data: bytes, subgraph: int) -> Source:
    root = schema.Model.GetRootAs(data)
    graph = root.Subgraphs(_index(subgraph, root.SubgraphsLength()))
    tables = list(map(graph.Tensors, range(limits.TENSORS.check(graph.TensorsLength()))))
    shapes = [_shape(table) for table in tables]
    limits.MODEL_VALUES.check(sum(map(prod, shapes)))
    operands = [
        _operand(table, shape, _buffer(data, root, table.Buffer()))
        for table, shape in zip(tables, shapes, strict=True)
    ]
    operators = map(graph.Operators, range(limits.OPERATORS.check(graph.OperatorsLength())))
    return Source(
        inputs=_pick(operands, graph.InputsAsNumpy(), limits.PORTS),
        outputs=_pick(operands, graph.OutputsAsNumpy(), limits.PORTS),
        operators=tuple(_operator(root, table, operands) for table in operators),
    )


def _shape(tensor: Any) -> tuple[int, ...]:
    lengths = _vector(tensor.ShapeAsNumpy())
    limits.AXES.check(len(lengths))
    if (lengths < 0).any():
        raise damaged("a tensor has a negative length")
    shape = tuple(lengths.tolist())
    limits.TENSOR_VALUES.check(prod(shape))
    return shape


def _buffer(data: bytes, root: Any, index: int) -> np.ndarray:
    buffer = root.Buffers(_index(index, root.BuffersLength()))
    if buffer.Offset() > 1:  # newer exporters put the weights after the flatbuffer
        return np.frombuffer(data, np.uint8, buffer.Size(), buffer.Offset())
    return _vector(buffer.DataAsNumpy())


def _operand(tensor: Any, shape: tuple[int, ...], buffer: np.ndarray) -> Operand:
    dtype = TYPES[tensor.Type()].lower()
    sparsity = tensor.Sparsity()
    values: np.ndarray | None
    if dtype not in NUMBER_TYPES:
        values = buffer if buffer.size else None
    elif sparsity:
        values = densify(np.frombuffer(buffer.data, dtype), shape, sparsity)
    elif buffer.size or 0 in shape:
        values = np.frombuffer(buffer.data, dtype, prod(shape)).reshape(shape)
    else:
        values = None
    quantisation = tensor.Quantization()
    open_axes = np.flatnonzero(_vector(tensor.ShapeSignatureAsNumpy())[: len(shape)] == -1).tolist()
    return Operand(
        name=_text(tensor.Name()),
        dtype=dtype,
        shape=shape,
        open_batch=0 in open_axes,
        scales=_vector(quantisation and quantisation.ScaleAsNumpy()),
        zero_points=_vector(quantisation and quantisation.ZeroPointAsNumpy()),
        channel_axis=quantisation.QuantizedDimension() if quantisation else 0,
        data=None if tensor.IsVariable() else values,
        open_axes=tuple(axis for axis in open_axes if axis),
        variable=tensor.IsVariable(),
    )


def _operator(root: Any, operator: Any, operands: Sequence[Operand]) -> Operator:
    code = root.OperatorCodes(_index(operator.OpcodeIndex(), root.OperatorCodesLength()))
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    kind = KINDS.get(number, f"operator number {number}")
    if kind == "CUSTOM":
        kind = f"custom operator {_text(code.CustomCode())[:40]!a}"
    return Operator(
        kind=kind,
        inputs=_pick(operands, operator.InputsAsNumpy(), limits.OPERANDS),
        outputs=_pick(operands, operator.OutputsAsNumpy(), limits.OPERANDS),
        options=_options(operator, OPTIONS[kind]) if kind in OPTIONS else None,
    )


def _options(operator: Any, name: str) -> Any:
    options = getattr(schema, f"{name}T")
    table = operator.BuiltinOptions()
    if table is None or operator.BuiltinOptionsType() != getattr(schema.BuiltinOptions, name):
        return options()
    return options.InitFromBuf(table.Bytes, table.Pos)


def _pick(operands: Sequence[Operand], vector: Any, limit: limits.Limit) -> tuple[Operand, ...]:
    indices = _vector(vector)
    limit.check(len(indices))
    return tuple(operands[_index(index, len(operands))] for index in indices if index != ABSENT)


def _index(index: int, length: int) -> int:
    if not 0 <= index < length:
        raise IndexError(index)
    return index


def _vector(found: Any) -> np.ndarray:
    """The schema's accessors give 0 for a vector that is left out."""
    return found if isinstance(found, np.ndarray) else np.empty(0, np.uint8)


def _text(found: bytes | None) -> str:
    limits.NAME_BYTES.check(len(found or b""))
    return (found or b"")[:1024].decode(errors="replace")
