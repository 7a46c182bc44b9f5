"""Studies with several estimands, and with another confidence level."""

import numpy as np
import pytest

import simstudy
from simstudy.report.comparisons import compare
from simstudy.report.figures.boxes import box_plots
from simstudy.report.figures.gallery import study_drawings
from simstudy.report.figures.lollipops import lollipop_plots
from simstudy.report.measures import assess, summary_of
from simstudy.report.study_tables import paper_tables
from simstudy.report.table import Heading
from simstudy.study.results import Truth
from tests.report.made_up import line_of, one_line, study_of

PRICED = {"estimand": "net_benefit", "threshold": 20000}
TARGETS = [
    ("ATE", {"estimand": "ate", "subgroup": "all"}, ["iptw", "tmle"]),
    ("ATE", {"estimand": "ate", "subgroup": "sex = f"}, ["iptw", "tmle"]),
    ("net benefit", PRICED | {"comparison": "drug vs placebo"}, ["iptw"]),
    (
        "log risk ratio in the treated",
        {"estimand": "risk_ratio", "population": "treated", "at": 5},
        ["iptw", "tmle"],
    ),
]


def made(lines, **fields):
    rng = np.random.default_rng(0)
    rows = [(line, rng.normal(at, 0.01, 4), [0.2] * 4) for at, line in enumerate(lines)]
    return assess(study_of(rows, Truth(value=1.0), **fields))


def mixed():
    return made(
        [
            line_of(name, estimand=label, cell=cell)
            for label, cell, names in TARGETS
            for name in names
        ]
    )


def headings(study):
    return [row.text for row in paper_tables([study])[0].rows if isinstance(row, Heading)]


def test_each_estimand_has_a_heading_in_words():
    assert headings(mixed()) == [
        "ATE, whole sample",
        "ATE, sex = f",
        "net benefit, threshold = 20000, drug vs placebo",
        "log risk ratio in the treated, at time 5",
    ]


def test_the_keys_are_columns_that_a_line_may_lack():
    summary = summary_of(mixed())
    assert list(summary)[:7] == [
        "estimand",
        "subgroup",
        "threshold",
        "comparison",
        "population",
        "at",
        "scenario",
    ]
    assert list(summary["estimand"].unique()) == ["ate", "net_benefit", "risk_ratio"]
    assert list(summary["threshold"].notna()) == [False] * 4 + [True] + [False] * 2
    assert list(summary["mean_estimate"].round()) == list(range(7))
    assert list(compare(mixed())["bias_difference"].round()) == [1, 1, 1]


def test_the_keys_are_no_axes_of_a_grid():
    names = [drawing.name for drawing in study_drawings([mixed()])]
    assert sum(name.startswith("accuracy-") for name in names) == len(TARGETS)
    assert not any(name.startswith("grid") for name in names)


def test_a_parameter_called_threshold_is_an_axis():
    lines = [line_of(cell={"threshold": value}) for value in (1, 2)]
    study = made(lines, config={"grid": {"threshold": [1, 2]}})
    assert "grid-main" in [drawing.name for drawing in study_drawings([study])]


def test_estimands_with_no_key_to_part_them_share_no_heading_axis_or_comparison():
    labels = {"iptw": "ATE", "greedy": "ATT", "tmle": "ATE"}
    study = made([line_of(name, estimand=label) for name, label in labels.items()])
    assert headings(study) == ["ATE", "ATT"]
    assert [row[0] for row in paper_tables([study])[0].body] == ["iptw", "tmle", "greedy"]
    assert [len(axes.lines[-1].get_xdata()) // 2 for axes in box_plots([study]).axes] == [2, 1]
    assert compare(study)[["estimator", "reference"]].to_numpy().tolist() == [["tmle", "iptw"]]


def test_a_grid_over_estimands_has_their_spelling_in_files_and_their_labels_in_tables(tmp_path):
    config = {
        "generate": {
            "n": 100,
            "variables": {
                "A": {"distribution": "bernoulli", "p": 0.5},
                "Y": {"distribution": "normal", "mean": "A"},
            },
        },
        "treatment": "A",
        "outcome": "Y",
        "covariates": [],
        "grid": {"estimand": ["ate", "att"]},
        "scenarios": {"main": {"estimators": ["crude"]}},
    }
    study = simstudy.run(config, replications=2, out=tmp_path, jobs=1, figures=False)
    assert (
        list(study.summary["estimand"])
        == list(study.replicates["estimand"].unique())
        == ["ate", "att"]
    )
    assert "| **ATT** |" in (tmp_path / "tables.md").read_text("utf-8")


def test_coverage_is_named_and_judged_by_the_level():
    study = assess(one_line([0.9, 1.0, 1.6], level=0.9))
    assert "90% CI coverage (%)" in [column.header for column in paper_tables([study])[0].columns]
    guide = lollipop_plots(study, ["coverage_pct"]).axes[0].lines[0]
    assert guide.get_xdata()[0] == pytest.approx(90)
