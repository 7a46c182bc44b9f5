title: A hazard ratio
replications: 4
truth: {draws: 10000}
generate:
  n: 150
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal, mean: 0, sd: 1}
    A: {distribution: bernoulli, p: "expit(-0.5 + W1 + 0.5*W2)"}
    T0: {distribution: weibull, shape: 1, scale: "exp(-(0.7*A + 0.5*W2))"}
    T: {value: "min(T0, 1)"}
    D: {value: "T0 < 1"}
treatment: A
covariates: [W1, W2]
outcome: {time: T, event: D}
estimand: hazard_ratio
scenarios:
  main: {estimators: [crude, iptw]}
