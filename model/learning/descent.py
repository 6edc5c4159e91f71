"""Iterative training. Every forward pass uses the +1/-1 model that will be exported.

Real-valued shadow weights collect the gradient of a cross-entropy, which passes straight through each sign.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hyperloom.model.learning.encoders import Projection, Weights, inverted_sums
from hyperloom.model.progress import Progress
from hyperloom.model.vectors import Integers, Vectors

Reals = NDArray[np.float32]
Teacher = Callable[[Reals], Reals]  # from codes to the probability of each class

RATE = 0.02
SHARPNESS = 1.7  # logits, in standard deviations of a chance dot product
JITTER = 0.5  # variance of the noise that widens margins, likewise
SHADOW_START = 0.1
SCATTER = 0.5
BATCH = 256
EPOCHS, FEWEST_STEPS, MOST_STEPS = 60, 400, 6000
MOST_WORK = 7e11  # multiply-adds, after which a large job's default is fewer steps


def _signs(values: Reals) -> Reals:
    return np.copysign(np.float32(1), values)


class Shadow:
    """Parameters that Adam moves."""

    def __init__(self, values: np.ndarray, *, bound: float = 1.0) -> None:
        self.values, self._bound, self._steps = values.astype(np.float32), bound, 0
        self._mean, self._square = np.zeros((2, *values.shape), np.float32)

    def step(self, gradient: Reals, rate: float) -> None:
        """Uses up `gradient`."""
        self._steps += 1
        self._mean *= 0.9
        self._mean += gradient
        self._square *= 0.99
        self._square += np.square(gradient, out=gradient)
        move = np.sqrt(self._square, out=gradient)
        move += 1e-12
        np.divide(self._mean, move, out=move)
        move *= rate * math.sqrt(1 - 0.99**self._steps) / (1 - 0.9**self._steps)
        self.values -= move
        np.clip(self.values, -self._bound, self._bound, out=self.values)


@dataclass(frozen=True, kw_only=True)
class Descent:
    """How to train: for a fraction `ber` of flipped class bits, and for `epochs` or as long as suits the data."""

    ber: float
    epochs: int | None
    rng: np.random.Generator
    progress: Progress

    def batches(self, count: int, work_a_sample: int) -> Iterator[tuple[Integers, float]]:
        """The samples of each step, and a learning rate that falls to zero."""
        size = min(count, BATCH if count > 4000 else BATCH // 2)
        steps = -(-(self.epochs or EPOCHS) * count // size)
        if self.epochs is None:
            steps = max(FEWEST_STEPS, min(steps, MOST_STEPS, int(MOST_WORK / (size * work_a_sample))))
        order = np.zeros(0, np.int64)
        for step in self.progress(range(steps), "training"):
            order = order if len(order) >= size else self.rng.permutation(count)
            yield order[:size], RATE * (1 + math.cos(math.pi * step / steps)) / 2
            order = order[size:]


class ClassShadows(Shadow):
    """The shadow of each class vector, one in each column."""

    @classmethod
    def from_means(
        cls, bipolar: Callable[[Integers], Reals], classes: Integers, count: int, rng: np.random.Generator
    ) -> "ClassShadows":
        """Start from what sets each class's mean apart from the others'."""
        members = [np.flatnonzero(classes == row) for row in range(count)]
        means = np.stack([bipolar(rows[:: len(rows) // 256 + 1]).sum(axis=0) for rows in members], axis=1)
        means /= [max(len(rows[:: len(rows) // 256 + 1]), 1) for rows in members]
        usual = means.mean(axis=1, keepdims=True)
        # Bits that hardly vary all get the same gradient. Scattered shadows keep them from flipping at once.
        scatter = SCATTER * usual**2 * rng.uniform(-1, 1, (len(usual), 1))
        return cls(SHADOW_START * (means - usual) / (np.abs(means - usual).mean() or 1) + scatter)

    @classmethod
    def from_vectors(cls, classes: Vectors, rng: np.random.Generator) -> "ClassShadows":
        return cls(classes.to_bipolar().T * rng.uniform(0, SCATTER, (classes.dim, len(classes))))

    @property
    def vectors(self) -> Vectors:
        return Vectors.from_bools(np.signbit(self.values.T))

    def learn(self, bipolar: Reals, targets: Reals, descent: Descent, rate: float) -> tuple[Reals, Reals]:
        """One step. Returns the gradient of the logits and the class vectors, from which the input's follows."""
        dim, ber, signs = len(self.values), descent.ber, _signs(self.values)
        # Flips shrink a dot product by 1 - 2p, and add noise of variance 4Dp(1 - p).
        logits = descent.rng.standard_normal(targets.shape, np.float32)
        logits *= math.sqrt(dim * (JITTER + 4 * ber * (1 - ber)))
        logits += (bipolar @ signs) * (1 - 2 * ber)
        errors = softmax(logits * (SHARPNESS / math.sqrt(dim))) - targets
        self.step(bipolar.T @ errors, rate)
        return errors, signs


def softmax(logits: Reals) -> Reals:
    # The floor keeps gradients clear of subnormal numbers, which are very slow.
    powers = np.exp((logits - logits.max(axis=1, keepdims=True)).clip(min=-20))
    return powers / powers.sum(axis=1, keepdims=True)


def unpacked(encoded: Vectors) -> Callable[[Integers], Reals]:
    return lambda rows: (1 - 2 * encoded[rows].to_bools().view(np.int8)).astype(np.float32)


def train_classes(shadows: ClassShadows, encoded: Vectors, classes: Integers, descent: Descent) -> Vectors:
    count = shadows.values.shape[1]
    targets, bipolar = np.eye(count, dtype=np.float32), unpacked(encoded)
    for rows, rate in descent.batches(len(encoded), encoded.dim * (2 * count + 32)):
        shadows.learn(bipolar(rows), targets[classes[rows]], descent, rate)
    return shadows.vectors


def train_projection(
    start: Projection,
    codes: np.ndarray,
    classes: Integers,
    count: int,
    descent: Descent,
    *,
    dropout: float = 0.0,
    teacher: Teacher | None = None,
) -> tuple[Projection, Vectors]:
    """Train class vectors on a projection and, if its weights are stored, those and its thresholds too.

    With a `teacher`, the targets are its answers, on samples and on points between them.
    """
    rng, top, learned = descent.rng, start.quantiser.top, start.weights.stored is not None
    signs, mean = start.weights.vectors.to_bipolar().astype(np.float32), codes.mean(axis=0).astype(np.float32)
    weights = Shadow(signs * rng.uniform(0, SHADOW_START, signs.shape)) if learned else None

    def centred(rows: Integers) -> Reals:
        return codes[rows].astype(np.float32) - mean

    # A bias counts in standard deviations of its sum, so that it stays in place as the weights change.
    spread = (centred(rng.integers(len(codes), size=BATCH)) @ signs).std(axis=0) + 0.5
    bias = Shadow((mean @ signs + inverted_sums(signs, top) - start.thresholds + 0.5) / spread, bound=8)
    shadows = ClassShadows.from_means(
        lambda rows: _signs(centred(rows) @ signs / spread + bias.values), classes, count, rng
    )
    one_hot = np.eye(count, dtype=np.float32)

    for rows, rate in descent.batches(len(codes), start.dim * ((1 + learned) * len(mean) + 3 * count)):
        inputs, targets = centred(rows), one_hot[classes[rows]]
        if teacher:
            inputs += (inputs[::-1] - inputs) * rng.random((len(rows), 1), np.float32) ** 2
            targets = teacher(inputs + mean)
        if dropout:
            inputs *= (rng.random(inputs.shape, np.float32) >= dropout) * np.float32(1 / (1 - dropout))
        sums = inputs @ signs
        if weights:
            spread += 0.05 * (np.sqrt(np.square(sums).mean(axis=0)) + 0.5 - spread)
        sums /= spread
        sums += bias.values
        errors, vectors = shadows.learn(_signs(sums), targets, descent, rate)
        if weights:
            gradient = errors @ vectors.T
            gradient *= np.maximum(1 - np.abs(sums), 0)
            bias.step(gradient.sum(axis=0), rate / 2)
            weights.step(inputs.T @ gradient, rate)
            signs = _signs(weights.values)
    if not learned:
        return start, shadows.vectors
    thresholds = np.ceil(mean @ signs - bias.values * spread) + inverted_sums(signs, top)
    trained = Weights.holding(Vectors.from_bools(signs < 0))
    return replace(start, weights=trained, thresholds=thresholds), shadows.vectors
