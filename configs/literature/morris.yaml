title: "After Morris, White and Crowther (2019): models of a hazard"
aim: >
  What is lost by fitting too simple a baseline hazard, or too general a one? After the worked
  example in Morris, White and Crowther, Stat Med 2019;38:2074.
notes:
  - The design is from the authors' github.com/tpmorris/simtutorial, and the published values
    summarise the estimates there.
published: published/morris.csv
replications: 1600
grid: {gamma: [1, 1.5]}

generate:
  n: 300
  variables:
    A: {distribution: bernoulli, p: 0.5}
    T: {distribution: survival, baseline: weibull, rate: 0.1, shape: gamma, log_hazard_ratio: -0.5*A}
    time: {value: "min(T, 5)"}
    event: {value: T <= 5}

treatment: A
outcome: {time: time, event: event}
covariates: []
estimand: coefficient
truth: {value: -0.5}

defaults:
  coefficient: {se: classical}
scenarios:
  main:
    estimators:
      - {method: coefficient, name: exponential, label: Exponential, q: exponential}
      - {method: coefficient, name: weibull, label: Weibull, q: weibull}
      - {method: coefficient, name: cox, label: Cox, q: cox}

tables:
  columns: [bias, empirical_se, model_se, coverage_pct]
  across: gamma
  mcse: true
  names: {gamma: $\gamma$}
