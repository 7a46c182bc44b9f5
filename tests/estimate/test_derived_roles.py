"""Roles and imputation follow `derive`."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import simstudy
from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan

CHANGE = {"y": "follow - base"}


def trial(n=400):
    rng = np.random.default_rng(0)
    x1, x2, base = rng.normal(size=(3, n))
    a = rng.integers(2, size=n)
    follow = rng.normal(a + 0.5 * base + x1)
    columns = {"x1": x1, "x2": x2, "base": base, "follow": follow, "dose": a * rng.uniform(1, 2, n)}
    return pd.DataFrame(columns | {"status": np.where(follow > 1, "dead", "alive")})


def settings(derive, covariates, **more):
    return {
        "data": {"derive": {"a": "dose > 0", **derive}},
        "treatment": "a",
        "outcome": "y",
        "covariates": covariates,
        "scenarios": {"main": {"estimators": ["regression"]}},
        **more,
    }


def analysed(frame, derive, covariates, **more):
    return simstudy.estimate(frame, config=settings(derive, covariates, **more), jobs=1)


def planned(frame, folder, derive, covariates, **more):
    config = settings(derive, covariates, **more)
    frame.to_csv(folder / "cohort.csv", index=False)
    config["data"]["file"] = str(folder / "cohort.csv")
    plasmode = {"treatment": {"observed": True}, "outcome": {"difference": 1}}
    return plan(load(config | {"generate": {"n": 200, "plasmode": plasmode}})).cells[0]


@pytest.mark.parametrize(
    ("derive", "dropped", "named", "kept", "left_out"),
    [
        ({"y": "status == 'dead'"}, "follow", [], "x1 x2 base", "dose, status"),
        (CHANGE, "status", ["base"], "x1 x2 base", "follow, dose"),
        ({"d": "follow - base", "y": "d / 2", "high": "follow > 0"}, "status", [], "x1 x2", "high"),
    ],
)
def test_a_pattern_passes_over_what_derive_ties_to_a_role(
    derive, dropped, named, kept, left_out, tmp_path
):
    frame = trial().drop(columns=dropped)
    manifest = analysed(frame, derive, ["*", *named]).manifest
    assert manifest.sample.covariates == tuple(kept.split())
    assert any(f"{left_out}, which `derive` ties" in note for note in manifest.notes)
    if "status" not in frame:
        cell = planned(frame, tmp_path, derive, ["*", *named])
        assert cell.covariates == tuple(kept.split())
        assert any(left_out in note for note in cell.process.population.notes)


@pytest.mark.parametrize(
    ("derive", "covariates"),
    [
        ({"y": "status == 'dead'"}, ["x1", "Status"]),
        (CHANGE, ["base", "follow"]),
        ({"d": "follow - base", "y": "d > 0"}, ["d"]),
    ],
)
def test_all_of_the_outcomes_sources_are_refused_as_covariates(derive, covariates, tmp_path):
    with pytest.raises(InputError, match="computes the outcome y from"):
        analysed(trial(), derive, covariates)
    with pytest.raises(InputError, match="computes the outcome y from"):
        planned(trial(), tmp_path, derive, covariates)


def test_a_range_of_covariates_is_spelt_out():
    found = analysed(trial(), CHANGE, ["x1..xp"], parameters={"p": 2})
    assert found.manifest.sample.covariates == ("x1", "x2")
    renamed = trial().rename(columns={"x1": "x1..kg"})
    assert analysed(renamed, CHANGE, ["x1..kg"]).manifest.sample.covariates == ("x1..kg",)


def base_hidden(n, code=np.nan):
    full = trial(n)
    hidden = np.random.default_rng(1).random(n) < expit(1.5 * (full["follow"] - 1))
    return full, full.assign(base=full["base"].mask(hidden, code))


@pytest.mark.parametrize("covariates", [[], ["base"]])
@pytest.mark.parametrize(
    ("derive", "code"),
    [
        (CHANGE, np.nan),
        ({"y": "follow - base > 0.5"}, np.nan),
        ({"base": "ifelse(base == 50, NA, base)", **CHANGE}, 50),
        ({"y": "ifelse(x2 > 2, NA, follow - base)"}, np.nan),
    ],
)
def test_a_derived_outcome_is_computed_from_imputed_sources(derive, code, covariates):
    full, hidden = base_hidden(8000, code)
    right, imputed, dropped = (
        analysed(frame, derive, covariates, missing=missing).estimates.iloc[0]
        for frame, missing in ((full, "drop"), (hidden, {"imputations": 3}), (hidden, "drop"))
    )
    assert dropped.estimate < right.estimate - 3 * right.se
    assert imputed.estimate == pytest.approx(right.estimate, abs=2 * right.se)


def test_a_cohorts_derived_columns_agree_with_its_imputed_sources(tmp_path):
    _, hidden = base_hidden(400)
    derive = CHANGE | {"high": "base > 0"}
    cell = planned(hidden, tmp_path, derive, ["base", "high"], missing={"imputations": 2})
    table = cell.process.population.table
    np.testing.assert_array_equal(table["high"], table["base"] > 0)


def imputations(frame, derive, covariates, **data):
    config = settings(derive, covariates, missing={"imputations": 2})
    config["data"] |= data
    return simstudy.estimate(frame, config=config, jobs=1)._analysed.samples[0]


def test_a_value_that_derive_makes_missing_is_not_brought_back():
    frame = trial()
    frame.loc[:19, "follow"], frame.loc[20:59, "base"] = 500, np.nan
    for data in imputations(frame, {"y": "ifelse(follow > 100, NA, follow - base)"}, ["x1"]):
        assert np.abs(data.y).max() < 10
        np.testing.assert_allclose(data.y[60:], (frame["follow"] - frame["base"])[60:])


def test_a_value_that_its_sources_leave_undefined_is_imputed_itself():
    frame = trial().assign(follow=lambda rows: rows["base"] + np.abs(rows["x2"]) / 100)
    frame.loc[:99, "base"] = np.nan
    for data in imputations(frame, {"y": "log(follow - base)"}, ["x1"]):
        assert np.isfinite(data.y).all()


def test_categories_and_the_treatment_are_computed_in_their_own_coding():
    frame = trial().assign(grade=np.arange(400) % 3 * 10.0 + 10)
    frame.loc[:39, ["grade", "dose"]], frame.loc[30:69, "status"] = np.nan, None
    derive = CHANGE | {"band": "grade + (status == 'dead')", "a": "dose > 0 & x2 > -9"}
    covariates = ["grade", "status", "band"]
    for data in imputations(frame, derive, covariates, categorical=["grade", "band"]):
        grade, band = (
            np.array(data.levels[name], float)[data[name].astype(int)] for name in ("grade", "band")
        )
        np.testing.assert_array_equal(band, grade + data["status"])
        assert set(data.a[:40]) == {0, 1}
