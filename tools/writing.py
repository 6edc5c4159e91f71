"""Writing outputs so that an interruption or a full disk leaves the earlier ones whole."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from hyperloom.model.errors import InputError


def require_writable(folder: Path, action: str) -> None:
    """Refuse `action` before work that takes minutes, if `folder` can be neither made nor written to."""
    existing = next(each for each in [folder, *folder.absolute().parents] if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"cannot {action}: {existing} is not a folder that you may write to")


def write_files(folder: Path, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Write files into `folder`. None replaces an existing file until all have been written in full."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
        for name, content in contents.items():
            Path(staging, name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [Path(staging, name).replace(folder / name) for name in contents]
