title: Continuous outcomes
extends: shared/base.yaml
aim: >
  Both models are right. Unless a row says otherwise n is 1000, half are treated, and the outcome
  is normal with an effect of 1. Curved and discrete settings name the right terms.
estimand: [ate, att]
grid:
  setting:
    ordinary: {}
    100 rows: {n: 100}
    5000 rows: {n: 5000}
    25 treated of 500: {n: 500, a0: -3.2}
    10 treated of 200: {n: 200, a0: -3.2}
    a tenth treated, at twice the SD: {a0: -2.4, generate.variables.Y.sd: 1 + A}
    poor overlap: {k: 0.9}
    effect varies, a fifth treated:
      a0: -1.5
      generate.variables.Y.mean: A*(1 + W1) + W1 + W2 + W3 + 0.5*W4
      estimand: [ate, att, atc, ato, {name: ate, population: matched}]
    effect varies, controls scarce:
      n: 2000
      generate.variables.Y.mean: A*(1 + W1) + W1 + W2 + W3 + 0.5*W4
    skewed costs:
      generate.variables.Y: {distribution: gamma, shape: 2, mean: exp(0.4*A + 0.3*W1 + 0.3*W2 + 0.3*W3)}
      scenarios.main.q: gamma
    counts:
      generate.variables.Y: {distribution: poisson, mean: exp(0.3*A + 0.4*W1 + 0.4*W2 + 0.3*W3)}
      estimand: [ate, att, risk_ratio]
    curved:
      generate.variables.A.p: expit(-0.5 + 0.5*W1 + 0.3*W2^2 + 0.4*W1*W3)
      generate.variables.Y.mean: A*(1 + 0.5*W3) + W1 + 0.5*W2^2 + W1*W3
      scenarios.main.g: {learner: logistic, formula: W1*W3 + I(W2^2)}
      scenarios.main.q: {learner: ols, formula: A*W3 + W1*W3 + I(W2^2)}
    discrete covariates:
      generate.variables.W1: {distribution: binomial, size: 2, p: 0.5}
      generate.variables.W2: {distribution: bernoulli, p: 0.3}
      generate.variables.W4: {distribution: bernoulli, p: 0.5}
      a0: -1
scenarios:
  main: {estimators: [regression, iptw, wls, aipw, tmle, matching, bcm, greedy_matching]}
