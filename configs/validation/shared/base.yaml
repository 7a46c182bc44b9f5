# The ordinary setting that the families vary. a0 sets the share treated, and k the overlap.
seed: 1
replications: 1000
parameters: {a0: 0, k: 0.5}
generate:
  n: 1000
  variables:
    W1: {distribution: normal}
    W2: {distribution: normal}
    W3: {distribution: bernoulli, p: 0.4}
    W4: {distribution: normal}
    A: {distribution: bernoulli, p: expit(a0 + k*(W1 + W2 + W3 - 0.4))}
    Y: {distribution: normal, mean: A + W1 + W2 + W3 + 0.5*W4}
treatment: A
outcome: Y
covariates: [W1, W2, W3, W4]

defaults:
  crude: {label: Crude}
  regression: {label: Regression}
  iptw: {label: IPTW}
  wls: {label: WLS}
  aipw: {label: AIPW}
  tmle: {label: TMLE}
  ctmle: {label: C-TMLE}
  matching: {label: Matching}
  bcm: {label: BCM}
  greedy_matching: {label: Greedy}
