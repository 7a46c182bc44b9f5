"""Lists of names typed as one text."""

import csv


def split_names(*texts: str) -> list[str]:
    """Split texts at their commas. A name that holds one goes in double quotes, as in CSV."""
    rows = csv.reader((" ".join(text.splitlines()) for text in texts), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
