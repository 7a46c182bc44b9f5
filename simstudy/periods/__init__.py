"""Treatment that changes over time: the order of the columns, and who follows each regime."""
