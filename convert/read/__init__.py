"""Read a .tflite file into the compiler's graph: parse, fold, check, lower."""

from functools import lru_cache

from convert.graph import Graph, Tensor
from convert.read.check import check
from convert.read.fold import index_as_byte, read_operators
from convert.read.lower import lower
from convert.read.source import Operand, Source
from convert.read.supported import with_functions
from kibinet.errors import naming
from kibinet.model.file import Model


def read_graph(model: Model) -> Graph:
    """The graph of an int8 model, or a KibinetError that lists all that stands in the way."""
    return read_lowered(model)[0]


@lru_cache(maxsize=4)
def read_lowered(model: Model) -> tuple[Graph, dict[Operand, Tensor]]:
    """The graph, and the tensor in it that holds each of the file's."""
    source = with_functions(index_as_byte(read_source(model)))
    with naming(model.name):
        check(source)
        return lower(source)


@lru_cache(maxsize=4)
def read_source(model: Model) -> Source:
    """The operators that a model of any type needs, as its file states them."""
    with naming(model.name):
        return read_operators(model.data)
