title: Flexible learners
extends: shared/base.yaml
aim: >
  No model is told the right terms. IPTW and matching have a bias of their own on a flexible score,
  and are listed to show it.
replications: 250
grid:
  setting:
    linear: {}
    curved:
      generate.variables.A.p: expit(-0.3 + 0.5*W1 + 0.25*W2^2 + 0.4*W1*W3)
      generate.variables.Y.mean: A + W1 + 0.5*W2^2 + W1*W3
scenarios:
  super_learner:
    title: super learner
    q: {learner: super_learner, folds: 5}
    g: {learner: super_learner, folds: 5}
    estimators: &methods [aipw, tmle, iptw, matching]
  xgboost: {title: XGBoost, q: xgboost, g: xgboost, estimators: *methods}
