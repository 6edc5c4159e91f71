"""Holding data out, so that nothing like a held-out sample is trained on."""

from typing import NamedTuple

import numpy as np

from hyperloom.model.errors import InputError
from hyperloom.model.items import named
from hyperloom.model.learning.datasets import Dataset
from hyperloom.model.learning.samples import Samples, changes
from hyperloom.model.vectors import MAX_DIM, Integers

SMOOTH = 0.2  # in a time series, neighbouring rows differ by less than this share of what any two of a class do


class Split(NamedTuple):
    train: Integers
    test: Integers
    method: str


def draws(count: int, purpose: str, seed: int) -> Integers:
    """Random numbers below 2^63 that no version of NumPy changes."""
    blocks = [str(block) for block in range(-(-count * 64 // MAX_DIM))]
    words = named(blocks, namespace=purpose, dim=min(64 * max(count, 1), MAX_DIM), seed=seed).words
    return (words.ravel()[:count] >> np.uint64(1)).astype(np.int64)


def shuffled_ranks(classes: Integers, seed: int) -> Integers:
    """Each sample's place in a random order of its own class."""
    order = np.lexsort((draws(len(classes), "split", seed), classes))
    counts, ranks = np.bincount(classes), np.empty_like(classes)
    ranks[order] = np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)
    return ranks


def hold_out(dataset: Dataset, fraction: float, seed: int) -> Split:
    """About `fraction` of each class: whole groups if there are any, or whole repetitions of a time series."""
    samples: Samples = dataset.data
    classes = np.unique(dataset.labels, return_inverse=True)[1]
    counts = np.bincount(classes)
    wanted = np.minimum(np.floor(fraction * counts + 0.5).clip(min=1), counts - 1)
    if dataset.groups is None and not _is_time_series(samples, classes):
        return _split(samples, shuffled_ranks(classes, seed) < wanted[classes], "at random within each class")
    runs = np.searchsorted(changes(classes), np.arange(len(classes)), "right")
    held = _whole_groups(runs if dataset.groups is None else dataset.groups, classes, wanted, seed)
    if dataset.schema.group is not None:
        return _split(samples, held, f"whole groups of {dataset.schema.group!r}")
    if dataset.groups is not None and len(np.unique(dataset.groups)) > runs[-1] + 1:
        return _split(samples, held, "whole groups")
    # A class that was recorded only once gives its end.
    unsplit = np.flatnonzero(np.bincount(classes[held], minlength=len(counts)) == 0)
    for row in unsplit:
        held[np.flatnonzero(classes == row)[counts[row] - int(wanted[row]) :]] = True
    return _split(samples, held, "whole repetitions" + (", or the end of a class's only one" if len(unsplit) else ""))


def _split(samples: Samples, held: np.ndarray, method: str) -> Split:
    """A training window that overlaps a held-out one goes to neither side."""
    if not held.any():
        raise InputError("too few samples or groups to hold any out: give --test, or --holdout 0")
    starts, stops = samples.starts, samples.starts + samples.lengths
    overlaps = np.searchsorted(np.sort(starts[held]), stops) > np.searchsorted(np.sort(stops[held]), starts, "right")
    return Split(np.flatnonzero(~held & ~overlaps), np.flatnonzero(held), method)


def _whole_groups(groups: np.ndarray, classes: Integers, wanted: np.ndarray, seed: int) -> np.ndarray:
    """Take groups in random order while they bring the classes nearer to `wanted`, leaving some of each."""
    numbers = np.unique(groups, return_inverse=True)[1]
    members = np.split(classes[np.argsort(numbers, kind="stable")], np.cumsum(np.bincount(numbers))[:-1])
    counts, taken, chosen = np.bincount(classes), np.zeros(len(wanted)), np.zeros(len(members), bool)
    for group in np.argsort(draws(len(members), "groups", seed)):
        after = taken + np.bincount(members[group], minlength=len(wanted))
        helps = np.sum((after - wanted) ** 2 / counts) < np.sum((taken - wanted) ** 2 / counts)
        if (helps or not taken[members[group]].any()) and (after < counts).all():
            taken, chosen[group] = after, True
    return chosen[numbers]


def _is_time_series(samples: Samples, classes: Integers) -> bool:
    """Whether rows are far more like their neighbours than like other rows of their class."""
    if samples.is_text or (samples.lengths != 1).any() or len(changes(classes)) > len(classes) / 10:
        return False
    firsts = np.flatnonzero(classes[1:] == classes[:-1])
    firsts = firsts[draws(2000, "neighbours", 0) % len(firsts)] if len(firsts) else firsts
    by_class, counts = np.argsort(classes, kind="stable"), np.bincount(classes)
    own = classes[firsts]
    others = by_class[(np.cumsum(counts) - counts)[own] + draws(len(firsts), "strangers", 0) % counts[own]]
    row, following, other = (samples.rows[samples.starts[at]].astype(float) for at in (firsts, firsts + 1, others))
    with np.errstate(all="ignore"):
        near, far = (np.nansum((row - each) ** 2, axis=0) for each in (following, other))
        return bool((far > 0).any() and np.median(near[far > 0] / far[far > 0]) < SMOOTH)
