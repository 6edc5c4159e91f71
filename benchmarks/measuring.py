"""Timing a function or a command."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

HYPERLOOM = str(Path(sys.executable).with_name("hyperloom"))


def timed(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def best(work: Callable[[], object], seconds: float = 0.3) -> float:
    """The least processor time of at least three runs."""
    first = timed(work, time.process_time)
    return min(first, *(timed(work, time.process_time) for _ in range(max(2, min(200, int(seconds / first))))))


def command(words: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the process and its children together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(words, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.05):
                sys.exit(f"{' '.join(words)} failed")
            return time.perf_counter() - start, peak / 2**20
