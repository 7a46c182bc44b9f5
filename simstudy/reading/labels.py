"""Categorical columns: which texts are the same label, and the order of the levels."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.settings import as_number
from simstudy.reading.sheet import key

TRUTH = {
    **dict.fromkeys(("1", "true", "yes", "t", "y"), 1.0),
    **dict.fromkeys(("0", "false", "no", "f", "n"), 0.0),
}


@dataclass(frozen=True)
class Column:
    values: Floats
    levels: tuple[str, ...] = ()
    dated: bool = False
    yes_or_no: bool = False  # the file has words where `values` has 1 and 0
    notes: tuple[str, ...] = ()


def label_key(text: str) -> str:
    return key(text).rstrip(".")


def number_label(text: str, decimal: str = ".") -> str:
    """One spelling for 1, 1.0 and 1e0. Codes such as 007, 1E5 and long identifiers keep theirs."""
    number = as_number(text.replace(decimal, "."))
    if number is None or re.fullmatch(r"0\d+|\d+[eE]\d+|\d{16,}", text):
        return text
    return f"{float(number) + 0.0:.15g}"


def number_labels(texts: Sequence[str], decimal: str) -> list[str]:
    """One spelling for each number, unless they are codes in which 250.1 is not 250.10."""
    labels = [number_label(text, decimal) for text in texts]
    pointed = [label for text, label in zip(texts, labels, strict=True) if decimal in text]
    are_codes = len(set(pointed)) < len(pointed) and any("." in label for label in pointed)
    return list(texts) if are_codes else labels


def categories(texts: Sequence[str], rows: Ints) -> Column:
    """The column whose rows are positions in `texts`, or -1 for a gap."""
    keys = [label_key(text) for text in texts]
    counts = np.bincount(rows + 1, minlength=len(texts) + 1)[1:].tolist()
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for word, text, count in zip(keys, texts, counts, strict=True):
        spellings[word][text] += count
    order = sorted(spellings, key=_numbers_first)
    # The commonest spelling, with ties broken so that the order of rows does not matter.
    levels = tuple(max(sorted(spellings[word]), key=spellings[word].__getitem__) for word in order)
    position = {word: at for at, word in enumerate(order)}
    return Column(np.array([*(position[word] for word in keys), np.nan])[rows], levels)


def _numbers_first(word: str) -> tuple[float, str]:
    number = as_number(word)
    return np.inf if number is None else float(number), word


def as_categories(values: Floats) -> Column:
    distinct = np.unique(values[~np.isnan(values)])
    rows = np.where(np.isnan(values), -1, np.searchsorted(distinct, values))
    return categories([f"{value + 0.0:.15g}" for value in distinct], rows)


def look_up(codes: Floats, values: Sequence[float] | Floats) -> Floats:
    """The value of each row's level, and NaN for a gap."""
    return np.append(values, np.nan)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def without_unused_levels(column: Column) -> Column:
    if not column.levels:
        return column
    used = np.isin(np.arange(len(column.levels)), column.values)
    levels = tuple(level for level, kept in zip(column.levels, used, strict=True) if kept)
    return replace(column, values=look_up(column.values, used.cumsum() - 1.0), levels=levels)
