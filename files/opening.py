"""Reading a user's file within limits, with errors that name it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hyperloom.files.limits import MAX_BYTES, require_at_most
from hyperloom.model.errors import InputError

ENCODING = "utf-8-sig"


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{path}: {error}",)
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def read_bytes(path: Path) -> bytes:
    size = path.stat().st_size
    require_at_most(MAX_BYTES, size, "bytes")
    with path.open("rb") as file:
        data = file.read(size if size and path.is_file() else MAX_BYTES + 1)  # a pipe has no size until it is read
    require_at_most(MAX_BYTES, len(data), "bytes")
    return data


def require_encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise InputError(f"--encoding {name!r} is not a known text encoding") from None


def decode(data: bytes, encoding: str) -> str:
    """The text, with every kind of line end as a line feed."""
    advice = "name its encoding with --encoding, such as cp1252 or utf-16, unless it is a binary file"
    try:
        text = io.TextIOWrapper(io.BytesIO(data), require_encoding(encoding)).read()
    except UnicodeDecodeError as error:
        line = len(error.object[: error.start + 1].splitlines())
        raise InputError(f"line {line} is not {error.encoding} text; {advice}") from None
    except UnicodeError as error:
        raise InputError(f"{error}; {advice}") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"line {line} holds a NUL character, which text does not; {advice}")
    return text.removeprefix("\ufeff")
