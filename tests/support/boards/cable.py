"""A virtual board at the end of a pseudo-terminal, for programs that open a real port."""

import os
import select
import threading
from contextlib import contextmanager

import pytest

from host.virtual.avr import VirtualBoard
from kibinet.hardware.protocol import Mark

termios = pytest.importorskip("termios")
tty = pytest.importorskip("tty")

# The board's time stops this long after the last byte, so a slow test times no bootloader out.
AWAKE_SECONDS = 0.4
# Debian's only bootloader that fits the flash runs at half the rate of an Uno's own.
RATES = {termios.B57600: 57600, termios.B115200: 57600, getattr(termios, "B500000", None): 500_000}
AVRDUDE_SYNC = b"0 "  # its first request to a bootloader


class Cable:
    """`device` is the port's name. The board hears the port's baud rate."""

    def __init__(self, board):
        self.board = board
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        self.device = os.ttyname(self._far)
        self._plugged = True
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            os.close(self._near)
            os.close(self._far)

    def _carry(self):
        asleep_at, last_sent = 0.0, b""
        while self._plugged:
            awake = self.board.clock() < asleep_at
            if select.select([self._near], [], [], 0.001 if awake else 0.02)[0]:
                self.board.baudrate = RATES.get(termios.tcgetattr(self._far)[5], 9600)
                sent = os.read(self._near, 4096)
                # A pseudo-terminal has no DTR, with which avrdude would have reset the board.
                if sent == AVRDUDE_SYNC and last_sent.endswith(bytes([Mark.END])):
                    self.board.reset()
                self.board.write(sent)
                last_sent = sent
            elif not awake:
                continue
            elif data := self.board.read(1) + self.board.read_all():
                os.write(self._near, data)
            else:
                continue
            asleep_at = self.board.clock() + AWAKE_SECONDS


@contextmanager
def plugged_in(firmware):
    with VirtualBoard(firmware) as board:
        cable = Cable(board)
        try:
            yield cable
        finally:
            cable.unplug()
