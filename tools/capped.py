"""Running YoWASP's programs under a cap on address space, as `ulimit -v` and cluster schedulers set.

By default Wasmtime reserves over 4 GB for a program, to spare it bounds checks.
"""

import os
import sys

from hyperloom.tools.cache import cache_folder

USUAL_ADDRESS_SPACE = 10 << 30  # that a program needs with the default
ROOM_TO_GROW = 256 << 20


def is_capped() -> bool:
    if sys.platform == "win32":
        return False
    import resource

    return 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < USUAL_ADDRESS_SPACE


def reserve_little() -> None:
    """Call this in the process that is about to run the program."""
    import wasmtime

    class Frugal(wasmtime.Config):
        def __init__(self) -> None:
            super().__init__()
            self.memory_reservation = 0
            self.memory_reservation_for_growth = ROOM_TO_GROW
            self.parallel_compilation = False  # each thread would reserve a heap of its own

    wasmtime.Config = Frugal  # type: ignore[misc]  # YoWASP takes no settings
    # The machine code differs, and must not replace that of runs without a cap.
    os.environ["YOWASP_CACHE_DIR"] = str(cache_folder() / "yowasp-capped")
