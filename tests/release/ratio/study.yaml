title: An odds ratio
replications: 4
truth: {draws: 10000}
generate:
  n: 150
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal, mean: 0, sd: 1}
    A: {distribution: bernoulli, p: "expit(-0.5 + W1 + 0.5*W2)"}
    Y: {distribution: bernoulli, p: "expit(-1 + 0.5*A + W1 + 0.5*W2)"}
treatment: A
covariates: [W1, W2]
outcome: Y
estimand: odds_ratio
scenarios:
  main: {estimators: [crude, tmle, greedy_matching]}
