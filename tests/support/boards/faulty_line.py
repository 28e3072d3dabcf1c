"""A virtual board whose serial line does things wrong."""

from host.virtual.avr import VirtualBoard

DAMAGES = ("drop", "flip", "digit", "junk", "burst", "repeat", "cut")


class HostReset(Exception):
    pass


class FaultyLine(VirtualBoard):
    """Does one thing wrong, once `after` more bytes have gone in the given direction."""

    fault = None

    def plan(self, direction, kind, after, chance):
        self.fault, self.direction, self.after, self.chance = kind, direction, after, chance

    def write(self, data):
        return super().write(self._damage("out", data))

    def read(self, size=1):
        return self._damage("in", super().read(size))

    def _damage(self, direction, data):
        if not self.fault or direction != self.direction:
            return data
        if self.after >= len(data):
            self.after -= len(data)
            return data
        kind, self.fault, chance = self.fault, None, self.chance
        before, rest = data[: self.after], data[self.after :]
        if kind == "board reset":
            self.reset()
            return data
        if kind == "host reset":
            super().write(before if direction == "out" else b"")
            raise HostReset
        noise = bytes(chance.choices([*b"{|}~012345", *range(256)], k=chance.randint(1, 80)))
        return before + {
            "drop": rest[1:],
            "flip": bytes([rest[0] ^ 1 << chance.randrange(8)]) + rest[1:],
            "digit": chance.choice([b"0", b"1"]) + rest[1:],
            "junk": noise + rest,
            "burst": noise[: len(rest)] + rest[len(noise) :],
            "repeat": rest + rest,
            "cut": b"",
        }[kind]  # fmt: skip
