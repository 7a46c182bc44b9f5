"""Lists, ranges and sums, and the entries that stand for several variables."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.config.load import load
from simstudy.core.data import Table
from simstudy.core.errors import InputError
from simstudy.formula.expression import Expression
from simstudy.formula.syntax import Call, Chain, Name, Number, parse, written
from simstudy.study.plan import plan
from tests.generating.processes import drawn, is_near, process_of

ROW = Table(
    {f"X{k}": np.array([10.0**k]) for k in (1, 2, 3)} | {"x09": np.ones(1), "x10": np.ones(1)},
    np.arange(1),
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("sum(X1..X3)", 1110),
        ("sum(X1..Xp)", 1110),
        ("sum(x09..x10)", 2),
        ("2*sum([1, 2, -p]*X1..X3)^2", 2 * 2790**2),
        ("sum(c(rep(1, p - 1), rep(7, 0), 0)*X1..X3, 5)", 115),
        ("sum(X1..X3/10^(1:p))", 3),
        ("sum(X1..X2*sum(X2..X3))", 110 * 1100),
        ("sum(X1..X3 in [10, 1000])", 2),
        ("p in [1, 3]", 1),
        ("p - 4 in [1, 3]", 0),
    ],
)
def test_sums_and_lists(text, value):
    assert Expression.parse(text, {"p": 3}).evaluate(ROW) == pytest.approx(value)


def _larger(trees):
    operators = st.sampled_from(["|", "&", "<", "+", "-", "*", "/"])
    return (
        st.builds(lambda sign, a, b: Chain((sign,), (a, b)), operators, trees, trees)
        | st.builds(lambda name, a: Call(name, (a,)), st.sampled_from(["-", "!", "exp"]), trees)
        | st.builds(
            lambda name, a, b: Call(name, (a, b)), st.sampled_from(["^", "[]"]), trees, trees
        )
    )


@settings(derandomize=True)
@given(
    st.recursive(
        st.sampled_from([Name("a"), Name("in"), Name("a b"), Number(1e-7), Number(2)]),
        _larger,
        max_leaves=12,
    )
)
def test_a_written_tree_parses_to_itself(tree):
    assert parse(written(tree)) == tree


def test_a_family_is_its_members_written_out():
    short = process_of(
        """
        n: 50
        variables:
          B1..Bp: {distribution: bernoulli, p: [0.2, k/2]}
          X, Y: {distribution: normal, mean: "B1..B2*[k, -1]", sd: 2}
        """,
        p=2,
        k=0.6,
    )
    long = process_of(
        """
        n: 50
        variables:
          B1: {distribution: bernoulli, p: 0.2}
          B2: {distribution: bernoulli, p: k/2}
          X: {distribution: normal, mean: B1*k, sd: 2}
          Y: {distribution: normal, mean: B2*-1, sd: 2}
        """,
        k=0.6,
    )
    assert (short.content(), short.equations()) == (long.content(), long.equations())


def test_each_family_has_its_own_correlations():
    block = """
        n: 20000
        variables:
          X1..X3: {distribution: normal, correlation: {autoregressive: rho}}
          V1..V2: {distribution: normal, correlation: -rho}
          W1..W2: {distribution: normal}
        correlation: {variables: W1..W2, all_pairs: 0.2}
        """
    table = drawn(block, rho=0.6).table
    for pair, due in {"X1 X2": 0.6, "X1 X3": 0.36, "V1 V2": -0.6, "W1 W2": 0.2, "X1 V1": 0}.items():
        assert is_near(np.prod([table[name] for name in pair.split()], axis=0), due)
    assert process_of(block, rho=0.6).content() != process_of(block, rho=0.5).content()


def test_the_equations_state_every_parameter():
    assert process_of(
        """
        clusters: {column: ward, count: 4, size: 5}
        variables:
          U1..U2: {distribution: normal, per: ward, correlation: 0.3}
          A: {distribution: allocation, block: 4}
          Y: {value: A + U1, missing: 0.1}
        """
    ).equations() == [
        "ward: 4 clusters (size: [5])",
        "U1, U2 ~ normal (mean: 0, sd: 1, per: ward)",
        "A ~ allocation (ratio: [1, 1], block: [4])",
        "Y = A + U1 (missing: 0.1)",
        "Gaussian copula of U1, U2, with correlation 0.3",
    ]


@pytest.mark.parametrize(
    ("entry", "design", "message"),
    [
        ("X1..X3: {distribution: normal, sd: [1, 2]}", "", r":5: .*X3.sd: this has 2 values for 3"),
        ("X1..X3: {distribution: normal, sds: 1}", "", ":5: .*Did you mean 'sd'"),
        ("X1..Xq: {distribution: normal}", "", "no range of names"),
        ("X1..X9999999: {distribution: normal}", "", "2,000 names at most"),
        ("X, W: {distribution: normal}", "", "W is defined twice"),
        ("X: {value: X1..X3}", "", r"as in sum\(X1..X3\)"),
        ("X: {value: 'sum([1, 2]*[1, 2, 3])'}", "", "a list of 2 meets one of 3"),
        ("X: {value: 'sum((1:999)*sum((1:999)*sum(1:999)))'}", "", "too long"),
        ("X: {distribution: normal, correlation: 0.5}", "", "between several variables"),
        ("X1..X3: {distribution: normal, correlation: -0.6}", "", "not positive definite"),
        ("X, V: {distribution: normal, covariance: [[1, 0], [0.5, 1]]}", "", "It must be 0.5"),
        ("X, V: {distribution: t, df: 3, covariance: [[1, 0], [0, 1]]}", "", "for normal"),
        ("X: {distribution: binomial, size: 2.5, p: 0.5}", "", "a whole number"),
        ("X: {distribution: survival, rate: 1, shape: 2}", "", "both or neither"),
        ("X: {distribution: allocation, ratio: [2, 1], block: 4}", "", "cannot be divided 2:1"),
        ("X: {distribution: allocation, block: 1}", "", "block.0: this must be greater"),
        ("X: {distribution: allocation, strata: W}", "", "Compute a stratum"),
        ("X: {distribution: normal, per: ward}", "", "unknown name 'ward'"),
        ("X: {distribution: normal, mean: W, per: cluster}", "clusters: {size: 6}", "W varies"),
        ("", "clusters: {size: 7}", "9 such clusters hold 63 rows, not 60"),
        ("", "clusters: {count: 61}", "at least 61 rows"),
        ("", "clusters: {count: 6, column: W}", "another meaning"),
        ("", "sample: {by: W}", "neither 0/1 nor categorical"),
        ("", "sample: {by: A, ratio: [1, 1, 1]}", "A has 2 levels"),
        ("X: {value: W > 9}", "sample: {by: X}", "level 1 of X is too rare"),
    ],
)
def test_mistakes_are_named(entry, design, message, tmp_path):
    (path := tmp_path / "study.yaml").write_text(
        f"""generate:
  n: 60
  variables:
    W: {{distribution: normal}}
    {entry}
    A, Y: {{distribution: bernoulli, p: 0.5}}
  {design}
treatment: A
outcome: Y
covariates: []
scenarios: {{main: {{estimators: [crude]}}}}
"""
    )
    with pytest.raises(InputError, match=message):
        plan(load(path))
