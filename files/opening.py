"""Reading a user's file within limits, with errors that name it."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hyperloom.files.grids import require_at_most
from hyperloom.model.errors import InputError

MAX_BYTES = 500_000_000
MAX_ARRAY_BYTES = 4_000_000_000


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def read_bytes(path: Path) -> bytes:
    require_at_most(MAX_BYTES, path.stat().st_size, "bytes")
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    require_at_most(MAX_BYTES, len(data), "bytes")  # a pipe has no size until it is read
    return data


@contextmanager
def open_arrays(path: Path, limit: int = MAX_ARRAY_BYTES) -> Iterator[np.lib.npyio.NpzFile]:
    """An `.npz` whose arrays are read when they are asked for, and never unpickled."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            entries: list[zipfile.ZipInfo] = arrays.zip.infolist()  # type: ignore[union-attr]
            require_at_most(limit, sum(entry.file_size for entry in entries), "bytes, unpacked,")
            yield arrays
    except InputError:
        raise
    # These are what zipfile and NumPy raise for a file that is cut short, altered or encrypted.
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError) as error:
        if "pickle" in str(error):
            raise InputError("it holds Python objects, which are unsafe to load: save numbers or strings") from None
        raise InputError(f"it is damaged, or is not an .npz file: {error}") from None
