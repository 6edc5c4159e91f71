"""Texts to classify: a file with one on each line, or a folder with such a file for each class."""

import unicodedata
from pathlib import Path

from hyperloom.files.limits import MAX_BYTES, MAX_ROWS, require_at_most
from hyperloom.files.opening import decode, naming, read_bytes
from hyperloom.model import Dataset, InputError
from hyperloom.model.learning.classifier import MAX_CLASSES

_CLUTTER = ("thumbs.db", "desktop.ini", "readme", "readme.txt", "readme.md", "license", "license.txt")


def read_texts(folder: Path, encoding: str) -> Dataset:
    """Each file is a class, named by the file, and each of its lines a sample."""
    with naming(folder):
        files = [path for path in sorted(folder.iterdir()) if path.is_file() and not path.name.startswith((".", "~$"))]
        files = [path for path in files if path.name.lower() not in _CLUTTER]
        files = [path for path in files if path.suffix.lower() == ".txt"] or files
        if not files:
            raise InputError("the folder has no text files; it needs one for each class, with a sample on each line")
        require_at_most(MAX_CLASSES, len(files), "files, one for each class,")
        require_at_most(MAX_BYTES, sum(path.stat().st_size for path in files), "bytes")
    texts: list[str] = []
    labels: list[str] = []
    for path in files:
        lines = read_lines(path, encoding, len(texts))
        texts += lines
        labels += [path.stem if path.suffix[1:2].isalpha() else path.name] * len(lines)  # 1.10 has no extension
    return Dataset(texts, labels)


def read_lines(path: Path, encoding: str, lines_before: int = 0) -> list[str]:
    with naming(path):
        text = decode(read_bytes(path), encoding)
        require_at_most(MAX_ROWS, lines_before + text.count("\n"), "lines")
        lines = [stripped for line in unicodedata.normalize("NFC", text).split("\n") if (stripped := line.strip())]
        if not lines:
            raise InputError("the file has no text")
    return lines
