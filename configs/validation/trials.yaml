title: Randomised trials
extends: shared/base.yaml
aim: >
  Treatment is by a fair coin and has no effect, so 100 less the coverage is the type I error. The
  bias, in brackets, is in the outcome's units.
parameters: {k: 0}
generate:
  variables:
    Y: {mean: W1 + W2 + W3 + 0.5*W4}
grid:
  size: {20 rows: {n: 20}, 60 rows: {n: 60}, 500 rows: {n: 500}}
scenarios:
  main: {estimators: [crude, regression, iptw, wls, aipw, tmle]}
