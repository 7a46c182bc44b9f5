"""What must not change an estimate."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.estimate.cohorts import analysed, cohort, numbers, scenario, with_gaps

STACK = {"learner": "super_learner", "folds": "fold", "per_arm": True}
BOOSTING = {"learner": "boosting", "trees": 50, "shrinkage": 0.05}
SCENARIOS = {
    "parametric": {"estimators": ["regression", "iptw", "matching", "wls", "tmle", "bcm", "aipw"]},
    "polymars": {"q": "polymars", "estimators": ["tmle", "bcm"]},
    "learning": {"q": STACK, "g": BOOSTING, "estimators": ["iptw", "tmle", "bcm"]},
}
few = settings(max_examples=8)
seeds = st.integers(0, 10**6)


def with_folds(seed):
    region = np.random.default_rng(seed + 1).choice(["north", "south", "west"], 300)
    return cohort(seed).assign(fold=np.arange(300) % 3, region=region)


def assert_same(first, second, **changes):
    options = {"scenarios": SCENARIOS, "covariates": ["W1", "W2", "region"]}
    options["defaults"] = {name: {"cross_fit": "fold"} for name in ("iptw", "tmle")}
    expected = numbers(first, **options)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(numbers(second, **options | changes), expected, atol=1e-6)


@few
@given(seeds)
def test_row_order(seed):
    frame = with_folds(seed)
    assert_same(frame, frame.sample(frac=1, random_state=seed))


@few
@given(seeds, st.permutations(["z z", "Âge (ans)", "2nd-line", "class", "a.b"]))
def test_column_names_and_their_order_in_the_file(seed, names):
    frame = with_folds(seed)
    renamed = frame.rename(columns=dict(zip(["A", "Y", "W1", "W2", "region"], names, strict=True)))
    roles = {"treatment": names[0], "outcome": names[1], "covariates": names[2:]}
    assert_same(frame, renamed.iloc[:, ::-1], **roles)


@few
@given(seeds, st.sampled_from([1e-8, 1e-3, 2.54, 1e9]), st.sampled_from([0, -32, 1e4]))
def test_a_covariates_units(seed, scale, origin):
    frame = with_folds(seed)
    assert_same(frame, frame.assign(W2=scale * (frame["W2"] + origin), W1=frame["W1"] + 1))


def test_column_names_do_not_seed_imputations_folds_or_resamples():
    frame = with_gaps(cohort())
    stack = {"learner": "super_learner", "library": ["mean", "glm"], "folds": 2}
    options = {"missing": 2, "scenarios": scenario({"method": "tmle", "bootstrap": 3}, q=stack)}
    renamed = frame.set_axis(["z", "x", "given", "b"], axis=1)
    roles = {"treatment": "given", "outcome": "b", "covariates": "z,x"}
    np.testing.assert_array_equal(numbers(renamed, **roles, **options), numbers(frame, **options))


def test_the_number_of_workers():
    frame = with_gaps(with_folds(1))
    resampled = scenario({"method": "regression", "bootstrap": 4}, q={**STACK, "folds": 2})
    one, two = (
        analysed(frame, scenarios=SCENARIOS | resampled, missing=2, jobs=jobs) for jobs in (1, 2)
    )
    for name in ("estimates", "balance", "weights", "learners"):
        assert getattr(one, name).equals(getattr(two, name))


def test_choosing_a_scenario_changes_none_of_its_numbers_and_the_seed_does():
    frame, config = (
        with_gaps(with_folds(1)),
        {"scenarios": SCENARIOS, "missing": {"imputations": 2}},
    )
    alone = numbers(frame, config=config, scenarios="polymars")
    np.testing.assert_array_equal(alone, numbers(frame, config=config)[7:9])
    assert alone != pytest.approx(numbers(frame, config=config, scenarios="polymars", seed=2))
