title: Weighting, stratifying and matching
extends: shared/base.yaml
aim: >
  The models are right, n is 1000 and the effect is 1 unless a row says otherwise. Five strata,
  capped weights and Mahalanobis matching without correction have a bias of their own. Exact
  matching is on W3, and Repeated is AIPW on 3 splits into 2 folds.
estimand: [ate, att]
grid:
  setting:
    ordinary: {}
    200 rows: {n: 200}
    poor overlap, effect varies:
      k: 0.9
      generate.variables.Y.mean: A*(1 + 0.5*W1) + W1 + W2 + W3 + 0.5*W4
    binary outcome:
      generate.variables.Y: {distribution: bernoulli, p: expit(-1 + 0.7*A + 0.5*(W1 + W2 + W3))}
      estimand: [ate, risk_ratio]
    15 clusters:
      generate.clusters: {column: site, count: 15, cv: 0.5}
      generate.variables.W4: {distribution: normal, per: site}
      generate.variables.Y.mean: A*(1 + 0.3*W4) + W1 + W2 + W3 + 0.5*W4
      covariates: [W1, W2, W3]
      cluster: site
    40 clusters:
      generate.clusters: {column: site, count: 40, cv: 0.5}
      generate.variables.W4: {distribution: normal, per: site}
      generate.variables.Y.mean: A*(1 + 0.3*W4) + W1 + W2 + W3 + 0.5*W4
      covariates: [W1, W2, W3]
      cluster: site
    sampling weights:
      generate.variables.V: {value: exp(0.5*W4)}
      generate.variables.Y.mean: A*(1 + 0.5*W4) + W1 + W2 + W3 + 0.5*W4
      sampling_weights: V
      scenarios.main.estimators:
        - {method: iptw, name: entropy, label: Entropy, weighting: entropy}
        - {method: iptw, name: cbps, label: CBPS, weighting: cbps}
        - {method: stratification, label: Strata}
        - {method: iptw, name: crump, label: Trimmed, trim: crump}
scenarios:
  main:
    estimators:
      - {method: iptw, name: entropy, label: Entropy, weighting: entropy}
      - {method: iptw, name: cbps, label: CBPS, weighting: cbps}
      - {method: aipw, name: aipw_cbps, label: AIPW with CBPS, weighting: cbps}
      - {method: iptw, name: capped, label: Capped, cap: 0.99}
      - {method: stratification, label: Strata}
      - {method: stratification, name: quintiles, label: 5 strata, strata: 5}
      - {method: matching, name: exact, label: Exact, exact: [W3]}
      - {method: matching, name: mahalanobis, label: Mahalanobis, distance: mahalanobis}
      - {method: bcm, name: mahalanobis_bcm, label: Mahalanobis BCM, distance: mahalanobis}
      - {method: iptw, name: oracle, label: True g, g: oracle}
      - {method: aipw, name: repeated, label: Repeated, cross_fit: 2, repeats: 3}
      - {method: iptw, name: trimmed, label: Trimmed, trim: 0.1}
      - {method: iptw, name: crump, label: Trimmed, trim: crump}
