"""The table is found among what surrounds it."""

import pytest
from numpy import nan
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from simstudy.reading.cohort import column_names, load
from simstudy.reading.data_file import DataFile
from tests.reading.questions import answers

NAMES = ["site", "age", "cost"]
ROWS = [[("York", "Hull")[row % 2], 40 + row, 100 + 3 * row] for row in range(20)]
TABLE = "".join(",".join(map(str, row)) + "\n" for row in [NAMES, *ROWS])
FROM_R = '"site" "age" "cost"\n' + "".join(
    f'"{row}" "{site}" {age} {cost}\n' for row, (site, age, cost) in enumerate(ROWS, 1)
)
AROUND = {
    "note after a blank row": TABLE + "\nAges are in years, and costs in pounds.\n",
    "padded notes": TABLE + ",,\nProvisional,,\nSee the report,,\n",
    "rows affected": TABLE + "\n(20 rows affected)\n\nCompletion time: 2024-01-31\n",
    "row count": TABLE + "(20 rows)\n",
    "title of several cells": "Hip audit,England,Final\n" + TABLE,
    "title with a number": "Hip audit,2019,\n\n" + TABLE,
    "group headings": "Place,Person,Person\n" + TABLE,
    "two rows of headings": "Study A,,\nWhere,Who,Outcome\n" + TABLE,
    "write.table": FROM_R,
    "write.table with tabs": FROM_R.replace(" ", "\t").replace('"', ""),
}


def assert_is_the_table(cohort):
    assert_array_equal(cohort.table["age"], [row[1] for row in ROWS])
    assert_array_equal(cohort.table["cost"], [row[2] for row in ROWS])
    assert cohort.table.levels == {"site": ("Hull", "York")}


@pytest.fixture
def workbook(tmp_path):
    def save(merged=(), **sheets):
        book = Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        for cells in merged:
            sheet.merge_cells(cells)
        book.save(tmp_path / "data.xlsx")
        return lambda names, **more: load(DataFile(file=tmp_path / "data.xlsx", **more), names)

    return save


@pytest.mark.parametrize("form", AROUND)
def test_things_around_the_table(read, form, tmp_path):
    assert_is_the_table(read(AROUND[form], NAMES))
    assert column_names(DataFile(file=tmp_path / "data.csv"), wanted=NAMES) == tuple(NAMES)


@pytest.mark.parametrize(
    "text",
    [
        TABLE + "Total,,1260\nTotal,,1310\n",
        TABLE + "Mean,49.5,128.5\n",
        TABLE + "\nMin,40,100\nMax,59,157\n",
        TABLE + "Gesamt,990,2570\n",
        TABLE.replace("York,50", "York total,445,1135\nYork,50"),
        TABLE.replace("York,40", "Average,49.5,128.5\nYork,40"),
    ],
    ids=range(6),
)
def test_summary_rows_are_asked_about(read, text):
    summaries, people = answers(read, text, NAMES, match="row of totals")
    assert_is_the_table(read(text, NAMES, **summaries))
    assert read(text, NAMES, **people).table.n > len(ROWS)


@pytest.mark.parametrize(
    "text", [TABLE.replace("Hull", "Total"), TABLE.replace("York,50", "Max,50")], ids=range(2)
)
def test_a_label_may_be_a_word_of_summaries(read, text):
    assert read(text).table.n == len(ROWS)


def test_a_last_row_with_a_number_is_not_taken_for_a_note_unasked(read):
    text = "id,a,b,c\nP1,1,2,3\nP2,4,5,6\n\nP3,7,,\n"
    assert [read(text, **each).table.n for each in answers(read, text)] == [2, 3]


def test_a_row_of_units_may_be_skipped(read):
    text = TABLE.replace("cost\n", "cost\n,years,GBP\n")
    assert_is_the_table(read(text, NAMES, **answers(read, text, NAMES, match="'years'")[-1]))


@pytest.mark.parametrize("codebook", [3, 40])
def test_the_sheet_is_the_one_with_the_columns(workbook, codebook):
    about = [["variable", "meaning"], *([name, f"The {name}"] for name in NAMES * codebook)]
    read = workbook(Codebook=about, Data=[["Hips"], NAMES, *ROWS, [], ["From the registry"]])
    assert_is_the_table(read(NAMES))
    assert read(["age"]).table.n == len(ROWS)


def test_two_sheets_with_the_columns_are_asked_about(workbook):
    read = workbook(Pilot=[NAMES, *ROWS[:5]], Main=[NAMES, *ROWS])
    assert [read(NAMES, **each).table.n for each in answers(read, NAMES)] == [5, 20]


def test_merged_cells_hold_their_value_in_every_row(workbook):
    read = workbook(["A2:A11", "A12:A21", "C2:C4"], Data=[NAMES, *ROWS[:10], *ROWS[:9:-1]])
    table = read(NAMES).table
    assert_array_equal(table["site"], [1] * 10 + [0] * 10)
    assert_array_equal(table["cost"][:4], [100, 100, 100, 109])


def test_a_spreadsheets_errors_are_missing_values_with_a_note(workbook):
    cohort = workbook(Data=[["a", "b"], [1, 2], [3, "#DIV/0!"], [5, 6]])(["b"])
    assert_array_equal(cohort.table["b"], [2, nan, 6])
    assert cohort.notes == ("Took '#DIV/0!' in b as a missing value.",)


@pytest.mark.parametrize("cell", ["x" * 200_000, "a line\n" * 30_000], ids=["word", "lines"])
def test_a_cell_may_be_long(read, cell):
    assert list(read(f'y,notes\n1,"{cell}"\n2,b\n', ["y"]).table["y"]) == [1, 2]
