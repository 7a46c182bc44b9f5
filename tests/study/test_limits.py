"""Sizes that are refused before anything runs."""

import pytest

from simstudy.core.errors import InputError
from tests.support import STUDY


def test_a_replicate_beyond_the_jobs_memory(run, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    with pytest.raises(InputError, match=r"may use 0\.1 GB"):
        run(overrides={"n": 1_000_000})


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{learner: ols}", "{learner: ols, formula: .^2}"),
        ("{learner: logistic}", "{learner: super_learner, library: {learner: glm, formula: .*.}}"),
        ("iptw]", "{method: wls, terms: .^3}]"),
    ],
)
def test_a_model_of_too_many_terms(run, old, new):
    columns = "".join(f"    W{number}: {{distribution: normal}}\n" for number in range(3, 102))
    wide = STUDY.replace("    A:", f"{columns}    A:").replace("[W1, W2]", "['W*']")
    with pytest.raises(InputError, match=r"study\.yaml:\d+: .*over 5,000 terms"):
        run(wide.replace(old, new))
