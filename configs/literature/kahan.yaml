title: "After Kahan and Morris (2012): ignoring stratified randomisation"
aim: >
  A trial is randomised in blocks within strata of X. How often does an analysis that ignores X
  reject a true null? After Kahan and Morris, Stat Med 2012;31:328.
notes:
  - Only the article's abstract was read, so every number in the design is our choice.
replications: 5000
grid: {n: [20, 100]}

generate:
  n: 20
  variables:
    X: {distribution: bernoulli, p: 0.5}
    A: {distribution: allocation, block: 4, strata: X}
    Y: {distribution: normal, mean: 2*X}

treatment: A
outcome: Y
estimand: coefficient
truth: {value: 0}

defaults:
  coefficient: {se: classical}
scenarios:
  main:
    estimators:
      - {method: coefficient, name: unadjusted, q: {learner: ols, formula: A}}
      - {method: coefficient, name: adjusted, q: {learner: ols, formula: A + X}}

tables: {columns: [empirical_se, model_se, power_pct], across: n, mcse: true}
