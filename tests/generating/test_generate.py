import numpy as np
import pytest
from scipy import stats

from tests.generating.processes import process_of
from tests.support import SEED

SURVIVAL = {"distribution": "survival", "log_hazard_ratio": "log(2)"}
AS_IN_SCIPY = [
    ({"distribution": "normal", "mean": 2, "sd": 3}, stats.norm(2, 3)),
    ({"distribution": "lognormal", "meanlog": 1, "sdlog": 0.5}, stats.lognorm(0.5, scale=np.e)),
    ({"distribution": "bernoulli", "p": 0.2}, stats.bernoulli(0.2)),
    ({"distribution": "uniform", "low": 20, "high": 30}, stats.uniform(20, 10)),
    ({"distribution": "gamma", "shape": 3, "scale": 2}, stats.gamma(3, scale=2)),
    ({"distribution": "gamma", "shape": 3, "rate": 2}, stats.gamma(3, scale=0.5)),
    ({"distribution": "gamma", "shape": 4, "mean": 2}, stats.gamma(4, scale=0.5)),
    ({"distribution": "beta", "a": 2, "b": 5}, stats.beta(2, 5)),
    ({"distribution": "beta", "mean": 0.2, "precision": 10}, stats.beta(2, 8)),
    ({"distribution": "poisson", "mean": 3}, stats.poisson(3)),
    ({"distribution": "exponential", "rate": 4}, stats.expon(scale=0.25)),
    ({"distribution": "exponential", "mean": 4}, stats.expon(scale=4)),
    ({"distribution": "weibull", "shape": 1.5, "scale": 2}, stats.weibull_min(1.5, scale=2)),
    ({"distribution": "t", "df": 5, "location": 1, "scale": 2}, stats.t(5, 1, 2)),
    (
        {"distribution": "categorical", "p": [0.2, 0.5, 0.3]},
        stats.rv_discrete(values=([0, 1, 2], [0.2, 0.5, 0.3])),
    ),
    ({"distribution": "chi_square", "df": 1}, stats.chi2(1)),
    ({"distribution": "binomial", "size": 12, "p": 0.3}, stats.binom(12, 0.3)),
    ({"distribution": "negative_binomial", "mean": 6, "size": 1.5}, stats.nbinom(1.5, 0.2)),
    (
        {"distribution": "multinomial", "logits": [1000, "1000 + log(2.5)", "1000 + log(1.5)"]},
        stats.rv_discrete(values=([0, 1, 2], [0.2, 0.5, 0.3])),
    ),
    ({**SURVIVAL, "rate": 2}, stats.expon(scale=1 / 4)),
    (
        {**SURVIVAL, "baseline": "weibull", "rate": 4, "shape": 1.5},
        stats.weibull_min(1.5, scale=1 / 4),
    ),
    ({**SURVIVAL, "baseline": "gompertz", "rate": 0.1, "shape": 0.5}, stats.gompertz(0.4, scale=2)),
    ({**SURVIVAL, "baseline": "gompertz", "rate": 2, "shape": 0}, stats.expon(scale=1 / 4)),
    (
        {**SURVIVAL, "baseline": "gompertz", "rate": 1, "shape": 0.002},
        stats.gompertz(1000, scale=500),
    ),
]
NORMAL = {"distribution": "normal"}


def draw(variables, n=20_000, **rest):
    return process_of({"n": n, "variables": variables, **rest}).draw(SEED, n)


@pytest.mark.parametrize(("variable", "reference"), AS_IN_SCIPY)
def test_draws_and_means_follow_the_named_distribution(variable, reference):
    drawn = draw({"X": variable})
    points = reference.ppf(np.linspace(0.02, 0.98, 25))
    gap = np.abs((drawn.table["X"][:, None] <= points).mean(axis=0) - reference.cdf(points)).max()
    assert gap < stats.kstwo(20_000).ppf(0.9999)
    assert drawn.mean_of("X") == pytest.approx(reference.mean())


@pytest.mark.parametrize(("variable", "reference"), AS_IN_SCIPY)
def test_the_copula_feeds_the_inverse_distribution_function(variable, reference):
    drawn = draw(
        {"X": variable, "Z": NORMAL}, correlation={"variables": ["X", "Z"], "all_pairs": 0.6}
    )
    latent = drawn.normals["X"]
    np.testing.assert_allclose(
        drawn.table["X"], reference.ppf(stats.norm.cdf(latent)), rtol=1e-7, atol=1e-9
    )
    assert np.corrcoef(latent, drawn.table["Z"])[0, 1] == pytest.approx(
        0.6, abs=4 * 0.64 / np.sqrt(20_000)
    )


def test_a_beta_mean_that_rounds_to_0_or_1_is_survived():
    table = draw(
        {"Z": NORMAL, "B": {"distribution": "beta", "mean": "expit(900*Z)", "precision": 20}}
    ).table
    assert (table["B"][table["Z"] > 1] == 1).all()
    assert (table["B"][table["Z"] < -1] == 0).all()


def test_a_variables_draws_depend_on_its_name_and_not_its_place():
    matrix = np.array([[1, 0.2, 0.4], [0.2, 1, 0.1], [0.4, 0.1, 1]])
    first = draw(
        dict.fromkeys("abcd", NORMAL),
        correlation={"variables": [*"abc"], "matrix": matrix.tolist()},
    )
    reversed_ = {"variables": [*"cba"], "matrix": matrix[::-1, ::-1].tolist()}
    second = draw(dict.fromkeys("edcba", NORMAL), correlation=reversed_)
    for name in "abcd":
        np.testing.assert_array_equal(first.table[name], second.table[name])


def test_gaps_may_depend_on_later_variables_and_leave_those_whole():
    drawn = draw({"X": {**NORMAL, "missing": "Y > 0"}, "Y": {"value": "2*X"}})
    seen = drawn.observed()
    np.testing.assert_array_equal(np.isnan(seen["X"]), seen["Y"] > 0)
    np.testing.assert_array_equal(seen["Y"], 2 * drawn.table["X"])
