"""Tables in a layout of the user's choice, mathematics in labels, and figures of many cells."""

import json
import re
import shutil
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console

import simstudy
from simstudy.api.reports import report
from simstudy.core.errors import InputError
from simstudy.report.figures.shown import pages
from simstudy.report.latex_text import escape
from simstudy.report.layout import lines_of
from simstudy.report.mathematics import SYMBOLS, WITH_ARGUMENTS, readable
from simstudy.report.measures import assess
from simstudy.report.study_tables import paper_tables
from simstudy.report.terminal import print_tables
from tests.support import STUDY

CONFIG = yaml.safe_load(STUDY.replace("0.4*A", "b*A")) | {
    "grid": {"b": [0, 0.5], "overlap": {"poor": {"k": 2}, "good": {}}, "n": [100, 150, 200]},
    "tables": {"columns": ["bias", "power_pct"], "across": "n", "names": {"b": r"$\beta_1$"}},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return simstudy.run(CONFIG, out=tmp_path_factory.mktemp("grid"), jobs=1, figures=False)


def table_of(study, out, **options):
    (results,) = report(study.folder, out, figures=False, **options)
    return paper_tables([assess(results)])[0]


def test_each_number_stands_under_its_own_value_of_the_key(study):
    (table,) = paper_tables([assess(study)])
    headers = ["Bias", "Type I error (%)", "Power (%)"]
    expected = [(f"n = {n}", header) for n in (100, 150, 200) for header in headers]
    assert [(column.group, column.header) for column in table.columns[1:]] == expected
    assert table.rows[3].text == r"$\beta_1$ = 0, overlap = good"
    ours = study.summary.query("overlap == 'good' and n == 150 and estimator == 'iptw'")
    (null, effect) = ours.itertuples()
    assert table.body[3][4:7] == (f"{null.bias:.3f}", f"{null.power_pct:.1f}", "")
    assert table.body[7][4:7] == (f"{effect.bias:.3f}", "", f"{effect.power_pct:.1f}")


def test_a_report_picks_cells_and_overrules_the_layout(study, tmp_path):
    where = {"b": 0.5, "overlap": "poor", "n": ["1e2", 200]}
    table = table_of(study, tmp_path, where=where, columns="mse", across="estimator", mcse=True)
    assert [column.group for column in table.columns[1:]] == ["Regression", "IPTW"]
    assert [row[0] for row in table.body] == ["n = 100", "n = 200"]
    (ours,) = study.summary.query("b > 0 and overlap == 'poor' and n == 200").tail(1).itertuples()
    printed = map(float, re.findall(r"[\d.]+", table.body[1][2]))
    assert list(printed) == pytest.approx([ours.mse, ours.mse_mcse], abs=5e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "bias,rsme"}, "--columns: unknown measure 'rsme'. Did you mean 'rmse'"),
        ({"across": "overlp"}, "--across: unknown key 'overlp'"),
        ({"where": {"n": 7}}, "unknown value of n '7'"),
        ({"where": {"size": 100}}, "unknown key 'size'"),
    ],
)
def test_a_wrong_option_is_named(study, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        table_of(study, tmp_path, **options)


def test_a_wrong_key_across_is_refused_before_the_run(tmp_path):
    with pytest.raises(InputError, match=r"tables\.across: unknown key 'k'"):
        simstudy.run(CONFIG | {"tables": {"across": "k"}}, out=tmp_path)


def test_the_terminal_counts_the_published_values_that_agree(study):
    line = study.summary.iloc[0]
    row = {"b": "0", "overlap": "poor", "n": "100", "estimator": line.estimator}
    row |= {"empirical_se": f"{line.empirical_se:.3f}", "ci_width": "99"}
    manifest = study.manifest.model_copy(update={"published": (row,)})
    console = Console(record=True, width=200)
    print_tables([type(study)(manifest, study.replicates, study.folder)], console)
    assert "1 of 2 published values agree" in console.export_text()


@pytest.mark.parametrize(
    ("text", "latex", "plain"),
    [
        (r"$\hat\beta_1 \le x^{10}$", r"${\hat{\beta }}_{1}\le x^{{10}}$", "β\u0302₁ ≤ x¹⁰"),
        ("$5 to $10", r"\$5 to \$10", None),
        (r"$\input{x}$", r"\$\textbackslash{}input\{x\}\$", None),
        ("$^^5cinput$", r"\$\textasciicircum{}\textasciicircum{}5cinput\$", None),
        ("$a}$", r"\$a\}\$", None),
    ],
)
def test_only_listed_mathematics_reaches_latex(text, latex, plain):
    assert (escape(text), readable(text)) == (latex, plain or text)


TOKENS = [*SYMBOLS, *WITH_ARGUMENTS, *"{}{}^_^_ x1[]%#&~$\\", r"\input", r"\write", r"\def"]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_table_and_any_formula_compile(study, tmp_path):
    texts = []

    @settings(max_examples=300, derandomize=True, database=None)
    @given(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=6))
    def collect(tokens):
        texts.append(escape(f"${''.join(tokens)}$"))

    collect()
    assert not re.search(r"\\(input|write|def)", "".join(texts))
    source = (study.folder / "tables.tex").read_text()
    assert r"\caption{Two confounders}\label{tab:two-confounders}" in source
    source = source.replace(r"\end{document}", "\n\n".join([*texts, r"\end{document}"]))
    (tmp_path / "t.tex").write_text(source)
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "t.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 0


def test_a_large_grid_gets_pages_and_a_larger_one_a_nested_loop_plot(tmp_path):
    def run(count, **options):
        config = yaml.safe_load(STUDY) | {"grid": {"n": list(range(40, 40 + count))}}
        return simstudy.run(config, replications=2, out=tmp_path, jobs=1, **options)

    paged = pages(run(13, figures=False).manifest)
    assert [lines_of(page) for page in paged] == [list(range(24)), [24, 25]]
    run(49)
    captions = json.loads((tmp_path / "figures" / "figures.json").read_text())["captions"]
    assert list(captions) == ["overlap", "grid-main"]
    assert "report --where" in captions["grid-main"]
