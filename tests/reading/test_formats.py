"""A value keeps the type, labels and missing codes that its file gave it."""

import gzip
import pickle
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import nan
from numpy.testing import assert_array_equal

from simstudy.core.errors import InputError
from simstudy.reading.cohort import load
from simstudy.reading.data_file import DataFile
from simstudy.reading.treatment import code_treatment
from tests.reading.questions import answers, offered

WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", na_rep="NA"),
    "txt": lambda frame, path: frame.to_csv(
        path, sep=";", decimal=",", date_format="%d.%m.%Y", encoding="cp1252", index=False
    ),
    "csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
    "zip": lambda frame, path: frame.to_csv(path, date_format="%m/%d/%y"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=2),
    "parquet": pd.DataFrame.to_parquet,
    "dta": lambda frame, path: frame.to_stata(path, version=118, write_index=False),
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


@pytest.fixture
def saved(tmp_path):
    def save(suffix, columns, write=None, **options):
        path = tmp_path / f"data.{suffix}"
        (write or WRITERS[suffix])(pd.DataFrame(columns), path, **options)
        return lambda names=None, numeric=(), **more: load(
            DataFile(file=path, **more), names, numeric=numeric
        )

    return save


@pytest.mark.parametrize("suffix", ["dta", "parquet"])
@pytest.mark.parametrize(("value", "test"), [(5.7, "h >= 5.7"), (0.1, "h <= 0.1")])
def test_four_byte_floats_keep_the_digits_that_were_typed(saved, suffix, value, test):
    read = saved(suffix, {"h": np.float32([value, 3, nan])})
    assert list(read(filter=test).table["h"]) == [value]


@pytest.mark.parametrize(
    ("suffix", "display", "stored", "day"),
    [
        ("dta", "%-td", 16437, "2005-01-01"),
        ("dta", "%tdDD/NN/CCYY", -1, "1959-12-31"),
        ("dta", "%tc", 16437 * 86_400_000, "2005-01-01"),
        ("dta", "%tw", 45 * 52 + 1, "2005-01-08"),
        ("dta", "%tm", 45 * 12 + 2, "2005-03-01"),
        ("dta", "%tq", 45 * 4 + 1, "2005-04-01"),
        ("sav", "ADATE10", 13_323_916_800, "2005-01-01"),
        ("xpt", "YYMMDD10", 16437, "2005-01-01"),
        ("xpt", "DATETIME20", 16437 * 86_400, "2005-01-01"),
    ],
)
def test_dates_follow_their_display_format(saved, suffix, display, stored, day):
    write = pyreadstat.write_dta if suffix == "dta" else None
    read = saved(suffix, {"d": [stored, nan], "y": [1, 2]}, write, variable_format={"d": display})
    assert_array_equal(read().table["d"], [(date.fromisoformat(day) - date(1970, 1, 1)).days, nan])
    assert read(filter=f"d == '{day}'").table.n == 1
    with pytest.raises(InputError, match="compared with the number 2005"):
        read(filter="d >= 2005")


def test_a_pandas_period_is_its_first_day(saved):
    columns = {"month": pd.period_range("1970-01", periods=2, freq="M")}
    for cohort in (saved("parquet", columns)(), load(DataFile(), None, pd.DataFrame(columns))):
        assert_array_equal(cohort.table["month"], [0, 31])


def test_a_stata_year_is_a_number(saved):
    years = {"year": np.arange(2000.0, 2010)}
    read = saved("dta", years, pyreadstat.write_dta, variable_format={"year": "%ty"})
    assert_array_equal(read(filter="year >= 2005").table["year"], range(2005, 2010))


@pytest.mark.parametrize(
    "values",
    [
        pd.Categorical([30, 1, None, 2]),
        pd.Categorical([2.5, 0.5, None, 1.5]),
        pd.cut([75, 15, nan, 45], [10, 30, 60, 90]),
        pd.qcut([7.5, 1.5, nan, 4.5], 3),
    ],
    ids=["integers", "floats", "cut", "qcut"],
)
def test_categories_stay_categories(saved, values):
    cohorts = [load(DataFile(), None, pd.DataFrame({"x": values}))]
    if not isinstance(values.categories, pd.IntervalIndex):  # which pandas cannot save
        cohorts.append(saved("parquet", {"x": values})())
    for cohort in cohorts:
        assert cohort.table.levels["x"] == tuple(map(str, values.categories))
        assert_array_equal(cohort.table["x"], [2, 0, nan, 1])


@pytest.fixture(params=["dta", "sav"])
def labelled(request, saved):
    def save(columns, labels):
        write = getattr(pyreadstat, f"write_{request.param}")
        return saved(request.param, columns, write, variable_value_labels=labels)

    return save


def test_value_labels_name_levels_and_codes_still_work(labelled):
    columns = {"site": [5, 2, 1, 2], "age": [60, 70, 80, 90], "arm": [1, 0, 1, 0]}
    labels = {"site": {1: "York", 2: "Hull", 5: "Bath"}, "age": {90: "90+"}}
    read = labelled(columns, labels | {"arm": {0: "Placebo", 1: "Drug"}})
    table = pickle.loads(pickle.dumps(read().table))
    assert table.levels == {"site": ("York", "Hull", "Bath"), "arm": ("Placebo", "Drug")}
    for test in ("site == 2", "site == 'hull'", "site in ['Hull'] & age != '90+' | age == 90"):
        assert list(read(filter=test).table["age"]) == [70, 90]
    assert_array_equal(read(numeric=["site"]).table["site"], columns["site"])
    assert_array_equal(read(derive={"site": "site + 0"}).table["site"], columns["site"])
    assert_array_equal(read(missing_codes={"site": "Bath"}).table["site"], [nan, 1, 0, 1])
    for treated, first in {None: 1, "drug": 1, "1": 1, "Placebo": 0, "0": 0}.items():
        assert_array_equal(code_treatment(table, "arm", treated)["arm"], [first, 1 - first] * 2)
    with pytest.raises(InputError, match="Did you mean 'Hull'"):
        read(filter="site == 'Hul'")


def test_codes_with_one_label_stay_apart(labelled):
    read = labelled({"x": [1, 2, 3]}, {"x": {1: "A", 2: "B", 3: "B"}})
    assert read().table.levels["x"] == ("A (1)", "B (2)", "B (3)")


@pytest.mark.parametrize(
    "labels", [{0: "negative", 1: "positive", 2: "inconclusive"}, {2: "Don't know"}]
)
def test_a_code_that_its_label_calls_missing_is_asked_about(labelled, labels):
    read = labelled({"x": [0, 1, 2, 1]}, {"x": labels})
    as_missing, as_value = answers(read, numeric=["x"], match="row 3.*2 is labelled")
    assert_array_equal(read(numeric=["x"], **as_missing).table["x"], [0, 1, nan, 1])
    assert_array_equal(read(numeric=["x"], **as_value).table["x"], [0, 1, 2, 1])


def test_a_sas_data_set():
    """pyreadstat cannot write one. This is from ReadStat's command `readstat a.dta b.sas7bdat`."""
    table = load(DataFile(file=Path(__file__).with_name("trial.sas7bdat.gz")), None).table
    assert_array_equal([table["arm"], table["score"]], [[1, 2, 1], [5.7, nan, 3]])


def test_declared_missing_values_are_missing(saved):
    ranges = {"x": [{"lo": 90, "hi": 99}, 4]}
    spss = saved("sav", {"x": [1, 4, 95, 3]}, missing_ranges=ranges)
    assert_array_equal(spss().table["x"], [1, nan, nan, 3])
    codes = {"missing_user_values": {"x": ["a"]}, "variable_value_labels": {"x": {"a": "Refused"}}}
    stata = saved("dta", {"x": [1.0, "a", 3.0]}, pyreadstat.write_dta, **codes)
    assert_array_equal(stata().table["x"], [1, nan, 3])


LABELS = [
    ["AA", "Aa", "aa", "untyped"],
    ["Na", "K", "None"],
    ["0", "1", "2", "3+"],
    ["N", "T", "t"],
    ["Total", "Partial", "Max"],
    ['a, "b"', "c;d", "é f"],
    ["<5", "5-9", "10 or more"],
]
NUMBERS = st.sampled_from([nan, 0, 1, 2, 7, 9, 77, 999, -1, -99, 1.234, 5.7, 1234.5, 120100])
DAYS = st.none() | st.dates(date(1930, 1, 1), date(2029, 12, 31))
TABLES = st.sampled_from(LABELS).flatmap(
    lambda labels: st.lists(st.tuples(st.sampled_from(labels), NUMBERS, DAYS), max_size=12).map(
        lambda rows: [(label, 3.5, date(2001, 2, 3)) for label in labels] + rows
    )
)


def readings(path, names, given):
    """The table; or if the reader asks, each table that some answers lead to."""
    try:
        yield load(DataFile(file=path, **given), names).table
    except InputError as error:
        assert offered(error), error  # noqa: PT017
        for answer in offered(error):
            assert not answer.items() <= given.items()
            yield from readings(path, names, given | answer)


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=12)
@given(rows=TABLES)
def test_any_table_in_any_format_gives_its_values_or_a_question(tmp_path_factory, suffix, rows):
    frame = pd.DataFrame(rows, columns=["label", "x", "day"])
    frame["day"] = pd.to_datetime(frame["day"]).astype("datetime64[ns]")
    WRITERS[suffix](frame, path := tmp_path_factory.getbasetemp() / f"any.{suffix}")
    days = ((frame["day"] - pd.Timestamp(0)).dt.days).to_numpy(float)

    def is_right(table):
        labels = [table.levels["label"][int(at)] for at in table["label"]]
        same_days = np.array_equal(table["day"], days, equal_nan=True)
        if suffix == "zip":  # one of the centuries on offer is right for each date
            same_days = table.n == len(days) and not (np.abs(table["day"] - days) % 36524 > 1).any()
        same = labels == list(frame["label"]) and same_days
        return same and np.allclose(table["x"], frame["x"], 1e-15, 0, equal_nan=True)

    assert any(map(is_right, readings(path, list(frame), {})))
