title: "After Suk and Kang: an unmeasured confounder of whole clusters"
aim: >
  U confounds whole schools and is not measured. Do fixed or random effects remove its bias, and
  which SEs cover? After Suk and Kang.
notes:
  - The design was read from the authors' github.com/youmisuk/robustML. The methods are our choice.

generate:
  clusters: {column: school, count: 150, size: 30}
  variables:
    W, U: {distribution: normal, per: school}
    X1, X3: {distribution: uniform, low: [-1, 0]}
    X2: {distribution: normal}
    curves: {value: -X1*X2^2 + X3^2 + X2*(0 < X2 < 1.5) + X1*(X3 < 0.2)}
    f: {value: sum(X1..X3) + curves + W + U + (U > 0)}
    A: {distribution: bernoulli, p: expit(-0.3 + 0.3*f)}
    Y: {distribution: normal, mean: 70 + 2*f + A*(2 + 2*X3)}

treatment: A
outcome: Y
covariates: [X1..X3, curves, W]  # all but U
cluster: school
estimand: coefficient
truth: {value: 3}  # the ATE

models:
  fixed: {learner: ols, formula: . - W + C(school)}
scenarios:
  pooled:
    title: Ignoring schools
    q: ols
    estimators: &both
      - {method: coefficient, name: model, label: Model-based SE, se: classical}
      - {method: coefficient, name: clustered, label: Clustered SE}
  fixed: {title: Fixed effects, q: fixed, estimators: *both}
  random: {title: Random effects, q: mixed, estimators: *both}

tables: {columns: [bias, empirical_se, model_se, coverage_pct]}
