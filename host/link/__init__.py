"""The host's end of the serial link: handshake, flow control, and recovery from faults."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, cycle
from typing import TypeVar

import serial

from host.link.packets import Decoder, Packet
from kibinet.errors import KibinetError
from kibinet.hardware.protocol import (
    APPS,
    BAUD_CLOCK,
    CREDITS_PER_WINDOW,
    DIGIT_SILENCE_MS,
    HELLO,
    LCD_COLUMNS,
    LCD_ROWS,
    SLOWER_BAUDS,
    VERSION,
    App,
    Kind,
    Mark,
    Trait,
)

# All in seconds.
POLL = 0.02  # a port's read timeout, set once: some drivers glitch whenever it changes
HELLO_WAIT = 0.2
BOOT_SILENCE = 1.2  # one byte while a Mega boots would hold it in its bootloader for 9 s
BOOT = 2.6  # the slowest bootloader takes 2 s, and then each baud rate needs a turn
RESET_PULSE = 0.1
RECOVERY = 5.0
LEAST_PATIENCE = 0.15
DIGIT_SILENCE = DIGIT_SILENCE_MS / 1000 + 0.04  # more than the board asks, for a USB bridge

# The link slows down once this many requests have failed lately. Each success forgives a tenth.
TOO_MANY_FAILURES = 2.5
FORGIVING = 0.9
BAUD_REQUESTS = 4  # one may be lost; and at a wrong rate, one alone could be heard as a digit

Screen = tuple[str, str]
T = TypeVar("T")


class LinkError(KibinetError):
    """The board is gone, silent, or not making sense."""


class _ExchangeFailed(Exception):
    """One exchange failed, and the next may not."""


@dataclass(frozen=True)
class Handshake:
    app: App
    profiled: bool
    stateful: bool
    sets_baud: bool
    window: int
    identity: bytes


class Link:
    """`clock` gives the seconds in which the port's timeout counts; a virtual board has its own.

    With `reopen`, a port that goes is waited for: native USB drops it whenever the board resets.
    """

    def __init__(
        self,
        port: serial.SerialBase,
        clock: Callable[[], float] = time.monotonic,
        reopen: Callable[[], None] | None = None,
    ) -> None:
        self.port = port
        self.clock = clock
        self._reopen = reopen
        self.screen: Screen | None = None  # what the LCD showed at the last reply
        self.steps: list[bytes] = []  # what a profiling firmware reported during the last request
        self.faults = 0
        self._hello: Handshake | None = None
        self._synchronised = False
        self._heard_packet = False  # even a damaged one shows that kibinet's firmware is there
        self._decoder = Decoder()
        self._hello_tag = random.randrange(256)  # not that of a host that was here a moment ago
        self._input_tag = 0  # by which a board tells a repeated input from the next
        self._longest_gap: float | None = None
        self._bauds: Sequence[int] = ()  # that the board may be at
        self._slow_baud: int | None = None  # the rate to keep to, once the board's own has failed
        self._guesses: Iterator[int] = iter(())  # of which of those it is
        self._failures = 0.0

    @property
    def hello(self) -> Handshake:
        assert self._hello, "connect first"
        return self._hello

    def connect(self, bauds: Sequence[int]) -> None:
        """Find the board at one of these rates, the likeliest first, on a port just opened."""
        self._bauds = bauds
        with self._unplugging():
            if self._greet_after_boot():
                return
            # Another program may have left it waiting in its bootloader.
            with suppress(OSError):  # not every port has the line
                self.port.dtr = False
                self.wait(RESET_PULSE)
                self.port.dtr = True
            if self._greet_after_boot() or self._greet_at_slower_rate():
                return
        raise LinkError(
            f"{self.port.name}: nothing answers. Check that this is the board's port, name it with "
            "--board, and put kibinet's firmware on it: `kibinet convert MODEL --board BOARD`, "
            "then `pio run -t upload`."
        )

    def request(
        self, kind: Kind, payload: bytes, size: int, *, patience: float, recovery: float
    ) -> bytes:
        """The `size` bytes that answer an input.

        The board may be silent for `patience` seconds, until it has shown how long it really
        takes. After a fault the request is repeated for `recovery` seconds.
        """
        self._input_tag = (self._input_tag + 1) % 256
        packet = Packet(kind, self._input_tag, payload)

        def exchange() -> bytes:
            if not self._synchronised:
                self._greet()
            try:
                answer = self._exchange(packet, size, patience)
            except _ExchangeFailed:
                self._failures += 1
                if self._failures > TOO_MANY_FAILURES and self.hello.sets_baud:
                    self._slow_down()
                raise
            self._failures *= FORGIVING
            return answer

        return self._retry(exchange, recovery)

    def refresh(self) -> None:
        """Shake hands, which also tells what the LCD shows now."""
        self._retry(self._greet, RECOVERY)

    def reset_model(self, recovery: float = RECOVERY) -> None:
        """Return a model that keeps state to its start."""
        if self.hello.stateful:
            self._retry(lambda: self._greet(Kind.RESET), recovery)
            self._input_tag = 0

    def send_digit(self, digit: int) -> None:
        """Send a sign as a terminal would: bare, with silence around it."""
        self.wait(DIGIT_SILENCE)
        self._retry(lambda: self.port.write(str(digit).encode()), RECOVERY)
        self.wait(DIGIT_SILENCE)

    def wait(self, seconds: float) -> None:
        """Let the board's time pass."""
        deadline = self.clock() + seconds
        while self.clock() < deadline:
            self._retry(self._receive, RECOVERY)

    def _retry(self, attempt: Callable[[], T], recovery: float) -> T:
        """Repeat `attempt`, for `recovery` seconds from its first fault at each baud rate."""
        deadline, gone, baud = None, False, self._slow_baud
        with self._unplugging():
            while True:
                try:
                    if gone and self._reopen:
                        time.sleep(HELLO_WAIT)
                        self._reopen()
                        gone = False
                    return attempt()
                except (_ExchangeFailed, OSError) as fault:
                    gone = isinstance(fault, OSError)
                    self._synchronised = False
                    self.faults += self._hello is not None  # a board may still be starting
                    if deadline is None or baud != self._slow_baud:
                        deadline, baud = self.clock() + recovery, self._slow_baud
                    late = self.clock() >= deadline
                    if gone and (late or not self._reopen):
                        raise
                    if late:
                        raise LinkError(
                            f"{self.port.name}: the board has stopped answering, or its answers "
                            "are damaged. Check its cable and power, and press its reset button."
                        ) from None

    def _greet_after_boot(self) -> bool:
        deadline = self.clock() + BOOT
        self.wait(BOOT_SILENCE)
        while True:
            for baud in self._bauds:
                self.port.baudrate = baud
                with suppress(_ExchangeFailed):
                    self._greet()
                    return True
            if self.clock() >= deadline:
                return False

    def _greet_at_slower_rate(self) -> bool:
        """So much may be lost that no handshake arrives whole, nor the request to slow down."""
        self.port.baudrate = max(self._bauds)
        if not self._slow_down():
            return False
        deadline = self.clock() + RECOVERY
        while True:
            with suppress(_ExchangeFailed):
                self._greet()
                return True
            if not self._heard_packet or self.clock() >= deadline:  # a silent port is asked once
                return False

    def _slow_down(self) -> bool:
        """Take the next slower rate from the next handshake on, if there is one."""
        now = self.port.baudrate
        slower = [baud for baud in SLOWER_BAUDS if baud < now and baud in self._bauds]
        if slower:
            self._slow_baud, self._failures, self._longest_gap = slower[0], 0, None
            self._guesses = chain([now], cycle(self._bauds))
        return bool(slower)

    def _ask_for_baud(self, baud: int) -> None:
        """A board that has restarted is at its own rate again, so each call tries another."""
        if (guess := next(self._guesses)) != baud:
            self.port.baudrate = guess
            request = Packet(Kind.BAUD, round(BAUD_CLOCK / baud) - 1)
            self.port.write(request.encode() * BAUD_REQUESTS)
            deadline = self.clock() + DIGIT_SILENCE
            while self.clock() < deadline:  # for those to leave the bridge
                self._receive()
            self.port.baudrate = baud

    def _greet(self, kind: Kind = Kind.HELLO) -> None:
        """Replies come in order, so whatever was still on its way is gone once this one is here."""
        if self._slow_baud and not self._synchronised:
            self._ask_for_baud(self._slow_baud)
        self._hello_tag = (self._hello_tag + 1) % 256
        request = Packet(kind, self._hello_tag)
        self._synchronised = False
        self.port.write(request.encode())
        deadline = self.clock() + HELLO_WAIT
        while not self._synchronised:
            late = self.clock() >= deadline
            for event in self._receive():
                if event.answers(request):
                    self._accept_hello(event.payload)
            if late and not self._synchronised:
                raise _ExchangeFailed

    def _accept_hello(self, payload: bytes) -> None:
        version, app, traits, window, identity = HELLO.unpack_from(payload.ljust(HELLO.size))
        if version != VERSION or app >= len(APPS):
            raise LinkError(
                f"{self.port.name}: the firmware speaks another version of the protocol than this "
                f"kibinet's {VERSION}. Convert the model again, then `pio run -t upload`."
            )
        profiled, stateful, sets_baud = (bool(traits & trait) for trait in Trait)
        hello = Handshake(APPS[app], profiled, stateful, sets_baud, window, identity)
        if self._hello not in (None, hello):
            raise LinkError(f"{self.port.name}: the board's firmware has changed. Start again.")
        self._hello = hello
        self._synchronised = True
        self._guesses = chain([self.port.baudrate], cycle(self._bauds))
        self._keep_screen(payload[HELLO.size :])

    def _exchange(self, request: Packet, size: int, patience: float) -> bytes:
        wire = request.encode()
        credit = self.hello.window // CREDITS_PER_WINDOW
        screen = 0 if self.hello.app == "generic" else LCD_COLUMNS * LCD_ROWS
        if self._longest_gap is not None:
            patience = min(patience, LEAST_PATIENCE + 2 * self._longest_gap)
        self.steps = []
        sent, taken, longest, heard = 0, 0, 0.0, self.clock()
        while True:
            if chunk := wire[sent : taken + self.hello.window]:
                self.port.write(chunk)
                sent += len(chunk)
                heard = self.clock()
            # Judged before reading, so that a host that was held up does not blame the board.
            silence = self.clock() - heard
            for event in self._receive():
                if event.kind == Mark.CREDIT:
                    if taken + credit > sent:
                        raise _ExchangeFailed
                    taken += credit
                elif event.kind == Kind.STEP:
                    self.steps.append(event.payload)
                elif event.kind == Kind.RESTARTED:
                    raise LinkError(
                        f"{self.port.name}: the board has restarted, and its model has forgotten "
                        "the earlier inputs. Check its power, and start again."
                    )
                elif not event.answers(request) or len(event.payload) != size + screen:
                    raise _ExchangeFailed
                longest = max(longest, self.clock() - heard)
                silence, heard = 0, self.clock()
                if event.answers(request):
                    self._longest_gap = max(longest, self._longest_gap or 0)
                    self._keep_screen(event.payload[size:])
                    return event.payload[:size]
            if silence > patience:
                self._longest_gap = None  # perhaps it was only slow
                raise _ExchangeFailed

    def _receive(self) -> list[Packet]:
        data = self.port.read(1)
        packets = list(self._decoder.feed(data + (self.port.read_all() or b"")))
        self._heard_packet |= bool(packets)
        return packets

    def _keep_screen(self, text: bytes) -> None:
        rows = text.decode("ascii", "replace")
        self.screen = (rows[:LCD_COLUMNS], rows[LCD_COLUMNS:]) if rows else None

    @contextmanager
    def _unplugging(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # SerialException is one
            raise LinkError(
                f"{self.port.name}: the port has gone ({error}). "
                "Plug the board in, and start again."
            ) from error
