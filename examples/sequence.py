"""Hold a sentence in one vector and read it back. Usage: sequence.py [model|rtl]"""

import sys
from string import ascii_lowercase

from hyperloom.model import Machine, named, permute, sequence
from hyperloom.sim import open_backend

backend = open_backend(sys.argv[1] if sys.argv[1:] else "model", Machine())

alphabet = ascii_lowercase + " "
letters = backend.store(named(list(alphabet)))
text = "the quick brown fox jumps over the lazy dog"
(memory,) = backend.store(sequence(letters[alphabet.index(letter)] for letter in text))

# Each letter was rotated once for every letter after it.
searches = [letters.nearest(permute(memory, -age)) for age in reversed(range(len(text)))]
print("".join(alphabet[match.rows] for match in backend.run(*searches)))
