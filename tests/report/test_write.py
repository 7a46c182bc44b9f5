import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simstudy.report.figures import gallery
from simstudy.report.figures.boxes import Box, box_plots
from simstudy.report.figures.shown import MOST_LINES, limits, shown_blocks
from simstudy.report.layout import lines_of
from simstudy.report.measures import assess
from simstudy.report.write import REPORT_NAMES, write_report
from simstudy.study.results import Results, Truth
from tests.report.made_up import like_the_paper, line_of, one_line, study_of
from tests.support import command

pytestmark = pytest.mark.filterwarnings("error")
PUBLISHED = ({"scenario": "main", "estimator": "ols", "rmse": "0.2"},)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def test_a_report_is_the_same_bytes_every_time(tmp_path):
    study = like_the_paper(30, grid={"n": [100, 200]}, scenarios=["d2"], published=PUBLISHED)
    write_report([study], tmp_path / "first")
    write_report([study], tmp_path / "second")
    written = files(tmp_path / "first")
    assert written == files(tmp_path / "second")
    assert {name.split("/")[0] for name in written} == set(REPORT_NAMES) - {
        "asmd.csv",
        "interactions.csv",
    }
    for name in ("estimates", "overlap", "accuracy", "intervals", "zip", "grid-d2"):
        assert written[f"figures/{name}.png"].startswith(b"\x89PNG")
        assert b"Date" not in written[f"figures/{name}.pdf"]
    assert b"the fit did not converge" in written["report.html"]
    assert not written["summary.csv"].startswith(b"study")


def test_figures_are_drawn_again_only_when_they_are_missing_or_out_of_date(tmp_path, monkeypatch):
    calls, draw = [], gallery.study_drawings

    def first_only(studies):
        calls.append(1)
        return [next(draw(studies))]

    monkeypatch.setattr(gallery, "study_drawings", first_only)
    write_report([one_line([1, 2])], tmp_path)
    write_report([one_line([1, 2], timings={"run": 3.0})], tmp_path)
    assert len(calls) == 1
    (tmp_path / "figures/estimates.pdf").unlink()
    write_report([one_line([1, 2])], tmp_path)
    write_report([one_line([1, 3])], tmp_path)
    assert len(calls) == 3
    write_report([one_line([1, 3])], tmp_path, figures=False)
    assert (tmp_path / "figures/estimates.pdf").exists()
    assert "<img" in (tmp_path / "report.html").read_text()


def test_only_our_own_stale_files_are_removed(tmp_path):
    write_report([one_line([np.nan], published=PUBLISHED)], tmp_path)
    theirs = {"figures/mine.png", "published.csv"}
    for name in theirs:
        (tmp_path / name).write_text("mine")
    write_report([one_line([1, 2])], tmp_path, figures=False)
    ours = {"summary.csv", "comparisons.csv", "tables.md", "tables.tex", "report.html"}
    assert set(files(tmp_path)) == ours | theirs
    assert "<img" not in (tmp_path / "report.html").read_text()


def test_several_studies_share_files(tmp_path):
    grid = like_the_paper(3, grid={"n": [100, 200]}, scenarios=["a"], name="second")
    write_report([one_line([1, 2], published=PUBLISHED), grid], tmp_path, figures=False)
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert list(summary)[:4] == ["study", "n", "scenario", "estimator"]
    assert list(summary["study"]) == ["toy"] + ["second"] * 10
    assert list(pd.read_csv(tmp_path / "published_comparison.csv")["study"]) == ["toy"]


def test_awkward_results_are_reported_without_warnings(tmp_path):
    lines = [
        (line_of("constant"), [1, 1, 1], [0, 0, 0]),
        (line_of("exploding"), [1e200, -1e200, 1], [1e200, 1, np.inf]),
        (line_of("failing"), [np.nan] * 3, [np.nan] * 3),
        (line_of("no_se"), [1, 2, 3], [np.nan] * 3),
        (line_of("once"), [2], [1]),
        (line_of("not_run"), [], []),
    ]
    published = tuple({"estimator": line.estimator, "variance": "1.0"} for line, _, _ in lines)
    study = study_of(lines, Truth(value=0), published=published)
    write_report([study], tmp_path / "awkward")
    write_report([Results(study.manifest, study.replicates[:0])], tmp_path / "empty")
    assert list(pd.read_csv(tmp_path / "awkward/summary.csv")["replications"]) == [3, 3, 0, 3, 1, 0]


def test_a_large_grid_is_drawn_in_whole_cells():
    manifest = like_the_paper(1, grid={"n": range(100, 120)}, scenarios=["a"]).manifest
    assert lines_of(shown_blocks(manifest)) == list(range(MOST_LINES // 5 * 5))


def test_box_plots_share_a_scale_and_count_what_lies_beyond_it():
    study = like_the_paper(40, scenarios=["d1", "d2"])
    study.replicates.loc[0, "estimate"] = 1e6
    first, second = box_plots([assess(study)]).axes
    assert first.get_xlim() == second.get_xlim()
    assert first.get_xlim()[1] < 2
    assert "1▸" in [text.get_text() for text in first.texts]
    assert set(first.lines[-1].get_xdata()) == {0.4}


@pytest.mark.parametrize("ratio", ["odds", "hazard"])
def test_box_plots_name_a_long_estimand_in_full(ratio):
    estimand = f"log {ratio} ratio in the treated"
    lines = [(line_of(scenario=name, estimand=estimand), [0.9, 1.1], [0.2, 0.2]) for name in "ab"]
    figure = box_plots([assess(study_of(lines, Truth(value=1.0)))])
    texts = [text.get_text().replace("\n", " ") for text in figure.texts]
    assert texts.count(f"Estimated {estimand}") == 2


def test_whiskers_end_at_the_last_value_within_reach():
    assert list(Box("", 0, np.array([-9.0, 1, 2, 3, 4, 5, 20])).whiskers) == [1, 5]


@given(st.lists(st.floats(-1e100, 1e100) | st.just(np.nan)), st.floats(-100, 100))
def test_an_axis_has_width_and_holds_its_reference(values, reference):
    low, high = limits(np.array(values), including=[reference])
    assert low <= reference <= high
    assert low < high


@pytest.mark.parametrize("count", [1, 2])
def test_a_report_takes_a_title(tmp_path, count):
    source, out = tmp_path / "theirs.csv", tmp_path / "out"
    source.write_text("estimator,estimate,truth\nols,1,1\nols,2,1\n")
    sources = [str(source)] * count
    ran = command("report", *sources, "--out", str(out), "--title", "Q & g", "--no-figures")
    assert ran.stdout.startswith("Q & g\n")
    assert (out / "tables.md").read_text("utf-8").startswith("## Q &amp; g\n")
    assert "<h1>Q &amp; g</h1>" in (out / "report.html").read_text("utf-8")
