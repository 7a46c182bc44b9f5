import subprocess
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from simstudy.core.errors import InputError, SettingError
from simstudy.reading import delimited
from simstudy.reading.cohort import column_names, derived_from, load
from simstudy.reading.data_file import DataFile
from simstudy.reading.treatment import code_treatment
from tests.reading.questions import answers

PEOPLE = """Age,Home Region,score,smoker,start,notes
64,North,9,yes,2024-01-15,12
70,south,3,no,2024-02-03,?
,North,999,no,2023-12-30,13
81,West,4,Yes,,14
77, SOUTH ,5,no,2024-05-21,15
66,south,6,no,2024-05-22,16
"""


def test_only_the_needed_columns_are_read_under_the_callers_spelling(read):
    cohort = read(PEOPLE, ["age", "home region", "score"], missing_codes={"SCORE": "999"})
    assert list(cohort.table.columns) == ["age", "home region", "score"]
    assert_array_equal(cohort.table["score"], [9, 3, nan, 4, 5, 6])
    assert cohort.table.levels == {"home region": ("North", "south", "West")}
    assert_array_equal(cohort.table["home region"], [0, 1, 0, 2, 1, 1])


def test_the_filter_counts_missing_values_apart_and_drops_unused_levels(read):
    cohort = read(PEOPLE, ["Home Region"], derive={"old": "age >= 66"}, filter="old")
    assert (list(cohort.lines), cohort.rows_read) == ([3, 5, 6, 7], 6)
    assert cohort.table.levels == {"Home Region": ("south", "West")}
    assert_array_equal(cohort.table["Home Region"], [0, 1, 0, 0])
    assert_array_equal(cohort.table.ids, range(4))
    assert "kept 4 of 6 rows: 1 failed it, and 1 lacked a value" in cohort.notes[-1]


@pytest.mark.parametrize(
    ("test", "lines"),
    [
        ("`home region` in ['SOUTH', 'west']", [3, 5, 6, 7]),
        ("start >= '2024-02-03'", [3, 6, 7]),
        ("smoker == 'yes'", [2, 5]),
        ("score > 5 & score != '999'", [2, 7]),
        ("missing(`Home Region`) | missing(age)", [4]),
    ],
)
def test_filters(read, test, lines):
    cohort = read(PEOPLE, ["smoker"], ["smoker"], filter=test, categorical="score")
    assert list(cohort.lines) == lines


def test_derived_columns_build_on_each_other(read):
    derive = {"age": "age - 60", "band": "floor(age / 10)", "region": "`Home Region`"}
    table = read(PEOPLE, ["band", "region"], derive=derive, categorical="band").table
    assert_array_equal(table["band"], [0, 1, nan, 2, 1, 0])
    assert table.levels == {"band": ("0", "1", "2"), "region": ("North", "south", "West")}


def test_na_is_a_missing_value_beside_a_column_of_sodium(read):
    table = read("Na,b\n140,1\n135,0\n", ["c"], derive={"c": "ifelse(b, Na, NA)"}).table
    assert_array_equal(table["c"], [140, nan])


@pytest.mark.parametrize(
    ("settings", "location", "message"),
    [
        ({"filter": "agee > 1"}, ("filter",), "Did you mean 'Age'"),
        ({"filter": "age > 100"}, ("filter",), "keeps no row"),
        ({"filter": "age"}, ("filter",), "true or false"),
        ({"filter": "start > 2024-01-31"}, ("filter",), "Put a date in quotes"),
        ({"filter": "score == 'no'"}, ("filter",), "holds numbers"),
        ({"derive": {"z": "log(age - 65)"}}, ("derive", "z"), "undefined for .*line 2"),
        ({"derive": {"z": "1 / (age - 70)"}}, ("derive", "z"), "undefined for .*line 3"),
        ({"missing_codes": {"scor": "9"}}, ("missing_codes",), "Did you mean 'score'"),
        ({"categorical": "scor"}, ("categorical",), "Did you mean 'score'"),
        ({"header_row": "50"}, ("header_row",), "is empty"),
    ],
)
def test_wrong_settings_name_their_key(read, settings, location, message):
    with pytest.raises(SettingError, match=message) as caught:
        read(PEOPLE, ["age"], **settings)
    assert caught.value.location == location


@pytest.mark.parametrize(
    ("cells", "settings", "expected"),
    [
        (["1", "", "NA", "n/a", "NaN", ".", "#N/A", "null"], {}, [1, *[nan] * 7]),
        (["1", "*", "9.0", "Unknown"], {"missing_codes": {"x": "*, 9, unknown"}}, [1, *[nan] * 3]),
        (["1", "*", "NA"], {"missing_codes": {"x": "*"}}, [1, nan, nan]),
        (["1", "inf"], {"missing_codes": {"x": "Inf"}}, [1, nan]),
        (["1,234.5", "2,000"], {}, [1234.5, 2000]),
        (["1,234,567", "2,000"], {}, [1234567, 2000]),
        (["1,234", "5"], {"decimal": "point"}, [1234, 5]),
        (["1.234", "5"], {}, [1.234, 5]),
        (["1.234,5", "2.000", "1\xa0000"], {"separator": ";"}, [1234.5, 2000, 1000]),
        (["$1,200.50", "-$3", "($4)", "0"], {}, [1200.5, -3, -4, 0]),
        (["12%", "0.7 %"], {}, [0.12, 0.007]),
        (["\N{MINUS SIGN}1.5", "+2", "1E3"], {}, [-1.5, 2, 1000]),
        (["TRUE", "false", ""], {}, [1, 0, nan]),
        (["Yes", "no", "NA"], {"numeric": ["x"]}, [1, 0, nan]),
        (["1970-01-02", "1970-01-03T13:00+01:00", "NA"], {}, [1, 2.5, nan]),
        (["31/01/1970", "01/02/1970"], {}, [30, 31]),
        (["1/31/1970", "1/2/1970"], {}, [30, 1]),
        (["2 Jan 1970", "1 May 1970"], {}, [1, 120]),
        (["01/02/70"], {"dates": {"x": "%d/%m/%y from 1900"}}, [31]),
        (["19700102"], {"dates": ["x"]}, [1]),
        (["25570"], {"dates": {"x": "excel"}}, [1]),
    ],
)
def test_spellings_of_numbers_and_dates(column, cells, settings, expected):
    table = column(cells, **settings)
    assert_array_equal(table["x"], expected)
    assert not table.levels


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        (["1", "2", "unknown"], {}, "line 4, column 'x': 'unknown'.*missing_codes.*categorical"),
        (["7", "<5"], {}, "line 3, column 'x': '<5'"),
        (["1", "2", *["unknown"] * 5], {}, "line 4"),
        ([f"{mass} kg" for mass in range(12, 20)], {}, "'12 kg' is not a number"),
        (["a", "b"], {"numeric": ["x"]}, "'a' is not a number"),
        (["5", "1,234"], {}, "line 3.*ambiguous.*decimal"),
        (["5", "1.234"], {"separator": ";"}, "line 3.*ambiguous.*decimal"),
        (["0.5", "1.5", "2,5"], {}, "line 4.*does not fit the decimal mark"),
        (["5%", "0.1"], {}, "line 3.*one unit"),
        (["$5", "£6"], {}, "line 3.*one unit"),
        (["1", "-Infinity"], {}, "line 3.*infinite"),
        (["1", "1e999"], {}, "line 3.*infinite"),
        (["01/01/2024", "01/02/2024"], {}, "line 3.*ambiguous.*%d/%m/%Y.*%m/%d/%Y"),
        (["31/01/24"], {}, "no century"),
        (["2024-01-31", "2024-02-30"], {}, "line 3.*not a date"),
        (["45306"], {"dates": "x"}, "excel"),
    ],
)
def test_doubtful_cells_are_named(column, cells, settings, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        column(cells, **settings)


@pytest.mark.parametrize(
    ("cells", "settings", "levels", "codes"),
    [
        (["None", "mild", "", "NA"], {}, ("mild", "None"), [1, 0, nan, nan]),
        (["NA", "ZA", "?"], {"missing_codes": {"x": "?"}}, ("NA", "ZA"), [0, 1, nan]),
        (["été", "e\u0301té", "Été.", "a"], {}, ("a", "été"), [1, 1, 1, 0]),
        (["60 to 69", "70 to 79", "80+"], {}, ("60 to 69", "70 to 79", "80+"), [0, 1, 2]),
        (["10", "2.0", "2", "3+"], {"categorical": "x"}, ("2", "10", "3+"), [1, 0, 0, 2]),
        (["007", "7"], {"categorical": "x"}, ("007", "7"), [0, 1]),
    ],
)
def test_labels(column, cells, settings, levels, codes):
    table = column(cells, **settings)
    assert table.levels["x"] == levels
    assert_array_equal(table["x"], codes)


def test_every_format_gives_one_digest(tmp_path):
    frame = pd.DataFrame(
        {
            "count": np.array([100, 2, 3], np.int8),
            "mass": [0.1, nan, -1 / 4],
            "arm": ["b", "a", None],
            "dead": [True, False, True],
            "day": pd.to_datetime(["2024-01-31", None, "1960-05-01"]),
            "site": [10, 2, 2],
        }
    )
    frame.iloc[:, ::-1].to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_stata(tmp_path / "a.dta", write_index=False)
    spec = DataFile(categorical="site")
    expected = load(spec, None, frame)
    assert_array_equal(expected.table["day"], [19753, nan, -3532])
    for path in tmp_path.iterdir():
        saved = spec.model_copy(update={"file": path})
        assert load(saved, None).digest == expected.digest, path
        assert set(column_names(saved)) == set(frame.columns)
    assert load(spec, None, frame.assign(arm=["c", "a", None])).digest != expected.digest
    assert load(spec, None, frame.assign(mass=0.0)).digest != expected.digest


def test_pandas_types():
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None], "Int64"),
            "single": np.array([99.9, 0.5], np.float32),
            "money": [Decimal("1.234"), None],
            "group": pd.Categorical([3, 1], [1, 2, 3]),
            "stay": pd.to_timedelta([36, None], unit="h"),
            "day": [date(1970, 1, 3), None],
            "zoned": pd.to_datetime(["1970-01-02 01:00+01:00", None]),
            "nothing": [None, None],
        },
        index=pd.Index([7, 8], name="id"),
    )
    table = load(DataFile(missing_codes={"single": 99.9}), None, frame).table
    expected = [[7, 8], [1, nan], [nan, 0.5], [1.234, nan], [1, 0], [1.5, nan], [2, nan], [1, nan]]
    assert_array_equal(list(table.columns.values()), [*expected, [nan, nan]])
    assert table.levels == {"group": ("1", "3")}


@given(
    st.lists(st.dates(date(1900, 1, 1), date(2100, 1, 1))),
    st.sampled_from(["%d.%m.%Y", "%m/%d/%Y", "%d-%b-%Y", "%B %d, %Y", "%Y/%m/%d"]),
)
def test_dates_come_back(days, pattern):
    days = [*days, date(2024, 1, 31)]
    frame = pd.DataFrame({"x": [day.strftime(pattern) for day in days]})
    expected = [(day - date(1970, 1, 1)).days for day in days]
    assert_array_equal(load(DataFile(), None, frame).table["x"], expected)


@given(st.lists(st.integers(-(10**12), 10**12)), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_come_back(cents, marks):
    values = [0.5, *(amount / 100 for amount in cents)]
    frame = pd.DataFrame({"x": [f"{x:,.2f}".translate(str.maketrans(",.", marks)) for x in values]})
    assert_array_equal(load(DataFile(), None, frame).table["x"], values)


@pytest.mark.parametrize(
    ("cells", "treated"),
    [
        (["1", "0"], None),
        (["Yes", "no"], None),
        (["true", "false"], None),
        (["true", "false"], "TRUE"),
        (["no", "yes"], "no"),
        (["0", "1"], "0"),
        (["A", "B"], "a"),
        (["2", "1"], "2.0"),
    ],
)
def test_treatment_labels(column, cells, treated):
    table = code_treatment(column([*cells, ""]), "x", treated)
    assert_array_equal(table["x"], [1, 0, nan])
    assert not table.levels


@pytest.mark.parametrize(
    ("cells", "treated", "message"),
    [
        (["A", "B"], None, "values 'A', 'B'. Say which"),
        (["1", "2"], None, "values '1', '2'. Say which"),
        (["A", "B"], "C", "no value 'C'"),
        (["1", "2"], "yes", "no value 'yes'"),
        (["A", "B", "C"], "A", "has 3: 'A', 'B', 'C'"),
        (["1", "1"], None, "has 1: '1'"),
        (["", ""], None, "has 0"),
    ],
)
def test_unclear_treatments_list_their_values(column, cells, treated, message):
    with pytest.raises(InputError, match=message):
        code_treatment(column(cells), "x", treated)


def test_settings():
    assert DataFile.model_validate("a.csv").file == Path("a.csv")
    assert DataFile.model_validate("~/a.csv").file == Path.home() / "a.csv"
    for wrong in ({"fille": "a"}, {"dates": {"a": "dd/mm"}}, {"dates": "a", "categorical": "A"}):
        with pytest.raises(ValidationError):
            DataFile.model_validate(wrong)
    with pytest.raises(SettingError, match="name the data file"):
        load(DataFile(), None)


def test_column_names_need_only_the_start_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "HEAD_BYTES", 64)
    (path := tmp_path / "a.csv").write_text("a,b\n" + "1,é\n" * 50, encoding="utf-16")
    assert column_names(DataFile(file=path, derive={"c": "a"})) == ("a", "b", "c")


def test_importing_the_settings_loads_no_reader():
    check = "import sys, simstudy.reading.cohort; assert not {'pandas', 'pyarrow'} & {*sys.modules}"
    subprocess.run([sys.executable, "-c", check], check=True)


@pytest.mark.parametrize("name", ["status", "vital status", "état: vif"])
def test_the_advice_for_an_outcome_of_two_labels_works(read, name):
    text = f"age,{name}\n60,alive\n70,dead\n80,\n90,Alive\n50,alive\n"
    found = answers(read, text, numeric=[name])
    outcomes = [read(text, numeric=[name], **each).table[name] for each in found]
    assert_array_equal(outcomes, [[1, 0, nan, 1, 1], [0, 1, nan, 0, 0]])


@pytest.mark.parametrize("codes", [[999], [-99, -99], [998, 999], [9999]])
def test_a_far_out_code_is_refused_and_either_advice_works(read, codes):
    name = "IMC, kg/m²"
    text = f'"{name}",y\n' + "".join(f"{cell},1\n" for cell in [21.5, 30, "?", 25, *codes])
    as_missing, as_value = answers(
        read, text, missing_codes={name: "?"}, match="line 6.*may be a code"
    )
    assert_array_equal(read(text, **as_missing).table[name][3:], [25, *[nan] * len(codes)])
    kept = read(text, missing_codes={name: "?"}, **as_value)
    assert_array_equal(kept.table[name][3:], [25, *codes])


@pytest.mark.parametrize(
    "cells", [[45, 60, 77, 88, 99], [0, 1, 0, 2, 9], [1, 9, 1, 9], [10, 400, 999], [1, 2, 1000]]
)
def test_true_values_are_not_taken_for_codes(column, cells):
    assert_array_equal(column(cells)["x"], cells)


def test_a_question_mark_among_labels_is_noted(read):
    assert "Took '?' in x as a category" in read("x,y\na,1\n?,2\nb,3\n").notes[0]


def test_yes_is_not_offered_as_a_missing_code(column):
    with pytest.raises(InputError, match="holds 3 labels"):
        column(["yes", "no", "unknown"], numeric=["x"])


def test_joined_spellings_are_noted(read):
    (note,) = read(PEOPLE, ["Home Region"]).notes
    assert note == "In Home Region, joined 1 spelling(s) to others, such as 'SOUTH'."
    people = "who\nPERSON7\n" + "".join(f"person{number}\n" for number in range(50))
    assert read(people).notes == ("In who, joined 1 spelling(s) to others.",)


def test_codes_keep_their_trailing_zeros(read, column):
    assert column(["1", "1.0", "1.00", "2.0"], categorical=["x"]).levels["x"] == ("1", "2")
    settings = {"categorical": ["dx"], "derive": {"chosen": "dx == '250.10'"}}
    table = read("dx\n250.1\n250.10\n250.0\n", **settings).table
    assert table.levels["dx"] == ("250.0", "250.1", "250.10")
    assert_array_equal(table["chosen"], [0, 1, 0])


@pytest.mark.parametrize(
    ("test", "lines"),
    [
        ("seen <= '2020-06-01'", [2, 3]),
        ("seen == '2020-06-01'", [3]),
        ("seen > '2020-06-01'", [4]),
        ("due >= '2020-07-01'", [3, 4]),
        ("seen + 30 >= '2020-07-01'", [3, 4]),
        ("max(due, seen) < '2020-07-01'", [2]),
    ],
)
def test_a_quoted_date_is_a_whole_day_also_beside_a_derived_date(read, test, lines):
    text = "id,seen\n1,2020-05-31 23:00\n2,2020-06-01 09:00\n3,2020-06-02 00:00\n"
    assert list(read(text, derive={"due": "seen + 30"}, filter=test).lines) == lines


@pytest.mark.parametrize(
    ("test", "problem"),
    [("due >= 2020-06-30", "subtraction"), ("wait > '2020-06-30'", "not dates")],
)
def test_a_date_is_never_compared_by_mistake(read, test, problem):
    with pytest.raises(SettingError, match=problem):
        read(
            PEOPLE, ["Age"], derive={"due": "start + 30", "wait": "due - '2024-01-01'"}, filter=test
        )


@pytest.mark.parametrize("settings", [{"derive": {"high": "score > 5"}}, {"filter": "score > 2"}])
def test_a_code_for_a_missing_value_is_found_in_the_inputs_of_expressions(read, settings):
    with pytest.raises(InputError, match="999 stands apart"):
        read(PEOPLE, ["Age"], **settings)


@pytest.mark.parametrize("text", ["ifelse(score > 100, NA, score)", "score == 999"])
def test_an_expression_may_see_to_a_code_itself(read, text):
    assert read(PEOPLE, ["made"], derive={"made": text}).table.n == 6


def test_a_derived_name_does_not_replace_its_twin_in_another_case(read):
    with pytest.raises(SettingError, match="would replace the column T"):
        read("T,x\n1,5\n2,6\n", derive={"t": "x*2"})
    assert_array_equal(read("T,x\n1,5\n2,6\n", derive={"t": "t*2"}).table["T"], [2, 4])


def test_derived_columns_know_the_files_columns_behind_them(read):
    derive = {"age": "age - 60", "old": "AGE > 10", "risk": "old * (smoker == 'yes') + pi"}
    assert read(PEOPLE, ["RISK", "smoker"], derive=derive).derived_from == {
        "RISK": ("Age", "smoker")
    }
    assert derived_from(DataFile(derive=derive), ["Age", "smoker", "old", "risk"]) == {
        "Age": ("Age",),
        "old": ("Age",),
        "risk": ("Age", "smoker"),
    }
