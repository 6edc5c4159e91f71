"""How many of Yosys's mutants the benches kill. `make mutate` runs it; the arguments may name some of the designs."""

import asyncio
import functools
import operator
import re
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import NamedTuple

import numpy as np
from grading.arguments import ARGUED
from grading.designs import MUTATED
from grading.equivalence import is_equivalent
from grading.lanes import Lanes
from grading.mutants import mutate
from loky import get_reusable_executor

from hyperloom.sim.playback import Player

TARGET = 0.98
# Most mutants fall to the first seeds. Then proofs are cheaper than more seeds, which only the stubborn ones get.
EARLY_SEEDS, LATE_SEEDS = range(8), range(8, 48)


class Score(NamedTuple):
    killed: int
    proved: int
    argued: list[str]
    survivors: list[str]


class Trial:
    def __init__(self, config, graph, count):
        self.config, self.graph, self.alive = config, graph, set(range(1, count + 1))
        self.unlike, self.strayed = set(), np.zeros(len(graph.next), np.uint64)

    def play(self, seeds):
        """A mutant whose outputs match the design's would pass as that does. Each of the others gets its own run."""
        for seed in seeds:
            if not self.alive:
                return
            lanes = Lanes(self.config, self.graph)
            if failure := self._failure(lanes, seed):
                raise AssertionError(f"{self.config.arguments} fails seed {seed} with no mutation: {failure}")
            self.unlike |= lanes.unlike
            self.strayed |= lanes.strayed
            suspects = lanes.unlike & self.alive
            self.alive -= {each for each in suspects if self._failure(Lanes(self.config, self.graph, each), seed)}

    def _failure(self, lanes, seed):
        return asyncio.run(Player(lanes, self.config, seed).failure())


def grade(config, count, draw, arguments):
    with tempfile.TemporaryDirectory() as work:
        graph, descriptions = mutate(config, count, draw, Path(work))
        trial = Trial(config, graph, len(descriptions))
        trial.play(EARLY_SEEDS)
        quiet = trial.alive - trial.unlike
        proved = {each for each in quiet if is_equivalent(graph, each, trial.strayed >> each & 1, Path(work))}
    trial.alive -= proved
    trial.play(LATE_SEEDS)
    argued, survivors = [], []
    for each in sorted(trial.alive):
        description = descriptions[each - 1]
        reasons = [reason for pattern, reason in arguments.items() if re.search(pattern, description)]
        if each in trial.unlike:
            survivors.append(f"survives, and changes timing: {description}")
        elif reasons:
            argued.append(f"is equivalent by argument: {description}\n    {reasons[0]}")
        else:
            survivors.append(f"survives, and was never seen to differ: {description}")
    return Score(len(descriptions) - len(proved) - len(trial.alive), len(proved), argued, survivors)


def _summary(name, score):
    killed, proved, argued, survivors = score
    equivalent = f"{proved} proved and {len(argued)} argued equivalent"
    return f"{name}: {killed} killed, {len(survivors)} survived, {equivalent}"


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(MUTATED), help=", ".join(MUTATED))
    parser.add_argument("--draw", type=int, default=1, help="the seed that picks the mutants")
    args, scores = parser.parse_args(), []
    submit = get_reusable_executor().submit
    jobs = {name: submit(grade, *MUTATED[name], args.draw, ARGUED.get(name, {})) for name in args.designs}
    for name, job in jobs.items():
        scores.append(score := job.result())
        print(_summary(name, score), *score.argued, *score.survivors, sep="\n  ", flush=True)
    total = Score(*(functools.reduce(operator.add, column) for column in zip(*scores, strict=True)))
    share = total.killed / (total.killed + len(total.survivors))
    print(_summary("In all", total))
    print(f"The benches kill {share:.1%} of the mutants that are not equivalent. {TARGET:.0%} is needed.")
    return share >= TARGET


if __name__ == "__main__":
    sys.exit(not main())
