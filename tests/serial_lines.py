"""A faulty cable: a second pseudo-terminal whose bytes pass through functions on their way to and from a board."""

import os
import select
import threading
import tty
from contextlib import contextmanager


@contextmanager
def cable(port, to_board=bytes, to_host=bytes):
    """Gives the name of the back end at the host's end."""
    board, (master, slave), closing = os.open(port, os.O_RDWR | os.O_NOCTTY), os.openpty(), threading.Event()
    tty.setraw(slave)
    routes = {master: (to_board, board), board: (to_host, master)}

    def relay():
        while not closing.is_set():
            for source in select.select(list(routes), [], [], 0.02)[0]:
                change, sink = routes[source]
                os.write(sink, change(os.read(source, 1 << 16)))

    thread = threading.Thread(target=relay)
    thread.start()
    try:
        yield f"serial:{os.ttyname(slave)}"
    finally:
        closing.set()
        thread.join()
        for descriptor in (board, master, slave):
            os.close(descriptor)


DAMAGE = {
    "dropped": lambda byte: b"",
    "corrupted": lambda byte: bytes([byte ^ 0x10]),
    "repeated": lambda byte: bytes([byte, byte]),
    "turned into a flag": lambda byte: b"\x7e",
    "turned into an escape": lambda byte: b"\x7d",
}


class Damage:
    """Strikes the bytes whose places, counted from its last `aim`, are among those aimed at."""

    def __init__(self, change):
        self.change = change
        self.aim([])

    def aim(self, places):
        self.places, self.passed, self.struck = set(places), 0, 0

    def __call__(self, data):
        hits = [self.passed + place in self.places for place in range(len(data))]
        self.passed, self.struck = self.passed + len(data), self.struck + sum(hits)
        return b"".join(self.change(byte) if hit else bytes([byte]) for byte, hit in zip(data, hits, strict=True))
