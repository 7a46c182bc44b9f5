"""Wide and long files, and what is refused with `periods`."""

import numpy as np
import pytest

import simstudy
from simstudy.config.load import load
from simstudy.core.errors import InputError
from tests.periods.designs import PERIODS, as_long, estimated, frame_of, study

LONG = {"id": "person", "time": "visit"}


@pytest.mark.parametrize("design", PERIODS)
def test_a_long_file_in_any_order_gives_what_the_wide_one_does(design):
    long = as_long(frame_of(design), design).sample(frac=1, random_state=0)
    long["visit"] -= design == "binary"  # numbered from 0
    found = estimated(design, "tmle", frame=long, periods=PERIODS[design] | LONG).estimates
    wide = estimated(design, "tmle").estimates
    np.testing.assert_allclose(found[["estimate", "se", "n"]], wide[["estimate", "se", "n"]], 1e-6)


def refusal(frame, tmp_path, **periods):
    frame.to_csv(path := tmp_path / "visits.csv", index=False)
    with pytest.raises(InputError) as caught:
        estimated("survival", "iptw", frame=path, periods=PERIODS["survival"] | periods)
    return str(caught.value)


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (0, "L2", np.nan, "line 2: L2 is missing"),
        (0, "A3", 2, "line 2: A3 must be 0 or 1"),
        (1, "A4", 1, "line 3: A4 has a value, though follow-up ended at Y3"),
        (1, "Y4", 0, "line 3: Y4 has a value, though follow-up ended at Y3"),
        (2, "Y1", 1, "line 4: Y1 has a value, though follow-up ended at C1"),
    ],
)
def test_a_fault_in_a_wide_file_names_its_line(row, column, value, message, tmp_path):
    frame = frame_of("survival")
    frame.loc[row, column] = value
    assert message in refusal(frame, tmp_path)


def test_a_fault_in_a_long_file_names_its_line(tmp_path):
    long = as_long(frame_of("survival"), "survival").sort_values(
        "person", ascending=False, kind="stable"
    )
    long = long.reset_index(drop=True)  # the first three people have 4, 3 and 1 periods

    def message(frame):
        return refusal(frame, tmp_path, **LONG)

    assert "line 2: this person has no row for period 2" in message(long.drop(1))
    assert "line 4: this person has no row for period 4" in message(long.drop(3))
    assert "line 4: this person already has a row" in message(long.iloc[[0, 1, *range(1, 99)]])
    assert "line 5: L4 has a value, though follow-up ended at Y3" in message(
        long.assign(Y=long["Y"].mask(long.index == 2, 1))
    )
    assert "line 3: W2 differs" in message(long.assign(W2=long["W2"].mask(long.index == 1, 0)))
    assert "line 2: visit must be a whole number from 1 to 4" in message(long.assign(visit=7))


def test_missing_drop_leaves_out_only_those_with_a_value_missing_during_follow_up():
    frame = frame_of("survival")
    frame.loc[0, "L2"] = np.nan
    found = estimated("survival", "tmle", frame=frame, missing="drop").estimates
    expected = estimated("survival", "tmle", frame=frame.drop(0)).estimates
    np.testing.assert_allclose(found[["estimate", "n"]], expected[["estimate", "n"]])


def with_g(formula):
    g = {"learner": "logistic", "formula": formula}
    return {"scenarios": {"main": {"g": g, "estimators": ["iptw"]}}}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"estimators": ["aipw"]}, "aipw is for a treatment given once"),
        ({"estimators": [{"method": "iptw", "trim": 0.1}]}, "does not take `trim`"),
        ({"estimators": [{"method": "iptw", "weighting": "cbps"}]}, "does not take `weighting`"),
        ({"estimators": [{"method": "iptw", "g": "oracle"}]}, "oracle"),
        ({"estimators": [{"method": "regression", "q": "two_part"}]}, "two_part"),
        ({"estimators": ["msm"]}, "only `estimand: coefficient`"),
        ({"estimators": ["msm"], "estimand": "coefficient"}, "truth: {value"),
        ({"estimand": "coefficient"}, "iptw does not estimate coefficient"),
        (
            {"estimators": [{"method": "msm", "terms": "A + L"}], "estimand": "coefficient"},
            "treatment may change L",
        ),
        ({"estimand": "att"}, "compared in everyone"),
        ({"missing": {"imputations": 5}}, "only `missing: drop`"),
        ({"at": 5}, "from 1 to 4"),
        ({"regimes": {"always": 1}}, "two or more"),
        ({"regimes": {"never": 0, "twice": 2}}, "a regime is 0, 1"),
        ({"regimes": {"never": 0, "same": "A"}}, "A1 is not known before A1"),
        ({"censored": "W1"}, "list W1 in `periods.varying`"),
        ({"periods": {"count": 2, "varying": "W, L, A, C, Y"}}, "W is among the `varying`"),
        ({"periods": {"count": 2, "varying": "L, C, Y"}}, "list A in `periods.varying`"),
        ({"periods": None}, "this needs `periods`"),
        (with_g("L2"), "L2 is not known before A1"),
        (with_g("lag(Y)"), "Y1 is the outcome"),
    ],
)
def test_what_has_no_valid_estimate_is_refused_by_name(settings, message):
    with pytest.raises(InputError, match=message):
        load(study("survival", **settings))


def test_a_regime_that_few_follow_is_flagged_and_counted():
    frame = frame_of("survival")[:150]
    found = estimated("survival", "iptw", frame=frame)
    assert "follow the regime always in period" in found.estimates["message"][0]
    always = found.followers.query("regime == 'always'")["followers"]
    followed = [((frame[f"A{t}"] == 1) & (frame[f"C{t}"] == 0)) for t in (1, 2, 3, 4)]
    assert list(always) == list(np.cumprod(followed, axis=0).sum(axis=1))


def test_ordinary_regression_fails_in_the_shipped_study(tmp_path):
    found = simstudy.run(
        "changing_confounder",
        replications=10,
        overrides=["diagnostics=true"],
        out=tmp_path,
        jobs=1,
        figures=False,
    )
    summary = found.summary.set_index("estimator")
    is_biased = summary["bias"].abs() > 4 * summary["bias_mcse"]
    assert set(summary.index[is_biased]) == {"without_marker", "with_marker", "crude"}
    assert "Who follows each regime, on average" in (tmp_path / "tables.md").read_text("utf-8")
    assert set(summary["truth"].round(9)) == {-0.5, -1.5}


def test_estimate_writes_each_regimes_risks_and_its_page(tmp_path):
    msm = {"method": "msm", "estimand": "coefficient"}
    found = estimated("survival", "iptw", msm, at=[2, 4], out=tmp_path, figures=False)
    always = found.curves.query("arm == 'always'")
    compared = found.estimates.query("comparison == 'always vs never'")
    assert list(always["risk"]) == list(compared["mean_treated"])
    assert (always["se"] < compared["se"].to_numpy()).all()
    assert found.estimates["p_value"].notna().all()
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Who follows each regime" in page
    assert "dynamic (A = L &gt; 0.2)" in page
