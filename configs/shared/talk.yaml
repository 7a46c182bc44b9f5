# What the designs after Gruber's talk share: An Application of Targeted Maximum Likelihood
# Estimation to Health Economic Evaluation.
extends: ../textbook.yaml
seed: 1
replications: 1000
treatment: A

defaults:
  regression: {label: Regression}
  iptw: {label: IPTW}
  wls: {label: WLS}
  aipw: {label: AIPW}
  tmle: {label: TMLE, variant: one_epsilon}  # g has no floor, so it meets the same weights as AIPW
  ctmle: {label: C-TMLE}
