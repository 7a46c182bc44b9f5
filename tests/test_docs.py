"""Follow the manual as a reader would, in an empty folder."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from tests.support import output_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def follow(page, folder, monkeypatch):
    """Save each block that starts with a file's name, and run the other `sh` and `python` ones.

    The commands draw no figures, which have tests of their own.
    """
    monkeypatch.chdir(folder)
    names, steps = {}, 0
    for language, text in re.findall(
        r"(?ms)^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8")
    ):
        if named := re.match(r"# (\S+\.(?:py|yaml))\n", text):
            (folder / named[1]).write_text(text, "utf-8")
        elif language == "python":
            exec(text, names)
            steps += 1
        elif language == "sh":
            for line in text.replace("\\\n", "").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                assert program == "simstudy"
                draws = arguments[0] in ("run", "estimate", "report", "merge")
                output_of(*arguments, *(["--no-figures"] if draws else []))
                steps += 1
    assert steps
    return names


def test_the_readmes_table_is_that_of_its_study(tmp_path, monkeypatch):
    follow("../README.md", tmp_path, monkeypatch)
    table = (tmp_path / "results" / "age" / "tables.md").read_text("utf-8")
    rows = re.findall(r"(?m)^\| (?:Regression|IPTW|TMLE) .*", table)
    assert len(rows) == 3
    assert "\n".join(rows) in (ROOT / "README.md").read_text("utf-8")


def test_tutorial(tmp_path, monkeypatch):
    bias = follow("tutorial.md", tmp_path, monkeypatch)["study"].summary.set_index(
        ["scenario", "estimator"]
    )["bias"]
    assert abs(bias["wrong", "regression"]) > 3 * abs(bias["wrong", "tmle"])


def test_weighting(tmp_path, monkeypatch):
    found = follow("weighting.md", tmp_path, monkeypatch)["found"].estimates
    assert "left out" in found["message"][1]
    study = pd.read_csv(tmp_path / "results" / "weighting" / "summary.csv").set_index("estimator")
    assert study["bias"].idxmax() == "capped"
    assert study["empirical_se"].idxmax() == "true_score"


def test_a_new_estimator_appears_in_every_table_and_figure(tmp_path, monkeypatch):
    from matplotlib.text import Text

    from simstudy.report.figures.gallery import study_drawings
    from simstudy.report.measures import assess
    from simstudy.study.stored import read_folder

    follow("extending.md", tmp_path, monkeypatch)
    out = tmp_path / "results" / "compare"
    for name in ("summary.csv", "comparisons.csv", "tables.md", "tables.tex", "report.html"):
        assert "stratified" in (out / name).read_text("utf-8")
    row = pd.read_csv(out / "summary.csv").set_index("estimator").loc["stratified"]
    assert (row["replications"], row["coverage_pct"] > 90) == (100, True)
    drawn = {
        drawing.name: " ".join(text.get_text() for text in drawing.figure.findobj(Text))
        for drawing in study_drawings([assess(read_folder(out))])
    }
    assert {name for name, text in drawn.items() if "stratified" not in text} == {"overlap"}


@pytest.mark.parametrize("page", ["batch.md", "coefficients.md", "commands.md", "literature.md"])
def test_other_pages(page, tmp_path, monkeypatch):
    follow(page, tmp_path, monkeypatch)
    assert list(tmp_path.glob("results/*/tables.md"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
