title: Matching on the true scores, in a plasmode
extends: ../plasmode.yaml
aim: >
  The true models of the plasmode study, at a 10% event rate in 10,000 rows. With 26% treated, the
  controls with high scores run out.
notes: []
replications: 1000
diagnostics: false
population: treated
defaults: null
generate:
  plasmode:
    outcome: {rate: 0.1}
scenarios:
  ps: null
  drs: null
  drs_narrow: null
  main:
    g: {learner: logistic, formula: confounders + instruments}
    q: {learner: logistic, formula: confounders + risk_factors}
    estimators:
      - {method: greedy_matching, label: "Greedy, propensity score"}
      - {method: greedy_matching, name: risk, label: "Greedy, risk score", score: disease_risk}
      - {method: regression, label: Regression}
      - {method: iptw, label: IPTW}
