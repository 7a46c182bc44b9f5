# `extends: textbook` gives each method its form in the R packages, for those who study the methods
# as they were published. simstudy's own defaults cover better (docs/methods.md).
calibration: plug_in
defaults:
  crude: {se: robust}
  regression: {se: robust}
  iptw: {se: robust, cross_fit: none, c: none}
  wls: {se: robust, cross_fit: none}
  aipw: {se: robust, cross_fit: none}
  tmle: {se: robust, cross_fit: none, clip: 0.0005}
  ctmle: {se: robust, cross_fit: none, clip: 0.005, loss: squared_error}
  stratification: {se: robust, strata: 5}
  matching: {se: robust}
  bcm: {se: robust, per_arm: true}
  greedy_matching: {se: robust, order: largest, share_controls: false, c: none}
