import csv
import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from simstudy.core.errors import InputError, SettingError
from simstudy.reading import files, sheet
from simstudy.reading.cohort import load
from simstudy.reading.data_file import DataFile
from simstudy.reading.files import numbers, read_frame
from simstudy.reading.sheet import Layout

PLAIN = "age,weight,town\n64,71.5,Genève\n70,,None\n58,-0.25,York\n"
SEMICOLONS = PLAIN.replace(",", ";").replace(".", ",")
LABELS = st.lists(st.sampled_from([*'ab ,;\t"', "\nc"])).map("".join)
FORMS = {
    "plain": (PLAIN, [2, 3, 4]),
    "tabs": (PLAIN.replace(",", "\t"), [2, 3, 4]),
    "decimal commas": (SEMICOLONS, [2, 3, 4]),
    "sep line": ("sep=;\n" + SEMICOLONS, [3, 4, 5]),
    "crlf": (PLAIN.replace("\n", "\r\n"), [2, 3, 4]),
    "cr": (PLAIN.replace("\n", "\r"), [2, 3, 4]),
    "no final newline": (PLAIN.strip(), [2, 3, 4]),
    "title": ("Hips, 2019\n\n" + PLAIN, [4, 5, 6]),
    "padded title": ("Hips,,\nRows,3,\n,,\n" + PLAIN, [5, 6, 7]),
    "group names": ("Person,,Place\n" + PLAIN, [3, 4, 5]),
    "blank rows": (PLAIN.replace("\n70", '\n\n  \n,,\n"","",""\n70') + ",,\n\n", [2, 7, 8]),
    "trailing separators": (PLAIN.replace("\n", ",\n"), [2, 3, 4]),
    "trailing in rows only": (PLAIN.replace("\n", ",\n").replace("town,", "town"), [2, 3, 4]),
    "trailing in header only": (PLAIN.replace("town", "town,"), [2, 3, 4]),
    "spaces": (PLAIN.replace("York", '"York"').replace(",", ", "), [2, 3, 4]),
    "line break in a cell": (PLAIN.replace("Genève", '"Genève\n\n"'), [2, 5, 6]),
}


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def assert_is_the_sample(frame):
    assert list(frame.columns) == ["age", "weight", "town"]
    assert_array_equal(numbers(frame, "age"), [64, 70, 58])
    assert_array_equal(numbers(frame, "weight"), [71.5, np.nan, -0.25])
    assert list(frame["town"]) == ["Genève", "None", "York"]


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_ordinary_forms_give_the_same_cells_and_their_own_lines(save, form):
    text, lines = FORMS[form]
    frame = read_frame(save(text))
    assert_is_the_sample(frame)
    assert list(frame.index) == lines


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(save, encoding):
    assert_is_the_sample(read_frame(save(PLAIN.encode(encoding))))


def test_packed_files(save):
    assert_is_the_sample(read_frame(save(gzip.compress(PLAIN.encode()), "data.csv.gz")))
    members = {"a/data.csv": PLAIN, "__MACOSX/a/._data.csv": "x", "README.txt": "x"}
    assert_is_the_sample(read_frame(save(zipped(members), "data.zip")))


def test_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = Workbook()
    book.active.append(["Read me first"])
    data = book.create_sheet("Data")
    for row in (["Hips"], [], ["age", "weight", "town"], [64, 71.5, "Genève"]):
        data.append(row)
    for row in (["70", None, "None"], [], [58, -0.25, "York"]):
        data.append(row)
    book.save(path := tmp_path / "data.xlsx")
    for layout in (None, Layout(sheet="data"), Layout(sheet="2", decimal="comma")):
        assert_is_the_sample(frame := read_frame(path, layout=layout))
        assert list(frame.index) == [4, 5, 7]
    with pytest.raises(SettingError, match="Did you mean 'Data'"):
        read_frame(path, layout=Layout(sheet="Dta"))


def test_overrides(save):
    path = save("a b\nx y\n1,234 2\n")
    frame = read_frame(path, layout=Layout(separator="space", decimal="comma", header_row="2"))
    assert_array_equal(numbers(frame, "x"), [1.234])


def test_unnamed_row_labels_and_lone_columns(save):
    assert list(read_frame(save('"","x"\n"1",5\n"2",6\n')).columns) == ["x"]
    assert list(read_frame(save("body mass\n1.5\n2\n"))["body mass"]) == ["1.5", "2"]


def test_a_row_is_kept_when_only_other_columns_are_filled(save):
    frame = read_frame(save("a,b,c\n1,2,3\n,,4\n,,\n5,6,7\n"), ["B"])
    assert_array_equal(numbers(frame, "B"), [2, np.nan, 6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3\n4,5\n", "line 4: this row has 1 cell"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3: this row has 3 cell"),
        ("a,b,c\n1,2,3,\n4,5,6,7\n", "line 2: this row has 4 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "line 3: a quotation mark"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "line 2: a quotation mark"),
        ("a,b\n1,2\n3,4\nTotal,6\n", "line 4: this looks like a row of totals"),
        ("a,b,a \n1,2,3\n", "columns 1 and 3 are both named"),
        ("1,2\n3,4\n", "line 1: expected a name for each column"),
        ("", "is empty"),
    ],
)
def test_faulty_files_name_the_line(save, text, message):
    with pytest.raises(InputError, match=message):
        read_frame(save(text))


@pytest.mark.parametrize(
    "foot",
    [
        "Source: the registry,,\n",
        ",,Provisional figures",
        '"Ages are\n\nrounded, up",,\n,,\n',
        "* In years,,\n2019,,\n",
    ],
)
def test_a_padded_footnote_is_skipped_whichever_columns_are_read(save, foot):
    frame = read_frame(save(PLAIN + ",,\n" + foot), ["weight"])
    assert list(frame.index) == [2, 3, 4]
    assert "Skipped the note from line 6" in frame.attrs["notes"][0]


def test_a_footnote_is_found_below_a_long_table(save):
    frame = read_frame(save("a,b,c,d\n" + "1,2,3,4\n" * 200_000 + "Source:,The registry,,\n"))
    assert len(frame) == 200_000


@pytest.mark.parametrize("last", ["Cy Dunn,,", ",58,", "Di van Eck,NA,NA"])
def test_a_last_person_with_many_missing_values_is_kept(save, last):
    frame = read_frame(save(f"name,age,y\nAl Bell,64,1\nBo Cox,70,0\n{last}\n"))
    assert list(frame.index) == [2, 3, 4]


def test_an_empty_cell_is_an_empty_text(save):
    assert list(read_frame(save("a,b\n1,\n2,x\n"))["b"].astype(str)) == ["", "x"]


def test_total_may_be_a_label(save):
    assert len(read_frame(save("kind,b\nTotal,1\nPartial,2\nTotal,3\n"))) == 3


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (gzip.compress(PLAIN.encode())[:-12], "a.csv.gz", "cannot be read"),
        (zipped({"a.csv": PLAIN})[:60], "a.zip", "cannot be read"),
        (zipped({"a.csv": PLAIN, "b.csv": PLAIN}), "a.zip", "holds 2 data files"),
        (b"PAR1\0\0", "a.parquet", "cannot be read"),
        (b"<stata_dta>", "a.dta", "cannot be read"),
        (b"\xd0\xcf\x11\xe0", "a.xlsx", "cannot be read"),
        (b"RDX3", "a.rds", "Export the data as CSV"),
    ],
    ids=range(7),
)
def test_damaged_and_foreign_files(save, content, name, message):
    with pytest.raises(InputError, match=message):
        read_frame(save(content, name))


def test_a_misspelt_path_gets_a_suggestion(save):
    with pytest.raises(SettingError, match=r"Did you mean 'data\.csv'"):
        read_frame(save(PLAIN).with_name("dta.csv"))


def test_limits(save, monkeypatch):
    long = PLAIN + "1,2,x\n" * 1000
    with monkeypatch.context() as patch:
        patch.setattr(files, "MOST_BYTES", 1000)
        for content in (long, gzip.compress(long.encode()), zipped({"a.csv": long})):
            with pytest.raises(InputError, match="more than the limit"):
                read_frame(save(content))
    for limit in ("MOST_CELLS", "MOST_COLUMNS"):
        monkeypatch.setattr(sheet, limit, 2)
        with pytest.raises(InputError, match="limit"):
            load(DataFile(file=save(PLAIN)), None)


def test_numbers_names_the_cell_and_allows_infinity(save):
    frame = read_frame(save("a,b\n1,Inf\n\nfailed,2\n"))
    with pytest.raises(InputError, match=r"data\.csv, line 4, column 'a': 'failed' is not"):
        numbers(frame, "a")
    assert_array_equal(numbers(frame, "b"), [np.inf, 2])
    assert_array_equal(numbers(pd.DataFrame({"a": [1, "2.5", None]}), "a"), [1, 2.5, np.nan])


@given(
    rows=st.lists(st.tuples(st.floats(allow_infinity=False), LABELS), max_size=8),
    style=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ",")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@example(rows=[(1.0, 'a, "b"')], style=(",", "."), quoting=csv.QUOTE_MINIMAL)
def test_written_cells_come_back_exactly(tmp_path_factory, rows, style, quoting):
    rows = [(0.5, "a"), *rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=style[0], quoting=quoting)
    writer.writerow(["x", "label"])
    writer.writerows((repr(x).replace(".", style[1]), f"<{label}>") for x, label in rows)
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes(text.getvalue().encode())
    frame = read_frame(path)
    assert_array_equal(numbers(frame, "x"), [x for x, _ in rows])
    assert [cell.split() for cell in frame["label"]] == [f"<{each}>".split() for _, each in rows]


def test_line_breaks_in_cells_may_first_appear_late_and_span_blocks(save):
    frame = read_frame(save("a,b\n" + "1,x\n" * 300_000 + f'2,"{"y" * 500}\n\nz"\n' * 3000))
    assert len(frame) == 303_000
    assert frame.index[-1] == 300_002 + 3 * 2999
