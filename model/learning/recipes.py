"""How each encoder is built for a data set and trained, and which one suits it."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.faults import Faults
from hyperloom.model.items import named
from hyperloom.model.learning.datasets import Column
from hyperloom.model.learning.descent import ClassShadows, Descent, train_classes, train_projection, unpacked
from hyperloom.model.learning.encoders import MAX_CLASSIFIER_DIM, TILE, Binding, Projection, Weights, inverted_sums
from hyperloom.model.learning.linear import LINEAR_DIM, LinearRule
from hyperloom.model.learning.quantiser import Alphabet, Quantiser
from hyperloom.model.learning.samples import Samples
from hyperloom.model.learning.splitting import draws, shuffled_ranks
from hyperloom.model.majority import Ties
from hyperloom.model.operations import bundle
from hyperloom.model.progress import Progress, quietly
from hyperloom.model.similarity import distances
from hyperloom.model.vectors import MIN_DIM, Integers, Vectors, stack

log = logging.getLogger(__name__)

DIMS = {"record": 2048, "projection": 2048, "learned": 512, "ngram": 4096, "signal": 2048}
MAX_ENCODED_BITS = 1 << 34
WIDE = 128  # features, beyond which they are taken to be redundant: fewer bits each will do, and dropout helps
PLENTY = 4000  # samples, from which trained weights beat random ones
MOST_COMPARED = 3_000_000  # values, beyond which no linear rule is tried
FOLDS = 4
CONSTANT_EVERY = 8


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options of training. Those left as None are chosen to suit the data."""

    encoder: str | None = None
    dim: int | None = None
    bits: int | None = None  # of a feature's code
    n: int | None = None
    window: int | None = None
    hop: int | None = None
    sparsity: float | None = None  # the share of a projection's bits that are 1
    ties: str = "parity"
    one_pass: bool = False
    epochs: int | None = None
    ber: float = 0.0
    unknown: float | None = None  # the share of known samples that may be called unknown
    seed: int = 0

    def __post_init__(self) -> None:
        if self.encoder not in (None, *DIMS):
            raise InputError(f"there is no encoder {self.encoder!r}; the encoders are {', '.join(DIMS)}")
        for name, low, high in (("dim", MIN_DIM, MAX_CLASSIFIER_DIM), ("bits", 1, 8), ("epochs", 1, 100_000)):
            if getattr(self, name) is not None:
                require_range(name, getattr(self, name), low, high)
        for name in ("sparsity", "unknown"):
            if getattr(self, name) is not None and not 0 < getattr(self, name) <= 0.5:
                raise InputError(f"{name} must be above 0 and at most 0.5, not {getattr(self, name)}")
        Faults(ber=self.ber, seed=self.seed)
        Ties.parse(self.ties)
        if self.one_pass and (self.encoder == "learned" or self.ber or self.epochs):
            raise InputError("one pass only bundles each class: the learned encoder, ber and epochs need iteration")

    def require_fit(self, encoder: str) -> None:
        bundling = ("record", "ngram", "signal")
        users = {"n": bundling[1:], "window": ("signal",), "hop": ("signal",), "sparsity": ("projection",)}
        users |= {"bits": tuple(name for name in DIMS if name != "ngram"), "ties": bundling}
        for name, encoders in users.items():
            if getattr(self, name) != getattr(Recipe, name) and encoder not in encoders:
                raise InputError(f"{name} applies to the {' or '.join(encoders)} encoder, not to {encoder}")


class Job:
    """Training samples, with the row of each one's class among `count`."""

    def __init__(
        self, samples: Samples, classes: Integers, count: int, columns: tuple[Column, ...], progress: Progress
    ) -> None:
        self.samples, self.classes, self.count, self.columns, self.progress = samples, classes, count, columns, progress

    def run(self, recipe: Recipe) -> tuple[Projection | Binding, Vectors]:
        """An encoder and its class vectors."""
        if recipe.encoder in ("record", "ngram", "signal"):
            encoder = self._binding(recipe)
            return encoder, self._classes(encoder, recipe)
        is_fixed = recipe.encoder == "projection" or recipe.one_pass or recipe.sparsity
        flexible = recipe.encoder or ("projection" if is_fixed or len(self.samples) < PLENTY else "learned")
        if not is_fixed and self._is_linear(replace(recipe, encoder=flexible)):
            return self._follow_linear_rule(recipe)
        return self._projection(replace(recipe, encoder=flexible))

    def _descent(self, recipe: Recipe) -> Descent:
        rng = np.random.default_rng(recipe.seed)
        return Descent(ber=recipe.ber, epochs=recipe.epochs, rng=rng, progress=self.progress)

    def _quantiser(self, bits: int, *, one_hot: bool = True) -> Quantiser:
        return Quantiser.fit(self.samples.rows, self.columns, 1 << bits, one_hot=one_hot)

    def _binding(self, recipe: Recipe) -> Binding:
        name, seed, ties = str(recipe.encoder), recipe.seed, recipe.ties
        dim = recipe.dim or DIMS[name]
        if name == "ngram":
            alphabet = Alphabet.fit(self.samples.rows)
            symbols = [*map(str, alphabet.symbols), "other"][: alphabet.top + 1]
            return Binding(
                alphabet, named(symbols, namespace="symbol", dim=dim, seed=seed), n=gram_size(recipe), ties=ties
            )
        bits = recipe.bits or 5
        quantiser = self._quantiser(bits, one_hot=False)
        categories = [str(place) for place in range(quantiser.top + 1 - (1 << bits))]
        table = stack([*levels(1 << bits, dim, seed), *named(categories, namespace="category", dim=dim, seed=seed)])
        keys = Weights(quantiser.features, dim, seed=seed)
        if name == "record":
            return Binding(quantiser, table, keys, ties=ties)
        window = int(self.samples.lengths[0])
        return Binding(
            quantiser, table, Weights.holding(keys.vectors), gram_size(recipe), window, recipe.hop or window, ties
        )

    def _classes(self, encoder: Projection | Binding, recipe: Recipe) -> Vectors:
        if len(self.samples) * encoder.dim > MAX_ENCODED_BITS:
            limit = MAX_ENCODED_BITS // len(self.samples)
            raise InputError(f"to train on {len(self.samples):,} samples, the limit of dim is {limit:,}")
        encoded = encoder.encode(self.samples, self.progress)
        if not recipe.one_pass:
            descent = self._descent(recipe)
            shadows = ClassShadows.from_means(unpacked(encoded), self.classes, self.count, descent.rng)
            return train_classes(shadows, encoded, self.classes, descent)
        members = [encoded[self.classes == row] for row in range(self.count)]
        if recipe.sparsity:
            return _most_typical_bits(members)
        return stack(bundle(each, ties=recipe.ties) if len(each) else ~bundle(encoded) for each in members)

    def _projection(self, recipe: Recipe) -> tuple[Projection, Vectors]:
        is_wide = self.samples.rows.shape[1] > WIDE
        quantiser = self._quantiser(recipe.bits or (4 if is_wide else 6))
        codes = quantiser.codes(self.samples.rows)
        weights = Weights(quantiser.features, recipe.dim or DIMS[str(recipe.encoder)], seed=recipe.seed, tile=TILE)
        if recipe.encoder == "learned":
            weights = Weights.holding(weights.vectors)
        start = Projection(
            quantiser, weights, _thresholds(codes, weights, quantiser.top, recipe, 0.4 if is_wide else 1)
        )
        if recipe.one_pass:
            return start, self._classes(start, recipe)
        if not is_wide and not recipe.sparsity:
            # Bits that are always 0 give each class a constant term, which few features cannot make.
            start.thresholds[::CONSTANT_EVERY] = 0
        dropout = (0.2 if is_wide else 0.0) / (1 if recipe.encoder == "learned" else 2)
        return train_projection(start, codes, self.classes, self.count, self._descent(recipe), dropout=dropout)

    def _follow_linear_rule(self, recipe: Recipe) -> tuple[Projection, Vectors]:
        descent, quantiser = self._descent(recipe), self._quantiser(recipe.bits or 8)
        quantiser = LinearRule.fit(quantiser.codes(self.samples.rows), self.classes, self.count).weighted(quantiser)
        codes = quantiser.codes(self.samples.rows)
        rule = LinearRule.fit(codes, self.classes, self.count)
        weights = Weights.holding(rule.weights(recipe.dim or LINEAR_DIM, descent.rng))
        start = Projection(quantiser, weights, _thresholds(codes, weights, quantiser.top, recipe, 1))
        return train_projection(start, codes, self.classes, self.count, descent, teacher=rule.probabilities)

    def _is_linear(self, recipe: Recipe) -> bool:
        """Whether the recipe fails to beat a logistic regression clearly, on training samples held out in turn."""
        if self.samples.rows.size > MOST_COMPARED or np.count_nonzero(np.bincount(self.classes) > 1) < 2:
            return False
        codes = self._quantiser(recipe.bits or 8).codes(self.samples.rows)
        folds = (shuffled_ranks(self.classes, recipe.seed) + self.classes) % FOLDS
        wins, losses, sound = 0, 0, replace(recipe, ber=0.0)
        for fold in self.progress(range(FOLDS if len(codes) < PLENTY else 1), "choosing an encoder"):
            held, truth = folds == fold, self.classes[folds == fold]
            others = Job(self.samples[~held], self.classes[~held], self.count, self.columns, quietly)
            flexible = self._nearest(held, *others._projection(sound)) == truth
            if (recipe.dim or LINEAR_DIM) < LINEAR_DIM:  # so few bits may be unable to follow the regression
                linear = self._nearest(held, *others._follow_linear_rule(sound)) == truth
            else:
                rule = LinearRule.fit(codes[~held], others.classes, self.count)
                linear = rule.probabilities(codes[held]).argmax(axis=1) == truth
            wins, losses = wins + np.sum(flexible & ~linear), losses + np.sum(linear & ~flexible)
        return bool(wins - losses <= np.sqrt(wins + losses) / 2)

    def _nearest(self, chosen: np.ndarray, encoder: Projection, vectors: Vectors) -> Integers:
        return distances(encoder.encode(self.samples[chosen]), vectors).argmin(axis=1)


def gram_size(recipe: Recipe) -> int:
    return 3 if recipe.n is None else recipe.n


def levels(count: int, dim: int, seed: int) -> Vectors:
    """Vectors whose distance grows with the gap between their levels, until the last is the first inverted."""
    cuts = draws(dim, "levels", seed) % (count - 1)
    return Vectors.from_bools(np.arange(count)[:, None] > cuts) ^ named("level", dim=dim, seed=seed)


def _thresholds(codes: np.ndarray, weights: Weights, top: int, recipe: Recipe, spread: float) -> Integers:
    """Each lies `spread` of the way from the mean sum to a random sample's, or at the quantile of the sparsity."""
    signs = weights.vectors.to_bipolar()
    if recipe.sparsity:
        some = codes[draws(min(len(codes), (1 << 25) // weights.dim, 4000), "quantiles", recipe.seed) % len(codes)]
        sums = np.quantile(some.astype(np.float32) @ signs.astype(np.float32), recipe.sparsity, axis=0, method="higher")
    else:
        chosen = codes[draws(weights.dim, "thresholds", recipe.seed) % len(codes)]
        own = np.einsum("df,fd->d", chosen, signs, dtype=np.int64)
        mean = np.einsum("f,fd->d", codes.sum(axis=0, dtype=np.int64), signs) / len(codes)
        sums = np.ceil(mean + spread * (own - mean))
    return sums.astype(np.int64) + inverted_sums(signs, top)


def _most_typical_bits(members: list[Vectors]) -> Vectors:
    """For sparse samples, whose majority is nearly all zeros: the half of the bits where a class stands out most."""
    rates = np.array(
        [sum(part.to_bools().sum(axis=0) for part in _parts(each)) / max(len(each), 1) for each in members]
    )
    ranks = np.argsort(np.argsort(rates.mean(axis=0) - rates, axis=1, kind="stable"), axis=1)
    return Vectors.from_bools(ranks < rates.shape[1] // 2)


def _parts(vectors: Vectors) -> list[Vectors]:
    return [vectors[start : start + 1024] for start in range(0, len(vectors) + 1, 1024)]
