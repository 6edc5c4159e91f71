"""A program to sweep: `hyperloom sweep sentence.py --site memory --site counters -o out`.

It recalls each word of a sentence from one vector, which bundles the words rotated by their places.
"""

from hyperloom.model import Backend, Machine, bundle, named

expected = ["the", "quick", "brown", "fox", "jumps", "over", "the", "lazy", "dog"]
machine = Machine(dim=2048, items=16)


def program(core: Backend) -> list[str]:
    vocabulary = sorted(set(expected))
    words = core.store(named(vocabulary, dim=core.machine.dim))
    (sentence,) = core.store(bundle(words[vocabulary.index(word)].permute(at) for at, word in enumerate(expected)))
    found = core.run(*(words.nearest(sentence.permute(-place)) for place in range(len(expected))))
    return [[*vocabulary, "no match"][matches.rows] for matches in found]
