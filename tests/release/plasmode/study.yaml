title: A plasmode study with diagnostics
replications: 3
truth: {draws: 10000}
data:
  synthetic: {rows: 2000, covariates: 6, negative_controls: 0}
generate:
  n: 400
  plasmode:
    confounders: 4
    treatment: {range: [-0.5, 0.7], prevalence: 0.26}
    outcome: {range: [-0.5, 0.7], rate: 0.2, odds_ratio: 1.5}
treatment: treated
outcome: event
covariates: ["x*"]
estimand: odds_ratio
diagnostics: true
scenarios:
  main:
    estimators:
      - iptw
      - {method: greedy_matching, name: ps, g: {learner: lasso, tune: once}}
      - {method: greedy_matching, name: drs, score: disease_risk}
