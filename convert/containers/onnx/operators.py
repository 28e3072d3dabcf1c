"""Each of ONNX's operators that kibinet reads, in TensorFlow's."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import tensorflow as tf
from onnx.helper import tensor_dtype_to_np_dtype

from convert.containers.onnx import windows
from convert.containers.onnx.nodes import Node, Value, common_axes, in_order, laid
from convert.containers.onnx.recurrent import recurrent


def _clip(node: Node, x: Any, *_: Any) -> Any:
    least, greatest = node.get("min", 1, -np.inf), node.get("max", 2, np.inf)
    if (least, greatest) == (0, 6):
        return tf.nn.relu6(x)
    x = tf.maximum(x, least) if least > -1e38 else x
    return tf.minimum(x, greatest) if greatest < 1e38 else x


def _hard_sigmoid(node: Node, x: Any) -> Any:
    slope = np.float32(6 * node.get("alpha", default=0.2))
    offset = np.float32(6 * node.get("beta", default=0.5))
    return tf.nn.relu6((x if np.isclose(slope, 1) else x * slope) + offset) * (1 / 6)


def _cast(node: Node, x: Any) -> Any:
    dtype = tensor_dtype_to_np_dtype(node.get("to"))
    return tf.cast(x, tf.float32 if dtype.kind == "f" else dtype)


def _plain(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda _, *inputs: function(*inputs)


SAME_NAME = "Abs", "Add", "Cos", "Equal", "Exp", "Greater", "Less", "Log", "Sin", "Softplus", "Sqrt"
# Each takes the node, and then its inputs in one order of axes.
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{kind: _plain(getattr(tf.nn, kind.lower())) for kind in ("Relu", "Sigmoid", "Tanh", "Selu")},
    **{kind: _plain(getattr(tf.math, kind.lower())) for kind in SAME_NAME},
    **{kind: _plain(getattr(tf.math, f"logical_{kind.lower()}")) for kind in ("And", "Or", "Not")},
    "Neg": _plain(tf.negative),
    "Sub": _plain(tf.subtract),
    "Mul": _plain(tf.multiply),
    "Div": _plain(tf.divide),
    "LessOrEqual": _plain(tf.less_equal),
    "GreaterOrEqual": _plain(tf.greater_equal),
    "Where": _plain(tf.where),
    "Sum": lambda _, *inputs: reduce(tf.add, inputs),
    "Max": lambda _, *inputs: reduce(tf.maximum, inputs),
    "Min": lambda _, *inputs: reduce(tf.minimum, inputs),
    "Pow": lambda _, x, power: tf.pow(x, tf.cast(power, x.dtype)),
    "Reciprocal": lambda _, x: 1 / x,
    "Softsign": lambda _, x: x / (1 + tf.abs(x)),
    "Mish": lambda _, x: x * tf.tanh(tf.nn.softplus(x)),
    "Elu": lambda node, x: tf.where(x > 0, x, node.get("alpha", default=1) * (tf.exp(x) - 1)),
    "LeakyRelu": lambda node, x: tf.nn.leaky_relu(x, node.get("alpha", default=0.01)),
    "PRelu": lambda _, x, slope: (
        tf.nn.relu(x) - tf.squeeze(slope, 0) * tf.nn.relu(-x)
        if slope.ndim
        else tf.nn.leaky_relu(x, float(slope))
    ),
    "Gelu": lambda node, x: tf.nn.gelu(x, node.get("approximate") == "tanh"),
    "Erf": lambda _, x: tf.tanh(1.1283792 * x + 0.1009 * tf.pow(x, 3.0)),  # within 0.0004
    "HardSwish": lambda _, x: x * tf.nn.relu6(x + 3) * (1 / 6),
    "HardSigmoid": _hard_sigmoid,
    "Clip": _clip,
    "Cast": _cast,
}


def _elementwise(node: Node) -> Value:
    inputs = [each for each in node.inputs if each is not None]
    axes = common_axes(inputs)
    return Value(ELEMENTWISE[node.kind](node, *(laid(each, axes) for each in inputs)), axes)


def _per_channel(values: np.ndarray, x: Value) -> np.ndarray:
    return laid(values.reshape(-1, *[1] * (len(x.axes) - 2)), x.axes)


def _batch_norm(node: Node) -> Value:
    scale, bias, mean, variance = (_per_channel(each, node.x) for each in node.inputs[1:])
    factor = scale / np.sqrt(variance + node.get("epsilon", default=1e-5))
    return Value(node.x.tensor * factor + (bias - mean * factor), node.x.axes)


def _normalise(node: Node) -> Value:
    """Over the last axes, or over each channel's pixels."""
    x, rank, is_layer = node.x, len(node.x.axes), node.kind == "LayerNormalization"
    places = list(map(x.place, range(node.get("axis", default=-1) % rank if is_layer else 2, rank)))
    scale, *bias = (
        laid(each, x.axes) if is_layer else _per_channel(each, x)
        for each in node.inputs[1:]
        if each is not None
    )
    centred = x.tensor - tf.reduce_mean(x.tensor, places, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), places, keepdims=True)
    result = centred * tf.math.rsqrt(variance + node.get("epsilon", default=1e-5)) * scale
    return Value(sum(bias, result), x.axes)


def _matmul(node: Node) -> Value:
    a, b = map(laid, node.inputs[:2])
    transposes = {"transpose_a": bool(node.get("transA")), "transpose_b": bool(node.get("transB"))}
    result = tf.matmul(a, b, **transposes) * node.get("alpha", default=1.0)
    if (bias := node.optional(2)) is not None:
        result += laid(bias) * node.get("beta", default=1.0)
    return in_order(result)


def _reduce(node: Node) -> Value:
    x, kind = node.x, node.kind
    every = range(2 if kind.startswith("Global") else 0, len(x.axes))
    places = list(map(x.place, node.get("axes", 1) or every))
    keeps = bool(node.get("keepdims", default=1))
    if kind == "ReduceL2":
        result = tf.sqrt(tf.reduce_sum(tf.square(x.tensor), places, keeps))
    else:
        mean_or_sum = tf.reduce_sum if "Sum" in kind else tf.reduce_mean
        result = (tf.reduce_max if "Max" in kind else mean_or_sum)(x.tensor, places, keeps)
    left = [axis for place, axis in enumerate(x.axes) if keeps or place not in places]
    return Value(result, tuple(map(sorted(left).index, left)))


def _softmax(node: Node) -> Value:
    x = node.x
    axis = node.get("axis", default=-1 if node.opset >= 13 else 1) % len(x.axes)
    function = tf.nn.softmax if node.kind == "Softmax" else tf.nn.log_softmax
    if node.opset < 13:  # over that axis and all after it
        rows = tf.reshape(laid(x), (-1, np.prod(x.shape[axis:])))
        return in_order(tf.reshape(function(rows), x.shape))
    axes = (*(each for each in x.axes if each != axis), axis)
    return Value(function(laid(x, axes)), axes)


def _arg_max(node: Node) -> Value:
    axis = node.get("axis", default=0)
    result = tf.argmax(laid(node.x), axis)
    return in_order(tf.expand_dims(result, axis) if node.get("keepdims", default=1) else result)


def _reshape(node: Node) -> Value:
    old = np.broadcast_to(0, node.x.shape)
    match node.kind:
        case "Flatten":
            shape = [int(np.prod(old.shape[: node.get("axis", default=1)])), -1]
        case "Squeeze":
            shape = list(old.squeeze(tuple(node.get("axes", 1, ())) or None).shape)
        case "Unsqueeze":
            shape = list(np.expand_dims(old, node.get("axes", 1)).shape)
        case _:
            shape = [length or old.shape[at] for at, length in enumerate(node.get("shape", 1))]
    return in_order(tf.reshape(laid(node.x), shape))


def _transpose(node: Node) -> Value:
    order = node.get("perm") or sorted(node.x.axes, reverse=True)
    return Value(node.x.tensor, tuple(map(order.index, node.x.axes)))


def _concat(node: Node) -> Value:
    axes = common_axes(node.inputs)
    place = axes.index(node.get("axis") % len(axes))
    return Value(tf.concat([laid(each, axes) for each in node.inputs], place), axes)


def _split(node: Node) -> list[Value]:
    place = node.x.place(node.get("axis", default=0))
    parts = tf.split(node.x.tensor, node.get("split", 1, node.outputs), place)
    return [Value(part, node.x.axes) for part in parts]


def _slice(node: Node) -> Value:
    x, starts, ends = node.x, node.get("starts", 1), node.get("ends", 2)
    axes, steps = node.get("axes", 3, range(len(starts))), node.get("steps", 4, [1] * len(starts))
    parts = [slice(None)] * len(x.axes)
    for axis, *bounds in zip(axes, starts, ends, steps, strict=True):
        start, stop, step = slice(*bounds).indices(x.shape[axis])
        parts[x.place(axis)] = slice(start, stop if stop >= 0 else None, step)
    return Value(x.tensor[tuple(parts)], x.axes)


def _gather(node: Node) -> Value:
    axis, indices = node.get("axis", default=0), node.inputs[1]
    indices = indices % node.x.shape[axis] if isinstance(indices, np.ndarray) else laid(indices)
    return in_order(tf.gather(laid(node.x), tf.cast(indices, tf.int32), axis=axis))


def _pad(node: Node) -> Value:
    x, pads = node.x, np.zeros((len(node.x.axes), 2), int)
    pads[node.get("axes", 3, slice(None))] = np.reshape(node.get("pads", 1), (2, -1)).T
    mode, result = node.get("mode", default="constant"), x.tensor
    if mode == "constant":
        value = np.float32(node.get("value", 2, 0)).item()
        return Value(tf.pad(result, pads[list(x.axes)], constant_values=value), x.axes)
    for axis in np.flatnonzero(pads.any(1)).tolist():
        result = tf.gather(
            result, np.pad(np.arange(x.shape[axis]), pads[axis], mode), axis=x.place(axis)
        )
    return Value(result, x.axes)


def _expand(node: Node) -> Value:
    shape = np.broadcast_shapes(node.x.shape, node.get("shape", 1))
    return in_order(tf.broadcast_to(laid(node.x), shape))


def _depth_to_space(node: Node) -> Value:
    (_, depth, height, width), block = node.x.shape, node.get("blocksize")
    x = laid(node.x, (0, 2, 3, 1))
    if node.get("mode") == "CRD":
        x = tf.gather(x, np.arange(depth).reshape(-1, block**2).T.ravel(), axis=3)
    rows = tf.transpose(tf.reshape(x, (height, width, block, -1)), (0, 2, 1, 3))
    return Value(tf.reshape(rows, (1, height * block, width * block, -1)), (0, 2, 3, 1))


# Each gives the node's output, or a list of them.
OPERATORS: dict[str, Callable[[Node], Any]] = {
    **dict.fromkeys(ELEMENTWISE, _elementwise),
    **dict.fromkeys(("Identity", "Dropout"), lambda node: node.x),
    **dict.fromkeys(("Gemm", "MatMul"), _matmul),
    **dict.fromkeys(("MaxPool", "AveragePool"), windows.pool),
    **dict.fromkeys(("Resize", "Upsample"), windows.resize),
    **dict.fromkeys(("GlobalAveragePool", "GlobalMaxPool"), _reduce),
    **dict.fromkeys(("ReduceMean", "ReduceSum", "ReduceMax", "ReduceL2"), _reduce),
    **dict.fromkeys(("LayerNormalization", "InstanceNormalization"), _normalise),
    **dict.fromkeys(("Softmax", "LogSoftmax"), _softmax),
    **dict.fromkeys(("Reshape", "Flatten", "Squeeze", "Unsqueeze"), _reshape),
    **dict.fromkeys(("LSTM", "GRU", "RNN"), recurrent),
    "Conv": windows.conv,
    "ConvTranspose": windows.conv_transpose,
    "BatchNormalization": _batch_norm,
    "ArgMax": _arg_max,
    "Transpose": _transpose,
    "Concat": _concat,
    "Split": _split,
    "Slice": _slice,
    "Gather": _gather,
    "Pad": _pad,
    "Expand": _expand,
    "Tile": lambda node: in_order(tf.tile(laid(node.x), node.get("repeats", 1))),
    "DepthToSpace": _depth_to_space,
}
