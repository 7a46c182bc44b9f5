import json
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simstudy.core.data import Table
from simstudy.core.errors import FitError, SettingError
from simstudy.core.seeds import Seed
from simstudy.learners.base import Task
from simstudy.learners.halving import successive_halving
from simstudy.learners.library_calls import NOT_CONVERGED
from simstudy.learners.registry import LEARNERS
from simstudy.learners.scikit import ScikitLearner
from simstudy.learners.search_space import Range, candidates, read_value
from simstudy.learners.solved_glm import SEPARATION
from simstudy.learners.tuning import EncodedRows, Trained, cross_validated_brier, folds_of

SEARCHES = {
    "lasso": {},
    "mlp": {"search": {"alpha": [0.1, 1]}, "settings": {"max_iter": 5}},
    "xgboost": {"search": {"max_depth": [1, 2]}, "settings": {"n_estimators": 10}},
}


class Linear(ScikitLearner):
    learner: str = "linear"

    def new_estimator(self, binary):
        return LogisticRegression() if binary else Ridge()


class Forest(ScikitLearner):
    learner: str = "forest"

    def new_estimator(self, binary):
        return make_pipeline(StandardScaler(), RandomForestClassifier(3))


def task_of(x, y, treatment=None):
    table = Table({f"W{j}": x[:, j].copy() for j in range(x.shape[1])}, np.arange(len(x)))
    predictors = tuple(name for name in table.columns if name != treatment)
    return Task(table, np.asarray(y, dtype=float), predictors, Seed("test"), treatment)


def draw(n=400, binary=True, intercept=-0.5):
    """Two rare indicators, then three normals; and the target's true mean."""
    rng = np.random.default_rng(1)
    x = np.column_stack([rng.random((n, 2)) < [0.3, 0.15], rng.normal(size=(n, 3))])
    eta = intercept + x @ [0.5, -1, 1, 0.5, 0]
    if binary:
        return x, (rng.random(n) < expit(eta)).astype(float), expit(eta)
    return x, eta + rng.normal(size=n), eta


def fitted(learner, x, y):
    task = task_of(x, y)
    return learner.fit(task).predict(task.table)


def shipped(name, **options):
    if name == "xgboost":
        pytest.importorskip("xgboost")
    return LEARNERS[name](learner=name, **options)


def test_text_becomes_values():
    given = ["3", "1e3", "1.0", "1e-3", "True", "null", "none", ".inf", ["8", "8"]]
    assert repr(read_value(given)) == "[3, 1000, 1.0, 0.001, True, None, 'none', inf, [8, 8]]"


def test_a_small_grid_is_searched_whole_and_a_large_space_without_repeats():
    assert len(candidates({"a": [1, 2], "b": [3, 4, 5]}, 6, Seed("s"))) == 6
    space = {"a": Range(low=1, high=4), "b": Range(low=1e-4, high=1.0, log=True)}
    drawn = candidates(space, 400, Seed("s"))
    assert len({json.dumps(each) for each in drawn}) == 400
    assert {each["a"] for each in drawn} == {1, 2, 3, 4}
    assert np.median([np.log10(each["b"]) for each in drawn]) == pytest.approx(-2, abs=0.3)
    assert drawn == candidates(dict(reversed(space.items())), 400, Seed("s"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": {"C": "1"}}, "belongs under `settings`"),
        ({"search": {"C": []}}, "list of choices"),
        ({"search": {"C": {"low": "2", "high": "1"}}}, "the smaller"),
        ({"search": {"C": {"low": "0", "high": "1", "log": "true"}}}, "above 0"),
        ({"search": {"C": {"low": "0", "hihg": "1"}}}, "Did you mean 'high'"),
        ({"search": {"C": ["1"]}, "settings": {"C": "1"}}, "keep one"),
    ],
)
def test_a_wrong_space_is_refused(options, message):
    with pytest.raises(ValidationError, match=message):
        Linear(**options)


@pytest.mark.parametrize(
    ("options", "message", "place"),
    [
        ({"settings": {"max_itr": "5"}}, "Did you mean 'max_iter'", ("settings", "max_itr")),
        ({"search": {"tol": ["0.1", "small"]}}, "'tol' parameter", ("search", "tol")),
    ],
)
def test_wrong_settings_are_found_before_any_fit(options, message, place):
    with pytest.raises(SettingError, match=message) as caught:
        Linear(**options).check_available()
    assert caught.value.location == place


def test_the_search_agrees_with_a_naive_one():
    x, y, _ = draw(n=303)
    task, choices = task_of(x, y), [0.001, 0.03, 1.0]
    folds, briers = folds_of(task, 5), {}
    for c in choices:
        held_out = cross_val_predict(
            LogisticRegression(C=c), x, y, cv=folds, method="predict_proba"
        )
        briers[c] = np.mean((y - held_out[:, 1]) ** 2)
        ours = cross_validated_brier(Linear(settings={"C": c}).fit, task, 5)
        assert ours == pytest.approx(briers[c])
    fit, best = Linear(search={"C": choices}).fit(task), min(briers, key=briers.get)
    assert fit.details == {"settings": {"C": best}, "brier": pytest.approx(briers[best])}
    direct = LogisticRegression(C=best).fit(x, y).predict_proba(x)[:, 1]
    np.testing.assert_allclose(fit.predict(task.table), direct)


@pytest.mark.parametrize(("count", "size"), [(250, 50_000), (30, 6000)])
def test_the_last_round_of_halving_has_all_the_training_rows(count, size):
    rows, sizes = (
        EncodedRows(np.zeros((size, 1)), np.arange(size) / size, np.arange(size), False),
        [],
    )

    def train(rows, settings):
        sizes.append(len(rows.y))
        return Trained(lambda x: np.full(len(x), settings["guess"]))

    folds = [(np.arange(100, size), np.arange(100))]
    candidates = [{"guess": float(guess)} for guess in range(count)]
    successive_halving(train, candidates, rows, folds, Seed("test"))
    assert sizes[-1] == size - 100


def test_halving_keeps_events_in_every_round_and_copies_in_one_fold():
    sizes, events = [], []

    class Spy(LogisticRegression):
        def fit(self, x, y):
            sizes.append(len(y))
            events.append(y.sum())
            self.seen_ = x[:, 2]
            return super().fit(x, y)

        def predict_proba(self, x):
            assert not np.isin(x[:, 2], self.seen_).any()
            return super().predict_proba(x)

    class Spied(Linear):
        def new_estimator(self, binary):
            return Spy()

    x, y, _ = draw(n=6000, intercept=-4.8)
    task = task_of(x, y).take(np.random.default_rng(0).integers(6000, size=6000))
    learner = Spied(search={"C": {"low": 0.01, "high": 10.0}}, draws=12, folds=3)
    fit = learner.fit(task)
    assert len(sizes) == 3 * (12 + 4) + 1  # too few events for a third round
    assert max(sizes[:36]) < 1500 < min(sizes[36:])
    assert min(events) >= task.target.sum() / 6
    assert fit.details["brier"] == pytest.approx(cross_validated_brier(fit.refit, task, 3))


def test_a_failing_candidate_drops_out_and_all_failing_is_an_error():
    task = task_of(*draw()[:2])
    with warnings.catch_warnings(action="error"):
        assert Linear(search={"C": [-1, 1]}).fit(task).details["settings"] == {"C": 1}
        with pytest.raises(FitError, match=r"no settings that work.*'C' parameter"):
            Linear(search={"C": [-1, -2]}).fit(task)


def test_nested_seeds_are_set():
    task = task_of(*draw()[:2])
    learner = Forest(settings={"randomforestclassifier__max_depth": "3"})
    learner.check_available()
    first, again, other = (
        learner.fit(replace(task, seed=Seed(name))).predict(task.table) for name in "aab"
    )
    assert (first == again).all()
    assert (first != other).any()


def test_each_thread_gets_its_own_convergence_flag(recwarn):
    task = task_of(*draw()[:2])
    learners = [Linear(settings={"max_iter": limit}) for limit in (1, 100)] * 30
    with ThreadPoolExecutor(4) as pool:
        flags = list(pool.map(lambda learner: learner.fit(task).flags, learners))
    assert flags == [(NOT_CONVERGED,), ()] * 30
    assert not recwarn.list


def test_only_a_learner_that_tunes_is_tuned_once():
    assert Linear(search={"C": [1, 2]}, tune="once").tuned_once
    assert shipped("lasso", tune="once").tuned_once
    assert not Linear(tune="once").tuned_once
    assert not Linear(search={"C": [1, 2]}).tuned_once


@pytest.mark.parametrize("name", SEARCHES)
class TestEveryLibraryLearner:
    def test_refit_survives_pickling_and_keeps_the_choice(self, name):
        task = task_of(*draw()[:2])
        fit = shipped(name, **SEARCHES[name]).fit(task)
        other = task.take(np.arange(200))
        again = pickle.loads(pickle.dumps(fit.refit))(other)
        assert again.details == json.loads(json.dumps(fit.details))
        settings = {**SEARCHES[name].get("settings", {}), **fit.details["settings"]}
        fixed = shipped(name, settings=settings).fit(other)
        assert (again.predict(task.table) == fixed.predict(task.table)).all()

    @pytest.mark.parametrize("binary", [True, False])
    def test_units_do_not_matter(self, name, binary):
        x, y, _ = draw(binary=binary)
        learner, unit = shipped(name, **SEARCHES[name]), 1 if binary else 1e-6
        rescaled = x * [-1, 5, 1e-9, 1e9, 1] + [1, 2, 0, 0, 1e6]
        ours = fitted(learner, rescaled, y * unit) / unit
        np.testing.assert_allclose(ours, fitted(learner, x, y), atol=1e-5)

    @pytest.mark.parametrize("binary", [True, False])
    def test_the_defaults_learn_without_memorising(self, name, binary, recwarn):
        x, y, truth = draw(n=1000, binary=binary)
        predictions = fitted(shipped(name), x, y)
        assert np.std(predictions - truth) < 0.5 * truth.std()
        # XGBoost's outcome model is made to follow curves closely, and relies on cross-fitting.
        if binary or name != "xgboost":
            assert np.mean((predictions - y) ** 2) > 0.8 * np.mean((truth - y) ** 2)
        assert not recwarn.list

    def test_degenerate_tasks(self, name, recwarn):
        x, y, _ = draw(n=30)
        learner = shipped(name, **SEARCHES[name])
        assert learner.fit(task_of(x, 0 * y)).flags == (SEPARATION,)
        assert fitted(learner, np.ones_like(x), y) == pytest.approx(y.mean())
        one_event = fitted(learner, np.column_stack([x, x, np.eye(30)]), np.arange(30) == 3)
        assert ((one_event > 0) & (one_event < 1)).all()
        assert not recwarn.list

    def test_threads_change_no_number(self, name):
        x, y, _ = draw()
        learner = shipped(name, **SEARCHES[name])
        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(lambda _: fitted(learner, x, y), range(2)))
        assert (np.array(results) == fitted(learner, x, y)).all()
