"""The arrays that boosting's kernels work on. `boosting.py` explains the method and its terms.

A number that the kernels change is held as an array of length 1, since a tuple cannot change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Bools, Floats

Counts = NDArray[np.int64]
Labels = NDArray[np.uint8]
Indices = NDArray[np.uint32]  # unsigned, which spares numba a test for negative indices

LANES = 4
"""The histogram bins that a row is added to in one unrolled step. Affects only speed."""
SPARE_SLOTS = 64
"""The leaves that a snapshot has room for, beyond those of one tree. Affects only speed."""

WEIGHT, TREATED, CONTROLS, WEIGHT_BEFORE, RESIDUAL_BEFORE = range(5)
"""A leaf's sums for a block: its weight there, each arm's residuals there, and its weight and
residuals in all earlier blocks of the column."""


class Blocks(NamedTuple):
    """The sorted columns laid end to end, and cut into blocks between distinct values.

    Rows are summed in the bins of a histogram. Of B blocks, block b has bin b, and if it holds
    several values its treated rows have bin B + b. Columns with few values are bundled: each
    combination of their bins has a further bin, so that one addition a row serves them all.
    """

    values: Floats  # by position
    rows: Indices  # by position
    is_new: Bools  # by position: whether the value differs from the one before
    first_block: Indices  # by column, and once more for the end
    start: Indices  # by block: its first position
    last: Indices  # by block: the position at which its highest value starts
    weight: Floats  # by block
    inner_weight: Floats  # by block: the weight of the rows below its highest value
    bins: Indices  # (any, n, LANES): the bins that each row is added to
    bundled: Indices  # (any, 2): a combination's bin, and one of the bins that it stands for
    n_bins: int


class Trees(NamedTuple):
    """Split s of a tree moves the rows on one side of a threshold from a leaf to leaf s + 1."""

    n_splits: Counts  # by tree
    parent: Labels  # by tree and split: the leaf that is split
    column: Indices  # by tree and split
    threshold: Floats  # by tree and split
    moves_left: Bools  # by tree and split: whether the rows below the threshold are those moved
    odds_ratio: Floats  # by tree and leaf: what the odds are multiplied by

    @classmethod
    def empty(cls, trees: int, splits: int) -> "Trees":
        return cls(
            n_splits=np.zeros(trees, np.int64),
            parent=np.zeros((trees, splits), np.uint8),
            column=np.zeros((trees, splits), np.uint32),
            threshold=np.zeros((trees, splits)),
            moves_left=np.zeros((trees, splits), np.bool_),
            odds_ratio=np.zeros((trees, splits + 1)),
        )


class RowState(NamedTuple):
    """The state of each row while a tree grows."""

    treated: Bools
    weight: Floats | None  # a multiple of 1 / scale; None if every row has a weight of 1
    odds: Floats
    residual: Floats  # weight (a - p) scale, rounded to a whole number
    leaf: Labels
    moved: Indices  # starts with the rows of the newest leaf
    scale: float  # the largest power of 2 that keeps every sum of residuals below 2^53
    least_weight: float

    @classmethod
    def starting(cls, treated: Bools, weights: Floats | None) -> "RowState":
        """Every row at the overall odds of treatment. Any `weights` have a mean of 1."""
        n = len(treated)
        scale = 2.0 ** (53 - n.bit_length())
        rounded = None if weights is None else np.maximum(np.rint(weights * scale), 1) / scale
        controls_total, treated_total = np.bincount(treated, rounded, minlength=2)
        return cls(
            treated=treated,
            weight=rounded,
            odds=np.full(n, treated_total / controls_total),
            residual=np.zeros(n),
            leaf=np.zeros(n, np.uint8),
            moved=np.zeros(n, np.uint32),
            scale=scale,
            least_weight=1.0 if rounded is None else float(rounded.min()),
        )


class MinLeaf(NamedTuple):
    """The fewest rows that a leaf may have, and what a leaf's weight tells of that.

    The search sums weights, not rows. It counts rows only for a weight between these two, which
    are the same if the rows have equal weights.
    """

    rows: int
    necessary_weight: float  # that of the lightest so many rows
    sufficient_weight: float  # that of the heaviest

    @classmethod
    def of(cls, rows: int, weights: Floats) -> "MinLeaf":
        ordered = np.sort(weights)
        return cls(rows, float(ordered[:rows].sum()), float(ordered[-rows:].sum()))


class Leaves(NamedTuple):
    """The state of each leaf while a tree grows. Its sums are of the present residuals."""

    n_rows: Counts
    residual: Floats
    hessian: Floats
    slot: Counts  # where the snapshot keeps its sums
    tie_order: Labels  # the leaves in the order that settles equal gains
    indicator: Floats  # the identity matrix: a look-up, where a comparison would become a branch

    @classmethod
    def empty(cls, splits: int) -> "Leaves":
        leaves = splits + 1
        return cls(
            n_rows=np.zeros(leaves, np.int64),
            residual=np.zeros(leaves),
            hessian=np.zeros(leaves),
            slot=np.zeros(leaves, np.int64),
            tie_order=np.zeros(leaves, np.uint8),
            indicator=np.eye(leaves),
        )


class Snapshot(NamedTuple):
    """A copy of the residuals, with its sums and bounds for each leaf met since it was taken.

    Each such leaf has a slot. The root has slot 0. The two leaves of a split have a pair of slots,
    of which the moved rows have the second.
    """

    residual: Floats  # by row
    lag: Floats  # one number: how far the residuals have travelled since
    slots_used: Counts  # one number
    split_key: Counts  # by first slot of a pair: the parent's slot and the position, as one number
    total_weight: Floats  # by slot
    total_residual: Floats  # by slot
    sums: Floats  # by slot, kind of sum and block
    is_bounded: Bools  # by slot: whether the next two are filled in
    lower_bound: Floats  # by slot: some split of the leaf gains this much
    upper_bound: Floats  # by slot and block: no split in the block gains more
    histogram: Floats  # working space: a sum of residuals, then of weights, for each bin
    shortlist: Indices  # working space: the blocks to scan

    @classmethod
    def empty(cls, n: int, splits: int, blocks: Blocks) -> "Snapshot":
        slots, n_blocks = 2 * splits + SPARE_SLOTS, len(blocks.start)
        return cls(
            residual=np.zeros(n),
            lag=np.zeros(1),
            slots_used=np.full(1, slots, np.int64),  # so that the first tree takes a snapshot
            split_key=np.zeros(slots, np.int64),
            total_weight=np.zeros(slots),
            total_residual=np.zeros(slots),
            sums=np.zeros((slots, 5, n_blocks)),
            is_bounded=np.zeros(slots, np.bool_),
            lower_bound=np.zeros(slots),
            upper_bound=np.zeros((slots, n_blocks)),
            histogram=np.zeros(2 * blocks.n_bins),
            shortlist=np.zeros(n_blocks, np.uint32),
        )


class Excursions(NamedTuple):
    """How far the running sum of all rows' residuals rises and falls within each block."""

    drift: Floats  # one number: no probability has moved further since they were measured
    peak: Floats  # as measured
    trough: Floats  # as measured
    rise_limit: Floats  # at least the snapshot's peak, plus the size of the controls' sum
    fall_limit: Floats  # at least the depth of the snapshot's trough, plus the treated rows' sum

    @classmethod
    def empty(cls, blocks: Blocks) -> "Excursions":
        n_blocks = len(blocks.start)
        return cls(
            drift=np.ones(1),  # so that the first snapshot measures them
            peak=np.zeros(n_blocks),
            trough=np.zeros(n_blocks),
            rise_limit=np.zeros(n_blocks),
            fall_limit=np.zeros(n_blocks),
        )
