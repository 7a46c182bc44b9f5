title: Missing values
extends: shared/base.yaml
aim: >
  Values are missing at random, and are imputed five times. About 30% of an outcome is missing, or
  half of a covariate, whose chance of it depends on the outcome. Both models are right.
missing: {imputations: 5}
models:
  outcome: {learner: glm}
grid:
  setting:
    outcome and covariate, varying effect:
      generate.variables.W2: {distribution: normal, mean: 0.5*W1, missing: expit(-1.5 + 0.7*W1)}
      generate.variables.Y.mean: A*(1 + 0.5*W1) + W1 + W2
      generate.variables.Y.missing: expit(-1.5 + 0.7*W1 + 0.5*A)
      models.outcome.per_arm: true
    outcome, tied predictions:
      n: 500
      covariates: [W3]
      generate.variables.A.p: 0.4 + 0.2*W3
      generate.variables.Y.mean: A + W3
      generate.variables.Y.missing: 0.4 + 0.2*W3
    outcome, a square:
      generate.variables.Y.mean: A + W1 + W1^2 + W2 + W3
      generate.variables.Y.missing: expit(-1.2 + 0.7*W1 + 0.5*A)
      models.outcome.formula: . + I(W1^2)
    covariate, a square:
      generate.variables.W1.missing: expit(0.4*(Y - 2))
      generate.variables.Y.mean: A + W1 + W1^2 + W2 + W3
      models.outcome.formula: . + I(W1^2)
    covariate, an interaction:
      generate.variables.W1.missing: expit(0.4*(Y - 1))
      generate.variables.Y.mean: A + W1 + W2 + W3 + W1*W2
      models.outcome.formula: . + W1:W2
    binary outcome and covariate:
      generate.variables.W3.missing: expit(-1 + 0.5*A + 0.5*W1)
      generate.variables.Y:
        distribution: bernoulli
        p: expit(-1 + 0.8*A + 0.6*W1 + 0.6*W2 + W3)
        missing: expit(-1.2 + 0.7*W1 + 0.5*A)
    covariate of a Cox model:
      generate.variables.W1.missing: 0.5
      generate.variables.T: {distribution: survival, rate: 0.3, log_hazard_ratio: W1 + 0.5*W2}
      generate.variables.time: {value: "min(T, 5)"}
      generate.variables.event: {value: T == time}
      outcome: {time: time, event: event}
      estimand: hazard_ratio
      scenarios.main: {estimators: [iptw]}
scenarios:
  main: {q: outcome, estimators: [regression, iptw, aipw]}
