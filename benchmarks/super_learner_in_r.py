"""Regression in scenario (d2) of DGP 3, by R's super learner and by ours, on the same data sets.

Each member is also used alone, to show which of them makes the two differ.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import simstudy
from benchmarks.measure import header, row, run_r
from simstudy.api.options import Choices
from simstudy.api.trials import sample
from simstudy.study.plan import plan

REPLICATIONS = 150
TRUTH = 0.4
MEMBERS = ("ols", "ols_interactions", "polymars")
OUR_MODEL_FOR = {
    "super_learner": "super_learner",
    **{member: member for member in MEMBERS},
    "polymars_unweighted": "polymars",
}


def r_estimates(folder: Path) -> pd.DataFrame:
    """A row for each replication and a column for each model; empty without R."""
    (cell,) = plan(Choices("dgp3").load()).cells
    data_sets = [sample(cell, r).assign(replication=r) for r in range(1, REPLICATIONS + 1)]
    pd.concat(data_sets).to_csv(folder / "data.csv", index=False)
    lines = run_r("super_learner_in_r.R", "SuperLearner polspline", folder / "data.csv")
    long = pd.DataFrame(lines, columns=["replication", "model", "estimate"])
    long = long.astype({"replication": int, "estimate": float})
    return long.pivot(index="replication", columns="model", values="estimate")


def our_estimates(folder: Path, model: str) -> pd.Series:
    alone = {"models.q_stack": {"learner": model, "per_arm": True}} if model in MEMBERS else {}
    study = simstudy.run(
        "dgp3",
        replications=REPLICATIONS,
        scenarios="d2",
        estimators="regression",
        overrides={"scenarios.d2.estimators.0.bootstrap": 0, **alone},
        jobs=1,
        out=folder / model,
        figures=False,
    )
    return study.replicates.set_index("replication")["estimate"]


def compare(theirs: pd.Series, ours: pd.Series, digits: int) -> list[str]:
    """Two means, and their difference with its paired Monte Carlo SE."""
    difference = theirs - ours
    se = difference.std(skipna=False) / np.sqrt(len(difference))
    means = [f"{values.mean(skipna=False):z.{digits}f}" for values in (theirs, ours, difference)]
    return [*means[:2], f"{means[2]} ({se:.{digits}f})"]


def relative_errors(estimates: pd.Series) -> pd.Series:
    return 100 * (estimates - TRUTH) / TRUTH


def squared_deviations(estimates: pd.Series) -> pd.Series:
    """Scaled so that their mean is the sample variance."""
    return (estimates - estimates.mean()) ** 2 * len(estimates) / (len(estimates) - 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        theirs = r_estimates(Path(folder))
        if theirs.empty:
            return
        ours = {model: our_estimates(Path(folder), model) for model in ("super_learner", *MEMBERS)}
    header(
        f"Regression on {REPLICATIONS} data sets of DGP 3, with paired Monte Carlo SEs",
        *("model in each arm", "bias in R (%)", "ours", "difference (SE)"),
        *("variance in R", "ours", "difference (SE)"),
    )
    for r_model, our_model in OUR_MODEL_FOR.items():
        pair = theirs[r_model], ours[our_model]
        bias = compare(*map(relative_errors, pair), digits=1)
        variance = compare(*map(squared_deviations, pair), digits=3)
        row(r_model, *bias, *variance)


if __name__ == "__main__":
    main()
