"""A value means what it says, and where it may mean two things the reader asks."""

from datetime import date

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from simstudy.core.errors import InputError
from simstudy.reading.labels import ParsedColumn
from simstudy.reading.missing_codes import likely_codes
from simstudy.reading.treatment import code_treatment
from tests.reading.questions import answers


def days(*dates):
    return [(date.fromisoformat(each) - date(1970, 1, 1)).days for each in dates]


@pytest.mark.parametrize("settings", [{}, {"dates": {"x": "%d/%m/%y"}}])
def test_the_century_is_asked_for(column, settings):
    cells = ["31/01/50", "15/06/04"]
    old, new = answers(column, cells, match="no century", **settings)
    assert_array_equal(column(cells, **old)["x"], days("1950-01-31", "1904-06-15"))
    assert_array_equal(column(cells, **new)["x"], days("2050-01-31", "2004-06-15"))


def test_two_digit_years_may_span_two_centuries(column):
    table = column(["1-Mar-30", "29-Feb-00", "31-Dec-29"], dates={"x": "%d-%b-%y from 1930"})
    assert_array_equal(table["x"], days("1930-03-01", "2000-02-29", "2029-12-31"))


@pytest.mark.parametrize(
    ("cells", "count"),
    [
        (["AA", "Aa", "aa", "untyped"], 4),
        (["AaBb", "AABB", "aabb"], 3),
        (["B/B", "B/b", "b/b"], 3),
        (["Male", "male", "MALE", "Female"], 2),
        (["M", "m", "F"], 2),
        (["New York", "new york", "No", "NO"], 2),
        (["Na", "K", "Cl"], 3),
        (["Nat", "Nan", "Null", "None"], 4),
        (["0", "1", "2", "3+"], 4),
        (["1", "2a", "2b"], 3),
        (["40s", "50s", "60s"], 3),
        (["0", "1", "2-4", "5 or more"], 4),
        (["2.5 mg", "5 mg", "10 mg"] * 2, 3),
        (["1st", "2nd", "3rd", "4th"], 4),
    ],
)
def test_labels_are_told_apart_and_none_is_lost(column, cells, count):
    table = column(cells)
    assert len(table.levels["x"]) == count
    assert not np.isnan(table["x"]).any()


@pytest.mark.parametrize("cells", [["A", "a", "B"], ["mRNA", "MRNA", "DNA"]])
def test_letter_case_is_asked_about_where_it_may_matter(column, cells):
    one, two = answers(column, cells, match="differ only in letter case")
    assert [len(column(cells, **each).levels["x"]) for each in (one, two)] == [2, 3]


def test_a_filter_tells_genotypes_apart(read):
    assert list(read("g,y\nAA,1\nAa,2\naa,3\n", filter="g == 'aa'").table["y"]) == [3]


def test_columns_may_differ_only_in_letter_case(read):
    table = read("T,t,Age\n1,5,60\n0,6,70\n", ["T", "t", "d"], derive={"d": "t - T + age"}).table
    assert_array_equal(list(table.columns.values()), [[1, 0], [5, 6], [64, 76]])
    with pytest.raises(InputError, match="both named"):
        read("BMI,bmi\n1,2\n", ["Bmi"])


@pytest.mark.parametrize("cells", [["N", "T"], ["Y", "F"]])
def test_initials_from_different_pairs_are_not_true_and_false(column, cells):
    with pytest.raises(InputError, match="Say which"):
        code_treatment(column(cells), "x", None)
    with pytest.raises(InputError, match="counts as 1"):
        column(cells, numeric=["x"])


@pytest.mark.parametrize(
    ("encoding", "sites"), [("shift_jis", ("中央", "青森", "千葉")), ("cp1251", ("Ѓ", "Ќ", "Ђ"))]
)
def test_no_character_is_substituted(read, encoding, sites):
    content = ("site,y\n" + "".join(f"{site}、,1\n" for site in sites)).encode(encoding, "ignore")
    with pytest.raises(InputError, match="name its encoding"):
        read(content)
    levels = read(content, encoding=encoding).table.levels["site"]
    assert {level.rstrip("、") for level in levels} == set(sites)
    with pytest.raises(InputError, match="not text in ascii"):
        read(content, encoding="ascii")


@pytest.mark.parametrize("cell", ["10²", "1½", "5₂", "①"])
def test_other_signs_are_not_digits(column, cell):
    with pytest.raises(InputError, match=r"line 4.*not a number"):
        column(["1.5", "2", cell])


@pytest.mark.parametrize(
    ("cell", "value"), [("120 100", 120100), ("4 250", 4250), ("(3.5)", -3.5), ("(12)", -12)]
)
def test_spaces_and_brackets_are_asked_about(column, cell, value):
    (answer,) = answers(column, ["7", cell], match="line 3")
    assert_array_equal(column(["7", cell], **answer)["x"], [7, value])


def test_a_column_may_show_that_spaces_separate_thousands(column):
    assert_array_equal(column(["120 100", "15 000", "\uff17"])["x"], [120100, 15000, 7])


RANDOM = np.random.default_rng(0)
AGES = RANDOM.integers(18, 91, 300)
COSTS = RANDOM.lognormal(3, 1, 300).round()
STAYS = RANDOM.geometric(0.25, 300)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [996, 999]),
        (AGES, [-1]),
        (AGES, [-9, -8, 999]),
        (AGES + 0.5, [999.9]),
        (COSTS, [-99]),
        (COSTS, [999999]),
        ([1, 2] * 100, [7, 9]),
        ([1, 2, 3, 4, 5] * 40, [8]),
        ([0, 1] * 100, [9]),
        (range(11), [77, 88]),
        (RANDOM.normal(size=300), [-99]),
    ],
)
def test_codes_that_stand_apart_are_asked_about(column, values, codes):
    cells = [*values, *codes, *codes]
    as_missing, as_value = answers(column, cells, match="may be a code")
    assert_array_equal(column(cells, **as_missing)["x"], [*values, *[nan] * 2 * len(codes)])
    assert as_value == {"missing_codes": {"x": []}}
    assert_array_equal(column(cells, **as_value)["x"], cells)


@pytest.mark.parametrize(
    "values",
    [
        [*COSTS, 999],
        [*STAYS, 77],
        [*AGES, 96, 99],
        [49, 99, 199] * 30 + [999] * 5,
        [0, 1, 2, 4, 8] * 20,
        [*range(90, 100)] * 20,
        [-2, -1, -1, *[0, 1, 2, 3] * 9],
        [-1, 0, 1] * 30,
        [1, 9, 9] * 30,
    ],
    ids=range(9),
)
def test_true_values_are_not_asked_about(column, values):
    assert_array_equal(column(values)["x"], values)


def test_ordinary_distributions_are_hardly_ever_asked_about():
    random, asked = np.random.default_rng(1), 0
    for size in [30, 300, 3000] * 100:
        mean = random.uniform(0.3, 8)
        for values in (
            random.poisson(mean, size),
            random.negative_binomial(1, 1 / (1 + mean), size),
            random.lognormal(mean / 2, 1, size).round(),
            random.normal(10 * mean, mean, size).round(),
            random.normal(0, mean, size).round(),
        ):
            asked += bool(likely_codes(ParsedColumn(values.astype(float))))
    assert asked / 1500 < 0.005


@pytest.mark.parametrize(
    "derive", [{"old": "x > 77"}, {"old": "x == 88"}, {"x": "x / 9", "old": "x"}]
)
def test_only_an_expression_that_sees_to_a_code_ends_the_question(read, derive):
    text = "x\n" + "".join(f"{age}\n" for age in [*AGES, 999])
    with pytest.raises(InputError, match="999 stands apart"):
        read(text, ["old"], derive=derive)
    assert read(text, ["old"], derive={"old": "ifelse(x > 200, NA, x)"}).table.n == 301
    assert read(text, ["x"], filter="x < 200").table.n == 300


def test_a_missing_code_takes_every_spelling_but_no_other_genotype(column):
    for cells, code in (["Aa", "aa", "aa"], "aa"), (["yes", "unsure", "Unsure"], "unsure"):
        assert_array_equal(column(cells, missing_codes={"x": code})["x"], [0, nan, nan])


def test_an_empty_list_of_codes_makes_na_a_label(column):
    assert column(["NA", "ZA"], missing_codes={"x": []}).levels["x"] == ("NA", "ZA")


@pytest.mark.parametrize("cells", [["b", "", "a", "NA"], ["2", "", "1", "."]])
def test_missing_values_may_be_a_category(column, cells):
    table = column(cells, missing_as_category="x")
    assert table.levels["x"] == (cells[2], cells[0], "(missing)")
    assert_array_equal(table["x"], [1, 2, 0, 2])
