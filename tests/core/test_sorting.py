import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simstudy.core.sorting import stable_order


@given(st.lists(st.floats(), max_size=40), st.integers(1, 30))
def test_the_order_is_that_of_a_stable_sort(values, copies):
    tiled = np.tile(np.array(values, dtype=float), copies)
    assert stable_order(tiled).tolist() == np.argsort(tiled, kind="stable").tolist()
