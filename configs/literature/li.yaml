title: "After Li, Thomas and Li (2019): overlap weights and trimming"
aim: >
  As the arms overlap less, how do IPTW, trimming and overlap weights compare, each against its own
  truth? After Li, Thomas and Li, Am J Epidemiol 2019;188:250.
notes:
  - The design was read from a third party's code. The size and the varying effect are our choices.
parameters:
  a0: {solve: mean(A) == 0.4}
grid:
  effect: {constant: {h: 0}, varying: {h: 0.5}}
  c: [1, 2, 3, 4]  # the higher, the less overlap

generate:
  n: 2000
  variables:
    X1..X3, Z4..Z6: {distribution: normal, correlation: 0.5}
    X4..X6: {value: Z4..Z6 < 0}
    A:
      distribution: bernoulli
      p: expit(a0 + c*sum([0.15, 0.3, 0.3, -0.2, -0.25, -0.25]*X1..X6))
    Y:
      distribution: normal
      mean: sum([-0.5, -0.5, -1.5, 0.8, 0.8, 1]*X1..X6) + A*(0.75 + h*X2^2)

treatment: A
outcome: Y
covariates: [X1..X6]

scenarios:
  main:
    estimators:
      - crude
      - iptw
      - {method: iptw, name: trimmed, label: "IPTW, trimmed at 0.1", trim: 0.1}
      - {method: iptw, name: overlap, label: Overlap weights, estimand: ato}

tables: {columns: [truth, bias, rmse, coverage_pct], across: effect}
