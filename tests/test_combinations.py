"""Estimands, estimators and designs in combination: each has an answer or is refused by name.

An answer must stay the same when the same data are put in another way.
"""

from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import simstudy
from simstudy.core.errors import InputError

EVENT, CAUSE = {"time": "T", "event": "D"}, {"time": "T", "event": "cause", "cause": 1}
BRESLOW = {"name": "hazard_ratio", "ties": "breslow"}  # Efron's rule tells copies from weights
ESTIMANDS = {
    "mean": {"outcome": "Y"},
    "odds_ratio": {"outcome": "B", "estimand": "odds_ratio"},
    "net_benefit": {
        "outcome": {"cost": "cost", "qaly": "Y"},
        "estimand": "net_benefit",
        "thresholds": 2,
    },
    "rmst": {"outcome": EVENT, "estimand": "rmst", "at": 2},
    "competing": {"outcome": CAUSE, "estimand": "risk_ratio", "at": 2},
    "hazard_ratio": {"outcome": EVENT, "estimand": BRESLOW},
}
ESTIMATORS = {
    **{name: {"method": name} for name in ("crude", "regression", "iptw", "wls", "aipw", "bcm")},
    "tmle": {"method": "tmle", "floor": 0.01},
    "entropy": {"method": "aipw", "weighting": "entropy"},
    "cbps": {"method": "iptw", "weighting": "cbps"},
    "trimmed": {"method": "iptw", "trim": 0.15},
    "cross_fitted": {"method": "aipw", "cross_fit": "fold"},
    "exact": {"method": "matching", "exact": "K"},
    "mahalanobis": {"method": "matching", "distance": "mahalanobis"},
}
FACTORS = {
    "estimand": list(ESTIMANDS),
    "estimator": list(ESTIMATORS),
    "population": ["all", "treated", "controls", "overlap", "matched"],
    "arms": [2, 3],
    "missing": [None, "drop", "weight"],
    "restatement": ["shuffled", "weighted", "clustered", "in_a_subgroup"],
}


@cache
def cohort(n=300):
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, n))
    a = rng.random(n) < expit(0.3 + 0.6 * x)
    event, dropout = rng.exponential([3 * np.exp(0.3 * (a - x)), 8 * np.exp(0.3 * z)])
    ended = event < dropout.clip(max=5)
    columns = {
        "X": x,
        "Z": z,
        "K": rng.choice(["p", "q", "r"], n),
        "A": a,
        "dose": np.where(a, rng.choice(["low", "high"], n), "placebo"),
        "Y": a * (1 + x) + x + z + rng.normal(size=n),
        "B": rng.random(n) < expit(0.5 * (a + x)),
        "cost": rng.lognormal(0.3 * (a + x), 0.3),
        "T": np.minimum(event, dropout).clip(max=5),
        "D": ended,
        "cause": ended * rng.choice([1, 1, 2], n),
        "person": np.arange(n),
        "copies": rng.integers(1, 4, n),
        "fold": rng.integers(3, size=n),
        "lost": rng.random(n) < 0.15,
    }
    return pd.DataFrame(columns)


def pairwise_cases():
    """Cases in which every two levels of different factors meet."""
    cases = list(product(*FACTORS.values()))
    met, chosen = set(), []
    for fewest_new in range(len(FACTORS) * (len(FACTORS) - 1) // 2, 0, -2):
        for case in cases[::7]:
            pairs = set(combinations(enumerate(case), 2))
            if len(pairs - met) >= fewest_new:
                met |= pairs
                chosen.append(case)
    return chosen


def shuffled(frame, estimates):
    return estimates(frame), estimates(frame.sample(frac=1, random_state=1))


def weighted(frame, estimates):
    """Whole-number weights give the estimates of the rows repeated, but not their SEs."""
    by_weights = estimates(frame, sampling_weights="copies")
    return by_weights[:, 0], estimates(frame.loc[frame.index.repeat(frame.copies)])[:, 0]


def clustered(frame, estimates):
    """Clusters of one row change only the SE, by the factor of G / (G - 1) in its square."""
    factors = [1, np.sqrt(1 - 1 / len(frame))]
    return estimates(frame), estimates(frame, cluster="person") * factors


def in_a_subgroup(frame, estimates):
    both = pd.concat([frame.assign(part="own"), frame[:200].assign(part="other")])
    return estimates(frame), estimates(both, rows="subgroup == 'part = own'", subgroups="part")


@pytest.mark.parametrize(list(FACTORS), pairwise_cases())
def test_an_answer_or_a_refusal(estimand, estimator, population, arms, missing, restatement):
    frame, method = cohort(), {**ESTIMATORS[estimator], "se": "stacked"}
    if missing:
        frame = frame.assign(**{name: frame[name].mask(frame.lost) for name in ("Y", "B", "T")})
    scenario = {"estimators": [method]}
    if "at" not in ESTIMANDS[estimand]:
        scenario["q"] = "glm"  # the default chooses its terms by the number of rows

    def estimates(frame, rows="n > 0", **design):
        found = simstudy.estimate(
            frame,
            treatment="A" if arms == 2 else {"column": "dose", "reference": "placebo"},
            covariates=["X", "Z", "K"],
            population=population,
            missing=missing,
            scenarios={"main": scenario},
            jobs=1,
            **ESTIMANDS[estimand] | design,
        ).estimates.query(rows)
        assert len(found) == arms - 1
        assert (found.se > 0).all(), list(found.message)
        return found[["estimate", "se"]].to_numpy()

    restate = {each.__name__: each for each in (shuffled, weighted, clustered, in_a_subgroup)}
    try:
        first, second = restate[restatement](frame, estimates)
    except InputError as refusal:
        message = str(refusal)
    else:
        # Clusters' totals are centred, and matching's influence values sum to nearly 0, not to 0.
        is_centred = restatement == "clustered" and method["method"] in ("matching", "bcm")
        np.testing.assert_allclose(first, second, rtol=1e-3 if is_centred else 1e-5)
        return
    assert "estimators" in message
    assert any(name in message for name in (method["method"], "`weighting", "`missing"))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_swapping_the_arms_turns_the_att_into_minus_the_atc(estimator):
    att, atc = (
        simstudy.estimate(
            cohort().assign(A=treated),
            treatment="A",
            outcome="Y",
            covariates=["X", "Z", "K"],
            estimand=estimand,
            scenarios={"main": {"estimators": [ESTIMATORS[estimator]]}},
            jobs=1,
        ).estimates.iloc[0]
        for estimand, treated in (("att", cohort().A), ("atc", ~cohort().A))
    )
    assert (att.estimate, att.se) == pytest.approx((-atc.estimate, atc.se), rel=1e-5)


def test_every_design_at_once_is_written_out(tmp_path):
    frame = cohort().assign(
        site=cohort().person % 24, region=cohort().person % 3, half=cohort().person % 2
    )
    found = simstudy.estimate(
        frame.assign(Z=frame.Z.mask(frame.lost)),
        treatment={"column": "dose", "reference": "placebo"},
        outcome=CAUSE,
        at=2,
        estimand=["att", "ato"],
        covariates=["X", "Z", "K"],
        cluster="site",
        sampling_strata="region",
        sampling_weights="copies",
        subgroups="half",
        missing=2,
        estimators="iptw",
        out=tmp_path,
        figures=False,
        jobs=1,
    )
    assert list(found.estimates.se > 0) == [True] * 12
    assert list(found.interactions.p_value > 0) == [True] * 4
    arms = found.overlap.groupby("score").arm.agg(" and ".join)
    assert set(arms) == {"high and placebo", "low and placebo"}
    page = (tmp_path / "report.html").read_text()
    assert "in those given low" in page
    assert "g(1 - g)" not in page


def test_a_trimmed_estimate_counts_the_rows_kept():
    found = simstudy.estimate(
        cohort(),
        treatment="A",
        outcome="Y",
        covariates="X",
        scenarios={"main": {"estimators": [{"method": "iptw", "trim": 0.3}]}},
    )
    (row,) = found.estimates.itertuples()
    assert f"left out {300 - row.n} of 300 rows" in row.message
