import numpy as np
import pandas as pd
import pytest
from scipy import stats

from simstudy.core.errors import InputError
from simstudy.reading.files import read_frame
from simstudy.report.external import results_from_frame
from simstudy.report.measures import summarise
from simstudy.report.spreadsheet import write_csv
from tests.report.made_up import like_the_paper


@pytest.fixture
def from_csv(tmp_path):
    def load(text, **renames):
        (tmp_path / "theirs.csv").write_text(text)
        return results_from_frame(read_frame(tmp_path / "theirs.csv"), "theirs", renames)

    return load


def factorial():
    levels = {"n": [500, 100], "shape": ["wide", "narrow"], "estimator": "ba", "rep": range(1, 7)}
    frame = pd.MultiIndex.from_product(map(list, levels.values()), names=levels).to_frame(
        index=False
    )
    rng = np.random.default_rng(1)
    return frame.assign(
        truth=1,
        se=0.1,
        estimate=rng.normal(size=len(frame)),
        seed=rng.permutation(len(frame)),
        converged=rng.random(len(frame)) < 0.7,
        author="me",
    )


def test_our_own_replicates_give_our_own_summary(tmp_path):
    study = like_the_paper(5, grid={"n": [200, 100], "k": [0.5, 1]}, scenarios=["d2"])
    write_csv(study.replicates.assign(truth=0.4), tmp_path / "replicates.csv")
    again = results_from_frame(read_frame(tmp_path / "replicates.csv"), "again", {})
    keys = ["n", "k", "scenario", "estimator"]
    ours, theirs = (summarise(r).set_index(keys).sort_index() for r in (study, again))
    pd.testing.assert_frame_equal(ours.drop(columns="estimand"), theirs.drop(columns="estimand"))


def test_a_spreadsheets_table_with_its_own_names(from_csv):
    text = "Method;B;Std Err;TRUTH\nx;0,8;0,2;1\nx;1,0;0,2;1\nx;1,2;0,2;1\nx;1,4;NA;1\nx;NA;NA;\n"
    row = summarise(from_csv(text, estimator="method", estimate="B", SE="std.err")).iloc[0]
    assert (row["scenario"], row["replications"], row["failed"]) == ("main", 4, 1)
    assert (row["bias"], row["coverage_pct"], row["coverage_pct_n"]) == pytest.approx((0.1, 100, 3))


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.drop(columns="rep"),
        lambda frame: frame.assign(rep=frame.groupby("estimator").cumcount()),
        lambda frame: frame.drop(index=[3, 20, 21]),
        lambda frame: frame.assign(size=frame["n"] * 2),
    ],
    ids=["plain", "unnumbered", "numbered throughout", "rows lost", "a factor twice"],
)
def test_design_factors_are_grid_keys_and_by_products_are_not(change):
    manifest = results_from_frame(change(factorial()), "theirs", {}).manifest
    assert manifest.grid_keys == ["n", "shape"]
    assert (manifest.lines[0].cell, manifest.lines[0].estimator) == (
        {"n": 100, "shape": "wide"},
        "b",
    )
    assert "pooled over converged" in manifest.notes[0]


def test_the_user_may_name_the_grid():
    frame = factorial().drop(columns="rep")
    assert results_from_frame(frame, "theirs", {"grid": "Shape"}).manifest.grid_keys == ["shape"]
    assert results_from_frame(frame, "theirs", {"grid": ""}).manifest.grid_keys == []


def test_a_seed_does_not_hide_a_repeated_row():
    frame = pd.concat([factorial(), factorial()[2:3].assign(seed=-1)], ignore_index=True)
    with pytest.raises(InputError, match="row 2 and row 48 have the same"):
        results_from_frame(frame, "theirs", {})


@pytest.mark.parametrize(
    ("text", "renames", "message"),
    [
        ("method,estimate,truth\nx,1,1", {}, "no column 'estimator'.*--column estimator=method"),
        ("estimator,estimat,truth\nx,1,1", {}, "Did you mean 'estimat'"),
        ("estimator,estimate\nx,1", {}, "no column 'truth'"),
        ("estimator,b,truth\nx,1,1", {"estimate": "bb"}, "unknown column 'bb'"),
        ("estimator,b,truth\nx,1,1", {"b": "estimate"}, "Ours goes first"),
        ("estimator,estimate,truth\nx,1,1\nx,oops,1", {}, "line 3, column 'estimate'"),
        ("estimator,estimate,truth\nx,1,1\nx,2,", {}, "line 3, column 'truth'"),
        ("estimator,estimate,truth\nx,1,1\n,2,1", {}, "line 3, column 'estimator'"),
        ("estimator,estimate,truth,se\nx,1,1,-9", {}, "line 2, column 'se'.*negative"),
        ("estimator,estimate,truth,ci_low\nx,1,1,0", {}, "no column 'ci_high'"),
        ("estimator,estimate,truth,ci_low,ci_high\nx,1,1,2,0", {}, "lower limit is above"),
        ("estimator,estimate,truth,status\nx,1,1,0", {}, "--column status="),
        ("estimator,estimate,truth,replication\nx,1,1,1\nx,2,1,1", {}, "line 2 and line 3"),
    ],
)
def test_bad_input_is_named(from_csv, text, renames, message):
    with pytest.raises(InputError, match=f"(theirs.csv|--column).*{message}"):
        from_csv(text + "\n", **renames)


def test_a_column_of_theirs_can_be_set_aside(from_csv):
    results = from_csv("estimator,estimate,truth,status\nx,1,1,0\nx,Inf,1,1\n", status="")
    assert list(results.replicates["status"]) == ["ok", "failed"]


@pytest.mark.parametrize(
    "columns",
    [("conf.low", "conf.high"), ("lower.CL", "upper.CL"), ("2.5 %", "97.5 %"), ("df",)],
    ids=str,
)
def test_their_intervals_or_degrees_of_freedom_are_used(columns):
    samples = np.random.default_rng(0).normal(size=(500, 4))
    estimate, se = samples.mean(1), stats.sem(samples, 1)
    limits = stats.t.interval(0.95, 3, estimate, se)
    frame = pd.DataFrame({"estimator": "t", "estimate": estimate, "std.error": se, "truth": 0})
    frame = frame.assign(**dict(zip(columns, limits if columns[1:] else [3], strict=True)))
    rows = results_from_frame(frame, "theirs", {}).replicates
    np.testing.assert_allclose([rows["ci_low"], rows["ci_high"]], limits)


@pytest.mark.parametrize(
    ("truth", "more", "keys"),
    [
        ([0] * 7 + [1] * 5, {}, ["grid_truth"]),
        ([0, 1, 2] * 4, {}, ["grid_truth"]),
        ([0] * 7 + [1] * 5, {"effect size": ["none"] * 7 + ["big"] * 5}, ["effect size"]),
        ([0] * 7 + [1] * 5, {"rep": [*range(7), *range(5)]}, ["grid_truth"]),
        ([0] * 7 + [1] * 5, {"rep": range(12)}, []),
        (range(12), {}, []),
    ],
)
def test_designs_with_different_truths_are_not_pooled(truth, more, keys):
    frame = pd.DataFrame({"estimator": "a", "estimate": truth, "truth": truth, **more})
    assert results_from_frame(frame, "theirs", {}).manifest.grid_keys == keys


def test_a_few_truths_in_no_order_are_asked_about():
    frame = pd.DataFrame({"estimator": "a", "estimate": 1.0, "truth": [0, 1, 1, 0, 1, 1, 1]})
    with pytest.raises(InputError, match="--column grid=truth"):
        results_from_frame(frame, "theirs", {})
    found = [results_from_frame(frame, "theirs", {"grid": keys}) for keys in ("truth", "")]
    assert [len(summarise(each)) for each in found] == [2, 1]
