"""Random expression graphs, each node paired with its value in plain arithmetic, for checking any back end."""

import math
from random import Random
from typing import Any, NamedTuple

import numpy as np
import reference

from hyperloom.model import Faults, Site, Ternary, Vectors, bundle, item, load, ternary_bundle

MAX_STORED = 24  # leaves the rest of 64 rows for intermediate results


def check_random_program(backend, seed):
    """Run a few random programs that share stored rows, and free those rows again.

    The machine needs `faults=True`, at least 16 counter bits and 64 free rows; any dim and top_k will do.
    """
    with backend.scope():
        graph = _Graph(backend, seed)
        for _ in range(graph.random.randint(1, 2)):
            for _ in range(graph.random.randint(2, 16)):
                graph.grow()
            graph.check()


class _Known(NamedTuple):
    node: Any
    value: Any


class _Ranked(NamedTuple):
    """A search's value: what it reports, its batch axes, and the vectors that its rows refer to."""

    rows: np.ndarray
    distances: np.ndarray
    shape: tuple
    stored: np.ndarray


def _batch_shape(value):
    return value.shape if isinstance(value, _Ranked) else value.shape[:-1]


class _Graph:
    def __init__(self, backend, seed):
        self.backend, self.machine, self.seed = backend, backend.machine, seed
        self.dim = self.machine.dim
        self.random, self.rng = Random(seed), np.random.default_rng(seed)
        self.shapes = self.random.choice([[()], [()], [(), (3,)], [(), (1,), (2,)], [(), (2, 1), (3,), (2, 3)]])
        self.vectors, self.ternaries, self.searches, self.tables = [], [], [], []
        for _ in range(2):
            # Drawn with replacement, so that searches meet equal distances.
            values = reference.random(self.rng, self.dim, (5,))[self.rng.integers(5, size=self.random.randint(1, 6))]
            self.tables.append(_Known(backend.store(Vectors.from_bipolar(values)), values))
        self.faults = [
            Faults(ber=self.random.choice([0, 0.01, 0.2, 0.5]), seed=self.number(), site=self.random.choice(list(Site)))
            for _ in range(2)
        ]

    def grow(self):
        steps = [self.bind, self.permute, self.bundle, self.search, self.found]
        rarer = [self.invert, self.flip, self.ternary, self.move_ternary, self.project, self.store]
        self.random.choice(2 * steps + rarer)()

    def check(self):
        known = self.vectors + self.ternaries + self.searches or [self.leaf()]
        outputs = self.vectors[-1:] + self.random.choices(known, k=self.random.randint(1, 4))
        self.random.shuffle(outputs)
        results = self.backend.run(*(node for node, _ in outputs))
        results = [results] if len(outputs) == 1 else results
        shape = np.broadcast_shapes(*(_batch_shape(value) for _, value in outputs))
        for place, ((_, value), result) in enumerate(zip(outputs, results, strict=True)):
            if isinstance(value, _Ranked):
                pairs = [(result.rows, value.rows), (result.distances, value.distances)]
            else:
                pairs = [(result.to_bipolar(), value)]
            for actual, expected in pairs:
                expected = np.broadcast_to(expected, shape + expected.shape[len(_batch_shape(value)) :])
                assert np.array_equal(actual, expected), (
                    f"seed {self.seed}, {self.machine}: output {place} is\n{actual}\nand should be\n{expected}"
                )

    def number(self):
        return self.random.choice([0, 1, 2**32 - 1, self.random.getrandbits(32)])

    def numbers(self):
        shape = self.random.choice(self.shapes)
        return np.reshape([self.number() for _ in range(math.prod(shape))], shape)

    def shift(self):
        edges = [0, 1, -1, 8, 64, self.dim - 1, self.dim]
        return self.random.choice([*edges, *self.rng.integers(-2 * self.dim, 2 * self.dim, size=5).tolist()])

    def leaf(self):
        kind, shape = self.random.choice(["load", "load", "row", "item"]), self.random.choice(self.shapes)
        if kind == "load":
            value = reference.random(self.rng, self.dim, shape)
            leaf = _Known(load(Vectors.from_bipolar(value)), value)
        elif kind == "row":
            rows, values = self.random.choice(self.tables)
            index = self.rng.integers(len(values), size=shape)
            leaf = _Known(rows[index], values[index])
        else:
            indices = self.numbers()
            leaf = _Known(item(indices), reference.indexed(indices, self.dim, self.machine.seed))
        self.vectors.append(leaf)
        return leaf

    def operand(self):
        """Recent nodes make the graph deep; older ones make results outlive the registers."""
        if not self.vectors or self.random.random() < 0.25:
            return self.leaf()
        return self.random.choice(self.random.choice([self.vectors[-2:], self.vectors]))

    def some_rows(self):
        rows, values = self.random.choice(self.tables)
        start = self.random.choice([0, self.random.randrange(len(values))])
        part = slice(start, self.random.choice([None, self.random.randint(start + 1, len(values))]))
        return rows[part], values[part]

    def weighted_operands(self):
        nodes, values = zip(*(self.operand() for _ in range(self.random.randint(1, 5))), strict=True)
        weights = [self.random.choice([1, 2]) * self.random.randint(-3, 3) for _ in nodes]
        return nodes, values, weights if any(weights) and self.random.random() < 0.5 else None

    def bind(self):
        left, right = self.operand(), self.operand()
        self.vectors.append(_Known(left.node ^ right.node, left.value * right.value))

    def permute(self):
        (node, value), shift = self.operand(), self.shift()
        self.vectors.append(_Known(node.permute(shift), reference.permute(value, shift)))

    def invert(self):
        node, value = self.operand()
        self.vectors.append(_Known(~node, -value))

    def flip(self):
        node, value = self.operand()
        faults, rows, operation = self.random.choice(self.faults), self.numbers(), self.number()
        flips = reference.flips(faults.ber, rows, self.dim, faults.seed, faults.site, operation)
        self.vectors.append(_Known(node.flip(faults, rows=rows, operation=operation), value * flips))

    def bundle(self):
        nodes, values, weights = self.weighted_operands()
        ties = self.random.choice(["parity", "parity", "zero", "one"])
        self.vectors.append(_Known(bundle(nodes, weights, ties=ties), reference.bundle(values, weights, ties)))

    def ternary(self):
        nodes, values, weights = self.weighted_operands()
        node, value = ternary_bundle(nodes, weights), reference.ternary(values, weights)
        self.ternaries.append(_Known(node, value))
        planes = [_Known(node.sign, np.where(value < 0, -1, 1)), _Known(node.nonzero, np.where(value, -1, 1))]
        self.vectors += self.random.sample(planes, self.random.randint(0, 2))

    def move_ternary(self):
        if self.ternaries:
            (node, value), key, shift = self.random.choice(self.ternaries), self.operand(), self.shift()
            self.ternaries.append(_Known(node.permute(shift) ^ key.node, reference.permute(value, shift) * key.value))

    def query(self):
        kind = self.random.choice(["binary", "binary", "masked", "ternary"])
        if kind == "ternary" and self.ternaries:
            return self.random.choice(self.ternaries)
        if kind == "masked":
            sign, mask = self.operand(), self.operand()
            return _Known(Ternary(sign.node, mask.node), sign.value * (mask.value < 0))
        return self.operand()

    def search(self):
        (rows, values), query = self.some_rows(), self.query()
        boundary = int(self.random.choice(reference.hamming(query.value, self.random.choice(values)).ravel()))
        radius = self.random.choice([None, None, self.dim, boundary, max(boundary - 1, 0)])
        kind = self.random.choice(["nearest", "top", "within"])
        if kind == "nearest":
            node = rows.nearest(query.node, radius=radius)
            matches = [field[..., 0] for field in reference.search(values, query.value, 1, radius)]
        elif kind == "top":
            k = self.random.randint(1, self.machine.top_k)
            node, matches = rows.top(query.node, k, radius=radius), reference.search(values, query.value, k, radius)
        else:
            radius = boundary if radius is None else radius
            node, matches = rows.within(query.node, radius), reference.search(values, query.value, 0, radius)
        self.searches.append(_Known(node, _Ranked(*matches, query.value.shape[:-1], values)))

    def found(self):
        if not self.searches:
            self.search()
        node, matches = self.random.choice(self.searches)
        ranked = matches.rows.reshape(*matches.shape, -1)
        places = [place for place in range(ranked.shape[-1]) if (ranked[..., place] >= 0).all()]
        if places:
            place = self.random.choice(places[: self.machine.top_k])
            self.vectors.append(_Known(node.vector(place), matches.stored[ranked[..., place]]))

    def project(self):
        (rows, values), query = self.some_rows(), self.operand()
        weights = self.dim // 2 - reference.hamming(query.value[..., None, :], values)
        if np.abs(weights).sum(axis=-1).max() <= self.machine.max_weight:
            self.vectors.append(_Known(rows.project(query.node), reference.project(values, query.value)))

    def store(self):
        node, value = self.operand()
        values = value.reshape(-1, self.dim)
        if len(values) + sum(len(table.value) for table in self.tables) <= MAX_STORED:
            self.tables.append(_Known(self.backend.store(node), values))
            self.vectors.append(_Known(self.tables[-1].node[-1], values[-1]))
