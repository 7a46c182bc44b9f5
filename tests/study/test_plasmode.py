"""Studies that resample a cohort."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit

import simstudy
from simstudy.config.load import load
from simstudy.config.names import expanded
from simstudy.core.errors import InputError
from simstudy.core.seeds import Seed
from simstudy.report.write import write_report
from simstudy.study import truth
from simstudy.study.plan import plan
from simstudy.study.stored import read_folder

ROWS = 2000


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({f"x{j}": rng.binomial(1, 0.3, ROWS) for j in range(1, 7)})
    frame["my age"] = rng.normal(60, 10, ROWS)
    frame["site"] = rng.choice(["north", "south"], ROWS)
    frame["A"] = rng.binomial(1, expit(frame.x1 - 1))
    frame["Y"] = 3 * frame.A + 2 * frame.x1 + 0.1 * frame["my age"] + rng.exponential(size=ROWS)
    return frame


@pytest.fixture
def study(frame, tmp_path):
    def make(plasmode, cohort=frame, variables=None, **rest):
        cohort.to_csv(tmp_path / "cohort.csv", index=False)
        return {
            "data": str(tmp_path / "cohort.csv"),
            "generate": {"n": 500, "plasmode": plasmode, "variables": variables},
            "treatment": "A",
            "outcome": "Y",
            "covariates": ["x*", "my age", "site"],
            "truth": {"draws": 100_000},
            "scenarios": {"main": {"estimators": ["iptw"]}},
        } | rest

    return make


def planned(config):
    whole = plan(load(config))
    ((_, target),) = whole.targets.values()
    return whole.cells[0], target


BINARY = {
    "treatment": {"coefficients": {"x1": 1, "site = north": -0.5}, "prevalence": 0.26},
    "outcome": {"coefficients": {"x1": 2, "my age": 0.05}, "rate": 0.2, "odds_ratio": 1.5},
}
FITTED = {"outcome": {"difference": 0.5}}


def test_intercepts_and_truth_agree_with_sums_over_the_cohort(study, frame):
    config = study(BINARY, estimand="odds_ratio", population="treated")
    cell, target = planned(config)
    odds, baseline = cell.process.population.predicted.values()
    assert np.ptp(odds - frame.x1 + 0.5 * (frame.site == "north")) < 1e-12
    assert np.ptp(baseline - 2 * frame.x1 - 0.05 * frame["my age"]) < 1e-12
    g, y0, y1 = expit(odds), expit(baseline), expit(baseline + np.log(1.5))
    assert (g.mean(), np.mean(g * y1 + (1 - g) * y0)) == pytest.approx((0.26, 0.2))
    found = truth.compute([target])[0]
    marginal = logit(np.average(y1, weights=g)) - logit(np.average(y0, weights=g))
    assert found.value == pytest.approx(marginal, abs=4 * found.mcse)
    assert found.conditional == pytest.approx(np.log(1.5))
    assert not target.process.population.table.columns  # the truth copies no covariate


def test_a_fitted_outcome_loses_its_real_effect_and_keeps_its_residuals(study, frame):
    cell, target = planned(study({"outcome": {"difference": 0.5, "noise": "residuals"}}))
    x = pd.get_dummies(frame.drop(columns="Y"), drop_first=True).astype(float).assign(one=1)
    slopes = pd.Series(np.linalg.lstsq(x, frame.Y)[0], x.columns)
    table = cell.process.draw(Seed("test"), 50_000).table
    noise = table["Y"] - 0.5 * table["A"] - (x.assign(A=0) @ slopes).to_numpy()[table.ids]
    residuals = (frame.Y - x @ slopes).to_numpy()
    assert np.ptp(noise) == pytest.approx(np.ptp(residuals))
    assert abs(np.corrcoef(noise, residuals[table.ids])[0, 1]) < 0.02
    assert table["Y"].mean() == pytest.approx(frame.Y.mean(), abs=0.04)
    assert (table["x1"] == frame.x1.to_numpy()[table.ids]).all()
    assert truth.compute([target])[0].value == 0.5


@pytest.fixture(scope="module")
def costs(frame):
    rng = np.random.default_rng(2)
    spent = rng.lognormal(6 + frame.x1 + 0.03 * frame["my age"]).round()
    return frame.assign(Y=spent * rng.binomial(1, 0.6 + 0.3 * frame.x2))


def test_a_drawn_outcome_has_the_real_range_zeros_and_quantiles_and_the_stated_means(study, costs):
    cell, target = planned(study({"outcome": {"difference": 900}}, costs))
    draw = cell.process.draw(Seed("test"), 200_000)
    y, real = draw.table["Y"], costs.Y.to_numpy()
    assert set(y) == set(real)
    assert np.mean(y == 0) == pytest.approx(np.mean(real == 0), abs=0.005)
    assert stats.ks_2samp(y, real, method="asymp").statistic < 0.005
    means = draw.mean_of("Y")
    for part in np.array_split(np.argsort(means), 5):
        errors = y[part] - means[part]
        assert abs(errors.mean()) < 4 * stats.sem(errors)
    effects = draw.under({"A": 1}).table["Y"] - draw.under({"A": 0}).table["Y"]
    assert effects.mean() == pytest.approx(900, abs=4 * stats.sem(effects))
    assert truth.compute([target])[0].value == pytest.approx(900)


def test_an_effect_may_vary_about_its_stated_average(study, costs):
    outcome = {"difference": 900, "variation": "1000*x1"}
    cell, target = planned(study({"outcome": outcome}, costs, estimand="att", truth={}))
    g = expit(cell.process.population.predicted["plasmode_logit_g"])
    expected = 900 + 1000 * (np.average(costs.x1, weights=g) - costs.x1.mean())
    found = truth.compute([target])[0]
    assert found.value == pytest.approx(expected, abs=4 * found.mcse)
    ranked = planned(study({"outcome": outcome | {"variation": "prognosis"}}, costs))[0]
    columns = ranked.process.population.predicted
    assert np.ptp(columns["plasmode_variation"]) == pytest.approx(2, abs=0.01)
    assert stats.spearmanr(columns["plasmode_variation"], columns["plasmode_baseline"])[0] > 0.95


@pytest.mark.parametrize(
    ("outcome", "said"),
    [
        ({"difference": 1e9}, "does not fit in the real outcome's range"),
        ({"difference": 1, "mean": -5}, "does not fit in the real outcome's range"),
        ({"difference": 1, "variation": "Y"}, "name 'Y'"),
    ],
)
def test_an_outcome_that_cannot_be_like_the_real_one_is_refused(study, costs, outcome, said):
    with pytest.raises(InputError, match=said):
        planned(study({"outcome": outcome}, costs))


def test_groups_act_only_where_they_should_and_formulas_can_name_them(study):
    drawn = {"range": [1, 2]}
    config = study(
        {
            "confounders": 2,
            "instruments": "x1",
            "risk_factors": 1,
            "treatment": drawn | {"prevalence": 0.4},
            "outcome": drawn | {"mean": 0, "sd": 1, "difference": 1},
        },
        covariates="x*",
        scenarios={
            "main": {"g": {"learner": "logistic", "formula": "confounders"}, "estimators": "iptw"}
        },
    )
    cell, _ = planned(config)
    population, names = cell.process.population, np.array(cell.covariates)
    x = np.column_stack([*(population.table[name] for name in names), np.ones(ROWS)])
    on_a, on_y = (
        set(names[np.linalg.lstsq(x, column)[0][:-1] > 0.5])
        for column in population.predicted.values()
    )
    (request,) = cell.requests.values()
    assert set(request.models["g"].formula.names) == on_a & on_y
    assert (len(on_a & on_y), on_a - on_y, len(on_y - on_a)) == (2, {"x1"}, 1)


def test_ordinary_variables_and_the_observed_treatment(study, frame):
    variables = {"Y": {"distribution": "normal", "mean": "2*A*x2"}}
    cell, target = planned(study(None, variables=variables, estimand="att"))
    assert (cell.table(1)["A"] == frame.A.to_numpy()[cell.table(1).ids]).all()
    found = truth.compute([target])[0]
    assert found.value == pytest.approx(2 * frame.x2[frame.A == 1].mean(), abs=4 * found.mcse)
    cell, _ = planned(study({**FITTED, "treatment": {"observed": True}}))
    assert (cell.table(1)["A"] == frame.A.to_numpy()[cell.table(1).ids]).all()


def test_keys_follow_the_data_and_the_block(study, frame):
    def keys(*arguments):
        return list(plan(load(study(*arguments))).definitions)

    assert keys(FITTED) == keys(FITTED, frame.assign(unused=1))
    assert keys(FITTED) != keys(FITTED, frame.assign(x6=1 - frame.x6))
    assert keys(FITTED) != keys({**FITTED, "instruments": "x1"})


def test_gaps_are_counted_dropped_or_imputed(study, frame):
    holed = frame.assign(x2=frame.x2.where(frame.index >= 30))
    with pytest.raises(InputError, match="30 of the cohort's 2,000 rows have a missing value"):
        planned(study(FITTED, holed))
    for missing, rows in (("drop", ROWS - 30), ({"imputations": 5}, ROWS)):
        table = planned(study(FITTED, holed, missing=missing))[0].process.population.table
        assert (table.n, np.isnan(table["x2"]).any()) == (rows, False)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"outcome": {}}, "choose the effect"),
        ({"outcome": {"odds_ratio": 2}}, "Y has other values"),
        ({**FITTED, "confounders": 9}, "8 are left"),
        ({**FITTED, "confounders": "x1", "instruments": "x*"}, "x1 is already among"),
        ({**FITTED, "instruments": "z*"}, "fits the pattern"),
        ({**FITTED, "instruments": "x77"}, "unknown column 'x77'"),
        ({**FITTED, "treatment": {"coefficients": {"my ag": 1}}}, "Did you mean 'my age'"),
        ({"outcome": {"difference": 1, "range": [0, 1]}}, "no residuals"),
    ],
)
def test_mistakes(study, block, message):
    with pytest.raises(InputError, match=message):
        planned(study(block))


def test_patterns():
    columns = ["x1", "X2", "a*b", "axb", "y"]
    assert expanded(["y", "x*", "a*b"], columns) == ("y", "x1", "X2", "a*b")
    assert expanded(["*"], columns, taken=["Y", "x2"]) == ("x1", "a*b", "axb")


def test_diagnostics_match_naive_ones_and_are_rebuilt_from_the_store(study, tmp_path):
    matching = {"method": "greedy_matching", "name": "risk", "score": "unexposed_risk"}
    config = study(
        FITTED,
        covariates="x*",
        diagnostics={"folds": 10},
        estimand="att",
        replications=2,
        scenarios={"main": {"g": "mean", "estimators": ["iptw", matching]}},
    )
    ran = simstudy.run(config, jobs=1, out=tmp_path / "out", figures=False)
    cell, _ = planned(config)
    sizes, briers = [], []
    for data in map(cell.data, (1, 2)):
        p0, p1 = (data["x1"][rows].mean() for rows in data.arms)
        sizes.append(abs(p1 - p0) / np.sqrt((p0 * (1 - p0) + p1 * (1 - p1)) / 2))
        briers.append(data.a.var())
    found = ran.diagnostics[ran.manifest.lines[0].key]
    # A constant score gives equal weights, which change nothing.
    assert (found.before[0], found.after[0]) == pytest.approx([np.mean(sizes)] * 2, abs=1e-4)
    assert found.briers["g"] == pytest.approx(np.mean(briers), rel=0.02)
    write_report([read_folder(ran.folder)], tmp_path / "again", figures=False)
    for name in ("tables.md", "asmd.csv"):
        assert (tmp_path / "again" / name).read_bytes() == (ran.folder / name).read_bytes()
    assert "The estimators ranked" in (ran.folder / "tables.md").read_text("utf-8")


def hazard_truth(log_hazard):
    variables = {
        "W": {"distribution": "normal"},
        "A": {"distribution": "bernoulli", "p": "expit(W)"},
        "T0": {"distribution": "weibull", "shape": 1, "scale": f"exp(-({log_hazard}))"},
        "T": {"value": "min(T0, 1)"},
        "D": {"value": "T0 < 1"},
    }
    config = {
        "generate": {"n": 100, "variables": variables},
        "treatment": "A",
        "outcome": {"time": "T", "event": "D"},
        "covariates": "W*",
        "estimand": "hazard_ratio",
        "truth": {"draws": 100_000},
        "scenarios": {"main": {"estimators": ["crude"]}},
    }
    return truth.compute([planned(config)[1]])[0]


def test_the_true_hazard_ratio():
    plain, mixed, null = map(hazard_truth, ("0.7*A", "0.7*A + W", "W"))
    assert 0 < plain.mcse < 0.005
    assert plain.value == pytest.approx(0.7, abs=4 * plain.mcse)
    assert 0.3 < mixed.value < 0.6 < 0.7 < mixed.crude  # marginal, so nearer 0
    assert (null.value, null.mcse) == (0, 0)


def test_the_cells_of_a_grid_map_one_copy_of_the_cohort(study, tmp_path):
    cells = plan(load(study(FITTED, grid={"n": [100, 200]}))).cells
    joblib.dump(cells, tmp_path / "cells")
    mapped = joblib.load(tmp_path / "cells", mmap_mode="r")
    first, second = (cell.process.population.table["x1"] for cell in mapped)
    assert first is second
    assert isinstance(first, np.memmap)
    assert (mapped[1].data(3).y == cells[1].data(3).y).all()
