title: Propensity against disease risk scores, on a synthetic cohort
extends: textbook.yaml
aim: >
  Which score should patients be matched on, and which learner should estimate it? After the
  plasmode simulation of Guo and colleagues, whose cohort is not public.
notes:
  - The generator's coefficients are this project's choice. Exposure is fixed in time.
  - The authors' caliper of 0.05 hardly constrains a risk near 0.0075, so scenario drs keeps almost
    every control and adjusts little. Scenario drs_narrow repeats it within 0.2 SD of the logit.
replications: 100

# Their cohort has 632201 rows and 637 covariates, and so may this one. For a cohort of your own,
# write `data: cohort.csv`, or start from `simstudy init plasmode --data cohort.csv`.
data:
  synthetic: {rows: 100000, covariates: 100, negative_controls: 0}

generate:
  n: 10000
  plasmode:
    confounders: 50
    instruments: 20
    risk_factors: 20
    treatment: {range: [-0.5, 0.7], prevalence: 0.26}
    outcome: {range: [-0.5, 0.7], rate: 0.0075, odds_ratio: 1.5}

treatment: treated
outcome: event
covariates: ["x*"]
estimand: odds_ratio  # marginal, and in the treated; the 1.5 above is conditional
diagnostics: true  # balance, and Brier scores from 5 folds

# These searches are small, and are made once. plasmode_full_search has the authors' own.
models:
  reference: {learner: logistic, formula: confounders}
  lasso: {learner: lasso, tune: once}
  mlp:
    learner: mlp
    settings: {batch_size: 500}
    search: {hidden_layer_sizes: [[8], [32], [8, 8]], alpha: [0.01, 0.1, 1.0]}
    tune: once
  xgboost:
    learner: xgboost
    search: {max_depth: [2, 3, 5], learning_rate: [0.02, 0.1, 0.2]}
    tune: once

defaults:
  # The authors' matching. Their unweighted comparison of the matched rows is `weighted: false`.
  greedy_matching: {matches: 5, caliper: 0.05, caliper_scale: probability}

scenarios:
  ps:
    title: Propensity score
    estimators:
      - {method: greedy_matching, name: reference, label: Reference logistic, g: reference}
      - {method: greedy_matching, name: lasso, label: LASSO, g: lasso}
      - {method: greedy_matching, name: mlp, label: Perceptron, g: mlp}
      - {method: greedy_matching, name: xgboost, label: XGBoost, g: xgboost}
  drs:
    title: Disease risk score  # fitted to the full cohort; `unexposed_risk` fits the controls only
    estimators:
      - &risk {method: greedy_matching, score: disease_risk,
               name: reference, label: Reference logistic, q: reference}
      - {<<: *risk, name: lasso, label: LASSO, q: lasso}
      - {<<: *risk, name: mlp, label: Perceptron, q: mlp}
      - {<<: *risk, name: xgboost, label: XGBoost, q: xgboost}
  drs_narrow:
    title: Disease risk score, with a caliper on its own scale
    estimators:
      - &narrow {<<: *risk, caliper: 0.2, caliper_scale: logit_sd}
      - {<<: *narrow, name: lasso, label: LASSO, q: lasso}
      - {<<: *narrow, name: mlp, label: Perceptron, q: mlp}
      - {<<: *narrow, name: xgboost, label: XGBoost, q: xgboost}
