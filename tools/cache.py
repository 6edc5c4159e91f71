"""A cache of build products, safe to share between processes."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

_PROBE_BYTES = 1 << 16  # more than a block of the disk


def cache_folder() -> Path:
    return Path(os.environ.get("HYPERLOOM_CACHE") or user_cache_path("hyperloom")).absolute()


def cached_file(name: str, inputs: list[str], build: Callable[[Path], None]) -> Path:
    """The file `name` that `build` leaves in the empty folder it is given, built once for these inputs."""
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:32]
    path = cache_folder() / f"{digest}-{name}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"), tempfile.TemporaryDirectory(dir=path.parent) as work:
            if not path.exists():
                build(Path(work))
                _require_room(Path(work, name))
                Path(work, name).replace(path)
    return path


def _require_room(product: Path) -> None:
    """Yosys reports success though a full disk has cut its output short. Then the file cannot grow either."""
    size = product.stat().st_size
    try:
        with product.open("ab") as file:
            file.write(bytes(_PROBE_BYTES))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(cache_folder())) from None
    os.truncate(product, size)
