"""How large a model may be. Far past any microcontroller, they bound a damaged file's cost."""

from dataclasses import dataclass

from kibinet.errors import KibinetError


@dataclass(frozen=True)
class Limit:
    what: str
    most: int

    def check(self, count: int) -> int:
        if count > self.most:
            raise KibinetError(
                f"it has {count:,} {self.what}, and the limit is {self.most:,}. "
                "Use a smaller model or, if the file is damaged, export it again."
            )
        return count


OPERATORS = Limit("operators", 16_384)
LAYERS = Limit("layers, counting those in a loop once for each step", 131_072)
LOOPS = Limit("loops", 256)
TENSORS = Limit("tensors", 32_768)
PORTS = Limit("inputs or outputs", 32)
OPERANDS = Limit("inputs or outputs of one operator", 2048)
AXES = Limit("axes in one tensor", 8)
NAME_BYTES = Limit("bytes in one name", 2**16)
TENSOR_VALUES = Limit("values in one tensor", 2**24)
MODEL_VALUES = Limit("values in all tensors", 2**27)
WEIGHTS = Limit("weights and other constants that its operators read", 2**24)
STEPS = Limit("multiplications and pooled values in one run", 2**31)
