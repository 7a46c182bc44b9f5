"""An error names those of the grid's values that it depends on, and no others."""

import pytest

from simstudy.config.load import load
from simstudy.core.errors import InputError
from simstudy.study.plan import plan
from simstudy.study.runner import truths_of
from tests.support import STUDY

SOLVED = "{k: 1, b: {solve: mean(A) == 0.5 + k/4}}"


@pytest.mark.parametrize(
    ("changes", "ending"),
    [
        ({"[W1, W2]": "[W1, W3]"}, "Choose from: W1, W2, A, Y."),
        ({"ols": "boosting"}, "Name another learner."),
        ({"[100, 200]": "[100, 0]"}, "(With n = 0.)"),
        ({"mean: 0, sd: 1": "mean: 0, sd: 2 - k"}, "(With k = 3.)"),
        ({"mean: 0, sd: 1": "mean: 0, sd: 2 - k*W1"}, "(With k = 3.)"),
        ({"-0.5 + k*": "-300*(k - 1) + k*"}, "no one is treated. Change its p. (With k = 3.)"),
        ({"{k: 1}": SOLVED, "-0.5 + k*": "b + k*"}, "(With k = 3.)"),
    ],
)
def test_the_ending(tmp_path, changes, ending):
    text = STUDY + "grid: {n: [100, 200], k: [1, 3]}\n"
    for old, new in changes.items():
        text = text.replace(old, new)
    (tmp_path / "study.yaml").write_text(text)
    with pytest.raises(InputError) as raised:
        truths_of(plan(load(tmp_path / "study.yaml")), 1)
    assert str(raised.value).endswith(ending)
