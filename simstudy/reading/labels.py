"""Categorical columns: which texts are the same label, and the order of the levels."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from simstudy.core.data import Floats, Ints
from simstudy.core.settings import as_number
from simstudy.reading.remedies import Answer, UnclearError
from simstudy.reading.sheet import key

MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", ".", "NULL", "null", "<NA>", "NaT")
MISSING_LEVEL = "(missing)"
_YES_NO = {"1": 1.0, "0": 0.0, "yes": 1.0, "y": 1.0, "no": 0.0, "n": 0.0}
_TRUE_FALSE = {"1": 1.0, "0": 0.0, "true": 1.0, "t": 1.0, "false": 0.0, "f": 0.0}
TRUTH = _YES_NO | _TRUE_FALSE
GENOTYPE = re.compile(r"(?i)(?:([a-z])(?:/?\1)++ ?)++")


@dataclass(frozen=True)
class ParsedColumn:
    """A column as read: numbers, days since 1970, or positions in `levels`. NaN is missing."""

    values: Floats
    levels: tuple[str, ...] = ()
    dated: bool = False
    labels: Mapping[float, str] = field(default_factory=dict)  # the file's words for its numbers
    coded: bool = False  # the numbers stand for categories
    notes: tuple[str, ...] = ()


class CodedLevels(tuple[str, ...]):
    """Value labels as levels, with the number that each has in its file."""

    codes: tuple[str, ...]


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


def truths(texts: Collection[str]) -> list[float]:
    """1 or 0 for each, if all are yes or no, or all are true or false. N and T are neither."""
    words = [label_key(text) for text in texts]
    fitting = [each for each in (_YES_NO, _TRUE_FALSE) if each.keys() >= set(words)]
    return [fitting[0][word] for word in words] if fitting else []


def matching(text: str, labels: Sequence[str]) -> list[int]:
    """The positions of the labels that are spelt as `text`, or failing that, nearly so."""
    exact = [at for at, label in enumerate(labels) if label == text]
    return exact or [at for at, label in enumerate(labels) if label_key(label) == label_key(text)]


def categories(texts: Sequence[str], rows: Ints, match_case: bool | None = None) -> ParsedColumn:
    """The column whose rows are positions in `texts`, or -1 for a missing value."""
    cased = [unicodedata.normalize("NFKC", text).rstrip(".") for text in texts]
    variants = defaultdict[str, set[str]](set)
    for text in cased:
        variants[text.casefold()].add(text)
    if match_case is None:
        familiar = bool(truths(variants)) or variants.keys() <= {"m", "f"}
        several = [sorted(each) for each in variants.values() if len(each) > 1 and not familiar]
        match_case = any(_case_matters(each) for each in several)
    keys = [text if match_case else text.casefold() for text in cased]
    counts = np.bincount(rows + 1, minlength=len(texts) + 1)[1:].tolist()
    spellings = defaultdict[str, Counter[str]](Counter)
    for word, text, count in zip(keys, texts, counts, strict=True):
        spellings[word][text] += count
    order = sorted(spellings, key=_numbers_first)
    # The commonest spelling, with ties broken so that the order of rows does not matter.
    levels = tuple(max(sorted(spellings[word]), key=spellings[word].__getitem__) for word in order)
    position = {word: at for at, word in enumerate(order)}
    return ParsedColumn(np.array([*(position[word] for word in keys), np.nan])[rows], levels)


def _case_matters(spellings: Sequence[str]) -> bool:
    """Whether case tells labels apart: yes for AA and Aa, no for Male and MALE; else it asks."""
    word = spellings[0].casefold()
    if GENOTYPE.fullmatch(word):
        return True
    parts = [part for text in spellings for part in re.findall(r"[^\W\d_]+", text)]
    ordinary = all(part in (part.lower(), part.upper(), part.capitalize()) for part in parts)
    if ordinary and (word == "no" or re.search(r"[^\W\d_]{3}", word)):
        return False
    raise UnclearError(
        f"'{spellings[0]}' and '{spellings[1]}' differ only in letter case.",
        Answer("they are one label", "match_case", "false"),
        Answer("they are two", "match_case", "true"),
        cell=spellings[1],
    )


def _numbers_first(word: str) -> tuple[float, str]:
    number = as_number(word)
    return np.inf if number is None else float(number), word


def as_categories(column: ParsedColumn, missing_too: bool = False) -> ParsedColumn:
    """The column with a level for each value that occurs, named by its label if any."""
    missing = np.isnan(column.values)
    found = np.sort(np.unique_values(column.values[~missing]))
    positions = np.searchsorted(found, column.values).astype(np.float64)
    if column.levels:
        codes = names = [column.levels[int(value)] for value in found]
    else:
        codes = [f"{value + 0.0:.15g}" for value in found]
        names = [column.labels.get(value) or code for value, code in zip(found, codes, strict=True)]
    if len(set(names)) < len(names):
        names = [f"{name} ({code})" for name, code in zip(names, codes, strict=True)]
    if missing_too and missing.any():
        codes, names = [*codes, MISSING_LEVEL], [*names, MISSING_LEVEL]
    else:
        positions[missing] = np.nan
    levels = CodedLevels(names)
    levels.codes = tuple(codes)
    return replace(column, values=positions, levels=levels if names != codes else tuple(names))


def look_up(positions: Floats, values: Sequence[float] | Floats) -> Floats:
    """The value of each row's level, and NaN where it is missing."""
    return np.append(values, np.nan)[np.nan_to_num(positions, nan=-1).astype(np.intp)]
