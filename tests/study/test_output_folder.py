"""Only our own files are replaced, and a folder's files are all of one design."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

import simstudy
from simstudy.api.ownership import RECORD
from simstudy.api.reports import report
from simstudy.core.errors import InputError
from simstudy.report.figures import gallery
from simstudy.report.figures.folder import Drawing
from tests.study.listeners import StopAt
from tests.support import confounded


def outputs(folder):
    """Each visible file's bytes, other than the store's and the record's."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not name.startswith((".", "run.sqlite", RECORD))
    }


@pytest.fixture
def drawn(monkeypatch):
    """Makes the figures one small one, and lists the seed of each study that is drawn."""
    seeds = []

    def one_figure(studies):
        seeds.append(studies[0].manifest.seed)
        yield Drawing("estimates", f"Seed {seeds[-1]}", Figure((seeds[-1], 1)))

    monkeypatch.setattr(gallery, "study_drawings", one_figure)
    return seeds


@pytest.mark.parametrize("name", ["asmd.csv", "summary.csv", "figures/estimates.png"])
def test_a_file_put_there_after_a_stopped_first_run_is_safe(run, tmp_path, drawn, name):
    with pytest.raises(KeyboardInterrupt):
        run(progress=StopAt("writing"))
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    with pytest.raises(InputError, match=f"{name}, which simstudy did not write"):
        run(figures=True)
    assert outputs(tmp_path / "out") == {name: b"mine"}


@pytest.mark.parametrize("name", ["tables.md", "figures/estimates.pdf"])
def test_a_file_that_the_user_has_edited_is_safe(run, drawn, name):
    edited = run(figures=True).folder / name
    edited.write_text("with my comments")
    with pytest.raises(InputError, match=name):
        run(seed=2)
    assert edited.read_text() == "with my comments"
    edited.unlink()
    assert run(seed=2).manifest.seed == 2


def test_names_that_an_earlier_version_only_meant_to_write_are_not_ours(run, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".simstudy").write_text("tables.md\n\nasmd.csv\n\nsummary.csv\n")
    for name in ("tables.md", "asmd.csv"):
        (tmp_path / "out" / name).write_text("text")
    with pytest.raises(InputError, match=r"holds asmd\.csv, which"):
        run()


def test_figures_are_kept_while_up_to_date_and_the_users_own_always(run, drawn):
    folder = run(figures=True).folder
    (folder / "figures" / "mine.png").write_text("mine")
    run()
    run(figures=True)
    assert drawn == [1]
    run(seed=2)
    assert [path.name for path in (folder / "figures").iterdir()] == ["mine.png"]


@pytest.mark.parametrize("left_out", [[".*"], [".*", "figures"]], ids=["cp -r", "cp"])
def test_a_copy_without_hidden_files_resumes(run, tmp_path, drawn, left_out):
    old = run(figures=True).folder
    shutil.copytree(old, tmp_path / "new", ignore=shutil.ignore_patterns(*left_out))
    assert run(out="new", replications=7).manifest.timings["estimates_computed"] == 2


def test_a_run_stopped_while_drawing_leaves_the_old_design_whole(run, drawn, monkeypatch):
    folder = run(figures=True).folder
    before = outputs(folder)
    monkeypatch.setattr(gallery, "study_drawings", lambda _: StopAt("").stage(""))
    with pytest.raises(KeyboardInterrupt):
        run(seed=2, figures=True)
    assert outputs(folder) == before
    assert not list(folder.glob(".*"))


def test_no_moment_of_a_replacement_mixes_designs_or_forgets_a_file(run, drawn, monkeypatch):
    folder = run(figures=True).folder
    old, moments = outputs(folder), []

    def watched(act):
        def act_then_copy(path, *arguments, **options):
            act(path, *arguments, **options)
            moments.append(shutil.copytree(folder, folder.with_name(f"moment{len(moments)}")))

        return act_then_copy

    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", watched(Path.replace))
        patched.setattr(Path, "unlink", watched(Path.unlink))
        run(seed=2, figures=True)
    new = outputs(folder)
    states = {frozenset(outputs(moment).items()): moment for moment in moments}
    assert len(states) > len(old) + len(new)
    assert all(state <= old.items() or state <= new.items() for state in states)
    for moment in list(states.values())[3::6]:
        assert run(out=moment.name, seed=2).manifest.timings["estimates_computed"] == 0


def test_a_report_into_a_studys_folder_brings_every_file_to_the_stores_design(run):
    folder = run().folder
    with pytest.raises(KeyboardInterrupt):
        run(seed=2, progress=StopAt("writing"))
    report(folder, folder, figures=False)
    assert json.loads((folder / "manifest.json").read_text())["seed"] == 2
    means = pd.read_csv(folder / "replicates.csv").groupby("estimator")["estimate"].mean()
    summary = pd.read_csv(folder / "summary.csv", index_col="estimator")
    assert dict(summary["bias"] + summary["truth"]) == pytest.approx(dict(means))


def test_a_report_of_another_study_does_not_join_replicates_whose_store_is_gone(run):
    first, second = run().folder, run(out="second", seed=2).folder
    (first / "run.sqlite").unlink()
    with pytest.raises(InputError, match="a simulation study's results"):
        report(second, first, figures=False)


def test_an_analysis_stopped_while_drawing_leaves_the_old_one_whole(tmp_path, monkeypatch):
    frame = pd.DataFrame(dict(confounded(1).columns))
    question = {"treatment": "A", "outcome": "Y", "estimators": "iptw", "out": tmp_path}
    simstudy.estimate(frame, covariates="W1", figures=False, **question)
    before = outputs(tmp_path)
    stop = StopAt("").stage
    monkeypatch.setattr("simstudy.report.figures.style.save_figure", lambda *_: stop(""))
    with pytest.raises(KeyboardInterrupt):
        simstudy.estimate(frame, covariates="W2", **question)
    assert outputs(tmp_path) == before
