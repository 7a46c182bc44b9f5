# Run it with: simstudy estimate negative_controls
title: Negative controls after matching, on a synthetic cohort
extends: textbook.yaml
aim: >
  How much bias is left after matching? Treatment affects none of 69 control outcomes, so their
  hazard ratios should be 1. After Guo and colleagues, whose cohort is not public.
notes:
  - In this cohort the outcome's hazard ratio is 1.5, given all its causes. One confounder is in no
    column, so no score can remove all bias.

# Their cohort has 632201 rows and 637 covariates, and so may this one. For your own, write
# `data: cohort.csv`, and add `file: prescriptions.csv` under `prescriptions`.
data:
  synthetic: {rows: 100000, covariates: 100, negative_controls: 69}
prescriptions: {patient: patient, date: date, start: start, gap: 90}

treatment: treated
outcome: {time: time, event: event}
negative_controls: {time: "nc*_time", event: "nc*_event"}
covariates: ["x*"]
estimand: hazard_ratio

# plasmode_full_search has the authors' search space.
models:
  lasso: {learner: lasso, draws: 10, folds: 3}
  mlp: {learner: mlp, settings: {batch_size: 500}}
  xgboost: {learner: xgboost, settings: {n_estimators: 200, learning_rate: 0.1}}

defaults:
  # The authors' caliper is `caliper: 0.05, caliper_scale: probability`. It hardly constrains a risk
  # near 0.0075, so this is 0.2 SD of each score's logit.
  greedy_matching: {matches: 5, caliper: 0.2, caliper_scale: logit_sd}

scenarios:
  none:
    title: Unadjusted
    estimators: [{method: crude, label: All patients}]
  ps:
    title: Propensity score
    estimators:
      - {method: greedy_matching, name: logistic, label: Logistic, g: logistic}
      - {method: greedy_matching, name: lasso, label: LASSO, g: lasso}
      - {method: greedy_matching, name: mlp, label: Perceptron, g: mlp}
      - {method: greedy_matching, name: xgboost, label: XGBoost, g: xgboost}
  drs:
    title: Disease risk score  # of the main outcome; the controls use its matched sets
    estimators:
      - &risk {method: greedy_matching, score: disease_risk,
               name: logistic, label: Logistic, q: logistic}
      - {<<: *risk, name: lasso, label: LASSO, q: lasso}
      - {<<: *risk, name: mlp, label: Perceptron, q: mlp}
      - {<<: *risk, name: xgboost, label: XGBoost, q: xgboost}
