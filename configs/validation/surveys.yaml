title: Surveys
aim: >
  There are 30 clusters of about 30 rows, in 15 strata. The weights rise with X and with an unmeasured
  S, on which the effect depends too. With weights alone, the rows are independent.
parameters: {shared: 0.5}
grid:
  design:
    weights: {shared: 0}
    weights, clusters and strata: {cluster: site, sampling_strata: region}
generate:
  n: 900
  clusters: {column: site, count: 30, cv: 0.3}
  variables:
    region: {value: site % 15}
    U, V: {distribution: normal, per: site}
    X, S: {distribution: normal}
    w: {value: exp(0.3*X + 0.5*S)}
    A: {distribution: bernoulli, p: expit(0.5*X)}
    Y: {distribution: normal, mean: (1 + 0.3*X + 0.5*S + shared*V)*A + X + shared*(U + region/5)}
treatment: A
outcome: Y
covariates: [X]
sampling_weights: w
scenarios:
  main:
    estimators:
      - {method: regression, label: Regression}
      - {method: iptw, label: IPTW}
      - {method: wls, label: WLS}
      - {method: aipw, label: AIPW}
      - {method: tmle, label: TMLE}
