# Prints task,CPU seconds,risk difference,SE for the data sets in the given folder.
suppressMessages({library(riskRegression); library(survival)})
folder <- commandArgs(TRUE)[1]
for (n in commandArgs(TRUE)[-1]) {
  rows <- read.csv(file.path(folder, paste0(n, ".csv")))
  rows$A <- factor(rows$A)
  run <- function(estimator) {
    models <- list(event = c("time", "event"), treatment = "A")
    if (estimator != "IPTW")
      models$event <- coxph(Surv(time, event) ~ A + W1 + W2 + W3, rows, ties = "breslow", x = TRUE)
    if (estimator != "GFORMULA") {
      models$treatment <- glm(A ~ W1 + W2 + W3, binomial, rows)
      models$censor <- coxph(Surv(time, event == 0) ~ A + W1 + W2 + W3, rows, ties = "breslow", x = TRUE)
    }
    options <- list(data = rows, times = 8, estimator = estimator, product.limit = TRUE, verbose = FALSE)
    do.call(ate, c(models, options))$diffRisk
  }
  run("GFORMULA")  # loads and compiles
  for (estimator in c("GFORMULA", "IPTW", "AIPTW")) {
    seconds <- sum(system.time(found <- run(estimator))[1:2])
    cat(estimator, n, ",", seconds, ",", found$estimate, ",", found$se, "\n", sep = "")
  }
}
