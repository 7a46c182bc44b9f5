import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.core.errors import FitError
from simstudy.learners.base import Fit, Learner, Task
from simstudy.learners.folds import splits
from simstudy.learners.super_learner import SuperLearner
from tests.reference_cases import TOLERANCE, assert_vector, data_of, exact_cases, vector
from tests.support import SEED, confounded, data_from, learner, outcome_task, result_of

AS_IN_R = {
    "SL.glm": "glm",
    "SL.glm.interaction": "glm_interactions",
    "SL.polymars": "polymars",
    "SL.additive_polymars": {"learner": "polymars", "additive": True},
}


@pytest.mark.parametrize("case", exact_cases("superlearner", "superlearner_corrected"))
def test_against_r(case):
    data, names = data_of(case), case["options"]["library"]
    stack = learner(
        {"learner": "super_learner", "library": [AS_IN_R[name] for name in names], "folds": "fold"}
    )
    fit = stack.fit(outcome_task(data))
    q0, q1 = (fit.predict(data.under(arm)) for arm in (0, 1))

    for detail in ("weights", "cv_risk"):
        expected = [case["extra"][detail][name] for name in names]
        assert list(fit.details[detail].values()) == pytest.approx(
            expected, rel=TOLERANCE, abs=1e-9
        )
    rough_se = data.y.std() / np.sqrt(data.n)
    assert np.mean(q1 - q0) == pytest.approx(case["estimate"], rel=0, abs=TOLERANCE * rough_se)
    if case["vectors"]:
        assert_vector(q0, vector(case, "sl_q0"))
        assert_vector(q1, vector(case, "sl_q1"))


@given(st.integers(0, 10**6))
def test_weights_are_valid_with_nothing_to_learn(seed):
    x1, x2, y = np.random.default_rng(seed).normal(size=(3, 40))
    data = data_from({"x1": x1, "x2": x2, "A": np.arange(40) % 2, "Y": y - y.mean()})
    fit = learner({"learner": "super_learner", "library": ["mean", "ols"]}).fit(outcome_task(data))
    weights = np.array(list(fit.details["weights"].values()))
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)


class Unreliable(Learner):
    """Perfect, except in the one fold that lacks the first row."""

    raises: bool

    def fit(self, task):
        if 0 in task.table.ids:
            return Fit(lambda table: table["Y"])
        if self.raises:
            raise ZeroDivisionError("no luck")
        return Fit(lambda table: np.full(table.n, np.nan))


@pytest.mark.parametrize("raises", [True, False])
def test_a_learner_that_fails_in_one_fold_is_left_out_by_name(raises):
    data, unreliable = confounded(1), Unreliable(learner="unreliable", raises=raises)
    stack = SuperLearner(learner="super_learner")
    fit = stack.model_copy(update={"library": (learner("ols"), unreliable)}).fit(outcome_task(data))
    np.testing.assert_array_equal(
        fit.predict(data), learner("ols").fit(outcome_task(data)).predict(data)
    )
    assert [flag.split(" (")[0] for flag in fit.flags] == ["learner unreliable failed"]
    with pytest.raises(FitError, match="every learner failed"):
        stack.model_copy(update={"library": (unreliable,)}).fit(outcome_task(data))


def test_the_replicate_is_flagged_if_one_learner_fails_and_failed_if_all_do():
    def status(*library):
        return result_of(
            confounded(2), "tmle", q={"learner": "super_learner", "library": library}
        ).status

    assert (status("ols"), status("ols", "gamma"), status("gamma")) == ("ok", "flagged", "failed")


def test_a_refit_keeps_the_weights_and_refits_the_learners():
    first, second = confounded(3), confounded(4)
    members = ["ols", "ols_interactions"]
    fit = learner({"learner": "super_learner", "library": members}).fit(outcome_task(first))
    weights = fit.details["weights"]
    expected = sum(
        weights[name] * learner(name).fit(outcome_task(second)).predict(first) for name in members
    )
    np.testing.assert_allclose(fit.refit(outcome_task(second)).predict(first), expected)


def test_a_refit_that_extrapolates_wildly_is_held_near_the_outcomes():
    data = confounded(3)
    fit = learner({"learner": "super_learner", "library": ["ols"]}).fit(outcome_task(data))
    far = data.assign("W2", 1e6 * data["W2"])
    held = fit.refit(outcome_task(data)).predict(far)
    assert (held.min(), held.max()) == pytest.approx(
        [data.y.min() - np.ptp(data.y), data.y.max() + np.ptp(data.y)]
    )


def test_as_g_it_gives_probabilities_strictly_inside_0_and_1():
    data = confounded(5)
    a = (3 * data["W2"] + np.random.default_rng(5).logistic(size=data.n) > 0).astype(float)
    stack = learner({"learner": "super_learner", "library": ["ols", "polymars"]})
    g = stack.fit(Task(data, a, data.covariates, SEED)).predict(data)
    assert 0 < g.min() < g.max() < 1


@given(st.integers(0, 10**6), st.integers(2, 10))
def test_folds_hold_out_each_row_once_and_keep_its_copies_together(seed, count):
    data = confounded(seed, n=60).take(np.random.default_rng(seed).integers(60, size=60))
    folds = list(splits(count, data, SEED, data.a))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(60))
    assert all(set(data.ids[train]).isdisjoint(data.ids[test]) for train, test in folds)
    treated = [len(set(data.ids[test][data.a[test] == 1])) for _, test in folds]
    assert max(treated) - min(treated) <= 1


def test_a_members_flag_is_passed_on():
    data = confounded(1)
    task = Task(data, (data["W2"] > 0).astype(float), data.covariates, SEED)
    (flag,) = learner({"learner": "super_learner", "library": ["logistic"]}).fit(task).flags
    assert flag.startswith("logistic: separation")


@pytest.mark.parametrize("wrapper", ["super_learner", "two_part"])
def test_a_refit_keeps_the_settings_that_a_member_chose(wrapper, monkeypatch):
    data = confounded(1)
    task = Task(data, np.maximum(data.y, 0), data.covariates, SEED)
    tuned = {"learner": "sklearn.linear_model:Ridge", "search": {"alpha": ["1", "10"]}}
    members = (
        {"library": [tuned], "folds": 2} if wrapper == "super_learner" else {"distance": tuned}
    )
    fit = learner({"learner": wrapper, **members}).fit(task)
    monkeypatch.delattr("simstudy.learners.scikit.ScikitLearner.choose")
    np.testing.assert_allclose(fit.refit(task).predict(data), fit.predict(data))


@pytest.mark.parametrize("part", ["glm", {"learner": "glm"}, None])
def test_two_part_gives_its_formula_to_its_parts(part):
    model = learner({"learner": "two_part", "formula": "W1", "off_mass": part})
    assert model.off_mass.formula.text == model.distance.formula.text == "W1"
