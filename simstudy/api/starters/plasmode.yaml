# Which estimator should be trusted on data like yours? Each data set resamples your rows, then
# draws a new treatment and outcome with a known effect.
title: {{ ("Estimators on data like " ~ file_name) | quoted }}
seed: 1
replications: 200

data:
  file: {{ file | quoted }}
  # Codes for a missing value, by column; and numbers that are labels, not quantities:
  # missing_codes: {age: 999, sex: "*"}
  # categorical: [region]
  # Columns in which a missing value is a category of its own:
  # missing_as_category: [second_diagnosis]
# If other values are missing, impute them once before resampling, or leave their rows out:
# missing: {imputations: 5}
# missing: drop

treatment:
  column: {{ treatment | quoted }}
{% if treated is not none %}
  treated: {{ treated | quoted }}
{% endif %}
outcome: {{ outcome | quoted }}
# Keep only what was measured before the treatment. In a name, * stands for any text.
covariates:
{% for name in covariates %}
  - {{ name | quoted }}
{% endfor %}
estimand: ate

generate:
  n: {{ n }}
  plasmode:
    # Learners fitted to your data stand for the truth. They are flexible, because main-terms
    # models here would make the main-terms estimators below right by construction.
    treatment: {model: mlp}
    outcome:
      model: mlp
{% if difference is none %}
      odds_ratio: 1.5  # the effect that replaces the real one, conditional on the covariates
{% else %}
      difference: {{ difference }}  # the effect that replaces the real one; noise is resampled residuals
{% endif %}

diagnostics: true  # rank the estimators, and record balance and cross-validated fit

scenarios:
  main:
    title: Main-terms models
    q: glm
    g: logistic
    estimators: [crude, regression, iptw, matching, wls, aipw, tmle, bcm]
  # flexible:
  #   q: {learner: super_learner, library: [glm, mlp]}
  #   g: {learner: super_learner, library: [logistic, mlp]}
  #   estimators: [aipw, tmle]
