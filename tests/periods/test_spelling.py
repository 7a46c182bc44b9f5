"""What is written once for all periods, spelt out for one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simstudy.core.data import Table
from simstudy.core.errors import InputError
from simstudy.formula.expression import Expression
from simstudy.formula.periods import Period, terms_in
from simstudy.formula.syntax import written
from simstudy.formula.terms import Formula

VARYING = ("L", "A")


@pytest.mark.parametrize(
    ("text", "number", "spelt"),
    [
        ("W + L - lag(A)", 3, "W + L3 - A2"),
        ("W + lag(exp(L))", 1, "W + 0"),
        ("lag(lag(L)) + period", 3, "L1 + 3"),
        ("2*cumsum(A*L)", 2, "2*(A1*L1 + A2*L2)"),
        ("cumsum(lag(A))", 2, "0 + A1"),
        ("lag(cumsum(A)) + L1", 3, "(A1 + A2) + L1"),
    ],
)
def test_an_expression_names_the_periods_columns(text, number, spelt):
    assert Period(number, VARYING).expression(Expression.parse(text)).text == spelt


@pytest.mark.parametrize(
    ("formula", "number", "terms"),
    [
        ("W + L*lag(A)", 1, ["W", "L1"]),
        ("W + L:lag(A)", 1, ["W"]),
        ("W + L:lag(A)", 2, ["W", "A1:L2"]),
        ("L:period + C(period) + ns(lag(L), 3)", 1, ["L1"]),
        ("cumsum(A) + A", 1, ["A1"]),
        ("cumsum(A) + .", 2, ["A1 + A2", "W"]),
    ],
)
def test_a_term_that_is_constant_in_a_period_drops_out(formula, number, terms):
    found = terms_in(Period(number, VARYING), Formula.parse(formula), ("W",), None)
    names = [written(factor.expression.tree) for factor in found.factors]
    assert [":".join(sorted(names[i] for i in term)) for term in found.products] == terms


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.integers(-9, 9), min_size=1, max_size=12))
def test_lag_and_cumsum_agree_with_numpy(values):
    columns = {f"L{k + 1}": np.array([float(value)]) for k, value in enumerate(values)}
    table, expression = Table(columns, np.arange(1)), Expression.parse("cumsum(L^2) - lag(L)")
    periods = [Period(k + 1, VARYING) for k in range(len(values))]
    found = [period.expression(expression).column(table)[0] for period in periods]
    assert found == list(np.cumsum(np.square(values)) - [0, *values[:-1]])


def test_lag_has_no_meaning_without_periods():
    with pytest.raises(InputError, match="`periods`"):
        Expression.parse("lag(1)").evaluate()
