"""The host's end of a serial line: requests that take effect exactly once, or an error."""

import random
import time
import zlib
from contextlib import suppress

import serial

from hyperloom.hw.link import CHECKSUM_BYTES, ESCAPE, ESCAPED, FLAG, NUMBER_BITS, Reply, Request
from hyperloom.model import HyperloomError, InputError

DEFAULT_BAUD = 1_000_000
GIVE_UP_SECONDS = 10.0
SHORTEST_WAIT = 0.1  # before a request is sent again
_FLAG, _NUMBERS = bytes([FLAG]), 1 << NUMBER_BITS
_ESCAPES = [(bytes([byte]), bytes([ESCAPE, byte ^ ESCAPED])) for byte in (ESCAPE, FLAG)]


class LinkError(HyperloomError):
    """The board cannot be reached, or has lost what it was given."""


def framed(body: bytes) -> bytes:
    body += zlib.crc32(body).to_bytes(CHECKSUM_BYTES, "little")
    for plain, escaped in _ESCAPES:
        body = body.replace(plain, escaped)
    return _FLAG + body + _FLAG


def unframed(between_flags: bytes) -> bytes:
    """The frame's body, or nothing if it is damaged."""
    for plain, escaped in reversed(_ESCAPES):
        between_flags = between_flags.replace(escaped, plain)
    body, checksum = between_flags[:-CHECKSUM_BYTES], between_flags[-CHECKSUM_BYTES:]
    return body if checksum == zlib.crc32(body).to_bytes(CHECKSUM_BYTES, "little") else b""


class Line:
    """`address` is a serial port, with `@BAUD` after it for other than the default. `resends` counts lost frames."""

    def __init__(self, address: str) -> None:
        name, _, baud = address.rpartition("@") if "@" in address else (address, "", str(DEFAULT_BAUD))
        if not name or not (baud.isascii() and baud.isdigit() and 0 < int(baud) < 1 << 31):
            raise InputError(f"a serial back end is serial:PORT or serial:PORT@BAUD, not {'serial:' + address!r}")
        self.name, self.resends = name, 0
        self._number, self._wait, self._heard = random.SystemRandom().randrange(_NUMBERS), SHORTEST_WAIT, 0
        try:
            self._port = serial.Serial(name, int(baud), timeout=0.02, write_timeout=GIVE_UP_SECONDS, exclusive=True)
        except (OSError, ValueError) as error:
            raise LinkError(f"cannot open {name}: {error}. `pyserial-ports` lists the ports") from None
        # An FTDI bridge otherwise holds each reply back for 16 ms. Only some of Linux's drivers have the setting.
        with suppress(ValueError, NotImplementedError, AttributeError):
            self._port.set_low_latency_mode(True)

    def close(self) -> None:
        self._port.close()

    def ask(self, kind: Request, payload: bytes = b"") -> tuple[Reply, bytes]:
        """Send a request until its reply arrives. The board knows a repeat by its number, and only answers again."""
        self._number, self._heard = (self._number + 1) % _NUMBERS, 0
        frame = framed(bytes([kind << NUMBER_BITS | self._number]) + payload)
        start, wait = time.monotonic(), self._wait + 10 * len(frame) / self._port.baudrate
        try:
            while time.monotonic() < start + GIVE_UP_SECONDS:
                self._port.write(frame)
                sent = time.monotonic()
                if reply := self._listen(kind, sent + wait):
                    self._wait = max(SHORTEST_WAIT, 0.9 * self._wait, 3 * (time.monotonic() - sent))
                    return reply
                self.resends += 1
                wait = min(1.5 * wait, max(wait, GIVE_UP_SECONDS / 10))
        except OSError as error:
            raise LinkError(f"{self.name} has stopped working: {error}") from None
        heard = f"{self._heard:,} bytes came, but no whole reply" if self._heard else "nothing came"
        raise LinkError(
            f"the board on {self.name} has not answered for {GIVE_UP_SECONDS:g} seconds ({heard}): check the cable, "
            f"and that it holds a design from `hyperloom build` for {self._port.baudrate:,} baud"
        )

    def _listen(self, asked: Request, deadline: float) -> tuple[Reply, bytes] | None:
        """Late replies to earlier requests, even another program's, are passed over."""
        wanted = {Reply.IDENTITY} if asked == Request.HELLO else set(Reply) - {Reply.IDENTITY}
        rest, limit = b"", deadline + GIVE_UP_SECONDS / 2
        while time.monotonic() < deadline:
            if arrived := self._port.read(self._port.in_waiting or 1):
                self._heard += len(arrived)
                deadline = min(max(deadline, time.monotonic() + self._wait), limit)  # a reply is under way
            *frames, rest = (rest + arrived).split(_FLAG)
            for body in filter(None, map(unframed, frames)):
                kind, number = divmod(body[0], _NUMBERS)
                if number == self._number and kind in wanted:
                    return Reply(kind), body[1:]
        return None
