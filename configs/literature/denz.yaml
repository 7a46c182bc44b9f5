title: "After Denz, Klaassen-Mielke and Timmesfeld (2023): adjusted survival curves"
aim: >
  How well do standardisation, weighting and both together recover survival curves, when a model is
  wrong? After Denz, Klaassen-Mielke and Timmesfeld, Stat Med 2023;42:1461.
notes:
  - The design was read from the first author's restatement in github.com/RobinDenz1/simDAG.
  - The size, the times and the wrong models, which have main terms alone, are our choices.

generate:
  n: 500
  variables:
    X1, X3: {distribution: bernoulli, p: 0.5}
    X4, X6: {distribution: normal}
    X2, X5: {distribution: normal, mean: "0.3 + 0.1*[X3, X6]"}
    A: {distribution: bernoulli, p: expit(-1.2 + log(3)*X2^2 + log(1.5)*(X3 + X5) + log(2)*X6)}
    T:
      distribution: survival
      baseline: weibull
      rate: 2
      shape: 2.4
      log_hazard_ratio: log(1.8)*(X1 + X2 + X4) + log(2.3)*X5^2 - A
    C: {distribution: exponential, mean: 2}
    time: {value: "min(T, C)"}
    event: {value: T <= C}

treatment: A
outcome: {time: time, event: event}
covariates: [X1..X6]
at: [0.2, 0.4, 0.6, 0.8]
truth: {censoring: C}

models:
  q_correct: {learner: cox, formula: X1 + X2 + X4 + I(X5^2)}
  g_correct: {learner: logistic, formula: I(X2^2) + X3 + X5 + X6}
defaults:
  iptw: {c: none}
  aipw: {c: none}
scenarios:
  correct:
    title: Q and g correct
    q: q_correct
    g: g_correct
    estimators: [{method: crude, label: Kaplan-Meier}, regression, iptw, aipw]
  wrong_q: {title: Q wrong, g: g_correct, estimators: [regression, aipw]}
  wrong_g: {title: g wrong, q: q_correct, estimators: [iptw, aipw]}
  wrong: {title: Q and g wrong, estimators: [aipw]}

tables: {columns: [bias, coverage_pct], across: at}
