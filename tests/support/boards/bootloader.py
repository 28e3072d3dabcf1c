"""An Arduino as it comes from the shop: a real bootloader, and no program."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from host.virtual.build import Firmware
from kibinet.hardware.boards import BOARDS

ARDUINO = Path("/usr/share/arduino/hardware/arduino/avr")
# For each board, the file and the address at which it starts.
BOOTLOADERS = {
    "uno": ("atmega/ATmegaBOOT_168_atmega328.hex", 0x7800),
    "mega2560": ("stk500v2/stk500boot_v2_mega2560.hex", 0x3E000),
}
DATA, SEGMENT = 0, 2  # kinds of record in an Intel hex file


def from_hex(path):
    image, base = bytearray(), 0
    for record in (bytes.fromhex(line[1:]) for line in path.read_text().split()):
        if record[3] == SEGMENT:
            base = int.from_bytes(record[4:6]) * 16
        elif record[3] == DATA:
            image = image.ljust(base + int.from_bytes(record[1:3]), b"\xff") + record[4:-1]
    return bytes(image)


def require_arduino():
    if not ARDUINO.exists() and not os.environ.get("CI"):
        pytest.skip("needs Debian's arduino-core-avr")


def with_bootloader(firmware):
    require_arduino()
    name, start = BOOTLOADERS[firmware.board.name]
    image = firmware.image + from_hex(ARDUINO / "bootloaders" / name)[len(firmware.image) :]
    return replace(firmware, image=image, start=start)


def blank_arduino():
    return with_bootloader(Firmware(BOARDS["uno"], b"", has_lcd=True))
