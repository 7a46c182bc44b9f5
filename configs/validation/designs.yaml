title: Three arms, subgroups and missing outcomes
extends: shared/base.yaml
aim: >
  The effect varies with the covariates. About 30% of outcomes are missing, by W1, W2 and the treatment.
generate:
  variables:
    Y: {mean: A*(1 + 0.5*W1 + 0.5*W3) + W1 + W2 + W3 + 0.5*W4}
grid:
  design:
    subgroups: {subgroups: W3}
    missing outcomes:
      missing: weight
      generate.variables.Y.missing: expit(-1 + 0.5*W1 + 0.5*W2 - 0.3*A)
    three arms:
      treatment: {column: A, reference: a}
      estimand: [ate, ato]
      generate.variables.A:
        {distribution: multinomial, levels: [a, b, c], logits: [0, 0.5*W1 + 0.3*W3, 0.5*W2 - 0.3]}
      generate.variables.Y.mean: (A == 'b')*(1 + 0.5*W1) + (A == 'c')*(2 - W3) + W1 + W2 + W3 + 0.5*W4
scenarios:
  main: {estimators: [regression, iptw, wls, aipw, tmle]}
