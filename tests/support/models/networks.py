"""Small networks written layer by layer, for tests that need one particular shape."""

import numpy as np
from ai_edge_litert.schema_py_generated import Padding

from tests.support.models.tflite import Writer


class Network(Writer):
    """Each method appends a layer to the last one. Scales keep random sums within range."""

    def __init__(self, *shape, zero_point=-128, seed=0):
        super().__init__()
        self.rng = np.random.default_rng(seed)
        self.last = self.input((1, *shape), 1.0, zero_point)

    def conv(self, channels, size=(3, 3), stride=1, same=False, depthwise=False, **numbers):
        _, height, width, depth = self.last.shape
        shape = (1, *size, channels) if depthwise else (channels, *size, depth)
        lengths = [
            (length - (1 if same else taps)) // stride + 1
            for length, taps in zip((height, width), size, strict=True)
        ]
        kind = "DEPTHWISE_CONV_2D" if depthwise else "CONV_2D"
        options = {"padding": Padding.SAME if same else Padding.VALID}
        options |= {"strideH": stride, "strideW": stride}
        if depthwise:
            options["depthMultiplier"] = channels // depth
        return self._weighted(kind, shape, (1, *lengths, channels), options, **numbers)

    def dense(self, outputs, **numbers):
        self.reshape(self.last.size)
        shape = outputs, self.last.size
        return self._weighted("FULLY_CONNECTED", shape, (1, outputs), {}, **numbers)

    def pool(self, size=2, kind="MAX_POOL_2D"):
        _, height, width, depth = self.last.shape
        options = {"filterHeight": size, "filterWidth": size, "strideH": size, "strideW": size}
        shape = height // size, width // size, depth
        return self.then(kind, shape, padding=Padding.VALID, **options)

    def reshape(self, *shape):
        return self.then("RESHAPE", shape, self.indices((1, *shape)))

    def then(self, kind, shape, *operands, **options):
        output = self.tensor((1, *shape), self.last.scale, self.last.zero_point)
        self.last = self.operator(kind, [self.last, *operands], output, **options)
        return self

    def model(self):
        return self.finish(self.last)

    def _weighted(
        self, kind, shape, output_shape, options, weights=None, bias=None, scales=None, zero_point=0
    ):
        axis = 3 if kind == "DEPTHWISE_CONV_2D" else 0
        if weights is None:
            weights = self.rng.integers(-127, 128, shape)
        weights = np.broadcast_to(weights, shape)
        rows = weights.swapaxes(0, axis).reshape(shape[axis], -1)
        if bias is None:
            bias = rows.sum(axis=1) * self.last.zero_point
        if scales is None:
            scales = 0.7 / np.sqrt((rows**2).sum(axis=1) + 1)
        inputs = [
            self.last,
            self.constant(weights, scales, axis=axis),
            self.constant(bias, scales, dtype="int32"),
        ]
        output = self.tensor(output_shape, 1.0, zero_point)
        self.last = self.operator(kind, inputs, output, **options)
        return self
