"""The configurations on which the benches are graded: small, with padding, and with most options somewhere."""

from small_models import model_of

from hyperloom import hw


def classifier(kind, **options):
    return hw.ClassifierConfig(model=model_of(kind), **options)


# Each with its number of mutants, which is roughly by size.
MUTATED = {
    "bind": (hw.BindConfig(dim=13, width=8), 10),
    "permute": (hw.PermuteConfig(dim=37, width=8, shift=11), 30),
    "bundle": (hw.BundleConfig(dim=33, width=8, counter_bits=5, ternary=True), 40),
    "bundle-of-groups": (hw.BundleConfig(dim=13, width=8, counter_bits=4, vectors=4), 40),
    "similarity": (hw.SimilarityConfig(dim=29, width=16), 40),
    "item-generator": (hw.ItemGeneratorConfig(dim=140, width=16, seed=5), 20),
    "fault-injector": (hw.FaultInjectorConfig(dim=20, width=8, lanes=2, ber=0.1), 60),
    "item-memory": (hw.ItemMemoryConfig(dim=21, width=8, items=6, banks=2, top_k=3), 60),
    "item-memory-of-queries": (hw.ItemMemoryConfig(dim=27, width=16, items=4, banks=2, top_k=2, queries=3), 40),
    "core": (hw.CoreConfig(dim=69, width=16, items=6, banks=2, top_k=3, counter_bits=5), 60),
    "core-with-faults": (hw.CoreConfig(dim=65, width=16, items=3, top_k=2, counter_bits=3, faults=True, lanes=2), 60),
    "learned-classifier": (classifier("learned", width=8, blank=True, learn_on_chip=True), 60),
    "ngram-classifier": (classifier("long ngram", width=8, items=4, max_length=15), 60),
    "signal-classifier": (classifier("signal with gaps", width=8, items=4), 40),
}
COVERED = {name: config for name, (config, _) in MUTATED.items()} | {
    "hardened-item-memory": hw.ItemMemoryConfig(dim=13, width=8, items=3, all_sites=True, harden=True, lanes=4),
    "batched-classifier": classifier("projection", width=16, batch=2),
}
