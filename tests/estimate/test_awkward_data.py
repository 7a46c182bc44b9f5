"""Data on which other software goes wrong, and input that must be refused."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import InputError
from tests.estimate.cohorts import NUMBERS, analysed, cohort, numbers, scenario, with_gaps


def test_near_duplicates_with_gaps_are_all_used():
    rng, row = np.random.default_rng(0), np.arange(100)
    x = pd.Series(rng.normal(size=100))
    y = 2 * x + rng.normal(0, 0.01, 100)
    frame = cohort(n=100).assign(W1=x.mask(row < 15), W2=y.mask(row >= 85))
    estimates = analysed(frame, missing=5).estimates
    assert set(estimates["n"]) == {100}
    assert estimates[NUMBERS].notna().all(axis=None)


@pytest.mark.parametrize(("control", "treated"), [("A", "B"), (2, 1), ("no", "yes")])
def test_the_named_label_is_the_treated_one(control, treated):
    frame = cohort()
    labelled = frame.assign(A=frame["A"].map({0: control, 1: treated}))
    expected = numbers(frame)
    np.testing.assert_array_equal(numbers(labelled, treated=treated), expected)
    np.testing.assert_allclose(numbers(labelled, treated=control)[:, :2], expected[:, :2] * [-1, 1])
    np.testing.assert_array_equal(
        numbers(labelled, treated=control, estimand="att"),
        numbers(frame.assign(A=1 - frame["A"]), estimand="att"),
    )


@pytest.mark.parametrize("labels", [("A", "B"), (1, 2)])
def test_labels_that_could_go_either_way_are_listed(labels):
    frame = cohort()
    with pytest.raises(InputError, match="values '{}', '{}'.*treated=".format(*labels)):
        analysed(frame.assign(A=frame["A"].map(dict(enumerate(labels)))))


def test_separation_leaves_no_weighted_or_matched_estimate():
    frame = cohort(n=100)
    estimates = analysed(frame.assign(A=frame["W2"] > 0)).estimates.query("estimator!='regression'")
    assert set(estimates["status"]) == {"failed"}
    assert estimates["estimate"].isna().all()
    assert estimates["message"].str.contains("do not overlap").all()


@pytest.mark.parametrize("row_filter", [None, "region != 'west'"])
def test_a_level_in_one_row_costs_no_fold_and_no_resample(row_filter):
    frame = cohort(n=100).assign(region=["west", *["north", "south", "south"] * 33])
    stack = {"learner": "super_learner", "library": ["ols", "ols_interactions", "polymars"]}
    methods = scenario(
        {"method": "regression", "bootstrap": 30},
        {"method": "regression", "name": "stack", "q": stack, "bootstrap": 10},
        {"method": "aipw", "cross_fit": 5, "g": {"learner": "logistic", "formula": "W2"}},
    )
    found = analysed(frame, covariates="W2,region", filter=row_filter, scenarios=methods).estimates
    # One row cannot show the treatment's interaction with its level, and the stack says so.
    assert list(found["status"]) == ["ok", "ok" if row_filter else "flagged", "ok"]
    assert not found["message"].str.contains("failed").any()
    assert found[NUMBERS].notna().all(axis=None)
    assert set(found["n"]) == {99 if row_filter else 100}


def test_a_trial_needs_no_covariates():
    frame = cohort()
    means = frame.groupby("A")["Y"].mean()
    assert numbers(frame, covariates=[])[:, 0] == pytest.approx(means[1] - means[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": None}, "name the covariates.*columns are: W1, W2, A, Y"),
        ({"outcome": None}, "name the outcome.*columns are: W1, W2, A, Y"),
        ({"covariates": ["W1", "W22"]}, "covariates.1.*unknown column 'W22'. Did you mean 'W2'"),
        ({"covariates": ["W1", "y"]}, "y and Y are one column"),
        ({"estimators": "matching", "estimand": "ato"}, "matching does not estimate ato"),
        ({"estimators": "tlme"}, "Did you mean 'tmle'"),
        ({"grid": {"estimand": ["ate", "att"]}}, "grid: this is for simulation studies"),
        ({"config": "dgp3"}, r"yaml:\d+: generate: .*simstudy run"),
        ({"filter": "W3 > 0"}, "data.filter: .*unknown column 'W3'"),
        ({"mising": "drop"}, "Did you mean 'missing'"),
        ({"jobs": 0}, "give 1 or more"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        analysed(cohort(), **options)


def test_gaps_are_counted_by_column_unless_a_remedy_is_chosen():
    with pytest.raises(InputError, match=r"(?s)40 of 300 rows.*Y: 30\s+W2: 20.*missing=5"):
        analysed(with_gaps(cohort()))


@pytest.mark.parametrize(
    ("missing", "message"),
    [("drop", "every treated row has a missing value"), (5, "no observed value in the treated")],
)
def test_an_arm_with_no_outcome_is_refused(missing, message):
    frame = cohort()
    with pytest.raises(InputError, match=message):
        analysed(frame.assign(Y=frame["Y"].where(frame["A"] == 0)), missing=missing)


def test_an_identifier_is_not_a_covariate():
    frame = cohort(n=1200).assign(W1=[f"patient {number}" for number in range(1200)])
    with pytest.raises(InputError, match="W1 has 1,200 different labels"):
        analysed(frame)


def test_an_estimator_may_be_called_unadjusted():
    found = analysed(cohort(), scenarios=scenario({"method": "iptw", "name": "unadjusted"}))
    assert found.balance["weighting"].nunique() == 2


def test_a_misspelt_file_is_named_with_the_nearest(tmp_path):
    cohort().to_csv(tmp_path / "cohort.csv")
    with pytest.raises(InputError, match=r"^\S*cohrt.csv does not exist.*cohort.csv"):
        analysed(tmp_path / "cohrt.csv")


def test_only_a_frame_or_a_path_is_data():
    with pytest.raises(InputError, match="give a pandas DataFrame"):
        simstudy.estimate(np.zeros((3, 3)))


def test_who_is_seen_cannot_be_imputed():
    frame = cohort(n=100).astype(float)
    frame.loc[:2, "A"] = np.nan
    with pytest.raises(InputError, match=r"A has missing values.*missing: drop"):
        analysed(frame, estimand="mean_treated", missing=2)
