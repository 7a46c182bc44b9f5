title: "After Brookhart and others (2006): which variables belong in a score"
aim: >
  X1 is a confounder, X2 predicts only the outcome, and X3 only the treatment. Which should a
  propensity score hold? After Brookhart and others, Am J Epidemiol 2006;163:1149.
notes:
  - The design and the published values are those of github.com/replisims/Brookhart_MA-2006.
  - Our spline is a natural one. Our quintiles pool the arms' means, and theirs the log ratios.
published: published/brookhart.csv

generate:
  n: 500
  variables:
    X1..X3: {distribution: normal}
    A: {distribution: bernoulli, p: pnorm(0.5*X1 + 0.75*X3)}
    Y: {distribution: poisson, mean: exp(0.5 + 4*(expit(3*X1) - 0.5) + X2 + 0.5*A)}

treatment: A
outcome: Y
estimand: risk_ratio
truth: {value: 0.5}  # the coefficient's

scenarios:
  X1:
    g: {learner: probit, formula: X1}
    estimators: &both
      - method: coefficient
        name: spline
        label: Spline of the score
        estimand: coefficient
        q: {learner: poisson, formula: "A + ns(fitted_score, 4)"}
      - {method: stratification, name: quintiles, label: Quintiles, strata: 5}
  X2: {g: {learner: probit, formula: X2}, estimators: *both}
  X3: {g: {learner: probit, formula: X3}, estimators: *both}
  X1X2: {g: {learner: probit, formula: X1 + X2}, estimators: *both}
  X1X3: {g: {learner: probit, formula: X1 + X3}, estimators: *both}
  X2X3: {g: {learner: probit, formula: X2 + X3}, estimators: *both}
  X1X2X3: {g: {learner: probit, formula: X1 + X2 + X3}, estimators: *both}
  none: {estimators: [crude]}

tables: {columns: [bias, variance, mse, coverage_pct]}
