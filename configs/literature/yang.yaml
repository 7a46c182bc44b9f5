title: "After Yang and others (2016): three treatments"
aim: >
  How do adjustments for three treatments fare when the score's model lacks the squares that decide
  treatment? After Yang and others, Biometrics 2016;72:1055.
notes:
  - The design was read from the authors' package, github.com/shuyang-stat/multilevelMatching.
  - The size and the methods are our choices. Their matching on a generalised score is left out.

generate:
  n: 1500
  variables:
    X1..X3: {distribution: normal, covariance: [[2, 1, -1], [1, 1, -0.5], [-1, -0.5, 1]]}
    X4: {distribution: uniform, low: -3, high: 3}
    X5: {distribution: chi_square, df: 1}
    X6: {distribution: bernoulli, p: 0.5}
    A:
      distribution: multinomial
      levels: [a, b, c]
      logits: [0, 0.1*(X1^2 + sum(X2..X6)), 0.1*(X1 + sum(X2..X3^2) + sum(X4..X6))]
    Y:
      distribution: normal
      mean: >
        sum(((A == 'a') + (A == 'b')*[2, 3, 1, 2, 2, 2] + (A == 'c')*[3, 1, 2, -1, -1, -1])
        * (X1..X6 - [0, 0, 0, 0, 1, 0.5]))

treatment: {column: A, reference: a}
outcome: Y
covariates: [X1..X6]
truth: {value: 0}  # each arm's mean is 0

scenarios:
  main_terms:
    title: Main terms in g
    estimators: [crude, regression, iptw, aipw]
  squares:
    title: g correct
    g: {learner: multinomial, formula: . + I(X1^2) + I(X2^2) + I(X3^2)}
    estimators: [iptw, aipw]

tables: {columns: [bias, rmse, coverage_pct], across: comparison}
