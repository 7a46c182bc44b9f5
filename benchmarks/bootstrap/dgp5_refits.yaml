# Does keeping the super learner's weights in each resample change the bootstrap SE?
title: Two bootstraps of the super learner, DGP 5
extends: [dgp5, scenario.yaml]
