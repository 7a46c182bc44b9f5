"""How far to trust a comparison: balance, overlap, weights and what the learners chose.

Each `*_rows` function gives a long table as named tuples, for any number of arms. It takes one
data set or its several imputations, with one set of weights, scores or details for each.
"""
