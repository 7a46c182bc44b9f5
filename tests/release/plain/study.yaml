title: A difference in means
replications: 4
truth: {draws: 10000}
generate:
  n: 150
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: normal, mean: 0, sd: 1}
    A: {distribution: bernoulli, p: "expit(-0.5 + W1 + 0.5*W2)"}
    Y: {distribution: normal, mean: "0.4*A + 0.3*A*W2 + W1 + W2^2", sd: 1}
treatment: A
covariates: [W1, W2]
outcome: Y
scenarios:
  right:
    title: Q correct
    q: {learner: ols, formula: A*W2 + W1 + I(W2^2)}
    estimators: [regression, tmle]
  wrong:
    title: Q misspecified
    estimators: [iptw, matching, {method: aipw, bootstrap: 10}]
