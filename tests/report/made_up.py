"""Studies with made-up estimates, so that reports are tested without fitting anything."""

import io
import itertools

import numpy as np
import pandas as pd
from rich.console import Console

from simstudy.diagnostics.replicates import Diagnosed
from simstudy.report.segments import Z_95
from simstudy.report.terminal import print_tables
from simstudy.study.results import Line, Manifest, Results, Truth

LABELS = {
    "regression": "OLS",
    "iptw": "IPTW",
    "matching": "PS matching",
    "wls": "WLS",
    "tmle": "TMLE",
    "bcm": "BCM",
}
SCENARIOS = {
    "a": "Q and g correct",
    "b": "Q correct, g misspecified",
    "c": "Q misspecified, g correct",
    "d1": "Q and g misspecified",
    "d2": "Q and g machine learning",
}
TRUNCATION = "Truncation of g to [0.025, 0.975]"


def study_of(lines, truth, **fields):
    """`lines` pairs each `Line` with its estimates and SEs. NaN for an estimate is a failure."""
    sizes = [len(estimates) for _, estimates, _ in lines]
    keys = [{**n.cell, "scenario": n.scenario, "estimator": n.estimator} for n, _, _ in lines]
    frame = pd.DataFrame(keys).iloc[np.repeat(np.arange(len(lines)), sizes)].reset_index(drop=True)
    estimate, se = (np.concatenate([line[k] for line in lines]).astype(float) for k in (1, 2))
    frame = frame.assign(
        replication=np.concatenate([np.arange(size) + 1 for size in sizes]),
        estimate=estimate,
        se=se,
        ci_low=estimate - Z_95 * se,
        ci_high=estimate + Z_95 * se,
        status=np.where(np.isnan(estimate), "failed", "ok"),
        message=np.where(np.isnan(estimate), "the fit did not converge", ""),
    )
    defaults = {"name": "toy", "title": "A toy study", "replications": max(sizes)}
    manifest = Manifest(
        lines=tuple(line for line, _, _ in lines), **{"truths": {"t": truth}, **defaults, **fields}
    )
    keys = [*manifest.grid_keys, "scenario", "estimator"]
    frame = frame.sort_values(keys, kind="stable", key=lambda column: column.astype(str))
    return Results(manifest, frame.reset_index(drop=True))


def line_of(estimator="ols", **fields):
    defaults = {"scenario": "main", "label": estimator, "estimand": "ATE", "truth_key": "t"}
    return Line(estimator=estimator, **defaults | fields)


def one_line(estimates, ses=None, *, truth=1.0, truth_mcse=0.0, **fields):
    ses = [0.2] * len(estimates) if ses is None else ses
    return study_of([(line_of(), estimates, ses)], Truth(value=truth, mcse=truth_mcse), **fields)


def diagnosed(lines):
    """`lines` gives each `Line`, its RMSE, and its one covariate's ASMD after adjustment."""
    made = [(line, [1 - rmse, 1 + rmse], [0.2, 0.2]) for line, rmse, _ in lines]
    study = study_of(made, Truth(value=1.0))
    same = {"briers": {}, "settings": {}, "score": None, "learner": None}
    found = {
        line.key: Diagnosed(covariates=("x",), before=(0.3,), after=(asmd,), **same)
        for line, _, asmd in lines
    }
    return Results(study.manifest, study.replicates, diagnostics=found)


def like_the_paper(replications=50, *, scale=1.0, grid=None, scenarios=SCENARIOS, **fields):
    """35 lines a grid cell, with heavy tails for IPTW and some failures for BCM in (d2)."""
    rng = np.random.default_rng(1)
    grid = grid or {}
    lines = []
    for values in itertools.product(*grid.values()):
        cell = dict(zip(grid, values, strict=True))
        shared = rng.normal(size=replications)
        for line in _paper_lines(cell, scenarios):
            rank = list(LABELS).index(line.estimator.removesuffix("_cut").replace("crude", "wls"))
            sd = (0.07 + 0.015 * rank) * (1000 / cell.get("n", 1000)) ** 0.5
            noise = rng.standard_t(1.8 if line.estimator == "iptw" else 30, replications)
            bias = {"d1": -0.4 + 0.04 * rank, "d2": 0.1 - 0.03 * rank}.get(line.scenario, 0)
            estimates = 0.4 + bias * cell.get("k", 1) + sd * (0.8 * shared + 0.6 * noise)
            if (line.scenario, line.estimator) == ("d2", "bcm"):
                estimates[2::20] = np.nan
            lines.append((line, scale * estimates, scale * sd * rng.gamma(50, 0.02, replications)))
    g = np.linspace(0.01, 0.99, 50)
    shapes = (g * (1 - g) ** 4 + 0.004 * (1 - g), g**2 * (1 - g) ** 3 + 0.05 * g**40)
    density = tuple(tuple(shape / shape.mean()) for shape in shapes)
    truth = Truth(value=0.4 * scale, crude=1.16 * scale, g_density=density)
    return study_of(lines, truth, **{"scenario_titles": SCENARIOS} | fields)


def _paper_lines(cell, scenarios):
    absent = {"a": "wls", "b": "wls", "d2": "matching"}
    for scenario in scenarios:
        where = {
            "cell": cell,
            "scenario": scenario,
            "estimand": cell.get("estimand", "ate").upper(),
        }
        for name, label in LABELS.items():
            if name != absent.get(scenario):
                models = " (Q SL, g boosted CART)" if scenario == "d2" else ""
                yield line_of(
                    name, label=label + models, description=f"{label}, robust SE.", **where
                )
        if scenario in ("d1", "d2"):
            for name in ("iptw", "wls", "tmle"):
                yield line_of(f"{name}_cut", label=LABELS[name], table=TRUNCATION, **where)
            yield line_of("crude", table="none", **where)


def printed(*studies, width=80):
    file = io.StringIO()
    print_tables(studies, Console(file=file, width=width))
    return file.getvalue()
