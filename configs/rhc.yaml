# Get the SUPPORT study's rhc.csv as docs/real-data.md says, then:
#   simstudy estimate rhc --data rhc.csv
title: Right heart catheterisation and death by 30 days
aim: >
  The effect of right heart catheterisation on the first day of intensive care, in the patients of
  Connors and others (1996).

data:
  file: rhc.csv
  missing_as_category: [cat2]  # no secondary diagnosis

treatment: {column: swang1, treated: RHC}
outcome: dth30
covariates: [age, sex, race, edu, income, ninsclas, cat1, cat2, ca, resp, card, neuro, gastr, renal,
             meta, hema, seps, trauma, ortho, "*hx", dnr1, surv2md1, das2d3pc, aps1, scoma1, meanbp1,
             wblc1, hrt1, resp1, temp1, pafi1, alb1, hema1, bili1, crea1, sod1, pot1, paco21, ph1,
             wtkilo1]
estimand: [ate, risk_ratio]

scenarios:
  main:
    estimators:
      - crude
      - iptw
      - aipw
      - matching
      - {method: iptw, name: overlap, label: Overlap weights, estimand: ato}
