"""What is estimated, one file an estimand: the means that it needs, and their contrast."""
