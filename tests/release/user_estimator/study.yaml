title: An estimator of the user's
replications: 4
truth: {draws: 10000}
generate:
  n: 150
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal, mean: 0, sd: 1}
    A: {distribution: bernoulli, p: "expit(-0.5 + W1 + 0.5*W2)"}
    Y: {distribution: normal, mean: "0.4*A + 0.3*A*W2 + W1 + W2^2", sd: 1}
treatment: A
covariates: [W1, W2]
outcome: Y
scenarios:
  main: {estimators: [crude, mine.py:weighted]}
