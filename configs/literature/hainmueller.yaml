title: "After Hainmueller (2012): entropy balancing"
aim: >
  Do weights that balance the covariates exactly beat matching and weighting on a probit score?
  After Hainmueller, Political Analysis 2012;20:25.
notes:
  - The design was read from a third party's code. The sizes of the arms are our choice.
grid:
  separation: {strong: {v: 30}, weak: {v: 100}}  # the variance of the noise in the choice of arm
  response:
    linear: {}
    mildly curved: {generate.variables.Y.mean: X1 + X2 + 0.2*X3*X4 - sqrt(X5)}
    curved: {generate.variables.Y.mean: (X1 + X2 + X5)^2}

generate:
  n: 300
  sample: {by: A, ratio: [2, 1]}
  variables:
    X1..X3: {distribution: normal, covariance: [[2, 1, -1], [1, 1, -0.5], [-1, -0.5, 1]]}
    X4: {distribution: uniform, low: -3, high: 3}
    X5: {distribution: chi_square, df: 1}
    X6: {distribution: bernoulli, p: 0.5}
    A: {distribution: bernoulli, p: "pnorm(sum([1, 2, -2, -1, -0.5, 1]*X1..X6)/sqrt(v))"}
    Y: {distribution: normal, mean: X1 + X2 + X3 - X4 + X5 + X6}

treatment: A
outcome: Y
covariates: [X1..X6]
estimand: att

scenarios:
  main:
    g: probit
    estimators:
      - crude
      - {method: matching, name: mahalanobis, label: Mahalanobis matching, distance: mahalanobis}
      - {method: matching, label: Matching on the score}
      - {method: iptw, label: Weighting by the score}
      - {method: iptw, name: entropy, label: Entropy balancing, weighting: entropy}

tables: {columns: [bias, rmse, coverage_pct], across: separation}
