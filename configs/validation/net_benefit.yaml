title: Net benefit
extends: ../shared/cost_effectiveness.yaml
aim: >
  Skewed costs and bounded QALYs in 2000 rows, at 20,000 a QALY. IPTW and matching are listed where g
  is right, and regression where Q is.
notes: []
generate: {n: 2000}
defaults: null
scenarios:
  a:
    estimators:
      - &regression {method: regression, label: Regression}
      - &iptw {method: iptw, label: IPTW}
      - {method: wls, label: WLS, terms: &terms A*(age + severity + I(severity^2) + comorbid)}
      - &aipw {method: aipw, label: AIPW}
      - &tmle {method: tmle, label: TMLE}
      - &ctmle {method: ctmle, label: C-TMLE, terms: age + severity + I(severity^2) + comorbid + preference}
      - &matching {method: matching, label: Matching}
      - &bcm {method: bcm, label: BCM}
  b: {estimators: [*regression, {method: wls, label: WLS, terms: *terms}, *aipw, *tmle, {method: ctmle, label: C-TMLE}, *bcm]}
  c: {estimators: [*iptw, {method: wls, label: WLS}, *aipw, *tmle, *ctmle, *matching, *bcm]}
