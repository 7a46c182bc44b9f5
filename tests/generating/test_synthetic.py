"""The stand-in cohort has the properties that it claims."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.api.synthetic import write_synthetic
from simstudy.core.seeds import Seed
from simstudy.generating.synthetic import LABEL, Synthetic, _events, stand_in
from simstudy.reading.cohort import load
from simstudy.reading.data_file import DataFile


def test_shares_sparsity_and_correlation():
    made = stand_in(Synthetic(rows=100_000, covariates=30, negative_controls=2))
    cohort, x = made.cohort, made.cohort.filter(regex="^x")
    assert cohort.treated.mean() == pytest.approx(0.26, abs=0.005)
    assert cohort.event.mean() == pytest.approx(0.0075, abs=0.001)
    assert x.mean().between(0.004, 0.31).all()
    assert np.corrcoef(x.T)[np.triu_indices(30, 1)].mean() > 0.02
    assert set(made.prescriptions.patient) == set(cohort.patient[cohort.treated == 1])


def test_the_hazard_is_half_as_high_again_while_exposed():
    n = 400_000
    time, event = _events(np.zeros(n), 0.3, np.full(n, 900), Seed("test"), (300, 300))
    rates = [
        event[(time > start) & (time <= start + 300)].sum() / np.clip(time - start, 0, 300).sum()
        for start in (0, 300, 600)
    ]
    assert np.array(rates) / rates[0] == pytest.approx([1, 1.5, 1], rel=0.03)


@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_written_cohort_is_the_same_cohort(tmp_path, as_parquet):
    sizes = {"rows": 300, "covariates": 4, "negative_controls": 1}
    file, _ = write_synthetic(tmp_path, as_parquet=as_parquet, **sizes)
    direct = load(DataFile(), None, stand_in(Synthetic(**sizes)).cohort)
    assert load(DataFile(file=file), None).digest == direct.digest


def test_a_study_of_it_is_labelled(tmp_path):
    changes = {"data.synthetic.rows": 2000, "generate.n": 2000, "truth.draws": 10_000}
    changes |= {"generate.plasmode.outcome.rate": 0.2, "title": "Untitled"}
    simstudy.run(
        "plasmode", replications=2, estimators="reference", overrides=changes, jobs=1, out=tmp_path
    )
    for name in ("tables.md", "tables.tex", "report.html"):
        assert LABEL in (tmp_path / name).read_text("utf-8")
    for name in ("summary.csv", "replicates.csv", "asmd.csv"):
        assert set(pd.read_csv(tmp_path / name)["cohort"]) == {"synthetic"}
    assert {"asmd.png", "asmd_scores.png"} <= {path.name for path in tmp_path.glob("figures/*")}
