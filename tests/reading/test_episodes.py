"""Episodes and start-stop rows, against a day-by-day twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.core.errors import InputError
from simstudy.reading.episodes import build_episodes, start_stop
from simstudy.reading.prescriptions import Prescriptions


def episodes_of(prescriptions, **options):
    patients, days = np.array(prescriptions, dtype=np.intp).reshape(-1, 2).T
    return build_episodes(patients, days.astype(float), **options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(3, -5, 85), (7, 10, 189), (7, 189, 279)]),
        ({"supply": 30}, [(3, -5, 25), (7, 10, 129), (7, 189, 219)]),
        ({"gap": 91}, [(3, -5, 86), (7, 10, 280)]),
        ({"ever": True}, [(3, -5, np.inf), (7, 10, np.inf)]),
    ],
)
def test_prescriptions_less_than_the_gap_apart_are_one_episode(options, expected):
    found = episodes_of([(7, 189), (7, 10), (3, -5), (7, 99), (7, 10)], **options)
    assert list(zip(found.ids, found.begin, found.end, strict=True)) == expected


def exposed_on(day, days, gap, supply, ever):
    before, after = [d for d in days if d < max(day, 1)], [d for d in days if d >= max(day, 1)]
    if not before:
        return False
    return ever or day <= max(before) + supply or min(after, default=np.inf) - max(before) < gap


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(-10, 30)), max_size=20),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 25)), max_size=8),
    st.lists(st.integers(1, 8), min_size=2, max_size=2).map(sorted),
    st.booleans(),
)
def test_rows_agree_with_a_day_by_day_twin(prescriptions, followed, lengths, ever):
    supply, gap = lengths
    ids, time = np.array(followed, dtype=np.intp).reshape(-1, 2).T
    episodes = episodes_of(prescriptions, gap=gap, supply=supply, ever=ever)
    split = start_stop(episodes, ids, time.astype(float))
    assert (split.start < split.stop).all()
    ours = [
        (row, day, exposed, final and day == stop)
        for row, start, stop, exposed, final in zip(*vars(split).values(), strict=True)
        for day in range(int(start) + 1, int(stop) + 1)
    ]
    everyone_has_day_0 = (time == 0).any()
    days = {patient: [day for who, day in prescriptions if who == patient] for patient in ids}
    assert ours == [
        (row, day, exposed_on(day, days[patient], gap, supply, ever), day == end)
        for row, (patient, end) in enumerate(followed)
        for day in range(0 if everyone_has_day_0 else 1, end + 1)
    ]


@pytest.mark.parametrize("options", [{"gap": 0}, {"supply": 0}, {"supply": 91}, {"gap": np.nan}])
def test_impossible_lengths_are_refused(options):
    with pytest.raises(
        ValueError, match=r"\A1 validation error for Prescriptions\s+(gap|supply|.*the supply)"
    ):
        Prescriptions.model_validate(options, context={})


def test_undated_prescriptions_are_counted():
    with pytest.raises(InputError, match="1 of the prescriptions"):
        build_episodes(np.arange(2), np.array([1, np.nan]))
