"""From values to the small whole numbers, or codes, that an encoder takes."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.learning.datasets import Column
from hyperloom.model.vectors import Integers

log = logging.getLogger(__name__)

MAX_FEATURES = 20_000
MAX_CODE = (1 << 16) - 1
GAIN_BITS = 8  # significant bits of a gain, which keeps the hardware's multiplier small and the model exact
DEVIATIONS = 4  # of a column's range that get codes of their own; outliers beyond share the end codes
WILD = 100  # times the span of a column's middle 90%: a value so far out is a slip, or a code such as -9999
VALUES_AT_ONCE = 1 << 18
WHOLE = -1  # as `category`: the feature is the column's value

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Quantiser:
    """Feature f's code is `floor(x * gain[f] + offset[f])`, held within 0 and `tops[f]`.

    x is the value in column `source[f]` or, if `category[f]` is not -1, 1 where that value equals it and else
    0. A missing value is replaced by its column's `fill`. If `input_bits` is not 0, values are first rounded to
    whole numbers of that many bits, and the hardware quantises them itself.
    """

    source: Integers
    category: Integers
    gain: Floats
    offset: Floats
    fill: Floats
    tops: Integers
    input_bits: int = 0
    signed: bool = False

    def __post_init__(self) -> None:
        require_range("the number of features", len(self.source), 1, MAX_FEATURES)
        require_range("the largest code", self.top, 1, MAX_CODE)
        if self.input_bits not in (0, 8, 16, 32):
            raise InputError(f"input_bits must be 0, 8, 16 or 32, not {self.input_bits}")
        shapes = {each.shape for each in (self.source, self.category, self.gain, self.offset, self.tops)}
        finite = all(np.isfinite(each).all() for each in (self.gain, self.offset, self.fill))
        used = np.unique(self.source) if (self.category != WHOLE).any() else self.source
        in_range = np.array_equal(used, np.arange(self.columns)) and self.tops.min() >= 0
        if shapes != {(self.features,)} or not finite or not in_range:
            raise InputError("the quantiser's arrays do not fit together")

    @classmethod
    def spanning(cls, rows: np.ndarray, low: Floats, high: Floats, levels: int) -> Quantiser:
        """`levels` equal steps from `low` to `high` in each column of data like `rows`."""
        input_bits, signed = _integer_port(rows)
        if input_bits:
            low, high = np.floor(low), np.ceil(high) + 1
        gain = np.divide(levels, high - low, out=np.zeros(len(low)), where=high > low)
        count = len(low)
        exact = cls(
            np.arange(count), np.full(count, WHOLE), gain, -low * gain, _medians(rows), np.full(count, levels - 1)
        )
        return replace(exact, input_bits=input_bits, signed=signed).scaled(np.ones(count), about=0)

    @classmethod
    def fit(cls, rows: np.ndarray, columns: tuple[Column, ...], levels: int, *, one_hot: bool) -> Quantiser:
        """A category becomes a feature of its own or, without `one_hot`, a code after the levels."""
        quantiser = cls.spanning(rows, *_ranges(rows, is_table=bool(columns)), levels)
        if not any(column.categories for column in columns):
            return quantiser
        features, fill, top = [], quantiser.fill.copy(), levels - 1
        for place, column in enumerate(columns):
            count = len(column.categories or ())
            if not count:
                features.append((place, WHOLE, quantiser.gain[place], quantiser.offset[place], top))
                continue
            # What a model makes of no category at all is arbitrary, unless it was trained on such rows.
            seen = rows[:, place]
            fill[place] = count if np.isnan(seen).any() else _commonest(seen)
            if one_hot:
                features += [(place, category, top, 0, top) for category in range(count)]
            else:
                features.append((place, WHOLE, 1, levels, levels + count))
        source, category, gain, offset, tops = np.array(features).T
        return cls(source.astype(np.int64), category.astype(np.int64), gain, offset, fill, tops.astype(np.int64))

    def scaled(self, factors: Floats, *, about: float) -> Quantiser:
        """With each feature's codes drawn towards the code `about`."""
        mantissa, exponent = np.frexp(self.gain * factors)
        unit = np.ldexp(1.0, exponent - GAIN_BITS)
        gain = np.round(np.ldexp(mantissa, GAIN_BITS)) * unit
        # The value that gave the code `about` still does, whatever the rounding did to the gain.
        pivot = np.divide(about - self.offset, self.gain, out=np.zeros(self.features), where=self.gain != 0)
        return replace(self, gain=gain, offset=np.round((about - pivot * gain) / unit) * unit)

    @property
    def features(self) -> int:
        return len(self.source)

    @property
    def columns(self) -> int:
        return len(self.fill)

    @property
    def top(self) -> int:
        return int(self.tops.max())

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """What the hardware is sent: whole values if it has the quantiser, or else codes."""
        return self._whole(self._filled(self._checked(rows))) if self.input_bits else self.codes(rows)

    def codes(self, rows: np.ndarray) -> np.ndarray:
        rows = self._checked(rows)
        codes = np.empty((len(rows), self.features), np.min_scalar_type(self.top))
        step, one_hot = max(1, VALUES_AT_ONCE // self.features), self.category != WHOLE
        for start in range(0, len(rows), step):
            values = self._filled(rows[start : start + step])
            values = (self._whole(values) if self.input_bits else values).astype(float)
            if one_hot.any():
                values = values[:, self.source]
                values[:, one_hot] = values[:, one_hot] == self.category[one_hot]
            with np.errstate(over="ignore"):
                values *= self.gain
            values += self.offset
            codes[start : start + step] = np.clip(values, 0, self.tops, out=values)
        return codes

    def _checked(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != self.columns:
            raise InputError(f"the model takes {self.columns:,} values a row, not {rows.shape[1]:,}")
        return rows

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        if rows.dtype.kind != "f" or np.isfinite(rows).all():
            return rows
        return np.nan_to_num(np.where(np.isnan(rows), self.fill, rows))

    def _whole(self, rows: np.ndarray) -> np.ndarray:
        port = np.dtype(f"{'i' if self.signed else 'u'}{self.input_bits // 8}")
        if np.can_cast(rows.dtype, port):
            return rows.astype(port, copy=False)
        return np.rint(rows.astype(float)).clip(np.iinfo(port).min, np.iinfo(port).max).astype(port)


@dataclass(frozen=True, eq=False)
class Alphabet:
    """The code of a byte is its position among `symbols`. Every other byte has the code after those."""

    symbols: NDArray[np.uint8]
    features = columns = 1
    input_bits, signed = 8, False

    def __post_init__(self) -> None:
        if self.symbols.dtype != np.uint8 or np.unique(self.symbols).shape != self.symbols.shape:
            raise InputError("an alphabet must be distinct bytes")

    @classmethod
    def fit(cls, rows: np.ndarray) -> Alphabet:
        seen = np.zeros(256, bool)
        seen[rows.ravel()] = True
        return cls(np.flatnonzero(seen).astype(np.uint8))

    @property
    def top(self) -> int:
        return min(len(self.symbols), 255)

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return rows

    def codes(self, rows: np.ndarray) -> np.ndarray:
        table = np.full(256, self.top, np.uint8)
        table[self.symbols] = np.arange(len(self.symbols))
        return table[rows]


def report_missing(rows: np.ndarray, columns: tuple[Column, ...]) -> None:
    """Say where a quantiser will replace NaN."""
    counts = np.isnan(rows).sum(axis=0) if rows.dtype.kind == "f" else np.zeros(1, int)
    for is_category, message in (
        (False, "Missing values get the training median: %s."),
        (True, "Categories that the model does not know count as the commonest or, if training had such, as rare: %s."),
    ):
        places = [at for at in np.flatnonzero(counts) if bool(columns and columns[at].categories) == is_category]
        named = [f"{counts[at]:,} in " + (repr(columns[at].name) if columns else f"column {at + 1}") for at in places]
        if named:
            log.warning(message, ", ".join(named[:5]) + (f" and {len(named) - 5:,} more columns" if named[5:] else ""))


def _finite(rows: np.ndarray) -> np.ndarray:
    """`rows`, or as many as statistics need, with NaN for infinities and 0 in columns that have no value."""
    some = rows[:: -(-rows.size // (1 << 22))].astype(float)
    some[np.isinf(some)] = np.nan
    some[:, np.isnan(some).all(axis=0)] = 0
    return some.clip(-1e150, 1e150)


def _commonest(values: np.ndarray) -> float:
    distinct, counts = np.unique(values, return_counts=True)
    return float(distinct[counts.argmax()])


def _medians(rows: np.ndarray) -> Floats:
    return np.nanmedian(_finite(rows), axis=0)


def _ranges(rows: np.ndarray, *, is_table: bool) -> tuple[Floats, Floats]:
    some = _finite(rows)
    if is_table:
        # One wild value would widen the deviation until all the others had the same code.
        first, last = np.nanquantile(some, [0.05, 0.95], axis=0, method="nearest")
        reach = np.where(last > first, WILD * (last - first), np.inf)
        some[(some < first - reach) | (some > last + reach)] = np.nan
    low, high = np.nanmin(some, axis=0), np.nanmax(some, axis=0)
    # Many columns on one scale, such as pixels, share it: a pixel that is seldom lit must not be amplified.
    if len(low) > 32 and np.median(high - low) >= (high.max() - low.min()) / 2 and not is_table:
        return np.full_like(low, low.min()), np.full_like(low, high.max())
    mean, spread = np.nanmean(some, axis=0), DEVIATIONS * np.nanstd(some, axis=0)
    return np.maximum(low, mean - spread), np.minimum(high, mean + spread)


def _integer_port(rows: np.ndarray) -> tuple[int, bool]:
    """The bits and signedness of a port with room to spare for these values; 0 bits if they are not whole."""
    if rows.dtype.kind in "iu" and rows.itemsize <= 2:
        return 8 * rows.itemsize, rows.dtype.kind == "i"
    values = rows[~np.isnan(rows)] if rows.dtype.kind == "f" and np.isnan(rows).any() else rows
    largest = max(-float(values.min(initial=0)), float(values.max(initial=0)))
    if largest >= 1 << 31 or (rows.dtype.kind == "f" and (values != values.round()).any()):
        return 0, False
    return 16 if largest < 1 << 12 else 32, True
