"""Items: the random vectors that stand for things."""

import hashlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from hyperloom.model.errors import InputError, require_range
from hyperloom.model.mixing import MAX_U32, as_u32, cache_sized, derive_keys, random_halves
from hyperloom.model.vectors import DEFAULT_DIM, Vectors, require_dim, word_count

ITEM_DOMAIN = 0xFF  # no fault site has this number, so items and faults never share random bits


def as_names(names: str | Iterable[str]) -> list[str]:
    """One name or several, as a list. A number is refused, as 7 could be spelled in many ways."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in listed:
        if not isinstance(name, str):
            raise InputError(f"a name must be text, not {name!r}")
    return listed


def named(names: str | Iterable[str], *, namespace: str = "", dim: int = DEFAULT_DIM, seed: int = 0) -> Vectors:
    """The item for a name, or a batch for several. The host computes these and loads them.

    The bits are SHAKE-128 of: the seed and the namespace's length in bytes (both 32-bit, little-endian),
    the namespace, and the name (both UTF-8).
    """
    if isinstance(names, str):
        return named([names], namespace=namespace, dim=dim, seed=seed)[0]
    require_dim(dim)
    space = namespace.encode()
    prefix = as_u32("seed", [seed, len(space)]).astype("<u4").tobytes() + space
    size = 8 * word_count(dim)
    digests = [hashlib.shake_128(prefix + name.encode(errors="surrogatepass")).digest(size) for name in as_names(names)]
    return Vectors.truncated(np.frombuffer(bytearray().join(digests), np.uint64).reshape(-1, size // 8), dim)


def indexed(indices: ArrayLike, *, dim: int = DEFAULT_DIM, seed: int = 0) -> Vectors:
    """The items with these 32-bit indices. The on-chip item generator makes the same bits."""
    rows = as_u32("an item's index", indices)
    flat = rows.ravel()
    words = Vectors.zeros(flat.shape, dim=dim).words
    keys = derive_keys(seed, np.zeros_like(flat))
    for part in cache_sized(len(flat), word_count(dim)):
        halves = random_halves((keys[0][part], keys[1][part]), ITEM_DOMAIN, flat[part], word_count(dim))
        words[part] = halves.view(np.uint64)
    return Vectors.truncated(words, dim).reshape(*rows.shape)


def random(count: int, *, dim: int = DEFAULT_DIM, seed: int = 0) -> Vectors:
    """`count` independent random vectors: the first indexed items of `seed`."""
    require_range("count", count, 0, MAX_U32)
    return indexed(np.arange(count), dim=dim, seed=seed)
