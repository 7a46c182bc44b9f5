# Get nhefs.csv as docs/real-data.md says, then:
#   simstudy estimate nhefs --data nhefs.csv
title: Quitting smoking and weight gain
aim: >
  The effect of quitting smoking on the change in weight (kg) from 1971 to 1982, with the models of
  Hernán and Robins (2020, chapters 12 and 13).

data:
  file: nhefs.csv
  categorical: [education, exercise, active]

treatment: qsmk
outcome: wt82_71
covariates: [sex, race, age, education, smokeintensity, smokeyrs, exercise, active, wt71]
missing: drop

models:
  g_squares:
    learner: logistic
    formula: . + I(age^2) + I(smokeintensity^2) + I(smokeyrs^2) + I(wt71^2)
  q_squares:
    learner: ols
    formula: . + I(age^2) + I(smokeintensity^2) + I(smokeyrs^2) + I(wt71^2) + qsmk:smokeintensity

scenarios:
  main:
    g: g_squares
    q: q_squares
    estimators:
      - crude
      - iptw
      - regression
      - aipw
      - {method: iptw, name: all_rows, label: IPTW of all rows, missing: weight, c: g_squares}
