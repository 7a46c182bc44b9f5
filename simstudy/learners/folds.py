"""Cross-validation folds."""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from simstudy.core.data import Floats, Ints, Table
from simstudy.core.errors import FitError
from simstudy.core.seeds import Seed
from simstudy.core.settings import as_number

MOST_FOLDS = 1000


def validate_folds(given: Any) -> int | str:
    count = as_number(str(given))
    if count is None and isinstance(given, str):
        return given
    if count is None or count != int(count) or not 2 <= count <= MOST_FOLDS:
        raise ValueError(f"give 2 to {MOST_FOLDS} folds, or the column that holds fold numbers.")
    return int(count)


Folds = Annotated[int | str, PlainValidator(validate_folds)]


def splits(
    folds: int | str, table: Table, seed: Seed, strata: Floats | None = None
) -> Iterator[tuple[Ints, Ints]]:
    """The training rows and the held-out rows of each fold.

    Random folds share out each of the `strata` evenly, and keep a cluster or the copies of a row
    together: otherwise a model would be tested on rows like those that it was trained on.
    """
    if isinstance(folds, str):
        fold = table[folds]
    else:
        units = table.ids if table.sampling.clusters is None else table.sampling.clusters
        _, first, original = np.unique(units, return_index=True, return_inverse=True)
        order = seed.child("folds").generator().permutation(len(first))
        if strata is not None:
            order = order[np.argsort(strata[first][order], kind="stable")]
        fold = (np.argsort(order)[original] % folds).astype(float)
    labels = np.unique(fold)
    if not 2 <= len(labels) <= MOST_FOLDS:
        raise FitError(f"cross-validation needs 2 to {MOST_FOLDS} folds, and has {len(labels)}")
    for label in labels:
        yield np.flatnonzero(fold != label), np.flatnonzero(fold == label)
