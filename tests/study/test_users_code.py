"""Estimators, learners and generators that the user wrote."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import simstudy
from simstudy.core.errors import InputError
from simstudy.generating.generate import Generate
from simstudy.generating.process import Process
from tests.support import SEED, STUDY, confounded, learner, outcome_task, output_of

MINE = """\
import numpy as np
from helpers import SHIFT


def difference(data):
    return data.y[data.a == 1].mean() - data.y[data.a == 0].mean()


def shifted(data, fits, by=0):
    return difference(data) + by + SHIFT, 0.1


def reseeds(data, fits):
    np.random.seed(1)
    return data.y.sum()


def draws(data, fits):
    return np.random.normal()


def vandal(data, fits):
    g = fits.g()
    g[:] = 0.5
    fits.q()[1][:] = 0
    data.y.setflags(write=True)
    data.y[:] = 0
    data.columns.clear()
    return 0


def share_high(data, fits):
    return np.mean(data["W1"] == "high")


def clustered(rng, n):
    label = np.where(rng.random(n) < 0.002, "high", "low")
    return {"W1": label, "W2": rng.normal(size=n // 7).repeat(7), "gappy": np.full(n, np.nan)}


def make(rng, n, k):
    w, noise = rng.normal(size=(2, n))
    a = rng.random(n) < 0.5
    outcomes = {"Y0": noise, "Y1": noise + k, "Y": noise + k * a}
    return {"W1": np.where(w > 0, "high", "low"), "W2": w, "A": a, **outcomes}
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "helpers.py").write_text("SHIFT = 0")

    def run(estimators, text=STUDY, **options):
        (tmp_path / "study.yaml").write_text(text.replace("[regression, iptw]", estimators))
        options = {"jobs": 1, "out": tmp_path / "out", "figures": False, **options}
        return simstudy.run(tmp_path / "study.yaml", **options)

    return run


def estimates(study, name):
    return study.replicates.query("estimator == @name")["estimate"].to_numpy()


def test_a_function_gets_the_data_and_its_settings(run):
    study = run("[crude, {method: mine.py:shifted, settings: {by: 2}}]", jobs=2)
    np.testing.assert_allclose(estimates(study, "shifted"), estimates(study, "crude") + 2)


def test_a_method_that_reseeds_or_overwrites_disturbs_no_other(run, tmp_path):
    text = STUDY + "grid: {k: [0.5, 1]}\n"
    alone = run("[tmle, mine.py:draws]", text, replications=5)
    together = run(
        "[mine.py:reseeds, mine.py:vandal, tmle, mine.py:draws]",
        text,
        replications=5,
        out=tmp_path / "b",
    )
    assert len(set(estimates(together, "reseeds"))) == len(set(estimates(together, "draws"))) == 10
    assert (together.replicates["status"] == "ok").all()
    for name in ("tmle", "draws"):
        np.testing.assert_array_equal(estimates(together, name), estimates(alone, name))


def test_an_edit_recomputes_only_the_rows_that_it_can_reach(run, tmp_path):
    def computed_after(name, text):
        (tmp_path / name).write_text(text)
        return run("[crude, mine.py:shifted, mine.py:draws]").manifest.timings["estimates_computed"]

    assert computed_after("mine.py", MINE) == 18
    assert computed_after("mine.py", "# a comment\n" + MINE.replace("return 0", "return 1")) == 0
    assert computed_after("mine.py", MINE.replace("mean() - data", "mean() + data")) == 6
    assert computed_after("helpers.py", "SHIFT = 1") == 12


def test_a_generator_with_potential_outcomes(run):
    start, end = STUDY.index("  variables"), STUDY.index("treatment")
    text = STUDY[:start] + "  function: mine.py:make\n" + STUDY[end:]
    with pytest.raises(InputError, match="potential_outcomes"):
        run("[regression]", text)
    study = run("[regression]", text, overrides={"truth.potential_outcomes": ["Y0", "Y1"], "k": 3})
    assert study.summary["truth"].item() == 3
    assert abs(study.summary["bias"].item()) < 0.2


CLUSTERED = (
    STUDY.replace("n: 200", "n: 70\n  function: mine.py:clustered")
    .replace("    W1: {distribution: bernoulli, p: 0.5}\n", "")
    .replace("    W2: {distribution: normal, mean: 0, sd: 1}\n", "")
    .replace("W1 +", "(W1 == 'high') +")
)


def test_a_generator_keeps_its_n_and_its_rare_labels(run):
    study = run("[crude, mine.py:share_high]", CLUSTERED, replications=40)
    assert (study.replicates["status"] == "ok").all()
    assert set(estimates(study, "share_high")) >= {0, 1 / 70}


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("[W1, W2]", "[gappy]", "gappy has missing values"),
        ("treatment: A", "    W2: {value: W2 + A}\ntreatment: A", "would replace the column W2"),
        ("clustered\n  variables:\n    A:", "make\n  variables:\n    B:", "A is not drawn under"),
    ],
)
def test_what_would_make_a_generators_truth_or_data_wrong_is_refused(run, old, new, remedy):
    with pytest.raises(InputError, match=remedy):
        run("[crude]", CLUSTERED.replace(old, new))


def test_a_scikit_learn_class_gets_its_settings():
    data = confounded(1)
    fit = learner({"learner": "sklearn.linear_model:Ridge", "settings": {"alpha": "1e2"}}).fit(
        outcome_task(data)
    )
    x = np.column_stack([data.a, data.w])
    np.testing.assert_allclose(fit.predict(data), Ridge(100).fit(x, data.y).predict(x))


def test_a_random_class_in_a_super_learner_gives_the_same_on_any_worker(run, tmp_path):
    forest = "{learner: 'sklearn.ensemble:ExtraTreesRegressor', settings: {n_estimators: 3}}"
    text = STUDY.replace(
        "{learner: ols}", f"{{learner: super_learner, folds: 2, library: [ols, {forest}]}}"
    )
    one, two = (
        run("[tmle]", text, jobs=jobs, out=tmp_path / str(jobs)).replicates for jobs in (1, 2)
    )
    assert (one["status"] == "ok").all()
    pd.testing.assert_frame_equal(one, two, check_exact=True)


@pytest.mark.parametrize(
    ("estimators", "remedy"),
    [
        ("[mine.py:shiftd]", "Did you mean 'shifted'"),
        ("[mien.py:shifted]", "cannot be read"),
        ("[mine.py:difference]", r"called with \(data, fits\)"),
        ("[{method: mine.py:shifted, settings: {bye: 1}}]", "bye"),
        ("[{method: tmle, q: 'no_such_package:Model'}]", "No module named"),
        (
            "[{method: tmle, q: {learner: 'sklearn.linear_model:Ridge', settings: {alfa: 1}}}]",
            "Did you mean 'alpha'",
        ),
    ],
)
def test_wrong_code_is_refused_before_anything_runs(run, tmp_path, estimators, remedy):
    with pytest.raises(InputError, match=f"study.yaml:19: .*{remedy}"):
        run(estimators)
    assert not (tmp_path / "out").exists()


def test_check_lists_code_without_running_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("open('ran', 'w').close()\ndef zero(data, fits): return 0")
    (tmp_path / "study.yaml").write_text(STUDY.replace("iptw", "mine.py:zero"))
    assert "mine.py:zero" in output_of("check", "study.yaml")
    assert not (tmp_path / "ran").exists()
    assert "True ATE: 0.4 (exact)" in output_of("check", "study.yaml", "--run-code")


def test_a_generators_numbers_stay_numbers_among_gaps(tmp_path):
    (tmp_path / "gaps.py").write_text("def f(rng, n):\n    return {'x': [None, 0.5, 2]}")
    generate = {"n": 3, "function": f"{tmp_path / 'gaps.py'}:f"}
    table = Process(Generate.model_validate(generate, context={})).start(SEED, 3)
    assert not table.levels
    np.testing.assert_array_equal(table["x"], [np.nan, 0.5, 2])
