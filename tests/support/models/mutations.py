"""Seeded damage to valid .tflite files."""

import json

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from tests.support.models.tflite import pack

WHOLE = [-(2**31), -2, -1, 0, 1, 2, 3, 4, 7, 127, 128, 255, 1000, 32767, 65536, 2**24, 2**31 - 1]
REAL = [0.0, -1.0, 1e-38, 1e-18, 1e-9, 1e-3, 30.0, 1e9, 1e18, 3e38, np.inf, np.nan]


def damage_bytes(data, rng):
    """Flips, and telling numbers where an offset, a count or a scale may be."""
    damaged = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = 4 * int(rng.integers(len(data) // 4))
        match rng.integers(3):
            case 0:
                damaged[at + rng.integers(4)] ^= 1 << int(rng.integers(8))
            case 1:
                damaged[at : at + 4] = np.int32(rng.choice(WHOLE)).tobytes()
            case 2:
                damaged[at : at + 4] = np.float32(rng.choice(REAL)).tobytes()
    return bytes(damaged)


def damage_fields(data, rng):
    """A well-formed flatbuffer that says something else, and so gets past the parser."""
    root = schema.ModelT.InitFromPackedBuf(data, 0)
    graph = root.subgraphs[0]

    def pick(choices):
        return choices[rng.integers(len(choices))]

    def changed(vector, choices):
        values = [] if vector is None else list(vector)
        at = int(rng.integers(len(values) + 1))
        values[at : at + pick([0, 1, 1, 1])] = [pick(choices)] * pick([0, 1, 1, 1, 1])
        return values

    for _ in range(pick([1, 1, 2])):
        tensor, operator = pick(graph.tensors), pick(graph.operators)
        indices = range(-1, len(graph.tensors))
        options = vars(operator.builtinOptions) if operator.builtinOptions else {}
        keys = [key for key, value in options.items() if isinstance(value, int | float)]
        match rng.integers(10):
            case 0:
                tensor.shape = changed(tensor.shape, WHOLE)
            case 1:
                tensor.type, tensor.buffer = pick(
                    [(int(rng.integers(20)), tensor.buffer), (tensor.type, 1)]
                )
            case 2 | 3 if tensor.quantization:
                tensor.quantization.scale = changed(tensor.quantization.scale, REAL)
            case 4 if tensor.quantization:
                tensor.quantization.zeroPoint = changed(tensor.quantization.zeroPoint, WHOLE)
            case 5:
                operator.inputs = changed(operator.inputs, indices)
            case 6:
                owner, side = pick([(operator, "outputs"), (graph, "inputs"), (graph, "outputs")])
                setattr(owner, side, changed(getattr(owner, side), indices))
            case 7:
                operator.opcodeIndex = int(rng.integers(len(root.operatorCodes)))
            case _ if keys:
                key = pick(keys)
                wide = key.startswith(("stride", "filter", "dilation", "axis", "depth"))
                options[key] = pick(REAL if key in ("alpha", "beta") else WHOLE if wide else [0, 1])
    return pack(root)


def damage_settings(config, rng):
    """A copy of nested JSON, with one value changed or left out."""
    damaged = json.loads(json.dumps(config))
    places, pending = [], [damaged]
    for parent in pending:
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            places.append((parent, key))
            pending += [parent[key]] if isinstance(parent[key], dict | list) else []
    parent, key = places[rng.integers(len(places))]
    values = [*WHOLE, None, "", "Dense", "tanh", [], {}, [None], 0.5, True]
    if rng.integers(4):
        parent[key] = values[rng.integers(len(values))]
    else:
        del parent[key]
    return damaged
