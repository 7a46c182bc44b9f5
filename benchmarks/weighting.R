# The peer's side of weighting.py, which writes the file and runs this.
# Usage: Rscript weighting.R FILE
# Prints cpu_seconds,estimate,se. Loading the package and the file is not timed.
suppressMessages(library(Matching))
d <- read.csv(commandArgs(TRUE)[1])
x <- as.matrix(d[startsWith(names(d), "W")])
seconds <- Inf
for (i in seq_len(if (nrow(d) > 1000) 1 else 5)) seconds <- min(seconds, sum(system.time(
  found <- Match(d$Y, d$A, x, estimand = "ATT", Weight = 2)
)[1:2]))
cat(sprintf("%.4f,%.14g,%.14g\n", seconds, found$est, found$se))
