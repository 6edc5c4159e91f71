"""Input past a limit is refused before it takes much memory."""

import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from hyperloom.files import load_model, read_table, read_training
from hyperloom.model import InputError


def archive(path, name, content, size=None, compression=zipfile.ZIP_DEFLATED):
    """With `size`, the archive says that the part unpacks to that, as a much larger one would."""
    with zipfile.ZipFile(path, "w", compression) as file:
        file.writestr(name, content)
        file.filelist[0].file_size = size or len(content)
    return path


def array_header(shape, kind):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape})
    return file.getvalue()


def refusal(read, path):
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as error:
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()
    return str(error.value)


@pytest.mark.parametrize(
    ("read", "name", "size"),
    [(load_model, "m.npz", 200_000_001), (read_training, "d.npz", 4_000_000_001), (read_table, "t.xlsx", 20_000_001)],
)
def test_an_archive_that_unpacks_past_its_limit_is_not_unpacked(read, name, size, tmp_path):
    path = archive(tmp_path / name, "model.npy", b"0" * 100, size)
    assert f"{size:,} unpacked bytes is over the limit of {size - 1:,}" in refusal(read, path)


@pytest.mark.parametrize(("shape", "kind"), [((10**5, 10**4), "<f8"), ((10**12, 0), "<f8"), ((10**12,), "<U0")])
def test_an_array_that_claims_more_than_it_holds_is_not_allocated(shape, kind, tmp_path):
    assert "too short for its shape" in refusal(
        read_training, archive(tmp_path / "d.npz", "X.npy", array_header(shape, kind))
    )


def test_compression_that_cannot_be_stopped_at_a_limit_is_refused(tmp_path):
    path = archive(tmp_path / "d.npz", "X.npy", b"0", compression=zipfile.ZIP_BZIP2)
    assert "unusual kind of compression" in refusal(read_training, path)


def test_a_very_wide_line_is_not_split(tmp_path):
    (tmp_path / "t.csv").write_text("," * 4_000_000)
    assert "columns, and the limit is 20,000" in refusal(read_table, tmp_path / "t.csv")


def test_a_table_that_is_too_long_for_its_caller_is_not_loaded(tmp_path):
    (tmp_path / "t.csv").write_text(("x" * 149 + "," + "y" * 149 + "\n") * 100_000)
    message = refusal(lambda path: read_table(path, max_lines=99_999), tmp_path / "t.csv")
    assert "100,000 lines is over the limit of 99,999" in message


def test_a_folder_of_too_many_classes_or_lines_is_refused(tmp_path):
    (tmp_path / "0.txt").write_text("\n" * 5_000_001)
    assert "5,000,001 lines is over the limit" in refusal(read_training, tmp_path)
    for number in range(1025):
        (tmp_path / f"{number}.txt").touch()
    assert "1,025 files, one for each class, is over the limit of 1,024" in refusal(read_training, tmp_path)
