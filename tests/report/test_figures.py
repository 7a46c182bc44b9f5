import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from simstudy.report.figures.asmd import asmd_drawings
from simstudy.report.figures.boxes import box_plots
from simstudy.report.figures.gallery import study_drawings
from simstudy.report.figures.grid import grid_plot
from simstudy.report.figures.overlap import overlap_plots, true_overlaps
from simstudy.report.figures.ticks import ratio_ticks
from simstudy.report.measures import assess
from simstudy.report.segments import Z_95
from tests.report.made_up import diagnosed, like_the_paper, line_of
from tests.test_docs import follow

pytestmark = pytest.mark.filterwarnings("error")


def over(**grid):
    return assess(like_the_paper(6, grid=grid, scenarios=["a"]))


def test_a_long_title_is_wrapped_and_stays_on_the_figure():
    title = " ".join(["WHICH MODEL WORKS WHEN WOMEN HAVE MAMMOGRAMS"] * 3)
    studies = [assess(like_the_paper(3, scenarios=["a"], title=title))] * 2
    overlaps = true_overlaps([study.manifest for study in studies])
    for figure in (box_plots(studies), overlap_plots(overlaps)):
        renderer = FigureCanvasAgg(figure).get_renderer()
        titles = [text for text in figure.texts if text.get_text().replace("\n", " ") == title]
        left, right = (text.get_window_extent(renderer) for text in titles)
        assert left.x1 < right.x0
        assert figure.bbox.contains(right.x1, right.y1)


def test_a_grid_has_room_for_its_error_bars():
    study = over(n=[100, 1000])
    low, high = grid_plot(study, "a", ["bias"]).axes[0].get_ylim()
    bias, margin = study.column("bias"), Z_95 * study.column("bias_mcse")
    assert low < min(bias - margin)
    assert max(bias + margin) < high


@pytest.mark.parametrize(
    ("values", "linked"),
    [([1, 2, 4], True), ([4, 2, 1], True), ([2, 4, 1], False), (["low", "high"], False)],
)
def test_only_numbers_in_order_are_joined_by_lines(values, linked):
    axes = grid_plot(over(n=[100, 200], overlap=values), "a", ["bias"]).axes[0]
    assert (axes.lines[0].get_linestyle() != "None") == linked


def test_each_estimand_of_a_grid_has_its_own_figures():
    drawn = {d.name: d.figure for d in study_drawings([over(n=[9, 99], estimand=["ate", "att"])])}
    assert {"accuracy-ate", "accuracy-att", "grid-a-ate", "grid-a-att"} <= set(drawn)
    assert not {"accuracy", "grid-a"} & set(drawn)
    assert drawn["grid-a-att"].texts[0].get_text().startswith("ATT; ")
    assert np.size(drawn["grid-a-att"].axes[0].lines[0].get_xdata()) == 2


def test_estimators_with_the_same_balance_share_a_panel():
    after = {"iptw": 0.02, "matching": 0.05, "tmle": 0.02}
    study = diagnosed([(line_of(name, key=name), 0.1, asmd) for name, asmd in after.items()])
    (drawing,) = asmd_drawings(assess(study))
    assert [text.get_text() for text in drawing.figure.texts] == ["iptw, tmle", "matching"]


def test_the_documented_figure_can_be_drawn(tmp_path, monkeypatch):
    follow("reports.md", tmp_path, monkeypatch)
    assert (tmp_path / "figure4.pdf").is_file()


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ((0.45, 1.35), {0.6, 0.8, 1, 1.2}),
        ((0.15, 6), {0.2, 0.5, 1, 2, 5}),
        ((0.005, 300), {0.01, 0.1, 1, 10, 100}),
    ],
)
def test_the_ticks_of_a_ratio_are_round(ends, expected):
    axes = Figure().add_subplot()
    ratio_ticks(axes, *np.log(ends))
    assert {float(label.get_text()) for label in axes.get_xticklabels()} == expected
