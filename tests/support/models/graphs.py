"""Seeded random int8 models that use every supported operator and option but those with state.

`random_model(seed)` is small enough for an ATmega1284P, and `random_dense_model(seed)` for an Uno.
Every model's first output depends on its input, so that a wrong kernel cannot hide in saturation.
"""

from itertools import count
from math import prod

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from convert.graph import reference
from convert.read import read_graph
from tests.support.micro import sample_inputs
from tests.support.models.tflite import Writer

MOST_VALUES = 600  # in one tensor
MOST_WEIGHTS = 4000  # in one layer
ACTIVATIONS = (
    *("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC"),
    *("TANH", "ELU", "GELU", "EXP", "LOG", "ABS", "RSQRT", "QUANTIZE"),
)


def random_model(seed, steps=None, edges=True):
    """`steps` are names from STEPS to choose among. Without `edges`, every port is int8."""
    return _lively(seed, lambda maker: _graph(maker, steps or STEPS, edges))


def random_dense_model(seed):
    """One int8 input and output around a chain of dense layers, reshapes and a softmax."""
    return _lively(seed, _dense_chain)


def indexing_model(seed):
    """Tokens are looked up in a table, and the result is picked from, repeated and padded."""
    maker = Maker(seed)
    tokens = maker.input((1, 5), 1, -128)
    real = maker.operator("DEQUANTIZE", [tokens], maker.tensor((1, 5), dtype="float32"))
    indices = maker.operator("CAST", [real], maker.tensor((1, 5), dtype="int32"))
    tensor = table = maker.constant(maker.rng.integers(-128, 128, (256, 3)), 0.02, 7)

    def then(kind, shape, *others, **options):
        return maker.operator(kind, [tensor, *others], maker.like(table, shape), **options)

    tensor = then("GATHER", (1, 5, 3), indices)
    tensor = then("GATHER", (1, 4, 3), maker.indices([4, 0, 0, 2]), axis=1)
    tensor = maker.reshaped(tensor, (1, 4, 1, 3))
    tensor = then("BROADCAST_TO", (1, 4, 3, 3), maker.indices([1, 4, 3, 3]))
    maker.root.operatorCodes[-1].version = 2
    paddings = maker.indices([[0, 0], [2, 1], [0, 2], [0, 0]])
    tensor = then("MIRROR_PAD", (1, 7, 5, 3), paddings, mode=seed % 2)
    tensor = then("PADV2", (1, 10, 7, 3), paddings, maker.constant(-99, 0.02, 7))
    return maker.finish(tensor, name=f"indexing-{seed}")


def _lively(seed, build):
    for attempt in count():
        maker = Maker([seed, attempt])
        model = maker.finish(*build(maker), name=f"random-{seed}")
        graph = read_graph(model)
        results = {reference.run(graph, each)[0].tobytes() for each in sample_inputs(graph, 5)}
        if len(results) >= 4:
            return model


def _graph(maker, steps, edges):
    tensor = maker.source(maker.shape(), edges)
    for _ in range(maker.between(1, 6)):
        tensor = getattr(maker, maker.pick(steps))(tensor)
        maker.earlier.append(tensor)
    if edges and 2 < tensor.shape[-1] <= 128 and len(tensor.shape) > 1 and maker.chance(0.05):
        index = maker.tensor(tensor.shape[:-1], dtype="int32")
        return [maker.operator("ARG_MAX", [tensor, maker.indices(-1)], index, outputType=2)]
    outputs = [tensor]
    if len(maker.earlier) > 2 and maker.chance(0.2):
        outputs.append(maker.pick(maker.earlier[1:-1]))
    return [maker.sink(each, edges) for each in outputs]


def _dense_chain(maker):
    tensor = maker.source(maker.pick([(1, maker.between(1, 300)), maker.shape()]), edges=False)
    if maker.chance(0.5):
        tensor = maker.reshaped(tensor, (1, tensor.size))
    for _ in range(maker.between(1, 4)):
        tensor = maker.dense(tensor)
    if maker.chance(0.5):
        tensor = maker.softmax(tensor)
    return [tensor]


class Maker(Writer):
    """Each step takes a tensor, appends operators, and returns the tensor that they compute."""

    def __init__(self, seed):
        super().__init__()
        self.rng = np.random.default_rng(seed)
        self.earlier = []
        self.ties = self.chance(0.25)  # scales are powers of two, so that halves are common

    def between(self, least, most):
        return int(self.rng.integers(least, most + 1))

    def chance(self, probability):
        return self.rng.random() < probability

    def pick(self, choices):
        return choices[self.between(0, len(choices) - 1)]

    def shape(self):
        while True:
            shape = (1, self.between(1, 12), self.between(1, 12), self.pick([1, 1, 2, 3, 4, 5, 8]))
            if prod(shape) <= MOST_VALUES:
                return shape

    def near(self, scale, octaves=1.0):
        exponent = np.log2(scale) + self.rng.uniform(-octaves, octaves, np.shape(scale))
        return 2 ** (np.round(exponent) if self.ties else exponent)

    def zero_point(self):
        return self.pick([-128, 127, 0, *(self.between(-128, 127) for _ in range(3)), -3, 20])

    def result(self, shape, scale):
        return self.tensor(shape, self.near(scale), self.zero_point())

    def like(self, tensor, shape):
        return self.tensor(shape, tensor.scale, tensor.zero_point)

    def finishing(self, shape, scale):
        """An output and a fused activation, with a zero point that leaves it some room."""
        scale = self.near(scale)
        activation = self.pick([0, 0, 1, 1, 2, 3] if scale < 0.2 else [0, 1])
        zero_point = self.pick([-128, -128, self.between(-128, 60)])
        output = self.tensor(shape, scale, zero_point if activation % 2 else self.zero_point())
        return output, {"fusedActivationFunction": activation}

    def source(self, shape, edges):
        dtype = self.pick(["int8"] * 6 + ["uint8", "float32"]) if edges else "int8"
        scale, zero_point = self.near(0.03, 2), self.zero_point()
        if dtype == "int8":
            tensor = self.input(shape, scale, zero_point)
        else:
            quantisation = (scale, zero_point + 128) if dtype == "uint8" else ()
            edge = self.input(shape, *quantisation, dtype=dtype)
            same = self.chance(0.5)
            inner = self.tensor(shape, scale, zero_point) if same else self.result(shape, scale)
            tensor = self.operator("QUANTIZE", [edge], inner)
        self.earlier.append(tensor)
        return tensor

    def sink(self, tensor, edges):
        if edges and self.chance(0.12):
            return self.operator("DEQUANTIZE", [tensor], self.tensor(tensor.shape, dtype="float32"))
        if edges and self.chance(0.12):
            scale = self.pick([tensor.scale, self.near(tensor.scale)])
            edge = self.tensor(tensor.shape, scale, tensor.zero_point + 128, "uint8")
            return self.operator("QUANTIZE", [tensor], edge)
        return tensor

    def reshaped(self, tensor, shape):
        inputs = [tensor, self.indices(shape)]
        return self.operator("RESHAPE", inputs, self.like(tensor, shape))

    def image(self, tensor):
        if len(tensor.shape) == 4 and tensor.shape[0] == 1:
            return tensor
        return self.reshaped(tensor, (1, *self.factors(tensor.size, 3)))

    def factors(self, size, parts):
        if parts == 1:
            return (size,)
        first = self.pick([length for length in range(1, size + 1) if size % length == 0])
        return (first, *self.factors(size // first, parts - 1))

    def weights(self, shape):
        style = self.pick(["any", "any", "any", "ends", "one end", "small", "sparse"])
        values = self.rng.integers(-128, 128, shape)
        return {
            "any": values,
            "ends": np.where(values < 0, -128, 127),
            "one end": np.full(shape, self.pick([-128, -127, 127])),
            "small": values // 64,
            "sparse": values * (self.rng.random(shape) < 0.3),
        }[style]

    def weighted(self, kind, tensor, weights_shape, shape, **options):
        axis = 3 if kind == "DEPTHWISE_CONV_2D" else 0
        values = self.weights(weights_shape)
        rows = values.swapaxes(0, axis).reshape(shape[-1], -1)
        if self.chance(0.15):
            values.swapaxes(0, axis)[self.between(0, shape[-1] - 1)] = 0  # a dead channel
        # An input's mean is seldom its zero point. As in a trained layer, the bias makes up for it.
        spread = 60 * max(1, np.sqrt((rows**2).sum(axis=1).mean()))
        bias = self.rng.normal(rows.sum(axis=1) * tensor.zero_point * self.pick([0, 1, 1]), spread)
        if self.chance(0.1):
            bias[self.between(0, shape[-1] - 1)] = self.pick([-1, 1]) * 2 ** self.between(20, 26)
        scale = self.near(0.04 * 60 / spread / tensor.scale)
        scales = self.near(np.full(self.pick([1, shape[-1]]), scale), self.pick([0.5, 0.5, 3.5]))
        asymmetric = kind == "FULLY_CONNECTED" and len(scales) == 1 and self.chance(0.1)
        inputs = [tensor, self.constant(values, scales, asymmetric * self.zero_point(), axis=axis)]
        if self.chance(0.85):
            inputs.append(self.constant(bias, np.float32(scales) * tensor.scale, dtype="int32"))
        elif kind == "FULLY_CONNECTED":
            inputs.append(None)
        output, activation = self.finishing(shape, 0.04)
        return self.operator(kind, inputs, output, **options, **activation)

    def window(self, tensor, dilate):
        """The window's size, the output's height and width, and the options that say so."""
        same = self.chance(0.5)
        size, lengths, strides, dilations = [], [], [], []
        for length in tensor.shape[1:3]:
            taps = self.pick([1, 2, 3, 3, 3, 4, 5, length])
            dilation = self.pick([1, 1, 1, 2, 3]) if dilate else 1
            stride = self.pick([1, 1, 1, 2, 2, 3])
            taps = min(taps, 12 if same else (length - 1) // dilation + 1, 12)
            reach = 1 if same else (taps - 1) * dilation + 1
            size.append(taps)
            lengths.append((length - reach) // stride + 1)
            strides.append(stride)
            dilations.append(dilation)
        options = {"padding": Padding.SAME if same else Padding.VALID}
        options["strideH"], options["strideW"] = strides
        if dilate:
            options["dilationHFactor"], options["dilationWFactor"] = dilations
        return size, lengths, options

    def channels(self, pixels, weights_each):
        most = min(MOST_VALUES // pixels, MOST_WEIGHTS // weights_each)
        return max(1, min(most, self.pick([1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 19])))

    def conv(self, tensor):
        tensor = self.image(tensor)
        size, lengths, options = self.window(tensor, dilate=True)
        groups = 2 if tensor.shape[3] % 2 == 0 and self.chance(0.15) else 1
        depth = tensor.shape[3] // groups
        if prod(size) * depth > MOST_WEIGHTS:
            return self.pointwise(tensor)
        channels = self.channels(prod(lengths) * groups, prod(size) * depth * groups) * groups
        shape = (1, *lengths, channels)
        return self.weighted("CONV_2D", tensor, (channels, *size, depth), shape, **options)

    def pointwise(self, tensor):
        tensor = self.image(tensor)
        _, height, width, depth = tensor.shape
        channels = self.channels(height * width, depth)
        shape = (1, height, width, channels)
        return self.weighted(
            "CONV_2D", tensor, (channels, 1, 1, depth), shape, strideH=1, strideW=1
        )

    def depthwise(self, tensor):
        tensor = self.image(tensor)
        size, lengths, options = self.window(tensor, dilate=True)
        multiplier = self.pick([1, 1, 2, 3]) if tensor.size * 3 <= MOST_VALUES else 1
        channels = tensor.shape[3] * multiplier
        if prod(size) * channels > MOST_WEIGHTS or channels > 64:
            return self.pointwise(tensor)
        options["depthMultiplier"] = multiplier
        shape = (1, *lengths, channels)
        return self.weighted("DEPTHWISE_CONV_2D", tensor, (1, *size, channels), shape, **options)

    def dense(self, tensor):
        channels = self.channels(1, tensor.size)
        return self.weighted("FULLY_CONNECTED", tensor, (channels, tensor.size), (1, channels))

    def dense_on_rows(self, tensor):
        *rows, depth = tensor.shape
        channels = self.channels(prod(rows), depth)
        keep = self.chance(0.5)
        shape = (*rows, channels) if keep else (prod(rows), channels)
        return self.weighted("FULLY_CONNECTED", tensor, (channels, depth), shape, keepNumDims=keep)

    def pool(self, tensor):
        tensor = self.image(tensor)
        size, lengths, options = self.window(tensor, dilate=False)
        options["fusedActivationFunction"] = self.pick([0, 0, 0, 1, 3])
        return self.pooled(self.pick(["MAX", "AVERAGE"]), tensor, size, lengths, options)

    def conv_and_pool(self, tensor):
        """The usual pair, which the compiler fuses."""
        tensor = self.pick([self.conv, self.conv, self.depthwise])(tensor)
        size = [min(length, self.pick([2, 2, 2, 3])) for length in tensor.shape[1:3]]
        lengths = [length // taps for length, taps in zip(tensor.shape[1:3], size, strict=True)]
        options = {"padding": Padding.VALID, "strideH": size[0], "strideW": size[1]}
        return self.pooled("MAX", tensor, size, lengths, options)

    def pooled(self, kind, tensor, size, lengths, options):
        output = self.like(tensor, (1, *lengths, tensor.shape[3]))
        options |= {"filterHeight": size[0], "filterWidth": size[1]}
        return self.operator(f"{kind}_POOL_2D", [tensor], output, **options)

    def reduce(self, tensor):
        rank = len(tensor.shape)
        axes = [axis for axis in range(rank) if self.chance(0.4)] or [rank - 1]
        if rank > 2 and self.chance(0.5):
            axes = list(range(1, rank - 1))
        keep = self.chance(0.5) or len(axes) == rank
        shape = [1 if axis in axes else length for axis, length in enumerate(tensor.shape)]
        shape = [length for axis, length in enumerate(shape) if keep or axis not in axes]
        kind = self.pick(["MEAN", "MEAN", "SUM", "REDUCE_MAX"])
        rescale = kind == "SUM" or (kind == "MEAN" and self.chance(0.7))
        gain = tensor.size / prod(shape) if kind == "SUM" else 1
        output = self.result(shape, tensor.scale * gain) if rescale else self.like(tensor, shape)
        listed = self.indices([axis - rank * self.between(0, 1) for axis in axes])
        return self.operator(kind, [tensor, listed], output, keepDims=keep)

    def partner(self, tensor):
        """Another tensor of the same shape: a skip connection, a branch, or a new input."""
        matches = [each for each in self.earlier if each.shape == tensor.shape and each != tensor]
        if matches and self.chance(0.7):
            return self.pick(matches)
        if len(self.graph.inputs) < 3 and self.chance(0.3):
            return self.source(tensor.shape, edges=False)
        return self.activation(tensor) if self.chance(0.8) else tensor

    def arithmetic(self, tensor, other=None):
        tensor = tensor if other else self.image(tensor) if len(tensor.shape) > 3 else tensor
        if other is None and self.chance(0.4):
            other = self.partner(tensor)
        elif other is None:
            shape = [self.pick([length, 1]) for length in tensor.shape]
            shape = shape[self.between(0, len(shape)) :]
            values = self.rng.integers(-128, 128, shape)
            other = self.constant(values, self.near(tensor.scale, 3), self.zero_point())
        if self.chance(0.3):
            return self.unusual_arithmetic(tensor, other)
        kind = self.pick(["ADD", "ADD", "SUB", "MUL"])
        scale = tensor.scale * other.scale * 100 if kind == "MUL" else tensor.scale + other.scale
        output, activation = self.finishing(tensor.shape, scale)
        inputs = self.pick([[tensor, other], [other, tensor]])
        return self.operator(kind, inputs, output, **activation)

    def unusual_arithmetic(self, tensor, other):
        kind = self.pick(["MINIMUM", "MAXIMUM", "PRELU", "SQUARED_DIFFERENCE"])
        if kind == "PRELU":
            slopes = self.rng.integers(-128, 128, other.shape)
            inputs = [tensor, self.constant(slopes, self.near(0.005), self.zero_point())]
            return self.operator(kind, inputs, self.result(tensor.shape, tensor.scale))
        if kind == "SQUARED_DIFFERENCE":
            output = self.tensor(
                tensor.shape, self.near(100 * (tensor.scale + other.scale) ** 2), -128
            )
            return self.operator(kind, self.pick([[tensor, other], [other, tensor]]), output)
        other = self.rescaled(other, tensor)
        inputs = self.pick([[tensor, other], [other, tensor]])
        return self.operator(kind, inputs, self.like(tensor, tensor.shape))

    def rescaled(self, tensor, model):
        if (tensor.scale, tensor.zero_point) == (model.scale, model.zero_point):
            return tensor
        if self.graph.tensors[tensor.index].buffer:
            values = self.rng.integers(-128, 128, tensor.shape)
            return self.constant(values, model.scale, model.zero_point)
        return self.operator("QUANTIZE", [tensor], self.like(model, tensor.shape))

    def residual(self, tensor):
        tensor = branch = self.image(tensor)
        depth = tensor.shape[3]
        for _ in range(self.between(1, 2) if depth <= 64 else 0):
            taps = self.pick([1, 3, 3, 2])
            options = {"strideH": 1, "strideW": 1}
            if depth <= 12 and self.chance(0.6):
                kind, shape = "CONV_2D", (depth, taps, taps, depth)
            else:
                kind, shape = "DEPTHWISE_CONV_2D", (1, taps, taps, depth)
                options["depthMultiplier"] = 1
            branch = self.weighted(kind, branch, shape, tensor.shape, **options)
        return self.arithmetic(tensor, branch)

    def gate(self, tensor):
        """Squeeze and excite: a computed operand that is broadcast."""
        tensor = self.image(tensor)
        axes = self.pick([[1, 2], [1, 2], [1], [2], [3]])
        shape = [1 if axis in axes else length for axis, length in enumerate(tensor.shape)]
        inputs, output = [tensor, self.indices(axes)], self.like(tensor, shape)
        mean = self.operator("MEAN", inputs, output, keepDims=True)
        return self.arithmetic(tensor, self.activation(mean))

    def activation(self, tensor):
        kind = self.pick(ACTIVATIONS)
        if kind in ("RSQRT", "LOG"):  # the runtimes refuse a negative input
            tensor = self.operator("RELU", [tensor], self.tensor(tensor.shape, tensor.scale, -128))
        fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}
        if kind in fixed:
            return self.operator(kind, [tensor], self.tensor(tensor.shape, *fixed[kind]))
        options = {"alpha": self.pick([0.01, 0.2, 0.5, 1.5])} if kind == "LEAKY_RELU" else {}
        scale = 0.002 / tensor.scale**0.5 if kind == "RSQRT" else tensor.scale
        return self.operator(kind, [tensor], self.result(tensor.shape, scale), **options)

    def softmax(self, tensor):
        if tensor.shape[-1] > 500:  # TFLite Micro aborts on a sum of 512
            tensor = self.dense(tensor)
        if self.chance(0.5):
            kind, *levels = self.pick([("LOG_SOFTMAX", 1 / 16, 127), ("L2_NORMALIZATION", 1 / 128)])
            tensor = self.image(tensor) if len(tensor.shape) > 4 else tensor
            return self.operator(kind, [tensor], self.tensor(tensor.shape, *levels))
        output = self.tensor(tensor.shape, 1 / 256, -128)
        return self.operator("SOFTMAX", [tensor], output, beta=self.pick([1.0, 1.0, 0.3, 9.0]))

    def float_stretch(self, tensor):
        real = self.operator("DEQUANTIZE", [tensor], self.tensor(tensor.shape, dtype="float32"))
        for _ in range(self.between(1, 3)):
            kind = self.pick(["ELU", "SIN", "COS", "NEG", "SQUARE", "SQRT", "DIV", "POW", "MUL"])
            if kind == "SQRT":
                real = self.operator("ABS", [real], self.tensor(real.shape, dtype="float32"))
            second = [self.constant(2, dtype="float32")] if kind in ("DIV", "POW", "MUL") else []
            real = self.operator(kind, [real, *second], self.tensor(real.shape, dtype="float32"))
        return self.operator("QUANTIZE", [real], self.result(tensor.shape, 0.03))

    def softsign(self, tensor):
        size = self.operator("ABS", [tensor], self.tensor(tensor.shape, tensor.scale * 2, -128))
        one = self.constant(127, tensor.scale / 4, -128)
        divisor = self.operator(
            "ADD", [size, one], self.tensor(tensor.shape, tensor.scale * 2, -128)
        )
        return self.operator("DIV", [tensor, divisor], self.result(tensor.shape, 0.01))

    def select(self, tensor):
        """As SELU is exported: a choice between two functions of the same tensor."""
        if tensor.scale >= 1:  # which the runtimes cannot compare
            return self.activation(tensor)
        kind = self.pick(["GREATER", "GREATER_EQUAL", "LESS", "LESS_EQUAL", "EQUAL", "NOT_EQUAL"])
        bound = self.constant(self.between(-9, 9), self.near(min(tensor.scale, 0.4)))
        condition = self.operator(kind, [tensor, bound], self.tensor(tensor.shape, dtype="bool"))
        inputs = [condition, tensor, self.rescaled(self.activation(tensor), tensor)]
        kind = self.pick(["SELECT", "SELECT_V2"])
        return self.operator(kind, inputs, self.like(tensor, tensor.shape))

    def slice(self, tensor):
        shape = np.array(tensor.shape)
        cut = self.rng.random(len(shape)) < 0.5
        begin = self.rng.integers(0, shape) * cut // 2
        end = np.where(cut, self.rng.integers(begin, shape) + 1, shape)
        if self.chance(0.3):
            inputs = [tensor, self.indices(begin), self.indices(np.where(cut, end - begin, -1))]
            return self.operator("SLICE", inputs, self.like(tensor, end - begin))
        strides = np.where(cut, self.rng.choice([1, 1, 2, 3, -1, -2], len(shape)), 1)
        lengths = -((begin - end) // np.abs(strides))
        begin, end = np.where(strides > 0, [begin, end], [end - 1, begin - 1 - shape])
        shrunk = self.pick([0, *(axis for axis in range(len(shape)) if lengths[axis] == 1)])
        shrink = len(shape) > 1 and lengths[shrunk] == 1 == strides[shrunk] and self.chance(0.5)
        whole = sum(int(not each) << axis for axis, each in enumerate(cut))
        return self.operator(
            "STRIDED_SLICE",
            [tensor, *map(self.indices, (begin, end * cut, strides))],
            self.like(tensor, np.delete(lengths, shrunk) if shrink else lengths),
            beginMask=whole,
            endMask=whole,
            shrinkAxisMask=int(shrink) << shrunk,
        )

    def split(self, tensor):
        axis = self.between(0, len(tensor.shape) - 1)
        before, (length, *after) = tensor.shape[:axis], tensor.shape[axis:]
        kind = self.pick(["SPLIT", "SPLIT_V", "UNPACK"])
        if kind == "UNPACK" and len(tensor.shape) > 1 and length <= 12:
            parts = [self.like(tensor, (*before, *after)) for _ in range(length)]
            self.operator(kind, [tensor], parts, axis=axis, num=length)
        elif kind == "SPLIT_V" and length > 1:
            first = self.between(1, length - 1)
            parts = [self.like(tensor, (*before, n, *after)) for n in (first, length - first)]
            inputs = [tensor, self.indices([first, length - first]), self.indices(axis)]
            self.operator(kind, inputs, parts, numSplits=2)
        else:
            count = self.pick([n for n in range(1, 5) if length % n == 0])
            parts = [self.like(tensor, (*before, length // count, *after)) for _ in range(count)]
            self.operator("SPLIT", [self.indices(axis), tensor], parts, numSplits=count)
        self.earlier += parts
        return self.pick(parts)

    def tile(self, tensor):
        axis = self.between(0, len(tensor.shape) - 1)
        if tensor.size * 3 > MOST_VALUES or self.chance(0.3):
            output = self.like(tensor, tensor.shape)
            return self.operator("REVERSE_V2", [tensor, self.indices([axis])], output)
        multiples = [self.between(2, 3) if each == axis else 1 for each in range(len(tensor.shape))]
        output = self.like(tensor, np.multiply(tensor.shape, multiples))
        return self.operator("TILE", [tensor, self.indices(multiples)], output)

    def resize(self, tensor):
        tensor = self.image(tensor)
        most = max(1, min(16, int((MOST_VALUES / tensor.shape[3]) ** 0.5)))
        size = [self.between(1, most), self.between(1, most)]
        options = self.pick([{}, {"alignCorners": True}, {"halfPixelCenters": True}])
        kind = self.pick(["RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"])
        output = self.like(tensor, (1, *size, tensor.shape[3]))
        return self.operator(kind, [tensor, self.indices(size)], output, **options)

    def transposed_conv(self, tensor):
        tensor = self.image(tensor)
        same, depth = self.chance(0.5), tensor.shape[3]
        size, strides = ([self.between(1, most) for _ in range(2)] for most in (4, 3))
        lengths = [
            (length - 1) * stride + (1 if same else taps) + self.between(0, stride - 1)
            for length, taps, stride in zip(tensor.shape[1:3], size, strides, strict=True)
        ]
        if prod(lengths) > MOST_VALUES or prod(size) * depth > MOST_WEIGHTS:
            return self.pool(tensor)
        channels = self.channels(prod(lengths), prod(size) * depth)
        shape = (1, *lengths, channels)
        options = {"strideH": strides[0], "strideW": strides[1], "padding": int(not same)}
        output = self.weighted("TRANSPOSE_CONV", tensor, (channels, *size, depth), shape, **options)
        source, weights, *bias = self.graph.operators[-1].inputs
        self.graph.operators[-1].inputs = [self.indices(shape).index, weights, source, *bias]
        return output

    def matmul(self, tensor):
        batch, rows, terms = self.factors(tensor.size, 3)
        adjoint = {"adjX": self.chance(0.3), "adjY": self.chance(0.5)}
        left = self.reshaped(
            tensor, (batch, terms, rows) if adjoint["adjX"] else (batch, rows, terms)
        )
        computed = batch * rows * rows <= MOST_VALUES and self.chance(0.6)
        columns = rows if computed else self.channels(batch * rows, terms)
        shape = (columns, terms) if adjoint["adjY"] else (terms, columns)
        if computed:
            right = self.reshaped(self.activation(tensor), (batch, *shape))
        else:
            right = self.constant(self.weights(shape), 0.01, self.pick([0, 0, 9]))
        output = self.result((batch, rows, columns), left.scale * right.scale * 100 * terms**0.7)
        return self.operator("BATCH_MATMUL", [left, right], output, **adjoint)

    def concatenate(self, tensor):
        if tensor.size * 3 > MOST_VALUES:
            tensor = self.pool(tensor)
        if tensor.size * 3 > MOST_VALUES:
            tensor = self.dense(tensor)
        axis = self.between(-len(tensor.shape), len(tensor.shape) - 1)
        parts = [tensor]
        for _ in range(self.between(1, 2)):
            part = (
                self.pointwise(tensor)
                if axis == 3 and tensor.shape[0] == 1
                else self.partner(tensor)
            )
            if self.chance(0.1):
                part = self.constant(np.zeros(part.shape), 1.0)
            parts.insert(self.between(0, len(parts)), self.rescaled(part, tensor))
        if len({part.shape for part in parts}) == 1 and len(tensor.shape) < 4 and self.chance(0.6):
            axis %= len(tensor.shape) + 1
            output = self.like(tensor, np.insert(tensor.shape, axis, len(parts)))
            return self.operator("PACK", parts, output, axis=axis, valuesCount=len(parts))
        shape = list(tensor.shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        return self.operator("CONCATENATION", parts, self.like(tensor, shape), axis=axis)

    def pad(self, tensor):
        tensor = self.image(tensor)
        paddings = self.rng.integers(0, 3, (4, 2)) * [[0], [1], [1], [self.chance(0.3)]]
        if prod(tensor.shape + paddings.sum(axis=1)) > 2 * MOST_VALUES:
            return self.pointwise(tensor)
        output = self.like(tensor, tensor.shape + paddings.sum(axis=1))
        padded = self.operator("PAD", [tensor, self.indices(paddings)], output)
        return self.pick([self.conv, self.depthwise, self.pool, lambda same: same])(padded)

    def transpose(self, tensor):
        order = self.rng.permutation(len(tensor.shape))
        output = self.like(tensor, [tensor.shape[axis] for axis in order])
        return self.operator("TRANSPOSE", [tensor, self.indices(order)], output)

    def reshape(self, tensor):
        if len(tensor.shape) < 4 and self.chance(0.5):
            output = self.like(tensor, (1, *tensor.shape))
            return self.operator("EXPAND_DIMS", [tensor, self.indices(0)], output)
        if 1 in tensor.shape and tensor.size > 1 and self.chance(0.3):
            output = self.like(tensor, [length for length in tensor.shape if length > 1])
            return self.operator("SQUEEZE", [tensor], output, "SqueezeOptions")
        return self.reshaped(tensor, self.factors(tensor.size, self.between(1, 4)))


STEPS = (
    *("conv", "conv", "conv_and_pool", "pointwise", "depthwise", "dense", "dense_on_rows"),
    *("pool", "reduce", "arithmetic", "residual", "gate", "activation", "softmax"),
    *("concatenate", "pad", "transpose", "reshape"),
    *(
        "float_stretch",
        "select",
        "softsign",
        "slice",
        "split",
        "tile",
        "resize",
        "transposed_conv",
        "matmul",
    ),
)
