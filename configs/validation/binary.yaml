title: Binary outcomes
extends: shared/base.yaml
aim: >
  Both models are right. The log odds ratio given the covariates is 0.6, and a ratio's bias is that
  of its logarithm. Among the 200 treated of the rare outcome there are about seven events.
parameters: {b0: -1}
generate:
  variables:
    Y: {distribution: bernoulli, p: expit(b0 + 0.6*A + 0.4*W1 + 0.4*W2 + 0.3*W3)}
estimand: [ate, att, risk_ratio, odds_ratio]
population: all
grid:
  setting:
    risk 35%: {}
    risk 35%, 200 rows: {n: 200}
    risk 35%, a quarter treated: {a0: -1.25, population: treated, estimand: [att, risk_ratio, odds_ratio]}
    risk 5%, 5000 rows: {n: 5000, b0: -3.6}
    risk 2%, a tenth of 2000 treated: {n: 2000, a0: -2.4, b0: -4.3}
scenarios:
  main: {estimators: [regression, iptw, wls, aipw, tmle, matching, bcm, greedy_matching]}
