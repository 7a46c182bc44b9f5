# Makes expected/mahalanobis.json. Run it from this folder: Rscript mahalanobis.R
suppressMessages(library(Matching))

case <- function(file, covariates, estimand, M, Var.calc, exact = NULL, treatment = "A", outcome = "Y") {
  d <- read.csv(sprintf("data/%s.csv", file))
  found <- Match(d[[outcome]], d[[treatment]], as.matrix(d[covariates]), estimand = estimand, M = M,
                 Weight = 2, Var.calc = Var.calc, exact = if (length(exact)) covariates %in% exact)
  list(id = paste(c(sprintf("%s/%s_m%d_var%d", file, tolower(estimand), M, Var.calc), exact), collapse = "_"),
       compare = "exact", data = sprintf("data/%s.csv", file), treatment = treatment, outcome = outcome,
       covariates = covariates,
       options = list(estimand = estimand, M = M, Var.calc = Var.calc, exact = I(as.character(exact))),
       source = list(package = "Matching", version = format(packageVersion("Matching")),
                     call = "Match(Y, A, covariates, Weight = 2, estimand, M, Var.calc, exact)"),
       estimate = found$est[1], se = found$se,
       extra = list(n_pairs = length(found$index.treated), n_dropped = found$ndrops))
}

earnings <- c("age", "educ", "black", "hisp", "married", "nodegr", "re74", "re75")
cases <- list()
for (estimand in c("ATE", "ATT", "ATC")) for (form in list(c(1, 0), c(1, 2), c(3, 2))) cases <- c(cases, list(
  case("hetero", paste0("W", 1:5), estimand, form[1], form[2]),
  case("binary_ties", paste0("W", 1:4), estimand, form[1], form[2]),
  case("lalonde", earnings, estimand, form[1], form[2], treatment = "treat", outcome = "re78")
))
for (estimand in c("ATE", "ATT")) cases <- c(cases, list(
  case("hetero", paste0("W", 1:5), estimand, 1, 0, exact = "W1"),
  case("lalonde", earnings, estimand, 1, 0, exact = c("educ", "black"), treatment = "treat", outcome = "re78")
))
lines <- sapply(cases, jsonlite::toJSON, auto_unbox = TRUE, digits = 14)
writeLines(sprintf('{"family": "mahalanobis", "r_version": "%s", "cases": [\n%s\n]}',
                   getRversion(), paste(lines, collapse = ",\n")), "expected/mahalanobis.json")
