"""Running a sweep's trials on an executor, and checking them against the RTL."""

import random
import signal
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import loky
import numpy as np
from threadpoolctl import threadpool_limits

from hyperloom.model import Faults, HyperloomError, InputError
from hyperloom.model.errors import require_range
from hyperloom.model.progress import Progress, quietly
from hyperloom.sim.backends import serial_address
from hyperloom.sim.sweeps.journal import Journal, Key, open_journal
from hyperloom.sim.sweeps.outputs import require_results_folder, write_results
from hyperloom.sim.sweeps.plan import Plan, Series
from hyperloom.sim.sweeps.results import Results, summarise
from hyperloom.sim.sweeps.tasks import Task, Trial

JOBS_A_SERIES = 25  # on the model; fewer would lose more to an interruption, and more would send the task too often
MOST_CHIPS_A_JOB = 8
JOBS_UNDER_WAY = 256
IDLE_SECONDS = 10  # after which a worker ends, as it must if its sweep is killed


class MismatchError(HyperloomError):
    """The hardware and the model gave different answers in a trial."""


class _Done(NamedTuple):
    finished: dict[Key, list[int]]
    trials_compared: int
    answers_compared: int


def sweep(
    tasks: Task | Sequence[Task],
    *,
    backend: str = "model",
    replay: int = 2,
    baseline: bool = True,
    executor: Executor | None = None,
    folder: str | Path | None = None,
    overwrite: bool = False,
    inputs: dict[str, Any] | None = None,
    progress: Progress = quietly,
    **options: Any,
) -> Results:
    """Measure the tasks' accuracy under the faults of a `Plan` with these options.

    On the model, `replay` trials of each curve are also run on the RTL. A `folder` gets the results, with `inputs`
    as their description, and a journal from which the same sweep resumes. By default the trials use every core.
    """
    plan, tasks = Plan(**options), [tasks] if isinstance(tasks, Task) else list(tasks)
    require_range("the number of tasks", len(tasks), 1, 64)
    require_range("replay", replay, 0, 1 << 20)
    if serial_address(backend) is not None:
        if executor:
            raise InputError("a board runs one trial at a time, so a serial port takes no scheduler or executor")
        tasks = [task.on_board(backend) for task in tasks]
    elif backend not in ("model", "rtl"):
        raise InputError(f"the back end must be model, rtl or serial:PORT, not {backend!r}")
    series, folder = plan.series(tasks), None if folder is None else Path(folder)
    if folder is not None:
        require_results_folder(folder, overwrite)
    settings = {"version": version("hyperloom"), "backend": backend, "curves": [each.key for each in series]}
    with (
        open_journal(folder, settings | plan.fault_options, overwrite=overwrite) as journal,
        _workers(executor, backend) as pool,
    ):
        jobs = list(_replays(plan, series, replay)) if backend == "model" else []
        series += plan.baseline(series[0]) if baseline else []
        for each in sorted(series, key=lambda each: not each.is_baseline):
            jobs += _jobs(plan, each, "model" if each.is_baseline else backend, journal)
        compared = Counter(trials=0, answers=0)
        for _, done in zip(progress(jobs, "sweeping"), _completed(pool, jobs), strict=True):
            journal.add(done.finished)
            compared.update(trials=done.trials_compared, answers=done.answers_compared)
        how = {"backend": backend, "replay": replay, "baseline": baseline}
        results = summarise(plan, series, journal, how, dict(compared), inputs or {})
        if folder is not None:
            write_results(results, folder)
    return results


@contextmanager
def _workers(given: Executor | None, backend: str) -> Iterator[Executor]:
    if given is not None:
        yield given
    elif serial_address(backend) is not None:
        with ThreadPoolExecutor(1) as thread:
            yield thread
    else:
        # Unlike the standard pool, this one can send a user's closures, and does not run their script again.
        ignoring = (signal.SIGINT, signal.SIG_IGN)
        pool = loky.ProcessPoolExecutor(
            timeout=IDLE_SECONDS, initializer=signal.signal, initargs=ignoring, env={"OPENBLAS_NUM_THREADS": "1"}
        )
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _jobs(plan: Plan, series: Series, backend: str, journal: Journal) -> Iterator[Callable[[], _Done]]:
    chips = [chip for chip in (None, *range(series.chips)) if (series.key, chip) not in journal]
    step = min(MOST_CHIPS_A_JOB, -(-series.chips // JOBS_A_SERIES)) if backend == "model" else 1
    step = series.chips + 1 if series.is_baseline else step  # so that it is trained once
    for start in range(0, len(chips), step):
        trials = {(series.key, chip): plan.trial(series, chip) for chip in chips[start : start + step]}
        yield partial(_run, series.task, trials, backend)


def _replays(plan: Plan, series: list[Series], count: int) -> Iterator[Callable[[], _Done]]:
    """A different level for each, as far as there are levels with faults."""
    for each in series:
        rng = random.Random(f"{plan.seed} {each.key}")
        levels = [place for place, level in enumerate(each.levels) if level.ber] or [0]
        order = [levels[-1], *rng.sample(levels[:-1], len(levels) - 1)]
        chips = rng.sample(range(each.chips), each.chips)
        for number in range(min(count, len(order) * each.chips)):
            turn, place = divmod(number, len(order))
            trial = plan.trial(each, chips[(turn + place) % each.chips])
            yield partial(_replay, each.task, trial._replace(faults=(trial.faults[order[place]],)))


def _completed(pool: Executor, jobs: list[Callable[[], _Done]]) -> Iterator[_Done]:
    waiting, under_way = iter(jobs), set[Future[_Done]]()
    try:
        while under_way := under_way | {pool.submit(job) for job in islice(waiting, JOBS_UNDER_WAY - len(under_way))}:
            done, under_way = wait(under_way, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in sorted(done, key=lambda future: future.exception() is not None))
    except BrokenExecutor as error:
        raise HyperloomError(
            f"a worker died, perhaps for lack of memory; run the sweep again to resume it. {error}"
        ) from None
    finally:
        if not isinstance(pool, loky.ProcessPoolExecutor):  # it is about to be killed, and trips over cancelled jobs
            for future in under_way:
                future.cancel()


def _run(task: Task, trials: dict[Key, Trial], backend: str) -> _Done:
    with threadpool_limits(1):  # the workers fill the cores, and sums must not depend on how many there are
        finished = {
            key: [int(np.sum(answers[:, 0] == task.truth)) for answers in _checked(task, trial, backend)]
            for key, trial in trials.items()
        }
    compared = 0 if backend == "model" else sum(len(trial.faults) for trial in trials.values())
    return _Done(finished, compared, compared * len(task.truth))


def _replay(task: Task, trial: Trial) -> _Done:
    return _Done({}, 1, sum(map(len, _checked(task, trial, "rtl", task.affordable(trial)))))


def _checked(task: Task, trial: Trial, backend: str, count: int | None = None) -> list[np.ndarray]:
    """The back end's own answers, provided that they are the model's too."""
    given = list(task.answers(trial, backend, count))
    if backend == "model":
        return given
    for faults, theirs, ours in zip(trial.faults, given, task.answers(trial, "model", count), strict=True):
        if not np.array_equal(theirs, ours):
            first = next(
                place for place, pair in enumerate(zip(theirs, ours, strict=True)) if not np.array_equal(*pair)
            )
            sites = "+".join(site.name.lower() for site in sorted(trial.sites))
            which = f"rate {faults.ber:g} and seed {faults.seed}" if isinstance(faults, Faults) else "a measured map"
            raise MismatchError(
                f"{backend} differs from the model on question {first + 1:,} of {task.name}, with {which} at {sites}: "
                f"{theirs[first].tolist()} against {ours[first].tolist()}"
            )
    return given
