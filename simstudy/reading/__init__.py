"""From the user's files to columns."""
