"""The command and the files that it writes."""

import json
import pickle
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import simstudy
from simstudy import InputError
from simstudy.cli.app import app
from simstudy.config.load import load
from simstudy.config.shipped import FOLDER
from tests.estimate.cohorts import NUMBERS, OPTIONS, analysed, cohort, numbers, with_gaps
from tests.support import command

CONFIG = """\
data: elsewhere.csv
treatment: A
outcome: Y
covariates:
  - W1
  - W2
scenarios:
  first: {estimators: [regression, iptw]}
  second: {q: {learner: ols, per_arm: true}, estimators: [regression, tmle]}
"""


@pytest.fixture(autouse=True)
def _in_a_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort().to_csv("cohort.csv", index=False)
    (tmp_path / "mine.yaml").write_text(CONFIG)


def invoke(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


def written(name="estimates", folder="results/cohort"):
    return pd.read_csv(f"{folder}/{name}.csv")


def figure_names(folder):
    return {path.stem for path in (folder / "figures").glob("*.pdf")}


def test_a_data_file_gives_tables_figures_and_an_offline_page(tmp_path):
    done = command("estimate", "cohort.csv", *OPTIONS)
    assert done.returncode == 0, done.stderr
    estimates, folder = written(), tmp_path / "results/cohort"
    assert list(estimates)[:9] == ["scenario", "estimator", *NUMBERS, "n", "status", "message"]
    np.testing.assert_allclose(estimates[NUMBERS], numbers(cohort()))
    assert len(written("balance")) == 6
    page = (folder / "report.html").read_text("utf-8")
    for text in (done.stdout, page, *(path.read_text("utf-8") for path in folder.glob("tables.*"))):
        assert f"{estimates['estimate'][0]:.3f}" in text
    assert figure_names(folder) == {"forest", "love", "overlap"}
    assert re.findall(r'<img src="(\w+):', page) == ["data"] * 3
    assert "//" not in re.sub(r'"data:[^"]*"', "", page)


def test_the_manifests_command_repeats_the_analysis(tmp_path):
    frame = with_gaps(cohort())
    frame.assign(A=frame["A"].map({0: "old", 1: "new"})).to_csv("gaps.csv", index=False)
    chosen = ["--treated", "new", "--missing", "2", "--seed", "7", "--filter", "W1 < 2"]
    chosen += ["--estimator", "aipw", "--set", "estimand=att"]
    assert invoke("estimate", "gaps.csv", *OPTIONS, *chosen, "--no-figures").exit_code == 0
    manifest = json.loads((tmp_path / "results/gaps/manifest.json").read_text())
    assert (manifest["seed"], manifest["rows"]["imputations"]) == (7, 2)
    invoke(*shlex.split(manifest["command"])[1:], "--out", "again", "--no-figures")
    expected = numbers(frame, missing=2, seed=7, estimators="aipw", estimand="att")
    np.testing.assert_allclose(written(folder="again")[NUMBERS], expected)
    again = simstudy.estimate(config=manifest["config"])
    np.testing.assert_allclose(again.estimates[NUMBERS], expected)
    assert again.data_digest == manifest["data_digest"]


def test_options_are_laid_over_a_config():
    chosen = ["--data", "cohort.csv", "--treated", "0", "--scenario", "first", "--filter", "W2<1"]
    assert invoke("estimate", "mine.yaml", *chosen, "--no-figures").exit_code == 0
    expected = numbers(cohort().query("W2 < 1"), estimators=["regression", "iptw"])
    assert list(written(folder="results/mine")["estimate"]) == pytest.approx(-expected[:, 0])


def test_errors_name_the_configs_line(tmp_path):
    with pytest.raises(InputError, match=r"mine.yaml:1: .*elsewhere.csv.*--data FILE"):
        invoke("estimate", "mine.yaml")
    (tmp_path / "mine.yaml").write_text(CONFIG.replace("W2", "W22"))
    done = command("estimate", "mine.yaml", "--data", "cohort.csv")
    assert done.returncode == 2
    assert re.fullmatch(r"Error: mine.yaml:6: .*'W22'. Did you mean 'W2'\?\n", done.stderr)
    assert not (tmp_path / "results").exists()


def test_a_failure_gives_exit_1_after_the_rest_is_written():
    frame = cohort()
    frame.assign(A=frame["W2"] > 0).to_csv("cohort.csv", index=False)
    done = invoke("estimate", "cohort.csv", *OPTIONS, "--quiet")
    assert done.exit_code == 1
    assert "do not overlap" in done.stderr
    assert list(written()["status"]) == ["flagged", *["failed"] * 5]


def test_net_benefit_adds_its_figures_and_a_later_analysis_removes_them(tmp_path):
    frame, out = cohort().assign(C=np.arange(300) % 17), tmp_path / "out"
    outcome = {"cost": "C", "qaly": "Y"}
    analysed(frame, estimand="net_benefit", outcome=outcome, thresholds=[10, 20], out=out)
    assert {"plane", "acceptability"} < figure_names(out)
    assert list(written(folder=out)["threshold"]) == [10] * 6 + [20] * 6
    analysed(cohort(binary=True), estimand="odds_ratio", estimators="crude", out=out)
    assert figure_names(out) == {"forest", "love"}
    assert not (out / "increments.csv").exists()


@pytest.mark.parametrize("names", [["estimates.csv"], ["run.sqlite", ".simstudy"]])
def test_a_folder_with_other_results_is_left_alone(tmp_path, names):
    for name in names:
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="Choose another folder"):
        analysed(cohort(), out=tmp_path)
    assert {(tmp_path / name).read_text() for name in names} == {"mine"}


def test_advice_without_a_config_is_an_option_that_works():
    frame = cohort()
    frame.assign(W2=frame["W2"].mask(frame.index < 3, 999)).to_csv("coded.csv", index=False)
    words = ["estimate", "coded.csv", *OPTIONS, "--missing", "drop", "--no-figures"]
    refused = command(*words)
    assert refused.returncode == 2
    advice = re.search(r"If it is, add (.*?) If", " ".join(refused.stderr.split()))[1]
    assert invoke(*words, *shlex.split(advice)).exit_code == 0
    assert set(written(folder="results/coded")["n"]) == {len(frame) - 3}


def test_results_can_be_pickled_before_their_tables_are_read():
    copy = pickle.loads(pickle.dumps(analysed(cohort())))
    pd.testing.assert_frame_equal(copy.balance, analysed(cohort()).balance)


def test_the_shipped_example_is_its_generators_sample_and_finds_its_effect():
    sampled = invoke("sample", str(FOLDER / "shared/synthetic_cohort.yaml")).stdout
    assert sampled.splitlines() == (FOLDER / "shared/synthetic_cohort.csv").read_text().splitlines()
    estimates = simstudy.estimate("example_analysis").estimates
    covers = (estimates["ci_low"] < 3) & (estimates["ci_high"] > 3)
    assert list(estimates["estimator"][~covers]) == ["crude"]


def test_the_case_study_is_a_valid_config():
    assert len(load("hip_case_study").config.covariates) == 20
