"""What a folder keeps, reuses and recomputes as its study is edited."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import simstudy
from simstudy.api.reports import report
from simstudy.api.studies import merge
from simstudy.core.errors import InputError
from simstudy.core.progress import Progress
from simstudy.report.spreadsheet import write_csv
from tests.study.listeners import Notes
from tests.support import STUDY, command


def computed(study):
    return study.manifest.timings["estimates_computed"]


def assert_same(first, second):
    assert (first.folder / "replicates.csv").read_bytes() == (
        second.folder / "replicates.csv"
    ).read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("n: 200", "n: 100", "n"), ("0.4*A", "0.5*A", "generate"), ("{k: 1}", "{k: 2}", "generate")],
)
def test_an_edit_halfway_recomputes_says_so_and_equals_a_fresh_run(run, old, new, cause):
    run(replications=10)
    notes = Notes()
    resumed = run(STUDY.replace(old, new), replications=20, progress=notes)
    assert f"Changed since the last run here: {cause}." in notes.said
    assert_same(resumed, run(STUDY.replace(old, new), "fresh", replications=20))


def test_editing_one_model_recomputes_only_its_users(run):
    run()
    notes = Notes()
    assert (
        computed(
            run(STUDY.replace("{learner: ols}", "{learner: ols, formula: W1}"), progress=notes)
        )
        == 6
    )
    assert "q.formula. Recomputing main/regression;" in notes.said


def test_reordering_recomputes_nothing_and_adding_computes_only_the_new(run):
    first = run().replicates
    swapped = run(STUDY.replace("regression, iptw", "iptw, regression"))
    assert computed(swapped) == 0
    assert list(swapped.summary["estimator"]) == ["iptw", "regression"]
    added = run(STUDY.replace("regression, iptw", "tmle, iptw, regression"))
    assert computed(added) == 6
    for later in (swapped.replicates, added.replicates.query("estimator != 'tmle'")):
        pd.testing.assert_frame_equal(later, first, check_exact=True)


def test_what_changes_no_number_recomputes_nothing(run):
    run()
    cosmetic = STUDY.replace("g_main", "score").replace(
        "iptw]", "{method: iptw, name: x, label: X}]"
    )
    assert (
        computed(
            run(
                cosmetic.replace("Two", "Some").replace("{k: 1}", "{k: 1.0, unused: 2}")
                + "time_limit: 100"
            )
        )
        == 0
    )


def test_a_new_grid_value_computes_only_its_cell(run):
    run(STUDY + "grid: {k: [1, 2]}")
    assert computed(run(STUDY + "grid: {k: [0.5, 2, 1.0]}")) == 12


def test_quick_runs_describe_what_was_asked_and_destroy_nothing(run):
    whole = (run(replications=30).folder / "replicates.csv").read_bytes()
    fewer = run(replications=3)
    assert (computed(fewer), list(fewer.summary["replications"])) == (0, [3, 3])
    assert list(run(replications=3, estimators="iptw").summary["estimator"]) == ["iptw"]
    assert set(run(replications=3, seed=2).replicates["estimate"]).isdisjoint(
        fewer.replicates["estimate"]
    )
    again = run(replications=30)
    assert computed(again) == 0
    assert (again.folder / "replicates.csv").read_bytes() == whole
    assert computed(run(replications=35)) == 10


@pytest.mark.parametrize("name", ["summary.csv", "manifest.json", "report.html", "run.sqlite"])
def test_someone_elses_file_is_not_overwritten(run, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("years of work, " * 20)
    for _ in range(2):
        with pytest.raises(InputError, match=name):
            run()
    assert (tmp_path / "out" / name).read_text() == "years of work, " * 20


def test_a_store_of_a_later_format_is_left_alone(run):
    with closing(sqlite3.connect(run().folder / "run.sqlite")) as store:
        store.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer simstudy"):
        run()


def test_results_show_in_a_notebook_with_text_kept_as_text(run):
    page = run(STUDY.replace("Two confounders", "<b>Two</b>"))._repr_html_()
    assert "<table" in page
    assert "&lt;b&gt;Two" in page


def test_commands_do_not_mix_their_results_in_one_folder(run, tmp_path):
    simstudy.estimate("example_analysis", estimators="iptw", out=tmp_path / "out", figures=False)
    with pytest.raises(InputError, match="an analysis's results"):
        run()
    first, second = run(out="first").folder, run(out="second", seed=2).folder
    refused = command("report", first, "--out", second)
    assert (refused.returncode, "a simulation study's results" in refused.stderr) == (2, True)


def test_an_empty_shard_merges_and_one_with_another_truth_does_not(run, tmp_path):
    shards = [run(out=str(index), shard=(index, 3), replications=2).folder for index in (1, 2, 3)]
    options = {"figures": False, "allow_missing": False, "progress": Progress()}
    assert_same(merge(shards, tmp_path / "all", **options), run(replications=2))
    run(out="3", shard=(3, 3), replications=2, overrides={"truth.value": 5})
    with pytest.raises(InputError, match="differ in `truth`"):
        merge(shards, tmp_path / "all", **options)


def test_a_grid_key_may_share_a_measures_name(run):
    summary = run(STUDY.replace("k*", "mse*") + "grid: {mse: [1, 2]}").summary
    assert list(summary["grid_mse"]) == [1, 1, 2, 2]


def test_tables_say_what_the_command_line_changed(run):
    assert "Run with k = 2." in (run(overrides=["k=2"]).folder / "tables.md").read_text()


def test_equations_that_differ_between_cells_say_so(run):
    text = STUDY.replace("{k: 1}", "{k: 1, c: 2*k, d: 3}\ngrid: {k: [1, 2]}")
    equations = run(text).manifest.equations
    assert equations[:3] == ("n = 200", "c = 2  (in the first cell; others differ)", "d = 3")


def test_a_missing_package_is_tried_again(run, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("def f(data, fits):\n    import late_comer\n    return 1.0")
    text = STUDY.replace("[regression, iptw]", "[mine.py:f]")
    assert set(run(text).replicates["status"]) == {"failed"}
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "late_comer.py").touch()
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert set(run(text).replicates["status"]) == {"ok"}


def test_a_file_under_a_name_that_the_run_did_not_use_is_safe(run):
    theirs = run().folder / "published_comparison.csv"
    theirs.write_text("mine")
    with pytest.raises(InputError, match="did not write"):
        run()
    assert theirs.read_text() == "mine"


def test_two_runs_of_one_config_are_told_apart_in_a_report(run, tmp_path):
    folders = [run(out=f"n{n}", overrides={"n": n}).folder for n in (50, 80)]
    report(folders, tmp_path / "both", estimators="iptw", figures=False)
    assert list(pd.read_csv(tmp_path / "both" / "summary.csv")["study"]) == ["n50", "n80"]
    assert "Two confounders (n80)" in (tmp_path / "both" / "tables.md").read_text("utf-8")


def test_other_estimates_can_be_reported_into_their_own_folder_twice(run, tmp_path):
    source = tmp_path / "theirs" / "estimates.csv"
    write_csv(run().replicates.assign(truth=0.4), source)
    for _ in range(2):
        assert len(report(source, source.parent, figures=False)[0].replicates) == 12
