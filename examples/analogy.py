"""What is the dollar of Mexico? An analogy after Kanerva (2010). Usage: analogy.py [model|rtl]"""

import sys

from hyperloom.model import Machine, bundle, item, named
from hyperloom.sim import open_backend

backend = open_backend(sys.argv[1] if sys.argv[1:] else "model", Machine())

words = ["USA", "Washington", "dollar", "Mexico", "Mexico City", "peso"]
vocabulary = backend.store(named(words))
word = dict(zip(words, vocabulary, strict=True))
name, capital, currency = item([0, 1, 2])

usa = bundle([name ^ word["USA"], capital ^ word["Washington"], currency ^ word["dollar"]])
mexico = bundle([name ^ word["Mexico"], capital ^ word["Mexico City"], currency ^ word["peso"]])

# Binding the two records cancels the fields, and pairs each value with its counterpart.
mapping = usa ^ mexico
for question in ("dollar", "Washington"):
    answer = backend.run(vocabulary.nearest(word[question] ^ mapping))
    print(f"The {question} of Mexico is {words[answer.rows]}")
