"""Hyperloom's semantics in plain arithmetic on unpacked +1/-1 arrays. It shares no code with the model."""

import hashlib
import math
import struct

import numpy as np


def random(rng, dim, shape=()):
    return 1 - 2 * rng.integers(2, size=(*shape, dim))


def bind(*values):
    return math.prod(values)


def permute(value, shift=1):
    return np.roll(value, shift, axis=-1)


def vote(values, weights, ties="parity"):
    """The majority with the weights as they are, and the sum behind it. A negative weight inverts its input."""
    total = sum(weight * value for value, weight in zip(values, weights, strict=True))
    ones = sum(abs(weight) * (weight * value < 0) for value, weight in zip(values, weights, strict=True))
    dim = total.shape[-1]
    neighbour = np.arange(dim) ^ 1
    neighbour[neighbour == dim] = dim - 2
    tied = {"parity": 1 - 2 * (ones[..., neighbour] % 2), "zero": 1, "one": -1}[ties]
    return np.where(total == 0, tied, np.sign(total)), total


def bundle(values, weights=None, ties="parity"):
    weights = [1] * len(values) if weights is None else weights
    divisor = math.gcd(*weights)
    return vote(values, [int(weight) // divisor for weight in weights], ties)[0]


def ternary(values, weights=None):
    return np.sign(vote(values, [1] * len(values) if weights is None else weights)[1])


def hamming(a, b):
    """Positions of opposite sign, so a zero differs from nothing."""
    return (a * b < 0).sum(axis=-1)


def cosine(a, b):
    return (a * b).sum(axis=-1) / (np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1))


def search(stored, queries, k, radius=None, rows=None):
    """Rows and distances, padded with -1: the best `k` of `rows`, or for `k` = 0 all of them in row order."""
    rows = list(range(len(stored)) if rows is None else rows)
    candidates, found = stored[rows], {}
    for index in np.ndindex(queries.shape[:-1]):
        scored = zip(hamming(queries[index], candidates).tolist(), rows, strict=True)
        near = [(distance, row) for distance, row in scored if radius is None or distance <= radius]
        found[index] = sorted(near)[:k] if k else near
    table = np.full((*queries.shape[:-1], k or max(map(len, found.values()), default=0), 2), -1)
    for index, matches in found.items():
        table[index][: len(matches)] = np.reshape(matches, (-1, 2))
    return table[..., 1], table[..., 0]


def project(stored, query):
    """A core learns these weights one at a time, so it does not divide them by their gcd."""
    weights = [stored.shape[-1] // 2 - hamming(query, row)[..., None] for row in stored]
    return vote(stored, weights)[0]


def ngrams(symbols, n):
    windows = [symbols[start : start + n] for start in range(len(symbols) - n + 1)]
    return bundle([bind(*_aged(window)) for window in windows])


def sequence(symbols):
    return bundle(_aged(symbols))


def _aged(symbols):
    return [permute(symbol, age) for age, symbol in enumerate(symbols[::-1])]


ROUNDS = [
    *[(3, 11, 25), (13, 5, 9), (1, 19, 2), (5, 31, 24), (12, 25, 4), (10, 8, 11)],
    *[(22, 9, 16), (22, 1, 27), (11, 29, 12), (13, 17, 11), (21, 13, 9), (10, 29, 19)],
]
LOW = 0xFFFFFFFF


def mix(value):
    """The 64-bit Feistel permutation, of an integer or of each element of a `uint64` array."""

    def rotated(half, amount):
        return (half << amount | half >> (32 - amount)) & LOW

    high, low = value >> 32, value & LOW
    for a, b, c in ROUNDS:
        high, low = low ^ (rotated(high, a) & rotated(high, b)) ^ rotated(high, c), high
    return high << 32 | low


def draw(seed, operation, domain, row, position):
    key = mix((operation << 32 | seed) ^ 0x9E3779B97F4A7C15)
    return mix(key ^ (row << 32 | domain << 24 | position))


def indexed(indices, dim, seed=0):
    """Bit i is bit `i % 64` of draw `i // 64`."""
    bit = np.arange(dim, dtype=np.uint64)
    words = draw(seed, 0, 0xFF, np.asarray(indices, np.uint64)[..., None], bit[::64] // 64)
    return np.where(words[..., bit // 64] >> bit % 64 & 1, -1, 1)


def flips(ber, rows, dim, seed=0, site=0, operation=0):
    """-1 where a bit flips: bit i takes half `i % 2` of draw `i // 2`, and flips if that is below the rate."""
    bit = np.arange(dim, dtype=np.uint64)
    words = draw(seed, operation, int(site), np.asarray(rows, np.uint64)[..., None], bit // 2)
    return np.where(words >> bit % 2 * 32 & LOW < round(ber * 2**32), -1, 1)


def named(name, dim, namespace="", seed=0):
    space = namespace.encode()
    digest = hashlib.shake_128(struct.pack("<II", seed, len(space)) + space + name.encode()).digest(dim // 8 + 1)
    return np.array([-1 if digest[bit // 8] >> bit % 8 & 1 else 1 for bit in range(dim)])


def record(cells, dim, seed=0):
    return bundle([named(field, dim, "field", seed) * named(cells[field], dim, "value", seed) for field in cells])
