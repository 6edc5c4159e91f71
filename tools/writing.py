"""Writing outputs so that an interruption or a full disk leaves the earlier ones whole."""

import tempfile
from collections.abc import Mapping
from pathlib import Path


def write_files(folder: Path, contents: Mapping[str, str | bytes]) -> list[Path]:
    """Write files into `folder`. None replaces an existing file until all have been written in full."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
        for name, content in contents.items():
            Path(staging, name).write_bytes(content.encode() if isinstance(content, str) else content)
        return [Path(staging, name).replace(folder / name) for name in contents]
