"""`estimate` with a time to an event: its curves and checks, and each kind of design."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight
from typer.testing import CliRunner

import simstudy
from simstudy.cli.app import app
from simstudy.core.errors import InputError
from simstudy.estimands.hazard_trend import HazardTrend
from tests.reference_cases import REFERENCE, read
from tests.support import data_from, estimand, result_of

TIES = read("data/survival_ties.csv")
METHODS = ["crude", "regression", "iptw", "aipw"]
NUMBERS = ["estimate", "se"]


def estimate(frame=TIES, **settings):
    roles = {"treatment": "A", "time": "time", "event": "event", "covariates": ["W1", "W2"]}
    usual = {"estimand": ["ate", "rmst", "hazard_ratio"], "at": [2, 5], "estimators": METHODS}
    found = simstudy.estimate(frame, jobs=1, **(roles | usual | settings))
    assert "failed" not in set(found.estimates["status"])
    return found


def test_one_command_gives_risks_curves_and_follow_up(tmp_path):
    file = REFERENCE / "data" / "survival_competing_ties.csv"
    options = "--treatment A --time time --event event --cause 2 --at 2,5 --covariates W1,W2 -j 1"
    words = [
        "estimate",
        str(file),
        *options.split(),
        "--estimator",
        "crude",
        "--out",
        str(tmp_path),
    ]
    assert CliRunner().invoke(app, words).exit_code == 0
    real, written = pd.read_csv(file), pd.read_csv(tmp_path / "follow_up.csv")
    assert written["events"].tolist() == (real["event"] == 2).groupby(real["A"]).sum().tolist()
    assert written["person_time"].tolist() == real.groupby("A")["time"].sum().tolist()
    curves, estimates = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("curves", "estimates"))
    treated = curves.query("arm == 'treated' and time in (2, 5)")
    assert treated["risk"].tolist() == pytest.approx(estimates["mean_treated"].tolist())
    assert (tmp_path / "figures" / "curves.png").exists()


def test_curves_that_wait_to_be_read_equal_those_that_are_written(tmp_path):
    incomplete = TIES.assign(W1=TIES["W1"].where(TIES.index % 9 > 0))
    later, at_once = (
        estimate(incomplete, missing=2, **out) for out in ({}, {"out": tmp_path, "figures": False})
    )
    assert set(later.curves["estimator"]) == set(METHODS)
    pd.testing.assert_frame_equal(later.curves, at_once.curves, check_exact=True)


def test_the_crude_curve_is_kaplan_and_meiers_with_greenwoods_se():
    curves = estimate(
        scenarios={"main": {"estimators": {"method": "crude", "se": "robust"}}}, estimators=()
    ).curves
    ours, rows = curves[curves["arm"] == "control"], TIES[TIES["A"] == 0]
    theirs, count = SurvfuncRight(rows["time"], rows["event"]), len(ours)
    np.testing.assert_allclose(ours["time"], theirs.surv_times[:count])
    np.testing.assert_allclose(ours["risk"], 1 - theirs.surv_prob[:count])
    np.testing.assert_allclose(ours["se"], theirs.surv_prob_se[:count])
    np.testing.assert_allclose(ours["at_risk"], theirs.n_risk[:count])


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_a_hazard_ratio_takes_ties_as_asked(ties):
    found = estimate(estimand={"name": "hazard_ratio", "ties": ties}, at=None, estimators="crude")
    theirs = PHReg(TIES["time"], TIES[["A"]], TIES["event"], ties=ties).fit()
    assert np.log(found.estimates["estimate"][0]) == pytest.approx(theirs.params[0])


def test_the_check_of_proportional_hazards_keeps_its_size_and_sees_a_crossing():
    def z_score(seed, shape):
        rng = np.random.default_rng(seed)
        w = rng.normal(size=300)
        a = 1.0 * (rng.normal(size=300) < 0.5 * w)
        onset, end = rng.weibull(np.where(a, shape, 1)) * np.exp(0.3 * a), rng.exponential(3, 300)
        frame = pd.DataFrame({"A": a, "W": w, "time": np.minimum(onset, end), "event": onset < end})
        data = replace(data_from(frame, outcome="event"), time="time", covariates=("W",))
        outcome = {"time": "time", "event": "event"}
        wanted = estimand("hazard_ratio", outcome=outcome).as_kind(HazardTrend)
        result = result_of(data, "iptw", wanted)
        return result.estimate / result.se

    under_null = np.array([z_score(seed, 1) for seed in range(200)])
    assert abs(under_null.mean()) < 3 / 200**0.5
    assert under_null.std() == pytest.approx(1, abs=3 / 400**0.5)
    assert z_score(0, 2) > 3
    checked = estimate().estimates
    has_p = checked["proportional_hazards_p"].between(0, 1)
    assert has_p.tolist() == (checked["estimand"] == "hazard_ratio").tolist()


def test_a_time_beyond_an_arms_follow_up_is_refused():
    short = TIES[(TIES["A"] == 0) | (TIES["time"] < 5)]
    with pytest.raises(InputError, match="follow-up in the treated arm ends at 4, before 5"):
        estimate(short)


def test_copies_of_a_row_in_one_cluster_add_no_information():
    stacked = {"defaults": {method: {"se": "stacked"} for method in METHODS}}
    frame = TIES.assign(person=np.arange(len(TIES)))
    estimands = {"estimand": ["ate", "rmst", {"name": "hazard_ratio", "ties": "breslow"}]}
    once, twice = (
        estimate(each, cluster="person", **stacked, **estimands).estimates[NUMBERS]
        for each in (frame, pd.concat([frame, frame]))
    )
    pd.testing.assert_frame_equal(once, twice)


def test_a_subgroup_is_analysed_as_if_alone():
    found = estimate(subgroups="W1", covariates="W2")
    alone = estimate(TIES[TIES["W1"] == 1], covariates="W2")
    own = found.estimates.query("subgroup == 'W1 = 1'")
    np.testing.assert_allclose(own[NUMBERS], alone.estimates[NUMBERS])
    np.testing.assert_allclose(
        found.curves.query("subgroup == 'W1 = 1'")["risk"], alone.curves["risk"]
    )
    other = found.estimates.query("subgroup == 'W1 = 0'").iloc[0]
    wald = (own.iloc[0]["estimate"] - other["estimate"]) ** 2 / (
        own.iloc[0]["se"] ** 2 + other["se"] ** 2
    )
    assert found.interactions["chi_square"][0] == pytest.approx(wald)


def test_an_arm_that_copies_another_has_its_results():
    named = TIES.assign(A=np.where(TIES["A"] == 1, "drug", "placebo"))
    frame = pd.concat([named, named[named["A"] == "drug"].assign(A="twin")])
    found = estimate(frame, reference="placebo")
    drug, twin = (rows for _, rows in found.estimates.groupby("comparison"))
    np.testing.assert_allclose(drug[NUMBERS], twin[NUMBERS], rtol=1e-6)
    two_arms = estimate().estimates
    crude = (two_arms["estimator"] == "crude").to_numpy()
    np.testing.assert_allclose(drug[NUMBERS][crude], two_arms[NUMBERS][crude])
    assert (np.abs(drug["estimate"].to_numpy() - two_arms["estimate"]) < 0.5 * two_arms["se"]).all()
    assert set(found.curves["arm"]) == {"placebo", "drug", "twin"}


def test_imputation_pools_the_estimates_and_the_curves():
    frame = TIES.assign(W2=TIES["W2"].mask(np.arange(len(TIES)) % 10 == 0))
    found, full = estimate(frame, missing=3), estimate().estimates
    assert (np.abs(found.estimates["estimate"] - full["estimate"]) < 0.5 * full["se"]).all()
    risks = found.estimates.query("estimand == 'ate' and at == 5")["mean_control"]
    curves = found.curves.query("time == 5 and arm == 'control'")
    np.testing.assert_allclose(curves["risk"], risks)


def test_the_tables_say_what_the_data_call_each_arm(tmp_path):
    frame = TIES.assign(A=np.where(TIES["A"] == 1, "Drug", "Surgery"))
    estimate(frame, treated="drug", estimators=["crude"], out=tmp_path, figures=False)
    controls, treated = np.bincount(TIES["A"].astype(int))
    expected = f"{treated} treated (Drug) and {controls} controls (Surgery)."
    assert expected in (tmp_path / "tables.md").read_text("utf-8")


def test_headings_say_what_is_compared_and_over_what_time():
    found = estimate(TIES.assign(A=TIES["A"] + 1), treated="2", at=5, estimators="crude")
    risk, mean, hazard = repr(found).split("A (2 vs 1) on time to event (time)")[1:]
    assert "at time 5" in risk
    assert "treated (A = 2)" in risk
    assert "up to time 5" in mean
    assert "up to time 5" in hazard


@pytest.mark.parametrize("arms", [2, 3])
def test_the_numbers_at_risk_are_of_the_rows_that_trimming_kept(arms):
    frame = TIES.assign(A=TIES["A"] * (1 + np.arange(len(TIES)) % (arms - 1)))
    trimmed = [{"method": method, "trim": 0.2} for method in ("iptw", "regression")]
    scenarios = {"main": {"estimators": trimmed}}
    found = estimate(frame, reference="0", estimand="ate", scenarios=scenarios, estimators=())
    kept = found.weights["rows"].sum()
    assert 0 < kept < 0.95 * len(frame)
    for line in {curve.line for curve in found.risk_curves}:
        own = [curve for curve in found.risk_curves if curve.line == line]
        assert sum(curve.at_risk(np.zeros(1))[0] for curve in own) == kept
