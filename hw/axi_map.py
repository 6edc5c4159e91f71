"""The AXI4-Lite register map, described once for the hardware, the C header and the page on the ports."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple

from hyperloom.hw.classifier.pipeline import ClassifierConfig
from hyperloom.hw.config import Config
from hyperloom.hw.fault_injector import FaultInjectorConfig
from hyperloom.hw.item_memory import ItemMemoryConfig
from hyperloom.hw.ports import Port
from hyperloom.hw.rows import RowsConfig
from hyperloom.model.faults import Faults, Settings, Site

MAGIC = int.from_bytes(b"HYPL", "little")
PAGE_BITS = 12  # interconnects give no slave less than 4 KiB
WRITE, READ, READ_DATA, LOAD, FAULTS = "s_axis_write", "s_axis_read", "m_axis_read", "s_axis_load", "s_axis_faults"


class State(IntFlag):
    BUSY = 1  # a command or new fault settings are waiting for the design
    EMPTY = 2  # the row that was last read held nothing
    OUTPUT = 4  # an output stream has a beat waiting


class Control(IntFlag):
    RESET = 1
    CLEAR = 2


class Command(IntEnum):
    WRITE = 1
    READ = 2
    DELETE = 3


class Register(NamedTuple):
    offset: int
    access: str
    meaning: str
    needs: str | None = None  # a port of the design


def _codes(codes: type[IntEnum | IntFlag]) -> str:
    return ", ".join(f"{code.value} {code.name}" for code in codes)


REGISTERS = {
    "MAGIC": Register(0x00, "r", f"{MAGIC:#x}, which is HYPL"),
    "IDENTITY": Register(0x04, "r", "a hash of the version, the configuration and any model that is built in"),
    "DIM": Register(0x08, "r", "bits in a vector"),
    "ROWS": Register(0x0C, "r", "rows of class or item memory"),
    "STATUS": Register(0x10, "r", f"flags: {_codes(State)}"),
    "CONTROL": Register(0x14, "w", f"flags: {_codes(Control)}"),
    "CYCLES_LOW": Register(0x18, "r", "cycles since reset or CLEAR; reading it latches CYCLES_HIGH"),
    "CYCLES_HIGH": Register(0x1C, "r", "their upper 32 bits"),
    "RESULTS": Register(0x20, "r", "beats with tlast that have left on the output streams since reset or CLEAR"),
    "ROW": Register(0x30, "rw", "the row for COMMAND, below ROWS", WRITE),
    "COMMAND": Register(0x34, "w", f"moves a vector between VECTOR and that row: {_codes(Command)}", WRITE),
    "FAULT_RATE": Register(0x40, "rw", "the bit-error rate times 2^32; writing it applies all three settings", FAULTS),
    "FAULT_SEED": Register(0x44, "rw", "selects the pattern of flips", FAULTS),
    "FAULT_SITES": Register(0x48, "rw", "flags: " + ", ".join(f"{1 << site} {site.name}" for site in Site), FAULTS),
    "LOAD_MEMORY": Register(0x50, "rw", "which of the encoder's memories to load", LOAD),
    "LOAD_ADDRESS": Register(0x54, "rw", "which of its words; LOAD_LAST adds 1", LOAD),
    "LOAD_CHUNK": Register(0x58, "w", "the next 32 bits of the word, lowest first", LOAD),
    "LOAD_LAST": Register(0x5C, "w", "its final 32 bits, which stores it", LOAD),
}


@dataclass(frozen=True)
class RegisterMap:
    """Registers take over the ports that manage a design. Those that carry its work stay streams."""

    config: Config

    @cached_property
    def managed(self) -> dict[str, Port]:
        return {port.name: port for port in self.config.ports if port.name in (WRITE, READ, READ_DATA, LOAD, FAULTS)}

    @property
    def streams(self) -> list[Port]:
        return [port for port in self.config.ports if port.name not in self.managed]

    @property
    def registers(self) -> dict[str, Register]:
        return {name: each for name, each in REGISTERS.items() if each.needs is None or each.needs in self.managed}

    @property
    def rows(self) -> int:
        memory = self.config.layout.memory if isinstance(self.config, ClassifierConfig) else self.config
        return memory.items if isinstance(memory, RowsConfig) else 0

    @property
    def vector_words(self) -> int:
        """The size of VECTOR, which holds a row on its way to or from the design."""
        return -(-self.config.dim // 32) if WRITE in self.managed else 0

    @property
    def address_bits(self) -> int:
        return max(PAGE_BITS, (4 * self.vector_words - 1).bit_length() + 1)

    @property
    def vector_offset(self) -> int:
        return 1 << self.address_bits - 1

    @cached_property
    def identity(self) -> int:
        return int.from_bytes(hashlib.sha256((version("hyperloom") + self.config.identity).encode()).digest()[:4])

    @property
    def initial_faults(self) -> Settings:
        config = self.config
        return (
            config.initial_faults if isinstance(config, ItemMemoryConfig | FaultInjectorConfig) else Faults(ber=0)
        ).settings()
