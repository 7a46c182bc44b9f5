"""Negative controls, and exposure from prescriptions."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.core.errors import InputError
from simstudy.generating.synthetic import Synthetic, stand_in
from simstudy.inference.empirical_null import fit_null
from tests.estimators.test_cox import cox

SIZES = {"rows": 4000, "covariates": 5, "negative_controls": 6, "risk": 0.1}
SURVIVAL = {
    "treatment": "treated",
    "outcome": {"time": "time", "event": "event"},
    "covariates": "x*",
    "estimand": "hazard_ratio",
    "jobs": 1,
}
CONTROLS = {"time": "nc*_time", "event": "nc*_event"}


@pytest.fixture(scope="module")
def made():
    return stand_in(Synthetic(**SIZES))


def only(estimator, **models):
    return {"main": {"estimators": [estimator], **models}}


def test_controls_share_the_main_outcomes_risk_score(made):
    def matched(frame, outcome, scenarios, **more):
        settings = {"treatment": "treated", "covariates": "x*", "estimand": "risk_ratio", "jobs": 1}
        return simstudy.estimate(frame, outcome=outcome, scenarios=scenarios, **settings, **more)

    # The risk score is monotone in x001 for the outcome, and would be in x002 for the control.
    rng, frame = np.random.default_rng(0), made.cohort.copy()
    frame["x001"], frame["x002"] = rng.normal(frame.treated, 1), rng.normal(size=len(frame))
    frame["event"] = (frame.x001 + rng.logistic(size=len(frame)) > 1).astype(int)
    frame["c1"] = frame["event"]
    frame["c2"] = (frame.x001 > 0.5).astype(int) | (frame.x002 > 0).astype(int)
    risk = {"method": "greedy_matching", "score": "disease_risk", "matches": 1}
    found = matched(frame, "event", only(risk), negative_controls="c*")
    ratios = found.negative_controls.set_index("control")["estimate"]
    assert ratios["c1"] == pytest.approx(found.estimates["estimate"][0])
    assert ratios["c2"] != matched(frame, "c2", only(risk)).estimates["estimate"][0]
    assert found.estimates.equals(matched(frame, "event", only(risk)).estimates)


def test_summaries_follow_from_the_controls_and_name_those_left_out(made, tmp_path):
    frame = made.cohort.assign(
        nc01_event=0, nc02_time=made.cohort.nc02_time.mask(lambda s: s.index < 3)
    )
    found = simstudy.estimate(
        frame, negative_controls=CONTROLS, estimators="greedy_matching", out=tmp_path, **SURVIVAL
    )
    assert found.manifest.rows.used == len(frame)
    controls, summary = found.negative_controls, found.calibration.iloc[0]
    assert controls["control"][~controls["used"]].tolist()[:2] == ["nc01_event", "nc02_event"]
    used = controls[controls["used"]]
    logs = np.log(used["estimate"].to_numpy())
    null = fit_null(logs, used["se"].to_numpy())
    assert summary["rmse"] == pytest.approx(np.sqrt(np.mean(logs**2)))
    assert summary["coverage_pct"] == 100 * ((used.ci_low <= 1) & (used.ci_high >= 1)).mean()
    assert summary["calibrated_se"] > np.hypot(summary["se"], null.sd)
    text = (tmp_path / "tables.md").read_text("utf-8").replace("\\", "")
    assert "nc02_event, because nc02_time has a missing value in 3 rows" in text
    for name in ("negative_controls.csv", "calibration.csv", "figures/negative_controls.png"):
        assert (tmp_path / name).is_file()


def test_the_textbooks_calibration_plugs_the_null_in_at_the_configs_level(made):
    options = {"negative_controls": CONTROLS, "estimators": "crude", "level": 0.9, **SURVIVAL}
    found = simstudy.estimate(made.cohort, config={"extends": "textbook"}, **options)
    row = found.calibration.iloc[0]
    se = np.hypot(row["se"], row["null_sd"])
    assert row["calibrated_estimate"] == pytest.approx(row["estimate"] / np.exp(row["null_mean"]))
    assert row["calibrated_se"] == pytest.approx(se)
    reach = np.log(row["calibrated_ci_high"] / row["calibrated_estimate"])
    assert reach == pytest.approx(1.644854 * se)


@pytest.mark.parametrize("label", [int, "P-{}".format])
def test_prescriptions_give_the_naive_start_stop_fit(made, tmp_path, label):
    cohort, fills = (each.assign(patient=each.patient.map(label)) for each in vars(made).values())
    fills.sample(frac=1, random_state=0).to_csv(tmp_path / "fills.csv", index=False)
    prescriptions = {"file": tmp_path / "fills.csv", "start": "start", "ever": True}
    found = simstudy.estimate(
        cohort, prescriptions=prescriptions, estimators="crude", filter="x001 == 0", **SURVIVAL
    )
    first, rows = fills.groupby("patient")["date"].min(), []
    for row in cohort[cohort.x001 == 0].itertuples():
        begin = (first[row.patient] - row.start).days if row.treated else np.inf
        rows += [(0, min(begin, row.time), row.event * (row.time <= begin), 0)] * (begin > 0)
        rows += [(begin, row.time, row.event, 1)] * (begin < row.time)
    start, stop, event, exposed = np.array(rows, float).T
    naive = cox(stop, event, exposed, start=start)
    assert np.log(found.estimates["estimate"][0]) == pytest.approx(naive.log_ratio)


@pytest.mark.parametrize("day", [0, -5])
def test_events_on_day_0_count_as_they_do_without_prescriptions(day, tmp_path):
    rng, patient = np.random.default_rng(0), np.arange(200)
    columns = {"patient": patient, "A": patient % 2, "D": rng.binomial(1, 0.8, 200)}
    cohort = pd.DataFrame(columns | {"T": rng.integers(6, size=200) * (patient % 6 != 1)})
    pd.DataFrame({"patient": patient[1::2], "date": day}).to_csv(tmp_path / "p.csv", index=False)
    roles = {"treatment": "A", "outcome": {"time": "T", "event": "D"}, "covariates": []}
    fixed, varying = (
        simstudy.estimate(
            cohort, estimand="hazard_ratio", estimators="crude", prescriptions=each, **roles
        ).estimates.loc[0, ["estimate", "se"]]
        for each in (None, {"file": tmp_path / "p.csv"})
    )
    assert list(varying) == pytest.approx(list(fixed))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prescriptions.start": None}, "name the cohort's column of starting dates"),
        ({"negative_controls": "nc*_event"}, "like the outcome"),
        ({"negative_controls.time": "nc01*"}, "goes with nc01_event"),
        ({"models.mlp.settings": {"layers": 2}}, "unknown setting 'layers'"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(InputError, match=message):
        simstudy.estimate("negative_controls", overrides={"data.synthetic": SIZES, **changes})
