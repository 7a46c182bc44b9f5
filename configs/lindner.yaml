# Get lindner.csv as docs/real-data.md says, then:
#   simstudy estimate lindner --data lindner.csv
title: The cost-effectiveness of abciximab
aim: >
  Life years and cardiac costs (dollars) with and without abciximab, in patients given a coronary
  intervention at the Lindner Center in 1997 (Kereiakes and others 2000).
notes: Life years stand in for QALYs.

data: lindner.csv
treatment: abcix
outcome: {cost: cardbill, qaly: lifepres}
covariates: [stent, height, female, diabetic, acutemi, ejecfrac, ves1proc]
estimand: net_benefit
thresholds: [5000, 20000]

scenarios:
  main:
    estimators: [crude, iptw, regression, aipw, matching]
