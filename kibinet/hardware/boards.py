"""The boards that kibinet knows. docs/boards.md says where each figure comes from."""

from dataclasses import dataclass
from enum import StrEnum, auto

from kibinet.errors import KibinetError
from kibinet.hardware import caches
from kibinet.hardware.caches import FlashCache
from kibinet.hardware.processors import (
    ATMEGA32U4,
    ATMEGA328P,
    ATMEGA1284P,
    ATMEGA2560,
    ATMEGA4809,
    CORTEX_M0PLUS,
    CORTEX_M3,
    CORTEX_M4,
    CORTEX_M7,
    CORTEX_M33,
    RV32IMC,
    XTENSA_LX6,
    XTENSA_LX7,
    Architecture,
    Processor,
)

KB = 1024
MHZ = 1_000_000


@dataclass(frozen=True)
class Reserve:
    """Bytes that a board's Arduino core takes, with a small sketch that uses Serial."""

    flash: int
    ram: int  # stacks included


class Drivers(StrEnum):
    """The folder of firmware/ that a board's firmware is built with."""

    AVR = auto()  # kibinet's own, with no core
    ARDUINO = auto()  # the board's Arduino core


@dataclass(frozen=True)
class Board:
    name: str  # and that of its environment in platformio.ini
    title: str
    processor: Processor
    flash: int  # bytes left for the program, after any bootloader
    ram: int  # bytes that variables and the stack can use
    clock: int  # Hz
    reserve: Reserve = Reserve(0, 0)
    flash_cache: FlashCache | None = None  # with none, the flash is taken to have no wait states
    cores: int = 1
    runs_from_ram: bool = False  # its core copies code and constants there
    # How it is built and simulated.
    drivers: Drivers | None = Drivers.ARDUINO  # None exists only in a simulator
    lcd_pins: str = "8, 9, 4, 5, 6, 7"  # RS, E and D4 to D7, as its Arduino core names them
    has_camera: bool = False  # then its LCD is on I2C, and its firmware needs no computer
    variants: tuple[str, ...] = ()  # further environments, for editions that upload differently
    simulated: bool = True  # whether there is a virtual one
    # Its serial port.
    baud: int = 500_000  # exact at 16 MHz
    window: int = 252  # bytes that the host may send ahead: whole credits, in one byte
    native_usb: bool = False  # the port is the processor's own, and goes whenever that resets
    held_by_dtr: bool = False  # its USB adapter holds it in reset while DTR and RTS are asserted

    @property
    def is_avr(self) -> bool:
        return self.processor.architecture is Architecture.AVR

    @property
    def environments(self) -> tuple[str, ...]:
        return (self.name, *self.variants)


_AVR_CORE = Reserve(4 * KB, 256)
_STM32_CORE = Reserve(16 * KB, 3 * KB)
_MBED_CORE = Reserve(92 * KB, 48 * KB)  # with the main thread's stack of 32 KB
_ESP32_CORE = Reserve(320 * KB, 26 * KB)
_NEWER_ESP32_CORE = Reserve(320 * KB, 96 * KB)  # code that runs from RAM shares it with variables

# fmt: off
_BOARDS = (
    # Its USB bridge is unreliable above 57600 baud.
    Board("xplained-mini", "Xplained Mini", ATMEGA328P, 32_768, 2 * KB, 16 * MHZ, _AVR_CORE,
          drivers=Drivers.AVR, baud=57600),
    Board("uno", "Arduino Uno", ATMEGA328P, 32_256, 2 * KB, 16 * MHZ, _AVR_CORE,
          drivers=Drivers.AVR),
    Board("nano", "Arduino Nano", ATMEGA328P, 30_720, 2 * KB, 16 * MHZ, _AVR_CORE,
          drivers=Drivers.AVR, variants=("nano-old",)),
    Board("mega2560", "Arduino Mega", ATMEGA2560, 248 * KB, 8 * KB, 16 * MHZ, _AVR_CORE,
          drivers=Drivers.AVR),
    Board("atmega1284p", "ATmega1284P", ATMEGA1284P, 127 * KB, 16 * KB, 16 * MHZ, _AVR_CORE,
          drivers=Drivers.AVR),
    # With no pins for LiquidCrystal it takes kibinet's own driver, which leaves room for SIMON.
    Board("leonardo", "Arduino Leonardo", ATMEGA32U4, 28_672, 2560, 16 * MHZ, Reserve(4608, 256),
          lcd_pins="", simulated=False, native_usb=True),
    # Its USB bridge locks up at 128 bytes.
    Board("nano-every", "Nano Every", ATMEGA4809, 48_640, 6 * KB, 16 * MHZ, Reserve(4 * KB, 512),
          simulated=False, window=120),
    Board("blue-pill", "Blue Pill", CORTEX_M3, 64 * KB, 20 * KB, 72 * MHZ, _STM32_CORE,
          lcd_pins="PB10, PB11, PB12, PB13, PB14, PB15"),
    # Its linker script sets 9.25 KB aside for the heap, the stack and the vectors.
    Board("uno-r4", "Arduino Uno R4", CORTEX_M4, 240 * KB, 32 * KB, 48 * MHZ,
          Reserve(60 * KB, 17 * KB), variants=("uno-r4-wifi",), native_usb=True),
    Board("nucleo-f401re", "Nucleo-F401RE", CORTEX_M4, 512 * KB, 96 * KB, 84 * MHZ,
          Reserve(20 * KB, 3 * KB), flash_cache=caches.STM32F4),
    Board("nano33ble", "Nano 33 BLE", CORTEX_M4, 960 * KB, 256 * KB, 64 * MHZ, _MBED_CORE,
          native_usb=True),
    # The last 8 KB of a Pico's RAM are two banks that the SDK keeps for the stacks.
    Board("pico", "Pico", CORTEX_M0PLUS, 2048 * KB, 256 * KB, 125 * MHZ, _MBED_CORE,
          flash_cache=caches.RP2040, cores=2, native_usb=True),
    Board("pico2", "Pico 2", CORTEX_M33, 4088 * KB, 512 * KB, 150 * MHZ,
          Reserve(92 * KB, 16 * KB), flash_cache=caches.RP2040, cores=2, native_usb=True),
    # An ESP32's flash is the board's default partition, and its RAM the part that can be static.
    Board("esp32", "ESP32", XTENSA_LX6, 1280 * KB, 124_580, 240 * MHZ, _ESP32_CORE,
          flash_cache=caches.ESP32, cores=2, lcd_pins="13, 14, 25, 26, 27, 32"),
    # The camera leaves too few pins for a parallel LCD.
    Board("esp32-cam", "ESP32-CAM", XTENSA_LX6, 3072 * KB, 124_580, 240 * MHZ, _ESP32_CORE,
          flash_cache=caches.ESP32, cores=2, lcd_pins="", held_by_dtr=True,
          has_camera=True),
    Board("esp32-c3", "ESP32-C3", RV32IMC, 1280 * KB, 313 * KB, 160 * MHZ, _NEWER_ESP32_CORE,
          flash_cache=caches.ESP32_C3, lcd_pins="0, 1, 4, 5, 6, 7", native_usb=True),
    Board("esp32-s3", "ESP32-S3", XTENSA_LX7, 3264 * KB, 320 * KB, 240 * MHZ, _NEWER_ESP32_CORE,
          flash_cache=caches.ESP32_S3, cores=2, native_usb=True),
    # Code takes its RAM in blocks of 32 KB.
    Board("teensy41", "Teensy 4.1", CORTEX_M7, 7936 * KB, 512 * KB, 600 * MHZ,
          Reserve(32 * KB, 72 * KB), runs_from_ram=True, native_usb=True),
    Board("mps2-an386", "MPS2 AN386", CORTEX_M4, 4096 * KB, 4096 * KB, 25 * MHZ, drivers=None),
)
# fmt: on

BOARDS = {board.name: board for board in _BOARDS}


def find_board(name: str) -> Board:
    try:
        return BOARDS[name.lower()]
    except KeyError:
        raise KibinetError(
            f"Unknown board '{name}'. Choose from: {', '.join(BOARDS)}. "
            "For any other, give its sizes with --ram and --flash."
        ) from None
