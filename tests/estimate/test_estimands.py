"""An analysis with several estimands, and the reasons that stand beside doubtful numbers."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from simstudy.report.estimation.figures import forest_plot
from simstudy.report.estimation.tables import headline_tables, result_tables
from tests.estimate.cohorts import NUMBERS, analysed, cohort, numbers, scenario

ESTIMANDS = ("ate", "att", "risk_ratio")


@pytest.fixture
def mixed(monkeypatch):
    """The requests of three analyses, in one."""
    api = import_module("simstudy.api.estimate")
    resolve = api.resolve

    def all_three(question):
        entries = [
            replace(entry, keys={"estimand": name})
            for name in ESTIMANDS
            for entry in resolve(
                replace(question, settings=question.settings | {"estimand": name})
            ).entries
        ]
        return replace(resolve(question), entries=entries)

    with monkeypatch.context() as patch:
        patch.setattr(api, "resolve", all_three)
        return analysed(cohort(binary=True), estimators=["iptw", "tmle"])


def test_each_estimand_has_its_own_rows_table_and_scale(mixed):
    estimates, tables = mixed.estimates, result_tables(mixed)
    assert list(estimates)[:3] == ["estimand", "scenario", "estimator"]
    for name in ESTIMANDS:
        alone = numbers(cohort(binary=True), estimators=["iptw", "tmle"], estimand=name)
        np.testing.assert_allclose(estimates[estimates["estimand"] == name][NUMBERS], alone)
    assert [table.title for table in tables] == ["ATE: A on Y", "ATT: A on Y", "Risk ratio: A on Y"]
    assert [table.columns[2].header for table in tables] == ["SE", "SE", "SE of log"]
    values = estimates["estimate"].to_numpy()
    for lines, expected in (([0, 1], values[:2]), ([4, 5], np.log(values[4:]))):
        assert forest_plot(mixed, lines, tuple(("",) for _ in lines)).axes[0].lines[
            -1
        ].get_xdata() == pytest.approx(expected)


def test_an_estimators_weights_for_two_estimands_have_two_names(mixed):
    assert list(mixed.balance["weighting"].unique()) == ["unadjusted", "iptw (ATE)", "iptw (ATT)"]


def test_matching_for_the_treated_is_not_under_the_title_of_everyone(tmp_path):
    matching = {"method": "greedy_matching", "matches": 1}
    methods = scenario("iptw", matching, "tmle")
    found = analysed(cohort(binary=True), estimand="risk_ratio", scenarios=methods, out=tmp_path)
    assert {table.title: len(table.body) for table in result_tables(found)} == {
        "Risk ratio: A on Y": 2,
        "Risk ratio in the treated: A on Y": 1,
    }
    forests = {path.stem for path in tmp_path.glob("figures/forest*.png")}
    assert forests == {"forest-risk_ratio", "forest-risk_ratio_in_the_treated"}
    assert set(pd.read_csv(tmp_path / "estimates.csv")["estimand"]) == {"risk_ratio"}


@pytest.mark.parametrize("status", ["failed", "flagged"])
def test_a_doubtful_result_has_its_reason_in_its_own_row(status, tmp_path):
    frame = cohort(binary=True)
    separated = {"failed": {"A": frame["W2"] > 0}, "flagged": {"Y": frame["Y"] * frame["W1"]}}
    found = analysed(
        frame.assign(**separated[status]), estimators="tmle", out=tmp_path, figures=False
    )
    assert found.estimates["status"][0] == status
    (row,) = headline_tables(found)[0].body
    assert status in " ".join(row).lower()
    assert row[-1].endswith(reason := found.estimates["message"][0])
    for name in ("tables.md", "tables.tex", "report.html"):
        lines = (tmp_path / name).read_text("utf-8").splitlines()
        assert any("TMLE" in line and reason[:20] in line for line in lines)
