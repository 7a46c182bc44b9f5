# What the five DGPs of the paper share: Kreif, Gruber, Radice, Grieve and Sekhon (2016),
# Statistical Methods in Medical Research, doi:10.1177/0962280214521341.
# Each DGP adds its outcome Y, the parameter k1 and the model q_correct.
extends: ../textbook.yaml
aim: >
  Which estimator of the average treatment effect can be trusted when neither the outcome model Q
  nor the propensity score g is known? After Kreif, Gruber, Radice, Grieve and Sekhon (2016).
notes:
  - >-
    The covariates' correlations and the machine-learning settings are inferences; the paper does
    not give them.
seed: 1
replications: 1000

generate:
  n: 1000
  variables:
    W1: {distribution: bernoulli, p: 0.5}
    W2: {distribution: bernoulli, p: 0.5}
    W3: {distribution: bernoulli, p: 0.5}
    W4: {distribution: bernoulli, p: 0.5}
    W5: {distribution: bernoulli, p: 0.5}
    W6: {distribution: normal, mean: 0, sd: 1}
    W7: {distribution: normal, mean: 0, sd: 1}
    W8: {distribution: normal, mean: 0, sd: 1}
    A:
      distribution: bernoulli
      p: expit(-1 + k1*(0.3*W1 - 0.1*W2 - 0.2*W3 + 0.4*W4 + 0.7*W5 + 0.2*W6 + 0.2*W7 - 0.25*W8
                        + 0.8*W6^2 - 0.3*W7^2 - 0.3*W8^2 - 0.05*W1*W2 - 0.05*W1*W3))
  correlation:  # the paper says only that these lie between 0.075 and 0.6
    variables: [W1,    W2,    W3,    W4,    W5,    W6,    W7,    W8]
    matrix:
      -        [1,     0.475, 0.2,   0.25,  0.25,  0.5,   0.075, 0.075]
      -        [0.475, 1,     0.25,  0.35,  0.1,   0.45,  0.2,   0.225]
      -        [0.2,   0.25,  1,     0.35,  0.35,  0.475, 0.45,  0.1]
      -        [0.25,  0.35,  0.35,  1,     0.2,   0.075, 0.075, 0.425]
      -        [0.25,  0.1,   0.35,  0.2,   1,     0.075, 0.5,   0.175]
      -        [0.5,   0.45,  0.475, 0.075, 0.075, 1,     0.475, 0.075]
      -        [0.075, 0.2,   0.45,  0.075, 0.5,   0.475, 1,     0.6]
      -        [0.075, 0.225, 0.1,   0.425, 0.175, 0.075, 0.6,   1]

treatment: A
outcome: Y
covariates: [W1, W2, W3, W4, W5, W6, W7, W8]
estimand: ate

defaults:  # the paper's choices; simstudy's own are safer on other data (docs/methods.md)
  regression: {label: Regression, se: classical}
  iptw: {label: IPTW}
  matching: {label: PS matching, se: classical}
  wls: {label: WLS}
  tmle: {label: TMLE, variant: one_epsilon}
  bcm: {label: BCM, se: classical}

models:
  g_correct:
    learner: logistic
    formula: W1 + W2 + W3 + W4 + W5 + W6 + W7 + W8 + I(W6^2) + I(W7^2) + I(W8^2) + W1:W2 + W1:W3
  g_main: {learner: logistic}
  g_boost: {learner: boosting, trees: 10000, splits: 2, shrinkage: 0.0005, min_leaf: 10}
  q_main: {learner: ols}
  q_stack: {learner: super_learner, library: [ols, ols_interactions, polymars], folds: 10, per_arm: true}

scenarios:
  a:
    title: Q and g correct
    q: q_correct
    g: g_correct
    estimators: [regression, iptw, matching, tmle, bcm]
  b:
    title: Q correct, g misspecified
    q: q_correct
    g: g_main
    estimators: [regression, iptw, matching, tmle, bcm]
  c:
    title: Q misspecified, g correct
    q: q_main
    g: g_correct
    estimators: [regression, iptw, matching, wls, tmle, bcm]
  d1:
    title: Q and g misspecified
    q: q_main
    g: g_main
    estimators: [regression, iptw, matching, wls, tmle, bcm, {method: crude, table: none}]
  d2:
    title: Q and g machine learning
    q: q_stack
    g: g_boost
    estimators: [{method: regression, bootstrap: 100}, iptw, wls, tmle, bcm]
