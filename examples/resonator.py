"""Factor a bound triple with a resonator network. Usage: resonator.py [model|rtl]

The method is from Frady, Kent, Olshausen and Sommer (2020). Each of three estimates starts as the bundle of
its whole codebook, and is then refined by unbinding the other two. All rounds run as one program.
"""

import sys

from hyperloom.model import Machine, bundle, load, named
from hyperloom.sim import open_backend

ROUNDS = 8
CODEBOOKS = [
    ["red", "orange", "yellow", "green", "blue", "violet", "black", "white", "grey", "brown"],
    ["circle", "square", "triangle", "star", "cross", "ring", "arrow", "heart", "oval", "wedge"],
    ["north", "south", "east", "west", "centre", "above", "below", "left", "right", "behind"],
]

# A projection weights rows by their similarity, which needs wider counters than the default.
backend = open_backend(sys.argv[1] if sys.argv[1:] else "model", Machine(counter_bits=16))
books = [backend.store(named(names)) for names in CODEBOOKS]
scene = load(named("green") ^ named("star") ^ named("west"))

estimates = [bundle(book) for book in books]
for _ in range(ROUNDS):
    for factor, book in enumerate(books):
        estimates[factor] = book.project(scene ^ estimates[factor - 1] ^ estimates[factor - 2])

# Inverting two factors leaves their binding unchanged, so an estimate may settle on an inverse.
searches = [
    book.nearest(each) for book, estimate in zip(books, estimates, strict=True) for each in (estimate, ~estimate)
]
matches = backend.run(*searches)
best = [min(matches[2 * factor : 2 * factor + 2], key=lambda match: match.distances) for factor in range(3)]
print(*(names[match.rows] for names, match in zip(CODEBOOKS, best, strict=True)))
