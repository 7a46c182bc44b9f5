title: A confounder that earlier treatment changes
aim: >
  Frailty (U) is not measured. It raises a marker (L) and the outcome. A high marker prompts
  treatment, and treatment lowers the next marker. Each period of treatment lowers the outcome by
  0.5. Can a regression on the number of periods treated recover that, with or without the marker?
notes:
  - Without the marker, the frail are treated more, which hides the benefit.
  - >
    With it, the treated are compared with untreated people whose later marker is the same. Those
    are less frail, since treatment did not lower their marker. So that too hides the benefit.

parameters: {effect: -0.5}
periods: {count: 3, varying: [L, A]}
generate:
  n: 2000
  variables:
    W: {distribution: normal}
    U: {distribution: normal}
    L: {distribution: normal, mean: 0.3*W + U - lag(A)}
    A: {distribution: bernoulli, p: expit(-0.4 + 0.2*W + 0.4*L + lag(A))}
    Y: {distribution: normal, mean: effect*cumsum(A) + 0.5*W + U}

treatment: A
outcome: Y
covariates: [W, L]
regimes: {never: 0, always: 1}
truth: {value: effect}  # of the coefficient. That of the regimes is computed.

scenarios:
  coefficient:
    title: The effect of one more period of treatment
    g: {learner: logistic, formula: W + L + lag(A)}
    estimators:
      - method: msm
        name: without_marker
        label: Regression without the marker
        estimand: coefficient
        weights: none
        terms: cumsum(A) + W
      - method: msm
        name: with_marker
        label: Regression with the marker
        estimand: coefficient
        weights: none
        terms: cumsum(A) + W + L1 + L2 + L3
      - {method: msm, estimand: coefficient, terms: cumsum(A) + W}
  regimes:
    title: Always against never
    g: {learner: logistic, formula: W + L + lag(A)}
    estimators: [crude, {method: regression, label: Iterated regression}, iptw, tmle]
