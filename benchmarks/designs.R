# Time R's survey on a stratified, clustered, weighted sample: seconds, estimate and SE for each.
suppressMessages(library(survey))
rows <- read.csv(commandArgs(TRUE)[1])
terms <- c("A", grep("^W", names(rows), value = TRUE))
for (formula in c(Y ~ A, reformulate(terms, "Y"))) {
  fit <- function() {
    design <- svydesign(~site, strata = ~region, weights = ~sw, data = rows)
    svyglm(formula, design)
  }
  model <- fit()
  times <- if (nrow(rows) > 10000) 2 else 40
  seconds <- sum(system.time(for (i in seq_len(times)) fit())[1:2]) / times
  cat(seconds, coef(model)[["A"]], SE(model)[["A"]], sep = ",")
  cat("\n")
}
