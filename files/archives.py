"""Zip archives, as xlsx and `.npz` files are, with their sizes checked before anything is unpacked."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from hyperloom.files.limits import require_at_most
from hyperloom.model.errors import InputError

# What zipfile raises for a file that is cut short, altered or encrypted.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OverflowError)


def open_archive(file: IO[bytes], limit: int) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    require_at_most(limit, sum(part.file_size for part in archive.filelist), "unpacked bytes")
    # zipfile cannot unpack other kinds a piece at a time, so a false size would not stop it.
    if any(part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in archive.filelist):
        raise zipfile.BadZipFile("it has an unusual kind of compression")
    return archive


class Arrays(Mapping[str, np.ndarray]):
    """An `.npz` whose arrays are read when they are asked for, and never unpickled."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parts = {part.filename.removesuffix(".npy"): part for part in archive.filelist}

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)

    def __contains__(self, name: object) -> bool:
        return name in self._parts

    def __getitem__(self, name: str) -> np.ndarray:
        part, npy = self._parts[name], np.lib.format
        try:
            with self._archive.open(part) as file:
                is_first_version = npy.read_magic(file) == (1, 0)
                shape, _, dtype = (npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0)(file)
                # NumPy allocates what the header claims, and an empty axis would hide the others' lengths.
                if not dtype.hasobject and math.prod(filter(None, [*shape, dtype.itemsize])) > max(part.file_size, 1e6):
                    raise ValueError(f"{name} is too short for its shape, {shape}")
                file.seek(0)
                return npy.read_array(file, allow_pickle=False)
        except (*DAMAGE, TypeError, SyntaxError, tokenize.TokenError) as error:
            raise _refusal(error) from None


@contextmanager
def open_arrays(path: Path, limit: int) -> Iterator[Arrays]:
    with path.open("rb") as file:
        try:
            archive = open_archive(file, limit)
        except DAMAGE as error:
            raise _refusal(error) from None
        yield Arrays(archive)


def _refusal(error: Exception) -> InputError:
    if "pickle" in str(error):
        return InputError("it holds Python objects, which are unsafe to load: save numbers or strings")
    return error if isinstance(error, InputError) else InputError(f"it is damaged, or is not an .npz file: {error}")
