title: "After Austin (2011): the width of a caliper"
extends: textbook
aim: >
  Which caliper gives the least error in a risk difference after 1:1 matching? After Austin,
  Pharm Stat 2011;10:150.
notes:
  - The design was read from the replication at github.com/replisims/austin-2011.
  - Treated rows choose their controls in random order, which is our choice.
parameters:
  odds_ratio: {solve: truth == difference}
grid:
  difference: [-0.02, -0.05, -0.10, -0.15]
  caliper: [
    0.05, 0.10, 0.15, 0.20, 0.25, 0.30, 0.35, 0.40, 0.45, 0.50,
    0.55, 0.60, 0.65, 0.70, 0.75, 0.80, 0.85, 0.90, 0.95, 1.00,
    1.05, 1.10, 1.15, 1.20, 1.25, 1.30, 1.35, 1.40, 1.45, 1.50,
    1.55, 1.60, 1.65, 1.70, 1.75, 1.80, 1.85, 1.90, 1.95, 2.00,
    2.05, 2.10, 2.15, 2.20, 2.25, 2.30, 2.35, 2.40, 2.45, 2.50]

generate:
  n: 10000
  variables:
    X1..X10: {distribution: normal}
    score: {value: "sum(log([rep(1.1, 3), rep(1.25, 3), rep(1.5, 3), 2])*X1..X10)"}
    A: {distribution: bernoulli, p: expit(logit(0.25) + score)}
    Y: {distribution: bernoulli, p: expit(logit(0.29) + score + log(odds_ratio)*A)}

treatment: A
outcome: Y
covariates: [X1..X10]
estimand: att

scenarios:
  main:
    estimators:
      - {method: greedy_matching, label: 1:1 matching, matches: 1, caliper: caliper, order: random}

tables: {columns: [bias, rmse, coverage_pct], across: difference}
