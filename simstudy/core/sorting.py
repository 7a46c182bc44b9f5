"""Sorting that gives the same order on every machine."""

from simstudy.core.data import Floats, Ints


def stable_order(values: Floats) -> Ints:
    """The positions that sort the values, with ties in their given order.

    numpy's stable sort takes several times as long as its default, so is kept for ties.
    """
    order = values.argsort()
    ordered = values[order]
    return order if (ordered[:-1] < ordered[1:]).all() else values.argsort(kind="stable")
