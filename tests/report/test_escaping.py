"""Users' text stays text in every output, and the programs that read those outputs accept them."""

import csv
import html
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from simstudy.report.figures.boxes import box_plots
from simstudy.report.figures.style import save_figure
from simstudy.report.latex import latex
from simstudy.report.latex_text import escape
from simstudy.report.markdown import markdown
from simstudy.report.measures import assess
from simstudy.report.table import Heading, TableColumn, TextTable
from simstudy.report.write import write_report
from simstudy.study.results import Truth
from tests.report.made_up import line_of, printed, study_of

TEXT = r"=<script>x</script> & a_b 5% | $\frac$ [/bold] :cat: *{{7}}* #~^ é β 最"
BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
BROWSER = next(filter(None, map(shutil.which, BROWSERS)), None)
needs_pdflatex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")


def study_saying(text):
    lines = [
        (
            line_of(
                name, label=text, cell={text: value}, scenario=text, estimand=text, description=text
            ),
            [1, 2, np.nan],
            [1, 1, 1],
        )
        for value in (text, "other")
        for name in (text, "_hidden")
    ]
    study = study_of(
        lines,
        Truth(value=1, g_density=((1, 1), (0, 2))),
        **dict.fromkeys(("name", "title", "aim", "command"), text),
        **dict.fromkeys(("notes", "equations"), (text,)),
        versions={text: text},
        published=({"estimator": text, "rmse": text},),
    )
    study.replicates["message"] = text
    return study


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    out = tmp_path_factory.mktemp("report")
    write_report([study_saying(TEXT)], out)
    return out


def test_terminal():
    assert printed(study_saying(TEXT), width=400).count(TEXT) > 8


@pytest.mark.parametrize("name", ["summary.csv", "comparisons.csv", "published_comparison.csv"])
def test_csv(report, name):
    with (report / name).open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert f"'{TEXT}" in cells
    assert not any(cell.startswith("=") for cell in cells)


@given(st.text("\\`*_[]()|$~#<>&!-+=.1a; ", min_size=1).map(str.strip).filter(bool) | st.just(TEXT))
def test_markdown(text):
    table = TextTable(
        text, (TableColumn(text), TableColumn("b")), (Heading(text), (text, "1")), (text,)
    )
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(markdown([table]))
    pieces = [html.unescape(piece) for piece in re.split(r"<[^>]*>", rendered) if piece.strip()]
    assert pieces == [text, text, "b", text, text, "1", text]


def test_html(report):
    page = (report / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert f"<h1>{TEXT}</h1>" in html.unescape(page)
    assert all(re.match("data:|#", link) for link in re.findall(r'(?:src|href)="([^"]*)', page))


def test_figures(tmp_path):
    figure = box_plots([assess(study_saying(r"$\nonsense$"))])
    save_figure(figure, tmp_path / "figure")
    assert [t.get_parse_math() for t in figure.texts if t.get_text() == r"$\nonsense$"] == [
        False
    ] * 4


def test_latex_source():
    assert escape(r"a_b 5% $x \y") == r"a\_b 5\% \$x \textbackslash{}y"
    assert escape("é β≥Q₁ 最") == r"é $\beta$$\geq$Q\textsubscript{1} {[}U+6700{]}"


def compile_latex(source, folder):
    (folder / "check.tex").write_text(source, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "check.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    return done.stdout


@needs_pdflatex
def test_the_tables_compile_and_fit_the_page(report, tmp_path):
    log = compile_latex((report / "tables.tex").read_text(encoding="utf-8"), tmp_path)
    assert "Overfull" not in log


@needs_pdflatex
def test_any_character_compiles_in_a_table_of_many_pages(tmp_path):
    characters = "".join(map(chr, [*range(0x2300), 0x6700, 0xFB01, 0x1F600]))
    texts = ["[1]", "*", *(characters[k : k + 20] for k in range(0, len(characters), 20))]
    rows = tuple((text, "-1.00e-7") for text in texts)
    compile_latex(
        latex([TextTable(TEXT, (TableColumn("a", False), TableColumn("b")), rows)]), tmp_path
    )


def open_in_browser(page, profile):
    """The document after loading, and the console's messages."""
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", "--dump-dom", f"--user-data-dir={profile}"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = [BROWSER, *flags, page.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120)
    return done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line]


@pytest.mark.skipif(not BROWSER, reason="neither Chromium nor Chrome is on PATH")
def test_the_page_opens_with_no_console_error_and_no_request(report, tmp_path):
    document, messages = open_in_browser(report / "report.html", tmp_path / "profile")
    assert document.count("<img") == len(list(report.glob("figures/*.png")))
    assert messages == []
    # The page's content policy turns any request into a console error, as this copy shows.
    page = (report / "report.html").read_text(encoding="utf-8")
    fetching = tmp_path / "fetching.html"
    fetching.write_text(page.replace("<nav>", '<img src="other.png"><nav>'), encoding="utf-8")
    assert open_in_browser(fetching, tmp_path / "profile")[1]


def test_latex_prints_a_minus_sign_wherever_there_is_a_negative_number():
    text = "True ATE -0.4 (k = -1); crude bias -156% to -.5, in 2019-20 with --set a-1"
    assert escape(text) == (
        r"True ATE $-$0.4 (k = $-$1); crude bias $-$156\% to $-$.5, in 2019-20 with -{}-set a-1"
    )
