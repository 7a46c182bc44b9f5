# An analysis of a data file that needs no download: simstudy estimate example_analysis
title: An example analysis, on synthetic data
notes: The data are synthetic. The true effect is 3.

data: {file: shared/synthetic_cohort.csv, filter: age >= 50}
treatment: treated
outcome: score
covariates: [age, region, smoker, baseline]
estimand: ate
missing: {imputations: 5}

scenarios:
  parametric:
    title: Q least squares with a spline, g logistic
    q: {learner: ols, formula: "ns(age, 3) + region + smoker + baseline"}
    estimators: [crude, regression, iptw, matching, wls, tmle, bcm]
  learning:
    title: Q and g by the super learner
    q: {learner: super_learner, per_arm: true}
    g: {learner: super_learner}
    estimators: [aipw, tmle]
