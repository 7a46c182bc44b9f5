import pytest

from simstudy.reading.cohort import load
from simstudy.reading.data_file import DataFile


@pytest.fixture
def read(tmp_path):
    def from_text(text, names=None, numeric=(), **settings):
        content = text if isinstance(text, bytes) else text.encode("utf-8-sig")
        (tmp_path / "data.csv").write_bytes(content)
        return load(DataFile(file=tmp_path / "data.csv", **settings), names, numeric=numeric)

    return from_text


@pytest.fixture
def column(read):
    def from_cells(cells, separator=",", **settings):
        rows = "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
        return read(f"id{separator}x\n{rows}", ["x"], **settings).table

    return from_cells
