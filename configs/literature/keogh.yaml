title: "After Keogh and others (2023): always against never treating"
aim: >
  Treatment starts when a marker is high, lowers it, and never stops. How well is its effect on
  survival recovered? After Keogh and others, Stat Med 2023;42:2191.
notes:
  - The design and the published values are from the authors' github.com/ruthkeogh/sequential_trials.
  - Their values are differences in survival, so we give them the other sign. They are from a
    weighted additive-hazards model, and our IPTW has no model of the hazard.
published: published/keogh.csv

periods: {count: 5, varying: [L, A, Y]}
generate:
  n: 1000
  variables:
    U: {distribution: normal, sd: 0.1}
    L: {distribution: normal, mean: 0.8*lag(L) - lag(A) + 0.1*(period - 1) + U}
    A: {distribution: bernoulli, p: "ifelse(lag(A), 1, expit(-1 + 0.5*L))"}
    Y: {distribution: bernoulli, p: "1 - exp(-max(0.2 - 0.04*A + 0.015*L + 0.015*U, 0))"}

treatment: A
outcome: Y
covariates: [L]
regimes: {never: 0, always: 1}
at: [1, 2, 3, 4, 5]

scenarios:
  main:
    g: {learner: logistic, formula: L}
    estimators: [crude, iptw, regression, tmle]

tables: {columns: [truth, bias, empirical_se, coverage_pct]}
