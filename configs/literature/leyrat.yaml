title: "After Leyrat and others (2019): weighting with missing confounders"
aim: >
  Two confounders are missing at random. How does IPTW fare on complete cases and after imputation?
  After Leyrat and others, Stat Methods Med Res 2019;28:3.
notes:
  - The design was read from a third party's code. The size is our choice.
  - Effects are averaged over the imputations. Their averaging of scores is left out.
parameters:
  b: {solve: truth == 2}
grid: {rho: [0.3, 0.6]}

generate:
  n: 2000
  variables:
    Z1..Z3: {distribution: normal, correlation: rho}
    X1, X3: {value: [Z1, Z3 > 0], missing: expit(-1.3 + A + X2 - 0.4*Y)}
    X2: {value: Z2}
    A: {distribution: bernoulli, p: expit(-1.15 + 0.7*X1 + 0.6*X2 + 0.6*X3)}
    Y: {distribution: bernoulli, p: expit(-1.5 + 0.5*X1 + 0.5*X2 + 0.3*X3 + b*A)}

treatment: A
outcome: Y
covariates: [X1..X3]
estimand: risk_ratio

scenarios:
  main:
    estimators:
      - {method: iptw, name: full, label: Full data, missing: full}
      - {method: iptw, name: complete_cases, label: Complete cases, missing: drop}
      - {method: iptw, name: imputed, label: 10 imputations, missing: {imputations: 10}}

tables: {columns: [bias, empirical_se, model_se, coverage_pct], across: rho, names: {rho: $\rho$}}
