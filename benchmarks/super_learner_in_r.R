# The regression estimate of the ATE from R's SuperLearner, and from each of its members alone.
# Usage: Rscript super_learner_in_r.R DATA.csv      DATA has replication, W1..W8, A, Y.
# Prints replication,model,estimate.
suppressMessages(library(SuperLearner))
options(warn = -1)
members <- c(ols = "SL.glm", ols_interactions = "SL.glm.interaction", polymars = "SL.polymars")

mean_in_arm <- function(d, arm) {
  W <- d[paste0("W", 1:8)]
  rows <- d$A == arm
  stack <- SuperLearner(d$Y[rows], W[rows, ], newX = W, SL.library = unname(members))
  # SL.polymars always passes weights, and these corrupt the backward pass even when all are 1.
  unweighted <- polspline::polymars(d$Y[rows], W[rows, ])
  c(super_learner = mean(stack$SL.predict),
    setNames(colMeans(stack$library.predict), names(members)),
    polymars_unweighted = mean(predict(unweighted, x = W)))
}

data_sets <- read.csv(commandArgs(TRUE)[1])
for (d in split(data_sets, data_sets$replication)) {
  set.seed(d$replication[1])
  estimates <- mean_in_arm(d, 1) - mean_in_arm(d, 0)
  cat(sprintf("%d,%s,%.12g\n", d$replication[1], names(estimates), estimates), sep = "")
}
