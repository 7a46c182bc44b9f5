"""A result that the data cannot support says why, and an ordinary one is left alone."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import simstudy
from simstudy.core.errors import InputError

ADJUSTED = ["regression", "iptw", "matching", "wls", "tmle", "bcm", "aipw"]


def cohort(seed=0, n=2000, intercept=0.0, slope=0.5):
    rng = np.random.default_rng(seed)
    w1, w2 = rng.normal(size=(2, n))
    a = rng.random(n) < expit(intercept + slope * (w1 + w2))
    return pd.DataFrame({"W1": w1, "W2": w2, "A": a, "Y": a + w1 + w2 + rng.normal(size=n)})


def estimates(frame, methods=ADJUSTED, **settings):
    found = simstudy.estimate(
        frame,
        **{"treatment": "A", "outcome": "Y", "covariates": ["W*"], **settings},
        scenarios={"main": {"estimators": methods}},
    )
    return found.estimates.set_index("estimator")


def few_like_the_treated():
    """The treated resemble a twentieth of the controls."""
    near, far = cohort(1, 600), cohort(2, 6000).assign(A=False)
    return pd.concat([near, far.assign(W1=far["W1"] - 5)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "intercept"), [(120, 0), (2000, 0), (2000, -3)])
@pytest.mark.parametrize("estimand", ["ate", "att"])
def test_ordinary_analyses_are_not_flagged(seed, n, intercept, estimand):
    found = estimates(cohort(seed, n, intercept), estimand=estimand)
    assert set(found["status"]) == {"ok"}, found["message"].tolist()


def test_without_overlap_the_ate_is_unusable_and_names_the_att():
    frame = few_like_the_treated()
    ate, att = (estimates(frame, estimand=name) for name in ("ate", "att"))
    assert set(ate["status"]) == {"flagged"}
    assert ate["message"].str.contains("unusable: no overlap.*`estimand: att`").all()
    assert set(att["status"]) == {"ok"}


def test_with_poor_overlap_at_both_ends_overlap_weights_are_named():
    frame = cohort(n=1000, slope=3)
    assert "`estimand: ato`" in estimates(frame, ["iptw"]).loc["iptw", "message"]
    assert estimates(frame, ["iptw"], estimand="ato").loc["iptw", "status"] == "ok"


def test_only_the_limit_that_bounds_the_weights_acts_and_rows_cut_are_counted():
    methods = ["iptw", {"method": "iptw", "name": "cut", "truncate": [0.05, 0.999]}]
    att = estimates(few_like_the_treated(), methods, estimand="att")
    assert att.loc["cut", "estimate"] == att.loc["iptw", "estimate"]
    assert "g was cut or floored in" in estimates(few_like_the_treated(), methods)["message"]["cut"]
    few = estimates(cohort(), [{"method": "iptw", "truncate": [0.15, 0.85]}]).loc["iptw"]
    assert (few["status"], few["message"].rpartition(":")[0]) == (
        "ok",
        "rows with g cut or floored",
    )


@pytest.mark.parametrize("site", [lambda far: np.where(far, "far", "near"), lambda far: far * 1])
def test_a_level_of_one_arm_keeps_its_own_mean_and_is_flagged(site):
    frame = cohort()
    far = ~frame["A"] & (np.arange(len(frame)) % 3 == 0)
    frame = frame.assign(W3=site(far), Y=frame["Y"] + 10 * far)
    ate = estimates(frame, ["regression"]).loc["regression"]
    assert abs(ate["estimate"] - 1) < 3 * ate["se"] < 0.2
    assert (ate["status"], "no treated row has W3 = " in ate["message"]) == ("flagged", True)
    assert estimates(frame, ["regression"], estimand="att")["status"].item() == "ok"


def test_imbalance_and_a_flexible_score_are_flagged_where_only_weights_adjust():
    blind = estimates(cohort(), [{"method": name, "g": "mean"} for name in ("iptw", "aipw")])
    assert list(blind["status"]) == ["flagged", "ok"]
    assert "still differs by" in blind.loc["iptw", "message"]
    flexible = estimates(cohort(), [{"method": name, "g": "mlp"} for name in ("matching", "tmle")])
    assert list(flexible["status"]) == ["flagged", "ok"]
    assert "Use tmle" in flexible.loc["matching", "message"]


@pytest.mark.parametrize(
    ("value", "reason"), [(0, "there are no events"), (3, "Y is 3 in every row")]
)
def test_an_outcome_that_never_varies_has_no_estimate(value, reason):
    found = estimates(cohort().assign(Y=value), ["crude", *ADJUSTED])
    assert set(zip(found["status"], found["message"], strict=True)) == {("failed", reason)}


def test_an_arm_without_events_gets_newcombes_interval():
    from statsmodels.stats.proportion import confint_proportions_2indep

    frame = cohort(n=400)
    frame["Y"] = ~frame["A"] & (np.arange(400) % 10 == 0)
    row, (controls, treated) = (
        estimates(frame, ["crude"]).loc["crude"],
        frame["A"].value_counts().sort_index(),
    )
    expected = confint_proportions_2indep(0, treated, frame["Y"].sum(), controls, method="newcomb")
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(expected, rel=0.01)
    assert (row["status"], "treated arm has no events" in row["message"]) == ("flagged", True)


@pytest.mark.parametrize(("low", "high"), [(1, 2), (2, 5)])
def test_a_ratio_of_two_codes_is_refused(low, high):
    frame = cohort()
    with pytest.raises(InputError, match=f"Y is coded {low} and {high}"):
        estimates(frame.assign(Y=np.where(frame["Y"] > 1, high, low)), estimand="risk_ratio")


def test_tmle_leaves_tiny_risks_where_they_are():
    """A clip at 0.0005 would level the two strata's risks, which g does not adjust for."""
    counts = {(0, 0): 80_000, (0, 1): 20_000, (1, 0): 20_000, (1, 1): 80_000}
    frame = pd.concat(
        pd.DataFrame({"W": w, "A": a, "Y": np.arange(n) < n * (0.0005 if w else 0.0001)})
        for (w, a), n in counts.items()
    )
    methods = [
        {"method": "tmle", "g": "mean"},
        {"method": "tmle", "name": "r", "g": "mean", "clip": 0.0005},
    ]
    ratios = estimates(frame, methods, estimand="risk_ratio")["estimate"]
    assert (ratios["tmle"], ratios["r"]) == pytest.approx((1, 7 / 3), rel=1e-3)
