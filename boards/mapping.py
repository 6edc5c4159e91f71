"""Folds a circuit's constants, drops what nothing uses, and packs the rest into LUTs, all on whole arrays."""

from itertools import product
from typing import NamedTuple

import numpy as np

from hyperloom.boards.gates import HELD, ONE, ZERO, Circuit, Kind

SHARED_RESET = 4  # a select with this many loads, which forces a constant into flip-flops, goes to their reset pins
WORTHWHILE = 0.998  # merging goes on while it leaves less than this share of the nodes
COPYING_INPUTS = 4  # a LUT with more inputs takes in no gate that others need: area flow would overrate that
_HASH = np.array([0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x14057B7EF767814F])


class Logic(NamedTuple):
    luts: int
    shared_luts: int  # those that feed several others, which synthesis may copy for speed
    sum_bits: int
    count_bits: int  # added to a constant
    compare_bits: int
    constant_bits: int  # compared with a constant
    flops: int
    shifted_flops: int  # and those in runs of three or more, which Xilinx can keep in a LUT
    lone_flops: int  # of both, those that no LUT or adder feeds alone
    set_flops: int  # of both, those that start at 1, which an iCE40 must invert
    enables: int


class Mapping:
    """`_marks` follows the outputs, then the bits of read ports and products, as nodes are replaced."""

    def __init__(self, circuit: Circuit) -> None:
        self._kinds, self._inputs = np.array(circuit.kinds, np.uint8), np.array(circuit.inputs, np.int32).T.copy()
        self._outputs = len(circuit.outputs)
        watched = [bit for port in circuit.read_ports for bit in port.data] + [each.bit for each in circuit.products]
        self._places = {bit: self._outputs + place for place, bit in enumerate(watched)}
        self._marks = np.array(circuit.outputs + watched, np.int32)
        self._replace(np.where(self._kinds == Kind.WIRE, self._inputs[:, 0], self._own_bits()))
        self._prune()
        before = np.inf
        while len(self._kinds) < WORTHWHILE * before:
            while self._replace(self._folded()):
                pass
            before = len(self._kinds)
            self._replace(self._merged())
        self._prune()

    def used(self, bits: list[int]) -> int:
        """How many of these bits of a read port or a product are still needed."""
        return int((self._marks[[self._places[bit] for bit in bits]] > HELD + 1).sum())

    def logic(self, lut_inputs: int) -> Logic:
        kinds, inputs = self._kinds, self._with_reset_pins()
        nodes, is_gate, is_flop = inputs >> 1, kinds == Kind.MUX, kinds == Kind.FLOP
        sinks = np.concatenate([nodes[~is_gate].ravel(), self._marks[: self._outputs] >> 1])
        cuts = _best_cuts(nodes, is_gate & _reached(nodes, sinks), sinks, lut_inputs)
        is_lut = _reached(cuts, sinks) & is_gate
        lut_loads = np.bincount(cuts[is_lut].ravel(), minlength=len(kinds))
        loads = lut_loads + np.bincount(sinks, minlength=len(kinds))
        is_private = (is_lut & (loads == 1)) | ((kinds == Kind.SUM) & (loads <= 2))
        has_constant, source = inputs[:, :2].min(axis=1) <= ONE, nodes[:, 0]

        follows = is_flop & is_flop[source] & (loads[source] == 1) & (inputs[:, 1] == inputs[source, 1])
        is_shifted = follows & follows[source]
        is_shifted[source[is_shifted]] = is_shifted[source[source[is_shifted]]] = True
        found = {
            "luts": is_lut,
            "shared_luts": is_lut & (lut_loads > 1),
            "sum_bits": (kinds == Kind.SUM) & ~has_constant,
            "count_bits": (kinds == Kind.SUM) & has_constant,
            "compare_bits": (kinds == Kind.COMPARE) & ~has_constant,
            "constant_bits": (kinds == Kind.COMPARE) & has_constant,
            "flops": is_flop & ~is_shifted,
            "shifted_flops": is_shifted,
            "lone_flops": is_flop & ~is_private[source],
            "set_flops": is_flop & (self._inputs[:, 2] == ONE),
            "enables": np.bincount(inputs[is_flop, 1]) > 0,
        }
        return Logic(**{name: int(each.sum()) for name, each in found.items()})

    def _with_reset_pins(self) -> np.ndarray:
        """The inputs, where a multiplexer that forces a flip-flop to a constant has given way to its select."""
        kinds, inputs = self._kinds, self._inputs.copy()
        flops = np.flatnonzero(kinds == Kind.FLOP)
        select, one, zero = inputs[inputs[flops, 0] >> 1].T
        loads = np.bincount((inputs >> 1).ravel(), minlength=len(kinds))
        resets = (kinds[inputs[flops, 0] >> 1] == Kind.MUX) & (np.minimum(one, zero) <= ONE)
        resets &= loads[select >> 1] >= SHARED_RESET
        inputs[flops[resets], 0], inputs[flops[resets], 2] = np.maximum(one, zero)[resets], select[resets]
        return inputs

    def _own_bits(self) -> np.ndarray:
        return np.arange(0, 2 * len(self._kinds), 2, dtype=np.int32)

    def _folded(self) -> np.ndarray:
        """For each node, a simpler bit that equals it, or else its own."""
        a, b, c = self._inputs.T
        is_mux, is_flop = self._kinds == Kind.MUX, self._kinds == Kind.FLOP
        rules = [
            (is_mux & ((a == ONE) | (b == c) | (c == HELD)) & (a != ZERO), b),
            (is_mux & ((a == ZERO) | (b == HELD)), c),
            (is_mux & (b + c == ONE), a ^ c),
            (is_flop & (c <= ONE) & ((a == c) | (a == HELD) | (b == ZERO)), c),
            ((self._kinds == Kind.SUM) & (a + b + c == ZERO), a),
        ]
        return np.select([when for when, _ in rules], [bit for _, bit in rules], self._own_bits())

    def _merged(self) -> np.ndarray:
        """For each node, the first with the same kind and inputs."""
        bits = self._own_bits()
        nodes = np.flatnonzero(self._kinds != Kind.OPAQUE)
        keys = self._inputs[nodes] @ _HASH + self._kinds[nodes]
        order = keys.argsort()
        nodes, keys = nodes[order], keys[order]
        starts = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        bits[nodes] = 2 * np.repeat(np.minimum.reduceat(nodes, starts), np.diff(starts, append=len(nodes)))
        return bits

    def _replace(self, bits: np.ndarray) -> bool:
        """Replace each node by its bit here. Returns whether any changed."""
        stays = bits == self._own_bits()
        if stays.all():
            return False
        while not stays[bits >> 1].all():
            bits = bits[bits >> 1] ^ (bits & 1)
        renumbered = 2 * (np.cumsum(stays, dtype=np.int32) - 1)[bits >> 1] ^ (bits & 1)
        self._kinds, inputs = self._kinds[stays], self._inputs.compress(stays, axis=0)
        self._inputs, self._marks = (renumbered.take(each >> 1) ^ (each & 1) for each in (inputs, self._marks))
        return True

    def _prune(self) -> None:
        roots = np.append(self._marks[: self._outputs], [ZERO, HELD]) >> 1
        self._replace(self._own_bits() * _reached(self._inputs >> 1, roots))


def _reached(edges: np.ndarray, roots: np.ndarray) -> np.ndarray:
    reached, frontier = np.zeros(len(edges), bool), roots
    while len(frontier := np.unique(frontier[~reached[frontier]])):
        reached[frontier] = True
        frontier = edges[frontier].ravel()
    return reached


def _best_cuts(nodes: np.ndarray, is_gate: np.ndarray, sinks: np.ndarray, size: int) -> np.ndarray:
    """The inputs of each gate's LUT, padded with node 0, chosen for the least area flow."""
    nodes = np.sort(nodes, axis=1)
    nodes[:, 1:][nodes[:, 1:] == nodes[:, :-1]] = 0
    loads = np.bincount(np.concatenate([sinks, nodes[is_gate].ravel()]), minlength=len(nodes))
    cuts, flow = np.zeros((len(nodes), size), np.int32), np.zeros(len(nodes), np.float32)
    is_done, waiting = ~is_gate, np.flatnonzero(is_gate)
    while len(waiting):
        is_ready = is_done[nodes[waiting]].all(axis=1)
        level, waiting = waiting[is_ready], waiting[~is_ready]
        fed_by, least = nodes[level], np.full(len(level), np.inf, np.float32)
        can_absorb = is_gate[fed_by]
        for absorbs in map(np.array, product((False, True), repeat=3)):
            rows = np.flatnonzero(can_absorb[:, absorbs].all(axis=1))
            if len(rows):
                inner = cuts[fed_by[rows][:, absorbs]].reshape(len(rows), -1)
                padding = np.zeros((len(rows), size - 2), np.int32)
                leaves = np.sort(np.hstack([fed_by[rows][:, ~absorbs], inner, padding]))
                leaves[:, 1:][leaves[:, 1:] == leaves[:, :-1]] = 0
                leaves.sort()
                area = 1 + flow[leaves[:, -size:]].sum(axis=1)
                copies = (loads[fed_by[rows][:, absorbs]] > 1).any(axis=1)
                fits = np.where(copies, leaves[:, -COPYING_INPUTS - 1], leaves[:, -size - 1]) == 0
                better = fits & (area < least[rows])
                least[rows[better]], cuts[level[rows[better]]] = area[better], leaves[better, -size:]
        flow[level], is_done[level] = least / loads[level], True
    return cuts
