# Laid over a DGP by dgp3_refits.yaml and dgp5_refits.yaml.
replications: 200
published: null
scenarios:
  a: null
  b: null
  c: null
  d1: null
  d2:
    estimators:
      - {method: regression, name: learners, label: Weights kept, bootstrap: 100, bootstrap_refit: learners}
      - {method: regression, name: everything, label: All refitted, bootstrap: 100, bootstrap_refit: everything}
