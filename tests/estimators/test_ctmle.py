"""Collaborative TMLE: R's numbers, what theory promises, and what must not matter."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

from simstudy.analysis.analyse import analyse
from simstudy.analysis.missing_values import hide_untreated_outcomes
from simstudy.config.load import load
from simstudy.config.requests import listed
from simstudy.core.data import Data
from simstudy.core.errors import InputError
from simstudy.core.seeds import Seed
from simstudy.estimators.ctmle_scores import Scores
from simstudy.estimators.ctmle_search import Search
from simstudy.kernels.fluctuation import fluctuate
from simstudy.learners.likelihood import BINOMIAL
from tests.reference_cases import TOLERANCE, assert_estimate, data_of, exact_cases

NET_BENEFIT = {"estimand": "net_benefit", "outcome": {"cost": "C", "qaly": "Y"}, "thresholds": [3]}


def results(data, estimators, **settings):
    config = {
        "extends": "textbook",
        "data": {"file": "unread.csv"},
        "treatment": data.treatment,
        "outcome": data.outcome,
        "covariates": data.covariates,
        "scenarios": {"main": {"estimators": estimators}},
        **settings,
    }
    return analyse([data], [each.request for each in listed(load(config).config)], Seed("test"))


def options(formula="1", **given):
    """By default Q knows no covariate, so that g has work to do."""
    return {"method": "ctmle", "q": {"learner": "glm", "formula": formula}, "folds": "fold"} | given


def ctmle(data, settings=None, **given):
    return results(data, [options(**given)], **(settings or {}))[0]


def chosen(result):
    return result.parts[0].details["g"]["terms"]


def confounded(n=600, seed=1):
    """W1 and W2 confound, and Z affects only the treatment. The effect is 1 and E[Y(1)] is 1."""
    rng = np.random.default_rng(seed)
    w1, w2, z, noise, more_noise = rng.standard_normal((5, n))
    a = (rng.random(n) < expit(0.6 * w1 - 0.4 * w2 + 0.5 * z)).astype(float)
    y = a + w1 - w2 + noise
    columns = {"W1": w1, "W2": w2, "Z": z, "A": a, "Y": y, "C": 2 * y + more_noise}
    columns["fold"] = np.arange(n) % 5.0
    return Data(columns, np.arange(n), treatment="A", outcome="Y", covariates=("W1", "W2", "Z"))


def assert_same(result, other, scale=1):
    assert result.status == other.status == "ok"
    assert_estimate(result.estimate, result.se, scale * other.estimate, abs(scale) * other.se)


@pytest.mark.parametrize("case", exact_cases("ctmle"))
def test_reference(case):
    data, extra = data_of(case), case["extra"]
    result = ctmle(
        data.assign("fold", (data["fold"] - 1) % 5),
        formula=case["options"]["Qform"],
        order="listed" if case["options"]["preOrder"] else "greedy",
    )
    assert_estimate(result.estimate, result.se, case["estimate"], case["se"])
    assert chosen(result) == extra["terms"][1 : extra["best_k"]]
    errors = result.parts[0].details["cross_validated_error"]
    np.testing.assert_allclose(errors, extra["cv_rss"], rtol=1e-9)


@pytest.mark.parametrize(
    "case", exact_cases("ctmle", where=lambda case: case["options"]["Qform"] == "Y ~ A")
)
def test_every_candidate_of_the_reference(case):
    data, extra = data_of(case), case["extra"]
    width = np.ptp(data.y)
    y = (data.y - data.y.min()) / width
    q = np.array([np.full(data.n, y[rows].mean()) for rows in data.arms])
    scores = Scores.of(data, None, (0.025, 0.975))
    start = logit(q.clip(0.005, 0.995))
    search = Search(y, data.a, start, scores, greedy=not case["options"]["preOrder"])
    sequence = search.sequence(np.ones(data.n))
    assert [scores.names[term] for term in sequence[-1].terms] == extra["terms"][1:]
    assert [each.stage for each in sequence] == extra["stage"]
    effects = [width * np.diff(expit(each.logits), axis=0).mean() for each in sequence]
    assert effects == pytest.approx(extra["candidate_estimates"], abs=TOLERANCE * case["se"])


@pytest.mark.parametrize("shift", [0, 9], ids=["near", "too far for plain Newton steps"])
@pytest.mark.parametrize("squared", [True, False])
def test_kernel_against_its_slow_twin(shift, squared):
    rng = np.random.default_rng(2)
    n = 2003
    logits, y, g = rng.normal(shift, 2, (2, n)), rng.random(n), rng.uniform(0.02, 0.98, n)
    logits[0] *= -1
    a, training = (rng.random(n) < g).astype(int), rng.random(n) < 0.8
    h, own = np.array([-1 / (1 - g), 1 / g]), (a, np.arange(n))
    epsilon = brentq(
        lambda e: (h[own] * (y - expit(logits + e * h)[own]))[training].sum(), -50, 50, xtol=1e-15
    )
    star = expit(logits + epsilon * h)
    residuals = y - star[own]
    d = h[own] * residuals + star[1] - star[0]
    errors = residuals**2 if squared else BINOMIAL.loss(y, (logits + epsilon * h)[own])
    loss = errors[training].sum() + training.mean() * d[training].var(ddof=1)
    expected = epsilon, loss, errors[~training].sum()
    actual = fluctuate(logits, h, y, a.astype(float), training.astype(float), squared)
    assert actual == pytest.approx(expected, rel=1e-10)


def test_with_no_terms_it_is_tmle_with_a_constant_g():
    given = options("A + W1", terms="1")
    tmle = {"method": "tmle", "variant": "one_epsilon", "q": given["q"], "g": "mean"}
    assert_same(*results(confounded(), [given, tmle]))


@pytest.mark.parametrize("loss", ["squared_error", "log_likelihood"])
@pytest.mark.parametrize("order", ["greedy", "listed"])
@pytest.mark.parametrize("estimand", ["ate", "mean_treated"])
def test_g_makes_up_for_a_wrong_q(estimand, order, loss):
    result = ctmle(confounded(20_000), {"estimand": estimand}, order=order, loss=loss)
    assert chosen(result)[:2] == ["W1", "W2"]
    assert abs(result.estimate - 1) < 3 * result.se < 0.1


def test_the_likelihood_keeps_a_confounder_of_a_skewed_outcome():
    data = confounded(20_000)
    rng, square = np.random.default_rng(4), data["W1"].clip(-3, 3) ** 2
    a = (rng.random(data.n) < expit(0.3 * data["W1"] + 0.15 * square)).astype(float)
    mean = np.exp(0.3 * data["W1"] + 0.1 * square + 0.3 * data["W2"])
    data = data.assign("A", a).assign("Y", mean * np.exp(0.3 * a) * rng.gamma(4, 1 / 4, data.n))
    result = ctmle(data, formula=".", terms="W1 + I(W1^2) + W2", loss="log_likelihood")
    assert "f(W1)" in chosen(result)
    assert abs(result.estimate - np.expm1(0.3) * mean.mean()) < 3 * result.se


@pytest.mark.parametrize("estimand", ["ate", "mean_treated"])
def test_se_matches_the_spread_under_a_wrong_q(estimand):
    """Without the term for the fitting of g, the SE would be over a fifth too large."""
    runs = [
        ctmle(confounded(1000, seed), {"estimand": estimand}, terms="I(W1 - W2) + I(W1 + W2)")
        for seed in range(200)
    ]
    spread = np.std([run.estimate for run in runs], ddof=1)
    assert np.mean([run.se for run in runs]) / spread == pytest.approx(1, abs=0.15)  # 3 MCSEs


def test_mean_treated_ignores_the_untreated_outcomes():
    data, settings = confounded(), {"estimand": "mean_treated"}
    absurd = data.assign("Y", np.where(data.a == 1, data.y, 1e6))
    assert_same(ctmle(absurd, settings), ctmle(hide_untreated_outcomes(data), settings))


def test_net_benefit_has_the_covariance_of_its_outcomes():
    data, loss = confounded(), "squared_error"
    net = ctmle(data.assign("C", 2 * data.y), NET_BENEFIT, loss=loss)
    assert_same(net, ctmle(data, loss=loss), scale=3 - 2)


def test_bounds_are_those_of_the_qalys_alone():
    data = confounded()
    data = data.assign("Y", expit(data.y))
    qaly, cost = (
        ctmle(data, bounds=[0, 1]),
        ctmle(replace(data, outcome="C")),
    )
    net = ctmle(data, NET_BENEFIT, bounds=[0, 1])
    assert net.estimate == pytest.approx(3 * qaly.estimate - cost.estimate)
    assert "beyond `bounds" in ctmle(data, bounds=[0, 0.5]).message


def test_row_order_does_not_matter_given_the_folds():
    data = confounded()
    assert_same(ctmle(data.take(np.random.default_rng(3).permutation(data.n))), ctmle(data))


def test_names_and_the_order_of_covariates_do_not_matter():
    data = confounded()
    names = {"W1": "z", "W2": "a b", "Z": "Y", "A": "arm", "Y": "A"}
    columns = {names.get(name, name): values for name, values in data.columns.items()}
    renamed = Data(columns, data.ids, treatment="arm", outcome="A", covariates=("Y", "a b", "z"))
    assert_same(ctmle(renamed), ctmle(data))


@pytest.mark.parametrize("scale", [1e-6, -1, 1e6])
def test_units_do_not_matter(scale):
    data = confounded()
    changed = data.assign("Y", scale * (data.y + 100)).assign("W1", data["W1"] / scale + 7)
    assert_same(ctmle(changed), ctmle(data), scale)


def test_swapping_the_arms_changes_the_sign():
    data = confounded()
    assert_same(ctmle(data.assign("A", 1 - data.a)), ctmle(data), scale=-1)


def test_a_categorical_covariate_enters_whole():
    data = confounded(3000)
    codes = np.digitize(data["W1"], [-0.5, 0.5])

    def coded(values):
        return replace(data.assign("W1", values.astype(float)), levels={"W1": ("a", "b", "c")})

    result = ctmle(coded(codes))
    assert chosen(result).count("W1") == 1
    assert len(result.parts[0].details["cross_validated_error"]) == 4
    assert_same(ctmle(coded((codes + 1) % 3)), result)


def test_constant_and_repeated_covariates_do_no_harm():
    data = confounded()
    data = data.assign("same", data["W1"]).assign("constant", np.ones(data.n))
    assert ctmle(data, terms="W1 + same + constant + W2").status == "ok"


def test_shared_fits_of_g_change_no_number():
    data = confounded()
    each = [
        options(name="greedy"),
        options(name="listed", order="listed"),
        options(name="fewer", terms="W2"),
        options(name="cut", truncate=[0.3, 0.7]),
    ]
    alone = [results(data, [one])[0].estimate for one in each]
    assert [result.estimate for result in results(data, each)] == alone


def test_the_treatment_is_no_candidate():
    with pytest.raises(InputError, match="A cannot be a predictor"):
        ctmle(confounded(), terms="A + W1")


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        *(({"estimand": name}, name) for name in ("att", "risk_ratio", "odds_ratio")),
        ({**NET_BENEFIT, "population": "treated"}, "net_benefit in the treated"),
    ],
)
def test_other_estimands_are_refused_by_name(settings, name):
    with pytest.raises(InputError, match=f"ctmle does not estimate {name}"):
        ctmle(confounded(), settings)
