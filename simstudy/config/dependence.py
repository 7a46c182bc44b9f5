"""Which settings decide a cell's data, as against how those data are analysed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from simstudy.config.document import NAMED_BY_USER, Node

DATA = ("generate", "data", "periods")
FITTED_TO_A_COHORT = ("treatment", "outcome", "covariates")
BEHIND_THE_TRUTH = (
    "treatment",
    "outcome",
    "estimand",
    "population",
    "at",
    "thresholds",
    "truth",
    "regimes",
    "censored",
)
ANALYSIS = ("scenarios", "defaults", "models")
_WORD, _END_OF_RANGE = re.compile(r"\w+"), re.compile(r"\.\. ?(\w+)")


def words_in(node: Node | None) -> set[str]:
    """The words in a node's values and in the user's own keys. `X1..Xp` has the word p."""
    text = " ".join(_texts(node)) if node else ""
    ends = {end[start:] for end in _END_OF_RANGE.findall(text) for start in range(len(end))}
    return {*_WORD.findall(text), *ends}


def _texts(node: Node, names: bool = False) -> Iterator[str]:
    if isinstance(node.value, str):
        yield node.value
    elif isinstance(node.value, list):
        for item in node.value:
            yield from _texts(item)
    elif node.value:
        for key, child in node.value.items():
            if names:
                yield key
            yield from _texts(child, key in NAMED_BY_USER and key != "parameters")


@dataclass(frozen=True)
class DataSettings:
    """The top-level blocks, and the parameters and models, that one cell's data depend on."""

    blocks: frozenset[str]
    names: frozenset[str]

    @classmethod
    def of(cls, cell: Node) -> "DataSettings":
        generate, blocks = cell.child("generate") or Node(None, ""), set(DATA)
        parameters, models = cell.entries("parameters"), cell.entries("models")
        if cell.child("data"):  # a cohort's missing values are dealt with before it is resampled
            blocks.add("missing")
        if generate.child("plasmode"):
            blocks.update(FITTED_TO_A_COHORT)
        waiting = {word for block in DATA for word in words_in(cell.child(block))}
        if generate.child("function"):  # it may take any parameter that has no other use
            analysed = {word for block in ANALYSIS for word in words_in(cell.child(block))}
            waiting |= parameters.keys() - analysed
        names: set[str] = set()
        while waiting:
            names.add(name := waiting.pop())
            words = words_in(parameters.get(name))
            if "truth" in words:
                blocks.update(BEHIND_THE_TRUTH)
                words.update(*(words_in(cell.child(block)) for block in BEHIND_THE_TRUTH))
            if generate.child("plasmode"):
                words |= words_in(models.get(name))
            waiting |= words - names
        if generate.child("plasmode") and names & models.keys():
            names.add("models")
        return cls(frozenset(blocks), frozenset(names))

    def include(self, path: Sequence[str]) -> bool:
        """Whether the setting at this path has any bearing on the data."""
        if list(path) == ["parameters"]:
            return True
        if path[0] == "parameters":
            return path[1] in self.names
        if path[0] == "models":
            return "models" in self.names and (len(path) == 1 or path[1] in self.names)
        return path[0] in self.blocks
