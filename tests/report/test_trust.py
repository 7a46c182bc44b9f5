"""The ranking of a plasmode that rests on a real outcome."""

import numpy as np
import pandas as pd

from simstudy.report.measures import assess
from simstudy.report.trust import judged
from simstudy.study.results import Line, Manifest, Results, Truth

REPLICATIONS = 400


def study_of(estimators):
    """Each estimator is its errors and the SE that it claims."""
    lines = [Line(scenario="main", estimator=name, label=name) for name in estimators]
    manifest = Manifest(
        name="s", title="s", lines=lines, truths={"": Truth(value=0)}, replications=REPLICATIONS
    )
    frames = [
        pd.DataFrame({"scenario": "main", "estimator": name, "estimate": errors, "se": se}).assign(
            replication=np.arange(REPLICATIONS) + 1,
            ci_low=errors - 1.96 * se,
            ci_high=errors + 1.96 * se,
            status=np.where(np.isnan(errors), "failed", "ok"),
            message="",
        )
        for name, (errors, se) in sorted(estimators.items())
    ]
    return assess(Results(manifest, pd.concat(frames, ignore_index=True)))


def test_a_small_rmse_does_not_excuse_bias_poor_coverage_or_failure():
    noise = np.random.default_rng(1).normal(size=REPLICATIONS)
    estimators = {
        "biased": (0.3 * noise + 0.4, 1),
        "overconfident": (0.6 * noise, 0.3),
        "fragile": (np.where(np.arange(REPLICATIONS) % 2, 0.8 * noise, np.nan), 1),
        "wide": (1.5 * noise, 1.5),
        "twin": (1.001 * noise[::-1], 1),
        "sound": (noise, 1),
    }
    found = judged(study_of(estimators), range(len(estimators)))
    assert [(list(estimators)[each.line], each.faults) for each in found] == [
        ("sound", ()),
        ("twin", ()),
        ("wide", ()),
        ("biased", ("biased",)),
        ("overconfident", ("undercovers",)),
        ("fragile", ("fails",)),
    ]
    assert [each.near_best for each in found[:3]] == [True, True, False]
