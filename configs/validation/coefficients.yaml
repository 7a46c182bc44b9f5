title: A model's own coefficient
extends: shared/base.yaml
aim: >
  Each model is right, and its coefficient of the treatment is 0.5. The clustered trial randomises
  20 clusters of about 15 rows, whose intraclass correlation is 0.1.
estimand: coefficient
truth: {value: 0.5}
generate:
  n: 300
  variables:
    eta: {value: 0.5*A + 0.4*(W1 + W2 + W3)}
    Y: null
grid:
  model:
    "linear, 30 rows":
      n: 30
      generate.variables.Y: {distribution: normal, mean: eta}
    logistic:
      generate.variables.Y: {distribution: bernoulli, p: expit(eta - 1)}
    Poisson:
      generate.variables.Y: {distribution: poisson, mean: exp(eta)}
      scenarios.main.q: poisson
    Cox:
      generate.variables.T: {distribution: survival, rate: 0.2, log_hazard_ratio: eta}
      generate.variables.time: {value: "min(T, 3)"}
      generate.variables.event: {value: T < 3}
      outcome: {time: time, event: event}
    "mixed, 20 clusters":
      generate.clusters: {column: site, count: 20, cv: 0.4}
      generate.variables.A: {distribution: allocation, per: site}
      generate.variables.U: {distribution: normal, sd: 1/3, per: site}
      generate.variables.Y: {distribution: normal, mean: eta + U}
      cluster: site
      scenarios.main.q: mixed
scenarios:
  main:
    estimators:
      - {method: coefficient, label: Default SE}
      - {method: coefficient, name: classical, label: Model-based SE, se: classical}
