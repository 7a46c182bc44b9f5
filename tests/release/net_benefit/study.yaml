title: Net benefit at two thresholds
replications: 4
truth: {draws: 10000}
generate:
  n: 150
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal, mean: 0, sd: 1}
    A: {distribution: bernoulli, p: "expit(-0.5 + W1 + 0.5*W2)"}
    C: {distribution: gamma, shape: 2, mean: "1000 + 500*A + 300*W1"}
    E: {distribution: normal, mean: "0.5 + 0.05*A + 0.1*W2", sd: 0.1}
treatment: A
covariates: [W1, W2]
outcome: {cost: C, qaly: E}
estimand: net_benefit
thresholds: [20000, 30000]
scenarios:
  main: {estimators: [regression, aipw]}
