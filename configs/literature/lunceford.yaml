title: "After Lunceford and Davidian (2004): stratifying and weighting"
aim: >
  Does stratifying on the propensity score remove confounding as weighting does, and what is gained
  by allowing for the score's fit? After Lunceford and Davidian, Stat Med 2004;23:2937.
notes:
  - The design was read from a third party's code, not from the article.
grid:
  confounding: {moderate: {b: 0.3}, strong: {b: 0.6}}
  n: [1000, 5000]
  s: [0, 0.5, 1]  # how strongly V1 to V3 predict the outcome

generate:
  n: 1000
  variables:
    X3: {distribution: bernoulli, p: 0.2}
    V3: {distribution: bernoulli, p: 0.25 + 0.5*X3}
    X1, V1, X2, V2:
      distribution: normal
      mean: (2*X3 - 1)*[1, 1, -1, -1]
      correlation:
        - [1, 0.5, -0.5, -0.5]
        - [0.5, 1, -0.5, -0.5]
        - [-0.5, -0.5, 1, 0.5]
        - [-0.5, -0.5, 0.5, 1]
    A: {distribution: bernoulli, p: expit(b*(X1 - X2 + X3))}
    Y: {distribution: normal, mean: -X1 + X2 - X3 + 2*A + s*(-V1 + V2 + V3)}

treatment: A
outcome: Y
covariates: [X1..X3, V1..V3]

scenarios:
  main:
    q: ols
    estimators:
      - {method: stratification, label: Quintiles, strata: 5, se: stacked}
      - {method: iptw, se: stacked}
      - {method: iptw, name: iptw_known, label: "IPTW, weights as known", se: robust}
      - {method: aipw, se: stacked}
      - {method: regression, se: stacked}

tables: {columns: [bias, empirical_se, model_se, coverage_pct], across: n}
