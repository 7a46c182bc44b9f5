"""A model's own coefficient, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import weibull_min
from statsmodels.tools.numdiff import approx_hess

import simstudy
from simstudy.core.errors import InputError

N, GROUPS = 400, 25
rng = np.random.default_rng(3)
site = rng.integers(GROUPS, size=N)
x = rng.normal(size=N)
a = rng.binomial(1, expit(0.6 + 0.8 * x))
eta = 0.4 * a + 0.5 * x + rng.normal(0, 0.7, GROUPS)[site] + rng.normal(0, 0.4, GROUPS)[site] * x
t = rng.weibull(1.4, N) * np.exp(-eta / 1.4)
FRAME = pd.DataFrame(
    {
        "site": site,
        "X": x,
        "A": a,
        "w": rng.uniform(0.5, 2, N),
        "sex": rng.choice(["f", "m"], N, p=[0.3, 0.7]),
        "Y": eta + rng.normal(size=N),
        "B": rng.binomial(1, expit(eta)),
        "K": rng.poisson(np.exp(eta)),
        "T": np.ceil(10 * np.minimum(t, 1.5)) / 10,
        "D": (t < 1.5).astype(int),
    }
)
SURVIVAL = {"time": "T", "event": "D"}


def estimates(estimators, frame=FRAME, **settings):
    given = {"treatment": "A", "outcome": "Y", "covariates": ["X"], "estimand": "coefficient"}
    scenarios = {"main": {"estimators": estimators}}
    return simstudy.estimate(frame, scenarios=scenarios, jobs=1, **given | settings).estimates


def found(q, se="classical", term=None, g=None, **settings):
    own = {"method": "coefficient", "q": q, "se": se, "term": term, "g": g}
    return estimates([{key: value for key, value in own.items() if value}], **settings).iloc[0]


def agrees(ours, theirs, term="A", rel=1e-6):
    return (ours.estimate, ours.se) == pytest.approx((theirs.params[term], theirs.bse[term]), rel)


@pytest.mark.parametrize(
    ("learner", "outcome", "family"),
    [
        ("ols", "Y", sm.families.Gaussian()),
        ("logistic", "B", sm.families.Binomial()),
        ("poisson", "K", sm.families.Poisson()),
        ("poisson", "B", sm.families.Poisson()),
    ],
)
def test_generalised_linear_models(learner, outcome, family):
    model = smf.glm(f"{outcome} ~ A + X", FRAME, family=family)
    assert agrees(found(learner, outcome=outcome), model.fit(tol=1e-12))
    assert agrees(found(learner, "robust", outcome=outcome), model.fit(cov_type="HC0", tol=1e-12))
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": site, "use_correction": False})
    ours = found(learner, "robust", outcome=outcome, cluster="site")
    assert ours.se == pytest.approx(theirs.bse["A"] * np.sqrt(GROUPS / (GROUPS - 1)), 1e-5)


def test_least_squares_has_its_t_interval_and_takes_weights():
    ours, theirs = found("ols", frame=FRAME[:12]), smf.ols("Y ~ A + X", FRAME[:12]).fit()
    assert [ours.ci_low, ours.ci_high] == pytest.approx(list(theirs.conf_int().loc["A"]))
    theirs = smf.wls("Y ~ A + X", FRAME, weights=FRAME.w).fit(cov_type="HC0")
    assert agrees(found("ols", "robust", sampling_weights="w"), theirs)


@pytest.mark.parametrize(
    ("term", "theirs"),
    [("A", "A"), ("sex", "sex[T.m]"), ("sex:A", "A:sex[T.m]"), ("I(X^2)", "I(X ** 2)")],
)
def test_any_term_with_the_first_level_as_reference(term, theirs):
    ours = found({"learner": "ols", "formula": "A*sex + ns(w, 1) + I(X^2)"}, term=term)
    assert agrees(ours, smf.ols("Y ~ A*sex + w + I(X**2)", FRAME).fit(), theirs)


def test_a_labelled_treatment_is_compared_with_its_reference():
    frame = FRAME.assign(A=np.where(a, "drug", "placebo"))
    for treatment in ({"treated": "drug"}, {"reference": "placebo"}):
        ours = found("ols", frame=frame, treatment={"column": "A", **treatment})
        assert agrees(ours, smf.ols("Y ~ A + X", FRAME).fit())


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_cox(ties):
    theirs = sm.PHReg(FRAME["T"], FRAME[["A", "X"]], FRAME.D, ties=ties).fit()
    ours = found("cox", outcome=SURVIVAL, estimand={"name": "coefficient", "ties": ties})
    assert (ours.estimate, ours.se) == pytest.approx((theirs.params[0], theirs.bse[0]), 1e-6)


def test_a_robust_cox_se_is_that_of_the_marginal_hazard_ratio():
    ours = found("cox", "robust", outcome=SURVIVAL, covariates=[])
    crude = [{"method": "crude", "se": "robust"}]
    ratio = estimates(crude, outcome=SURVIVAL, estimand="hazard_ratio").iloc[0]
    assert (ours.estimate, ours.se) == pytest.approx((np.log(ratio.estimate), ratio.se), 1e-6)


def test_exponential_and_weibull():
    theirs = smf.glm("D ~ A + X", FRAME, family=sm.families.Poisson(), exposure=FRAME["T"])
    assert agrees(found("exponential", outcome=SURVIVAL), theirs.fit(tol=1e-12))

    def loss(p):
        law = weibull_min(p[3], scale=np.exp(-(p[0] + p[1] * a + p[2] * x) / p[3]))
        return -np.where(FRAME.D, law.logpdf(FRAME["T"]), law.logsf(FRAME["T"])).sum()

    best = np.array([0, 0.3, 0.4, 1.3])
    for _ in range(6):
        curvature = approx_hess(best, loss)
        best = best - np.linalg.solve(curvature, approx_fprime(best, loss))
    ours, se = found("weibull", outcome=SURVIVAL), np.linalg.inv(curvature)[1, 1] ** 0.5
    assert (ours.estimate, ours.se) == pytest.approx((best[1], se), 1e-4)


def test_the_stacked_se_allows_for_a_fitted_score():
    design = np.column_stack([np.ones(N), x])

    def terms(gamma):
        g = expit(design @ gamma)
        return np.column_stack([np.ones(N), a, g, g**2])

    def equations(p):
        of_q = terms(p[:2]).T * (FRAME.K.to_numpy() - np.exp(terms(p[:2]) @ p[2:]))
        return np.vstack([design.T * (a - expit(design @ p[:2])), of_q])

    gamma = sm.Logit(a, design).fit(disp=0).params
    known = sm.GLM(FRAME.K.to_numpy(), terms(gamma), sm.families.Poisson()).fit(cov_type="HC0")
    solution = np.concatenate([gamma, known.params])
    slopes = approx_fprime(solution, lambda p: equations(p).sum(axis=1))
    influence = np.linalg.solve(slopes, equations(solution))[3]
    q = {"learner": "poisson", "formula": "A + fitted_score + I(fitted_score^2)"}
    assert agrees(found(q, "robust", outcome="K"), known, 1)
    assert found(q, "stacked", outcome="K").se == pytest.approx(np.linalg.norm(influence), 1e-4)


@pytest.mark.parametrize(("random", "reml"), [(None, True), (None, False), ("X", True)])
def test_mixed_models(random, reml):
    theirs = smf.mixedlm("Y ~ A + X", FRAME, groups=site, re_formula=random).fit(reml=reml)
    q = {"learner": "mixed", "reml": reml} | ({"random": random} if random else {})
    ours = found(q, cluster="site")
    assert ours.estimate == pytest.approx(theirs.params["A"], 1e-4)
    # statsmodels inverts the information of the variances and the coefficients together.
    assert ours.se == pytest.approx(theirs.bse["A"], 5e-3)
    assert found(q | {"groups": "site"}).se == pytest.approx(ours.se)


def test_a_mixed_models_sandwich_is_by_group():
    fit = smf.mixedlm("Y ~ A + X", FRAME, groups=site).fit()
    design = np.column_stack([np.ones(N), a, x])
    inverse = np.linalg.inv(fit.scale * np.eye(N) + fit.cov_re.iloc[0, 0] * (site[:, None] == site))
    loadings = np.linalg.solve(design.T @ inverse @ design, design.T @ inverse)[1]
    se = np.linalg.norm(np.bincount(site, loadings * (FRAME.Y - design @ fit.fe_params)))
    assert found({"learner": "mixed", "groups": "site"}, "robust").se == pytest.approx(se, 1e-3)
    as_q = [{"method": "regression", "q": "mixed", "se": "stacked"}]
    ours = estimates(as_q, cluster="site", estimand="ate").iloc[0]
    expected = fit.params["A"], se * np.sqrt(GROUPS / (GROUPS - 1))
    assert (ours.estimate, ours.se) == pytest.approx(expected, 1e-3)


def test_fixed_effects_do_not_inflate_the_corrected_se():
    q = {"learner": "ols", "formula": "A + X + C(site)"}
    ratio = found(q, "corrected", cluster="site").se / found(q, "robust", cluster="site").se
    assert 1 < ratio < 1.05


def test_real_data_need_no_treatment(tmp_path):
    terms = [{"name": "coefficient", "term": term} for term in ("X", "w")]
    frame = FRAME.assign(w=FRAME.w.mask(np.arange(N) < 20))
    given = {"outcome": "Y", "covariates": ["X", "w"], "estimand": terms, "jobs": 1}
    result = simstudy.estimate(frame, missing="drop", out=tmp_path, **given)
    theirs = smf.ols("Y ~ X + w", frame).fit().params[1:]
    assert result.estimates.set_index("term").estimate.to_dict() == pytest.approx(theirs.to_dict())
    assert "Coefficient of w in the model of Y" in (tmp_path / "tables.md").read_text("utf-8")
    given["overrides"] = {"estimand": given.pop("estimand")}
    imputed = simstudy.estimate(frame, missing=2, **given).estimates
    assert list(imputed.estimate) == pytest.approx(list(theirs), abs=0.1)


def study(estimators=("coefficient",), **settings):
    variables = {
        "X": {"distribution": "normal"},
        "A": {"distribution": "bernoulli", "p": 0.5},
        "Y": {"distribution": "normal", "mean": "b*X + 2*A"},
    }
    return {
        "replications": 20,
        "parameters": {"b": 0},
        "outcome": "Y",
        "covariates": ["X"],
        "generate": {"n": 200, "variables": variables},
        "scenarios": {"main": {"estimators": list(estimators)}},
        **settings,
    }


def test_a_study_needs_no_treatment_and_each_term_has_its_truth(tmp_path):
    terms = [{"name": "coefficient", "term": "X"}, {"name": "coefficient", "term": "A", "truth": 2}]
    config = study(estimand=terms, covariates=["X", "A"], truth={"value": "b"}, grid={"b": [0, 1]})
    summary = simstudy.run(config, out=tmp_path, jobs=1, figures=False).summary
    assert list(zip(summary.term, summary.truth, strict=True)) == [
        *(("X", 0), ("A", 2), ("X", 1), ("A", 2))
    ]
    assert (summary.bias.abs() < 4 * summary.bias_mcse).all()


def test_beside_a_coefficient_other_truths_are_computed(tmp_path):
    both = {"treatment": "A", "estimand": ["coefficient", "ate"], "truth": {"value": 1.5}}
    config = study(["coefficient", "crude"], replications=2, **both)
    assert list(simstudy.run(config, out=tmp_path, jobs=1, figures=False).summary.truth) == [1.5, 2]


def listing(**options):
    return [{"method": "coefficient", **options}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"truth": {}}, "true value cannot be computed"),
        ({"treatment": None}, "name the treatment"),
        ({"estimand": "ate"}, "only `estimand: coefficient`"),
        ({"estimators": ["iptw"]}, "iptw does not estimate coefficient"),
        ({"estimators": listing(term="Z")}, "no term Z"),
        ({"estimators": listing(term="A + X")}, "name one term"),
        ({"estimators": listing(q="boosting")}, "one model with coefficients"),
        ({"estimators": listing(q="cox")}, "models a time to an event"),
        ({"estimators": listing(q="mixed")}, "needs `groups`"),
        ({"estimators": listing() + listing(term="X", name="x")}, "its own `truth`"),
    ],
)
def test_refusals(settings, message, tmp_path):
    given = {"treatment": "A", "estimand": "coefficient", "truth": {"value": 2}} | settings
    config = study(**{key: value for key, value in given.items() if value is not None})
    with pytest.raises(InputError, match=message):
        simstudy.run(config, out=tmp_path, jobs=1, figures=False)


@pytest.mark.parametrize(
    ("formula", "term", "message"),
    [("A + I(1 - A)", "A", "cannot be told apart"), ("A + C(site)", "site", "24 coefficients")],
)
def test_a_term_without_one_coefficient_fails(formula, term, message):
    ours = found({"learner": "ols", "formula": formula}, term=term)
    assert (ours.status, message in ours.message) == ("failed", True)
