"""The virtual board: the real firmware in a simulator, behind pyserial's interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from host.link import Link
    from host.virtual.build import Firmware


@contextmanager
def connect_virtual(firmware: "Firmware") -> Iterator["Link"]:
    # These load the compiler, and `doctor` comes to this package only to look for tools.
    from host.link import Link
    from host.virtual.avr import VirtualBoard
    from host.virtual.core_board import CoreBoard

    with (CoreBoard if firmware.linked else VirtualBoard)(firmware) as port:
        link = Link(port, port.clock)
        link.refresh()
        yield link
