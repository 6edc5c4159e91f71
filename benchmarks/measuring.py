"""Timing a function or a command."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

HYPERLOOM = str(Path(sys.executable).with_name("hyperloom"))
Clock = Callable[[], float]


def processor_time() -> float:
    """Of this process and of those that it has waited for. Other work on the machine hardly changes it."""
    return time.process_time() + children_time()


def children_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(work: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def best(work: Callable[[], object], seconds: float = 0.3) -> float:
    """The least processor time of at least three runs."""
    first = timed(work, time.process_time)
    return min(first, *(timed(work, time.process_time) for _ in range(max(2, min(200, int(seconds / first))))))


def command(words: list[str], folder: Path, clock: Clock = time.perf_counter) -> tuple[float, float]:
    """Seconds, and the peak megabytes of the process and its children together."""
    start, peak = clock(), 0
    with tempfile.TemporaryFile("w+") as output:
        process = psutil.Popen(words, cwd=folder, stdout=output, stderr=output)
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                if process.wait(0.05):
                    output.seek(0)
                    sys.exit(f"{' '.join(words)} failed:\n{output.read()[-2000:]}")
                return clock() - start, peak / 2**20
