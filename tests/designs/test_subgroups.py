"""Subgroups, and the tests of interaction."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import simstudy
from simstudy.api.reports import report
from simstudy.core.errors import InputError
from tests.designs.cases import estimation_for, estimation_of, is_offered
from tests.reference_cases import assert_estimate, exact_cases, read

CLUSTERED = read("data/clustered.csv")


def is_of_subgroups(case):
    return is_offered(case) and "subgroup" in case["options"]


@pytest.mark.parametrize("case", exact_cases("designs", where=is_of_subgroups))
def test_against_r(case):
    found, extra = estimation_for(case, subgroups="group"), case["extra"]
    rows = found.estimates.set_index("subgroup")
    for level, expected in extra["effects"].items():
        row = rows.loc[f"group = {level}"]
        assert_estimate(row.estimate, row.se, expected["estimate"], expected["se"])
    (test,) = found.interactions.itertuples()
    assert (test.by, test.df) == ("group", extra["df"])
    assert test.chi_square == pytest.approx(extra["chisq"])
    assert test.p_value == pytest.approx(chi2.sf(extra["chisq"], extra["df"]), rel=1e-4)


def test_a_subgroup_is_its_own_analysis(tmp_path):
    methods, settings = ("iptw", "tmle", "matching"), {"outcome": "Ymis", "missing": "drop"}
    whole = estimation_of(CLUSTERED, *methods, subgroups=["group", "W1"], out=tmp_path, **settings)
    for label, rows in {
        "all": "W1 < 2",
        "group = east": "group == 'east'",
        "W1 = 1": "W1 == 1",
    }.items():
        alone = estimation_of(CLUSTERED.query(rows), *methods, **settings)
        for name, columns in {
            "estimates": ["estimate", "se", "n"],
            "balance": ["mean_treated", "standardised_difference_pct"],
            "weights": ["rows", "effective_size"],
        }.items():
            own = getattr(whole, name).set_index("subgroup").loc[[label]]
            np.testing.assert_allclose(own[columns], getattr(alone, name)[columns], atol=1e-9)
    written = pd.read_csv(tmp_path / "interactions.csv")
    assert list(written) == ["scenario", "estimator", "by", "chi_square", "df", "p_value"]
    assert list(written.df) == [2, 2, 2, 1, 1, 1]
    assert (tmp_path / "figures" / "subgroups.png").exists()


def test_a_row_without_a_subgroup_still_counts_in_the_whole():
    frame = CLUSTERED.assign(group=CLUSTERED.group.where(CLUSTERED.index >= 7))
    found = estimation_of(frame, "iptw", subgroups="group")
    assert (found.estimates.n[0], found.estimates.n[1:].sum()) == (757, 750)
    assert "7 rows have no value of group, so are in none of its subgroups." in found.manifest.notes


def test_a_subgroup_without_an_arm_fails_alone(tmp_path):
    frame = CLUSTERED.query("not (group == 'east' and A == 1)")
    found = estimation_of(frame, "iptw", subgroups="group", out=tmp_path)
    assert list(found.estimates.status == "failed") == [False, True, False, False]
    assert found.interactions.p_value.isna().all()


def test_the_bootstrap_allows_for_clusters_that_subgroups_share():
    """A cluster's own effect of treatment cancels between its subgroups."""
    frame = CLUSTERED.assign(Y=CLUSTERED.Y + 8 * CLUSTERED.A * np.sin(CLUSTERED.cluster))
    methods = {"method": "crude", "se": "stacked"}, {"method": "crude", "bootstrap": 300}
    sandwich, resampled = (
        estimation_of(frame, each, subgroups="W1", cluster="cluster").interactions.chi_square[0]
        for each in methods
    )
    assert resampled == pytest.approx(sandwich, rel=3 * np.sqrt(2 / 300))


def test_a_measurement_is_refused():
    with pytest.raises(InputError, match="W2 has 75"):
        estimation_of(CLUSTERED, "iptw", subgroups="W2")


def study(**variables):
    drawn = {
        "sex": {"distribution": "categorical", "p": [0.25, 0.75], "levels": ["f", "m"]},
        "A": {"distribution": "bernoulli", "p": 0.5},
        "old": {"distribution": "bernoulli", "p": 0.5},
        "Y": {"distribution": "normal", "mean": "A*(1 + 2*(sex == 'f'))"},
    }
    return {
        "generate": {"n": 400, "variables": drawn | variables},
        "treatment": "A",
        "outcome": "Y",
        "subgroups": ["sex", "old"],
        "replications": 20,
        "truth": {"draws": 100_000},
        "scenarios": {"main": {"estimators": ["crude"]}},
    }


def test_a_study_has_each_subgroups_truth_and_its_tests(tmp_path):
    summary = simstudy.run(study(), out=tmp_path, jobs=1, figures=False).summary
    truths = dict(zip(summary.subgroup, summary.truth, strict=True))
    expected = {"all": 1.5, "sex = f": 3, "sex = m": 1, "old = 0": 1.5, "old = 1": 1.5}
    assert truths == pytest.approx(expected, abs=0.015)
    tests = pd.read_csv(tmp_path / "interactions.csv")
    rejected = (tests.p_value < 0.001).groupby(tests.by).agg(["sum", "size"])
    assert rejected.to_dict("index") == {
        "old": {"sum": 0, "size": 20},
        "sex": {"sum": 20, "size": 20},
    }
    assert "Tests of interaction" in (tmp_path / "tables.md").read_text()


def test_a_rebuilt_report_keeps_the_tests_of_the_lines_that_it_has(tmp_path):
    ran, whole, part = (tmp_path / name for name in ("ran", "whole", "part"))
    simstudy.run(study(), replications=3, out=ran, jobs=1, figures=False)
    tests = pd.read_csv(ran / "interactions.csv")
    report(ran, whole, figures=False)
    pd.testing.assert_frame_equal(pd.read_csv(whole / "interactions.csv"), tests)
    report(ran, part, where={"subgroup": ["old = 0", "old = 1"]}, figures=False)
    of_old = tests[tests.by == "old"].reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_csv(part / "interactions.csv"), of_old)


def test_a_subgroup_that_treatment_decides_has_no_truth(tmp_path):
    with pytest.raises(InputError, match="old depends on A"):
        simstudy.run(study(old={"distribution": "bernoulli", "p": "0.3 + 0.2*A"}), out=tmp_path)
