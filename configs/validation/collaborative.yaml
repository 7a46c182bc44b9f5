title: Collaborative TMLE
extends: shared/base.yaml
aim: >
  The settings in which the R packages' SE and loss fail: a small sample, and a wrong Q.
grid:
  setting:
    200 rows: {n: 200}
    1000 rows: {}
    Q wrong: {scenarios.main.q: {learner: glm, formula: W3 + W4}}
    skewed costs, Q wrong:
      generate.variables.Y: {distribution: gamma, shape: 2, mean: exp(0.4*A + 0.4*W1 + 0.4*W2 + 0.3*W3)}
      scenarios.main.q: {learner: glm, formula: W3 + W4}
    binary:
      generate.variables.Y: {distribution: bernoulli, p: expit(-1 + 0.6*A + 0.4*W1 + 0.4*W2 + 0.3*W3)}
scenarios:
  main: {estimators: [tmle, ctmle]}
