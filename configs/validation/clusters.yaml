title: Clusters
aim: >
  Clusters of about 25 rows, unequal in size, differ in a measured covariate Z, in their outcomes and
  in the effect itself. Treatment is given to rows, or to whole clusters.
parameters: {G: 15}
grid:
  count: {15 clusters: {G: 15, n: 375}, 40 clusters: {G: 40, n: 1000}}
  treated:
    by row: {}
    by cluster: {generate.variables.A: {distribution: bernoulli, p: expit(0.5*Z), per: site}}
generate:
  clusters: {column: site, count: G, cv: 0.5}
  variables:
    Z, U, V: {distribution: normal, per: site}
    X: {distribution: normal, mean: 0.3*Z}
    A: {distribution: bernoulli, p: expit(0.3*Z + 0.5*X)}
    Y: {distribution: normal, mean: (1 + 0.5*V + 0.3*X)*A + X + 0.5*Z + 0.5*U}
treatment: A
outcome: Y
covariates: [X, Z]
cluster: site
scenarios:
  main:
    estimators:
      - {method: regression, label: Regression}
      - {method: iptw, label: IPTW}
      - {method: wls, label: WLS}
      - {method: aipw, label: AIPW}
      - {method: tmle, label: TMLE}
      - {method: matching, label: Matching}
