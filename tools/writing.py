"""Writing outputs, so that no input is lost, and an interruption or a full disk leaves the earlier ones whole."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from hyperloom.model.errors import InputError

_inputs: ContextVar[tuple[Path, ...]] = ContextVar("inputs", default=())


@contextmanager
def protecting(inputs: Iterable[str | Path | None]) -> Iterator[None]:
    """Within this `with` block, none of these files is replaced, under any of its names."""
    token = _inputs.set((*_inputs.get(), *filter(Path.is_file, map(Path, filter(None, inputs)))))
    try:
        yield
    finally:
        _inputs.reset(token)


def require_writable(path: Path) -> None:
    """Refuse to write the file `path`, if that must fail or would replace an input. Call it before long work."""
    folder = next(each for each in path.absolute().parents if each.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a folder that you may write to")
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a {'folder' if path.is_dir() else 'device or a pipe'}")
    if _is_input(path):
        raise InputError(f"{path} is an input of this command: choose another place for the output")


def write_files(folder: Path, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Write files into `folder`. None replaces an existing file until all have been written in full."""
    changed = {}
    for name, content in contents.items():
        data, path = content.encode() if isinstance(content, str) else content, folder / name
        # A design may be generated again from the copy of its model that lies beside it.
        if not (_is_input(path) and path.read_bytes() == data):
            require_writable(path)
            changed[name] = data
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
        for name, data in changed.items():
            try:
                Path(staging, name).write_bytes(data)
            except OSError as error:
                raise OSError(error.errno, error.strerror, str(folder / name)) from None
        try:
            _move_all(Path(staging), folder)
        except KeyboardInterrupt:
            _move_all(Path(staging), folder)  # old and new files would not go together
            raise
    return [folder / name for name in contents]


def _is_input(path: Path) -> bool:
    return path.is_file() and any(map(path.samefile, _inputs.get()))


def _move_all(source: Path, target: Path) -> None:
    for path in list(source.iterdir()):
        path.replace(target / path.name)
