"""Proofs that a mutant's outputs equal the design's, in every cycle and whatever its neighbours do."""

import functools

from grading.mutants import SELECT_BITS
from prover import abc_verdict

ENGINE = "lcorr -C 100; pdr -t -c -F 30 -T 10"


def is_equivalent(graph, mutant, strayed, folder):
    """Whether that can be proved. `strayed` marks the mutant's latches that simulation saw differ from the design's.

    Only those get a copy. The rest are shared, with a claim that both would load the same values into them. That
    leaves the prover little to learn, and a wrong guess can only lose a proof.
    """
    inputs, own = graph.inputs - SELECT_BITS, strayed.nonzero()[0].tolist()
    miter = _Builder(inputs, len(graph.next) + len(own))
    latches = miter.latches[: len(graph.next)]
    loads, outputs = miter.copy(graph, 0, latches)
    copies = dict(zip(own, miter.latches[len(graph.next) :], strict=True))
    other_loads, other_outputs = miter.copy(graph, mutant, [copies.get(*each) for each in enumerate(latches)])
    pairs = [pair for place, pair in enumerate(zip(loads, other_loads, strict=True)) if place not in copies]
    pairs += zip(outputs, other_outputs, strict=True)
    agree = functools.reduce(miter.both, (miter.both(a, b ^ 1) ^ 1 for pair in pairs for a, b in (pair, pair[::-1])))
    (folder / "proof.aig").write_bytes(miter.aiger(loads + [other_loads[place] for place in own], agree ^ 1))
    return abc_verdict(ENGINE, folder) == "proved"


class _Builder:
    """A graph that folds constants and has no gate twice."""

    def __init__(self, inputs, latches):
        self.inputs = list(range(2, 2 + 2 * inputs, 2))
        self.latches = list(range(2 + 2 * inputs, 2 + 2 * (inputs + latches), 2))
        self._gates, self._first = {}, 1 + inputs + latches

    def both(self, a, b):
        a, b = max(a, b), min(a, b)
        if b == 0 or a == b ^ 1:
            return 0
        return a if b in (1, a) else self._gates.setdefault((a, b), 2 * (self._first + len(self._gates)))

    def copy(self, graph, mutant, latches):
        """What one mutant loads into its latches, and its outputs."""
        select = [mutant >> bit & 1 for bit in range(SELECT_BITS)]
        literals = [each ^ inverse for each in (0, *self.inputs, *select, *latches) for inverse in (0, 1)]
        for a, b in graph.fanins.tolist():
            gate = self.both(literals[a], literals[b])
            literals += gate, gate ^ 1
        return [literals[each] for each in graph.next], [literals[each] for each in graph.outputs]

    def aiger(self, loads, bad):
        """In the binary format, which has two differences for each gate, seven bits a byte."""
        sizes = len(self.inputs), len(self.latches), 1, len(self._gates)
        lines = [f"aig {self._first - 1 + len(self._gates)} {' '.join(map(str, sizes))}", *map(str, loads), f"{bad}\n"]
        data = bytearray("\n".join(lines).encode())
        for (a, b), gate in self._gates.items():
            for difference in (gate - a, a - b):
                while difference >> 7:
                    data.append(difference & 0x7F | 0x80)
                    difference >>= 7
                data.append(difference)
        return data
