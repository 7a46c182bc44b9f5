title: One model wrong
extends: shared/base.yaml
aim: >
  The doubly robust methods, with a Q or a g that lacks the strongest confounders or, in the curved
  setting, their squares and products.
estimand: [ate, att]
models:
  q_right: {learner: glm, formula: A*(W1 + W2 + W3 + W4)}
  g_right: {learner: logistic}
  q_wrong: {learner: glm, formula: W3 + W4}
  g_wrong: {learner: logistic, formula: W3 + W4}
grid:
  setting:
    ordinary: {}
    effect varies, a fifth treated:
      a0: -1.5
      generate.variables.Y.mean: A*(1 + 2*W1) + W1 + W2 + W3 + 0.5*W4
    strong selection: {a0: -1, k: 0.8}
    binary:
      generate.variables.Y: {distribution: bernoulli, p: expit(-1 + 0.6*A + 0.5*W1 + 0.5*W2 + 0.3*W3)}
      estimand: [ate, att, risk_ratio]
      defaults.wls.link: logit
    curved:
      generate.variables.A.p: expit(-0.5 + 0.4*W1 + 0.6*sin(2*W2) + 0.4*W1*W3)
      generate.variables.Y.mean: A + W1 + sin(2*W2) + W1*W3
      models.q_right: {learner: glm, formula: &curves W1*W3 + sin(2*W2)}
      models.g_right: {learner: logistic, formula: *curves}
      models.q_wrong: {learner: glm}
      models.g_wrong: {learner: logistic}
      scenarios.only_q.estimators.0.terms: *curves
      scenarios.only_g.estimators.0.terms: .
scenarios:
  only_g:
    title: only g right
    q: q_wrong
    g: g_right
    estimators: [{method: wls, terms: W3 + W4}, aipw, tmle, bcm]
  only_q:
    title: only Q right
    q: q_right
    g: g_wrong
    estimators: [{method: wls, terms: A*.}, aipw, tmle, bcm]
