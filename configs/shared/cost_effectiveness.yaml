# Skewed costs and bounded QALYs over one year. k is the strength of selection into treatment.
extends: talk.yaml
notes:
  - This design is simstudy's own. The talk that it follows gives no equations or figures.
parameters: {k: 0.5}

generate:
  n: 1000
  variables:
    age: {distribution: normal, mean: 0, sd: 1}
    severity: {distribution: normal, mean: 0, sd: 1}
    comorbid: {distribution: bernoulli, p: expit(-1 + 0.5*age)}
    preference: {distribution: normal, mean: 0, sd: 1}  # the clinician's; it affects only A
    A:
      distribution: bernoulli
      p: expit(k*(-0.3*age + 0.5*severity + 0.2*severity^2 - 0.4*comorbid + 0.5*preference))
    expected_qaly:
      value: expit(0.8 + 0.6*A - 0.2*age - 0.5*severity - 0.15*severity^2 - 0.3*comorbid)
    qaly: {distribution: beta, mean: expected_qaly, precision: 10}
    cost:  # those who fare worse than expected cost more; that factor has a mean of 1
      distribution: gamma
      shape: 4
      mean: 4000*exp(0.3*A + 0.15*age + 0.3*severity + 0.1*severity^2 + 0.25*comorbid)
            * (1 + expected_qaly - qaly)

outcome: {cost: cost, qaly: qaly}
covariates: [age, severity, comorbid, preference]
estimand: net_benefit
thresholds: [20000]
truth: {draws: 4e6}

defaults:  # WLS fits a Q of its own and C-TMLE a g of its own. `terms: .` makes either wrong.
  wls: {terms: A*(age + severity + I(severity^2) + comorbid)}  # linear, so only nearly correct
  ctmle: {loss: log_likelihood, terms: &g age + severity + I(severity^2) + comorbid + preference}

models:
  qaly_correct: {learner: logistic, formula: &q A + age + severity + I(severity^2) + comorbid}
  cost_correct: {learner: gamma, formula: *q}
  q_main: {learner: ols}
  g_correct: {learner: logistic, formula: *g}
  g_main: {learner: logistic}

scenarios:  # each study lists its estimators
  a: {title: Q and g correct, q: qaly_correct, q_cost: cost_correct, g: g_correct}
  b: {title: "Q correct, g misspecified", q: qaly_correct, q_cost: cost_correct, g: g_main}
  c: {title: "Q misspecified, g correct", q: q_main, g: g_correct}
