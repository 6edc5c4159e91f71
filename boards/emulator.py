"""A board's logic in simulation, down to its UART pins, behind a pseudo-terminal."""

import atexit
import ctypes
import os
import select
import threading
import weakref
from contextlib import AbstractContextManager, suppress
from importlib.resources import files

from hyperloom.boards.shell import FRONT, MODULE, WAKING_BITS, Shell
from hyperloom.model import HyperloomError, InputError
from hyperloom.sim.cxxrtl import compile_simulation, pin_words

CYCLES_A_STEP = 1024
REST_SECONDS = 0.01  # between steps, once the line is quiet


class _Bytes(ctypes.Structure):
    _fields_ = (("data", ctypes.c_char_p), ("size", ctypes.c_uint64), ("position", ctypes.c_uint64))


class Emulator(AbstractContextManager):
    """Runs in a thread of its own until it is closed. `backend` is its name for `--backend` and `open_backend`.

    Index it to read or set a pin: `reset`, `status`, and if it is stand-alone `learn`, `select`, `class`, `shown`
    and the front end's.
    """

    def __init__(self, shell: Shell) -> None:
        if not hasattr(os, "openpty"):
            raise HyperloomError("emulation needs pseudo-terminals, which this system lacks")
        import tty  # only where there are terminals

        self.shell, self._lock, self._closing = shell, threading.RLock(), threading.Event()
        self._failure: Exception | None = None
        harness = (files("hyperloom.boards") / "emulator.cpp").read_text()
        pins = [pin_words(pin.name) for pin in shell.pins]
        self._library = library = compile_simulation("board", shell.verilog(), MODULE, harness, pins)
        library.create.restype, library.advance.restype = ctypes.c_void_p, ctypes.c_int64
        library.pin.restype = ctypes.POINTER(ctypes.c_uint32)
        self._board = ctypes.c_void_p(library.create(shell.divisor))
        weakref.finalize(self, library.destroy, self._board)
        names = ["class" if pin.name == "found" else pin.name.removeprefix(FRONT) for pin in shell.pins]
        self._pins = {name: (library.pin(self._board, at), shell.pins[at]) for at, name in enumerate(names)}

        # Holding the far end open too lets hosts come and go.
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        self.port, self._waiting = os.ttyname(self._slave), b""
        self.backend = f"serial:{self.port}"
        self["locked"] = 1
        self.reset()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        atexit.register(self.close)  # or Python would free the simulation while the thread still clocks it

    def __getitem__(self, name: str) -> int:
        with self._lock:
            return self._pins[name][0][0]

    def __setitem__(self, name: str, value: int) -> None:
        word, pin = self._pins[name]
        if not pin.is_input or not 0 <= value < 1 << min(pin.bits, 32):
            raise InputError(f"{name} is not an input that can be {value}")
        with self._lock:
            word[0] = value

    def paused(self) -> AbstractContextManager:
        """Within this `with` block, time passes only in `run`."""
        return self._lock

    def run(self, cycles: int) -> int:
        """Clock the board. Returns the cycles for which its line has been quiet."""
        with self._lock:
            heard = ctypes.create_string_buffer(1 + cycles // self.shell.divisor)
            sending, hearing = _Bytes(self._waiting, len(self._waiting)), _Bytes(ctypes.addressof(heard), len(heard))
            arguments = (ctypes.byref(sending), ctypes.byref(hearing), ctypes.c_uint64(cycles))
            if (quiet := self._library.advance(self._board, *arguments)) < 0:
                raise HyperloomError("the board's logic cannot be emulated: it must have one clock, and no latch")
            self._waiting = self._waiting[sending.position :]
            if hearing.position:
                with suppress(BlockingIOError):  # as on a real line, bytes that nobody reads are lost
                    os.write(self._master, heard.raw[: hearing.position])
            return quiet

    def reset(self) -> None:
        """Press the reset button, and wait until the board has woken."""
        with self._lock:
            for level, cycles in ((1, 8), (0, 2 << WAKING_BITS)):
                self["reset"] = level
                self.run(cycles)

    def wait(self) -> None:
        """Until it is closed, or fails."""
        self._closing.wait()
        if self._failure:
            raise self._failure

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closing.set()
        self._thread.join()
        if self._master >= 0:
            os.close(self._master)
            os.close(self._slave)
            self._master = -1

    def __exit__(self, *error: object) -> None:
        self.close()

    def _serve(self) -> None:
        quiet, turn = 0, self.shell.identity.link.turn_cycles
        try:
            while not self._closing.is_set():
                if select.select([self._master], [], [], REST_SECONDS * (quiet > 2 * turn))[0]:
                    with self._lock:
                        self._waiting += os.read(self._master, 1 << 16)
                quiet = self.run(CYCLES_A_STEP)
        except (HyperloomError, OSError) as error:
            self._failure = error
            self._closing.set()
