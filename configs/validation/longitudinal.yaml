title: Treatment that changes over time
aim: >
  A confounder responds to earlier treatment, and about 6% are censored in each period. g and c are
  right. Q has main terms, which is right for the continuous outcome under a static regime, and
  otherwise near it. The wrong Q has the treatments alone. For the MSM, the outcome depends on the
  confounder only through an unmeasured cause of both, so that the model is right.
seed: 1
replications: 1000
parameters: {u: 0, lasting: 0}
periods: {count: 3, varying: [L, A, C]}
generate:
  n: 2000
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal}
    U: {distribution: normal}
    L: {distribution: normal, mean: 0.3*W1 + 0.3*W2 + 0.5*lag(L) - 0.6*lag(A) + u*U}
    A:
      distribution: bernoulli
      p: "ifelse(lasting*lag(A), 1, expit(-0.8 + 0.3*W1 - 0.2*W2 + 0.7*L + 1.8*lag(A)))"
    C: {distribution: bernoulli, p: expit(-2.8 + 0.3*W1 + 0.4*L - 0.3*A)}
    Y: {distribution: normal, mean: 2 + 0.5*W1 + 0.4*W2 + 0.8*L - 0.3*cumsum(A)}
treatment: A
outcome: Y
censored: C
covariates: [W1, W2, L]
regimes: {never: 0, always: 1, when_high: L > 0.2 | lasting*lag(A)}
grid:
  setting:
    continuous: {}
    continuous, 500 rows: {n: 500}
    binary:
      estimand: [ate, risk_ratio]
      generate.variables.Y:
        {distribution: bernoulli, p: expit(-0.4 + 0.4*W1 + 0.3*W2 + 0.6*L - 0.2*cumsum(A))}
    event: &event
      periods: {count: 4, varying: [L, A, C, Y]}
      at: [2, 4]
      generate.variables.Y:
        {distribution: bernoulli, p: expit(-1.9 + 0.4*W1 + 0.3*W2 + 0.5*L - 0.1*cumsum(A))}
    event, treatment never stops: {<<: *event, at: 4, lasting: 1}
    MSM, continuous:
      <<: &msm {u: 0.5, estimand: coefficient, scenarios.main.estimators: [msm]}
      generate.variables.Y: {distribution: normal, mean: 0.4*W2 + U - 0.3*cumsum(A)}
      truth.value: -0.3
    MSM, event, no effect:
      <<: *msm
      periods: {count: 4, varying: [L, A, C, Y]}
      generate.variables.Y: {distribution: bernoulli, p: expit(-1.9 + 0.3*W2 + 0.7*U)}
      truth.value: 0
scenarios:
  main:
    g: {learner: logistic, formula: W1 + W2 + L + lag(A)}
    c: {learner: logistic, formula: W1 + L + A}
    estimators:
      - regression
      - iptw
      - tmle
      - {method: tmle, name: tmle_wrong_q, label: "TMLE, Q wrong", q: {learner: glm, formula: cumsum(A)}}
