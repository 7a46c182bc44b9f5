"""From the columns that describe a sampling design to the design itself."""

from dataclasses import replace

import numpy as np

from simstudy.config.designs import SamplingColumns
from simstudy.core.data import Data, Floats, Ints, Table
from simstudy.core.errors import SettingError
from simstudy.core.sampling import Sampling


def with_sampling(data: Data, table: Table, columns: SamplingColumns) -> Data:
    """Attach the sampling design in `table`'s columns to the data. Rows of weight 0 are dropped."""
    if not columns.named:
        return data
    for setting, name in columns.named.items():
        if count := np.count_nonzero(np.isnan(table[name])):
            raise SettingError(
                f"{name} has a missing value in {count:,} of {table.n:,} rows, and the design "
                "cannot be imputed. Fill them in with `derive`, or remove them with `filter`.",
                setting,
            )
    weights = _weights(table, columns.sampling_weights) if columns.sampling_weights else None
    data = replace(data, sampling=Sampling(weights, *_clusters(table, columns)))
    return data if weights is None or weights.all() else data.take(np.flatnonzero(weights))


def _weights(table: Table, name: str) -> Floats:
    """The sampling weights, scaled to a mean of 1 among those above 0."""
    weights = table[name]
    if not table.is_numeric(name) or weights.min() < 0 or not weights.any():
        raise SettingError(
            f"{name} must hold numbers that are not negative, and not all 0.", "sampling_weights"
        )
    return np.asarray(weights / weights[weights > 0].mean())


def _clusters(table: Table, columns: SamplingColumns) -> tuple[Ints | None, Ints | None]:
    """Each row's cluster and each cluster's stratum. A label may recur in another stratum."""
    cluster, stratum = columns.cluster, columns.sampling_strata
    if not (cluster or stratum):
        return None, None
    labels, strata = np.unique(
        table[stratum] if stratum else np.zeros(table.n), return_inverse=True
    )
    within = np.unique(table[cluster], return_inverse=True)[1] if cluster else np.arange(table.n)
    pairs, clusters = np.unique(strata * table.n + within, return_inverse=True)
    sizes = np.bincount(pairs // table.n)
    if stratum is None and sizes[0] == 1:
        raise SettingError(f"{cluster} has one value, and an SE needs several clusters.", "cluster")
    if stratum and sizes.min() == 1:
        code = labels[sizes.argmin()]
        label = table.levels[stratum][int(code)] if stratum in table.levels else f"{code:.15g}"
        raise SettingError(
            f"{stratum} = {label} has one {'cluster' if cluster else 'row'}, so its variance "
            "cannot be estimated. Join it to a similar stratum with `derive`. For a part of a "
            "survey, use `subgroups` in place of `filter`.",
            "sampling_strata",
        )
    return clusters, pairs // table.n
