"""What a classifier is given. A row of features, a window of a log and a text are all runs of rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.vectors import Integers

MAX_TERMS = 1 << 16  # symbols in a text, or values in a window


@dataclass(frozen=True, eq=False)
class Samples:
    """Sample i is the `lengths[i]` rows from `starts[i]`. NaN is a missing value. A text has a byte in each row."""

    rows: np.ndarray
    starts: Integers
    lengths: Integers
    is_text: bool = False

    @classmethod
    def from_rows(cls, data: ArrayLike) -> Samples:
        """A sample for each entry of the first axis. Further axes, as of images, are flattened."""
        array = _numbers(data)
        rows = array.reshape(len(array), math.prod(array.shape[1:]))
        return cls(rows, np.arange(len(rows)), np.ones(len(rows), np.int64))

    @classmethod
    def from_windows(cls, data: ArrayLike) -> Samples:
        """Windows that are already cut, of shape (samples, time steps, channels)."""
        array = _numbers(data)
        if array.ndim != 3:
            raise InputError(f"windows must have shape (samples, steps, channels), not {array.shape}; or give --window")
        count, window, channels = array.shape
        return cls(array.reshape(-1, channels), np.arange(count) * window, np.full(count, window))

    @classmethod
    def from_log(cls, data: ArrayLike, window: int, hop: int, recordings: ArrayLike | None = None) -> Samples:
        """Windows that start every `hop` rows of a log, and afresh wherever `recordings` changes."""
        require_range("window", window, 1, MAX_TERMS)
        require_range("hop", hop, 1, MAX_TERMS)
        rows = cls.from_rows(data).rows
        bounds = [0, *([] if recordings is None else changes(recordings)), len(rows)]
        starts = np.concatenate([np.arange(a, b - window + 1, hop) for a, b in pairwise(bounds)])
        if not len(starts):
            raise InputError(f"no recording has the {window:,} rows of one window, one after another")
        return cls(rows, starts, np.full(len(starts), window))

    @classmethod
    def from_texts(cls, texts: Iterable[Any]) -> Samples:
        """Strings, which are taken as UTF-8, or bytes, or runs of symbols from 0 to 255."""
        encoded = [_as_bytes(text) for text in as_texts(texts)]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        if lengths.max(initial=0) > MAX_TERMS:
            raise InputError(f"text {lengths.argmax() + 1:,} has {lengths.max():,} bytes; the limit is {MAX_TERMS:,}")
        return cls(np.frombuffer(b"".join(encoded), np.uint8)[:, None], np.cumsum(lengths) - lengths, lengths, True)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Samples:
        """Some of the samples, with none of the rows that only the others cover."""
        starts, lengths = self.starts[index], self.lengths[index]
        if (lengths == 1).all():
            return Samples(self.rows[starts], np.arange(len(starts)), lengths, self.is_text)
        order = np.argsort(starts, kind="stable")
        first, stop = starts[order], np.maximum.accumulate((starts + lengths)[order])
        covered = np.concatenate([[0], stop[:-1]])
        gaps = np.maximum(first - covered, 0)
        kept = np.repeat(np.tile([False, True], len(order)), np.stack([gaps, stop - covered - gaps], 1).ravel())
        moved = np.empty_like(starts)
        moved[order] = first - np.cumsum(gaps)
        return Samples(self.rows[: len(kept)][kept], moved, lengths, self.is_text)


def changes(values: ArrayLike) -> Integers:
    """The positions whose value differs from the one before."""
    array = np.asarray(values)
    return np.flatnonzero(array[1:] != array[:-1]) + 1


def as_texts(texts: Iterable[Any]) -> list[Any]:
    """An entry for each text. Iterating would give a string's letters, and a data frame's column names."""
    if isinstance(texts, str | bytes):
        raise InputError("give a list of texts, even for one")
    if getattr(texts, "ndim", None) == 2:
        array = np.asarray(texts)
        return list(array[:, 0] if array.shape[1] == 1 and holds_text(array[:, 0]) else array)
    return list(texts)


def holds_text(data: Any) -> bool:
    if isinstance(data, Samples):
        return data.is_text
    is_flat = isinstance(data, list | tuple) or getattr(data, "ndim", None) == 1
    return is_flat and isinstance(next(iter(data), None), str | bytes)


def _numbers(data: ArrayLike) -> np.ndarray:
    try:
        array = np.ma.filled(np.ma.asarray(data, float), np.nan) if np.ma.is_masked(data) else np.asarray(data)
        array = array.astype(float) if array.dtype == object else array
    except (ValueError, TypeError) as error:
        raise InputError(f"samples must be numbers, the same count for each: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"samples must be real numbers, not {array.dtype}")
    if array.ndim < 2 or 0 in array.shape[1:]:
        raise InputError(f"samples must have shape (samples, features), not {array.shape}")
    return array.view(np.uint8) if array.dtype == bool else array


def _as_bytes(text: Any) -> bytes:
    if isinstance(text, str | bytes):
        return text.encode(errors="surrogatepass") if isinstance(text, str) else text
    symbols = np.asarray(text)
    if symbols.ndim != 1 or (
        symbols.size and (symbols.dtype.kind not in "iu" or not 0 <= symbols.min() <= symbols.max() < 256)
    ):
        raise InputError("a symbol stream must be text, or whole numbers from 0 to 255")
    return symbols.astype(np.uint8).tobytes()
