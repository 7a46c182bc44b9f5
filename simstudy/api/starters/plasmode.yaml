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
estimand: [{{ estimands | join(", ") }}]

generate:
  n: {{ n }}
  plasmode:
    outcome:
{% if difference is none %}
      odds_ratio: 1.5  # the effect that replaces the real one, conditional on the covariates
{% else %}
      difference: {{ difference }}  # the average effect that replaces the real one
{% endif %}

# No one knows how your data arose, so several learners fitted to them each stand for the truth.
# None is a main-terms model, which would make the estimators below right by construction.
# `variation` makes the effect differ between rows.
{% set size = 0.4 if difference is none else difference %}
grid:
  fitted_truth:
    splines:
      generate.plasmode.treatment.model: gam
      generate.plasmode.outcome.model: gam
    trees, effect varies with prognosis:
      generate.plasmode.treatment.model: {learner: boosting, trees: 500, shrinkage: 0.02, stop: none}
      generate.plasmode.outcome.model: {{ "{learner: boosting, trees: 500, shrinkage: 0.02, stop: none}" if difference is none else "polymars" }}
      generate.plasmode.outcome.variation: {{ size }}*prognosis
    network, effect varies with propensity:
      generate.plasmode.treatment.model: mlp
      generate.plasmode.outcome.model: mlp
      generate.plasmode.outcome.variation: {{ size }}*propensity

diagnostics: {folds: 0}  # rank the estimators, and record balance

scenarios:
  main:  # with the default models, as `simstudy estimate` would apply them
    estimators: [crude, regression, iptw, matching, wls, aipw, tmle, bcm]
  # flexible:
  #   q: super_learner
  #   g: super_learner
  #   estimators: [aipw, tmle]
