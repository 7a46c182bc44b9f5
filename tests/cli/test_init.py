"""Configs written to be edited."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.api.init import init, titles
from simstudy.api.init_plasmode import init_plasmode
from simstudy.config.load import load
from simstudy.config.shipped import shipped
from simstudy.core.errors import InputError
from tests.support import command


@pytest.mark.parametrize("name", shipped())
def test_a_shipped_config_comes_whole(name, tmp_path):
    init(name, tmp_path)
    assert (tmp_path / f"{name}.yaml").read_bytes() == shipped()[name].read_bytes()
    config = load(tmp_path / f"{name}.yaml").config
    assert config.title == titles()[name]
    if config.published:
        assert Path(config.published.file).is_file()
        assert Path(config.published.file).is_relative_to(tmp_path)


def test_nothing_is_overwritten(tmp_path):
    init("dgp3", tmp_path)
    (tmp_path / "shared" / "paper.yaml").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        init("dgp3", tmp_path)
    assert "Yours is kept" in init("dgp4", tmp_path).notes[0]
    assert (tmp_path / "shared" / "paper.yaml").read_text() == "mine"
    with pytest.raises(InputError, match="cannot name a config"):
        init("../outside", tmp_path)


def test_the_starter_runs(tmp_path):
    assert command("init", "mystudy", cwd=tmp_path).returncode == 0
    study = simstudy.run(
        tmp_path / "mystudy.yaml", replications=3, jobs=1, out=tmp_path / "out", figures=False
    )
    assert set(study.summary["truth"]) == {0.4}


@pytest.mark.parametrize("binary", [False, True])
def test_a_study_of_a_file_with_awkward_names(tmp_path, binary):
    rng, n = np.random.default_rng(0), 400
    awkward = ['age: "years" #1', "a*b, [c]", "null", "`x` {{ 1 }} \\ \N{GRINNING FACE}"]
    frame = pd.DataFrame({name: rng.normal(size=n) for name in awkward}).assign(id=range(n))
    frame["arm {A}"] = rng.choice(["new: yes", "old"], n)
    frame["- y's"] = rng.binomial(1, 0.4, n) if binary else rng.normal(size=n)
    file = tmp_path / "my: data.csv"
    frame.to_csv(file, index=False)
    with pytest.raises(InputError, match="--treated"):
        init_plasmode("p", file, "arm {A}", "- y's", folder=tmp_path)
    (path,) = init_plasmode("p", file, "ARM {a}", "- y's", "new: yes", folder=tmp_path).files
    assert list(load(path).config.covariates) == awkward
    options = {"replications": 2, "jobs": 1, "figures": False, "estimators": ["regression", "iptw"]}
    study = simstudy.run(path, out=tmp_path / "out", **options)
    assert study.summary["replications"].tolist() == [2, 2] * 3  # for each fitted truth
    assert study.summary["truth"][0] == pytest.approx(0.1 if binary else 0.2, abs=0.02)


def test_a_study_of_a_file_drops_no_rows_unasked(tmp_path):
    rows = "".join(
        f"{row % 2},{row / 7},{'ab'[row % 2] if row < 10 else ''}\n" for row in range(40)
    )
    (file := tmp_path / "data.csv").write_text("arm,y,second\n" + rows)
    written = init_plasmode("p", file, "arm", "y", folder=tmp_path)
    assert load(written.files[0]).config.missing is None
    assert any("30 of 40 rows have a missing value" in note for note in written.notes)


def test_a_study_of_a_file_has_its_size_and_estimand_and_no_copy_of_the_treatment(tmp_path):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"arm": [0, 1] * 6000, "source": ["survey", "trial"] * 6000})
    frame = frame.assign(y=rng.exponential(size=12000), site=rng.choice(["a", "b"], 12000))
    frame.to_csv(file := tmp_path / "cohort.csv", index=False)
    (path,) = init_plasmode("p", file, "arm", "y", folder=tmp_path, estimands=["att"]).files
    config = load(path).config
    assert (config.generate.n, config.estimand[0].name) == (12000, "att")
    assert config.covariates == ("site",)
