"""The record of finished trials, from which a sweep resumes. It is a line of JSON for each."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from filelock import FileLock, Timeout

from hyperloom.model import InputError
from hyperloom.tools.writing import write_files

log = logging.getLogger(__name__)

JOURNAL = "trials.jsonl"
FORMAT = 1

Key = tuple[str, int | None]  # a series, and a chip or None for the run without faults


class Journal(dict[Key, list[int]]):
    """For each trial, the count of right answers at each level."""

    file: IO[str] | None = None

    def add(self, finished: dict[Key, list[int]]) -> None:
        self.update(finished)
        if self.file:
            self.file.writelines(json.dumps([*key, counts]) + "\n" for key, counts in finished.items())
            self.file.flush()
            os.fsync(self.file.fileno())


@contextmanager
def open_journal(folder: Path | None, settings: dict[str, Any], *, overwrite: bool) -> Iterator[Journal]:
    """The trials so far that have these settings. Without a folder, nothing is kept."""
    journal = Journal()
    if folder is None:
        yield journal
        return
    folder.mkdir(parents=True, exist_ok=True)
    path, heading = folder / JOURNAL, json.dumps({"format": FORMAT, **settings})
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"another sweep is writing to {folder}: wait for it, or choose another folder") from None
    with lock:
        # What follows the last line end was being written when the sweep was killed.
        lines = path.read_text(errors="replace").split("\n")[:-1] if path.exists() and not overwrite else []
        if lines:
            journal.update(_finished(path, lines, json.loads(heading)))
            log.info("Resuming with the %d trials that %s has.", sum(chip is not None for _, chip in journal), path)
        write_files(folder, {JOURNAL: "".join(f"{line}\n" for line in lines or [heading])})
        with path.open("a") as journal.file:
            yield journal


def _finished(path: Path, lines: list[str], settings: dict[str, Any]) -> dict[Key, list[int]]:
    advice = "choose another folder, or give --overwrite to start again"
    try:
        saved, *trials = map(json.loads, lines)
        differing = [name for name in settings if saved.get(name) != settings[name]]
        finished = {(key, chip): [int(count) for count in counts] for key, chip, counts in trials}
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{path} is damaged: {advice}") from None
    if differing:
        raise InputError(f"{path.parent} holds a sweep with other settings ({', '.join(differing)}): {advice}")
    if any(len(counts) != (1 if chip is None else len(settings["rates"])) for (_, chip), counts in finished.items()):
        raise InputError(f"{path} is damaged: {advice}")
    return finished
