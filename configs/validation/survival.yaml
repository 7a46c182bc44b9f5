title: Time to an event
extends: shared/base.yaml
aim: >
  Dropout depends on the treatment and the covariates, and about a third of the rows drop out before
  time 4. The risk by then is about a half. A ratio's bias is that of its logarithm. AIPW has all
  three models right, then the event's wrong, and then the other two wrong.
parameters: {end: 1000, step: 0.000001, rival: 0}
generate:
  n: 600
  variables:
    E: {distribution: survival, baseline: weibull, rate: 0.1, shape: 1.3,
        log_hazard_ratio: -0.5*A + 0.4*W1 + 0.4*W2 + 0.5*W3}
    C: {distribution: survival, rate: 0.08, log_hazard_ratio: 0.5*A + 0.4*W1 + 0.4*W3}
    R: {distribution: survival, rate: rival, log_hazard_ratio: 0.3*A - 0.3*W1 + 0.3*W4}
    T: {value: "step*ceil(min(E, R, C, end)/step)"}
    D: {value: "ifelse(step*ceil(E/step) <= T, 1, ifelse(step*ceil(R/step) <= T, 2, 0))"}
outcome: {time: T, event: D}
estimand: [ate, risk_ratio, rmst, hazard_ratio]
at: 4
truth: {censoring: C}
grid:
  setting:
    dropout: {}
    dropout, and a common end: {end: 4}
    dropout, and times in 16 steps: {step: 0.25, end: 6}
    dropout, and a competing event: {rival: 0.06, outcome.cause: 1, estimand: [ate, risk_ratio, hazard_ratio]}
scenarios:
  main:
    estimators:
      - regression
      - iptw
      - aipw
      - {method: aipw, name: aipw_wrong_q, label: "AIPW, wrong Q", q: {learner: cox, formula: W4}}
      - method: aipw
        name: aipw_wrong_g_and_c
        label: AIPW, wrong g and c
        g: {learner: logistic, formula: W4}
        c: {learner: cox, formula: W4}
      - matching
