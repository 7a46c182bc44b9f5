"""The forms that methods take when the treatment changes over time."""
