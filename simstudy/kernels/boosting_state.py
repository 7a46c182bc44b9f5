"""The arrays that boosting's kernels work on. `boosting.py` explains the method."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.core.data import Bools, Floats

Sums = Floats  # of whole numbers below 2^53
Counts = NDArray[np.int64]
Labels = NDArray[np.uint8]
Indices = NDArray[np.uint32]  # unsigned, which spares numba a test for negative indices

LANES = 4
"""The cells that a row is added to in one unrolled step. Affects only speed."""
SPARE_SLOTS = 64
"""Room for the tallies of leaves beyond those of one tree. Affects only speed."""

COUNT, TREATED, CONTROLS, COUNT_BEFORE, RESIDUAL_BEFORE = range(5)
"""A leaf's sums for a block: its rows, each arm's residuals, and all before it in its column."""


class Blocks(NamedTuple):
    """The sorted columns laid end to end, and cut into blocks between distinct values.

    Rows are summed in cells. Of B blocks, block b has cell b, and also cell B + b for its treated
    rows if it holds several values. Further cells stand for combinations of blocks in several
    few-valued columns, which are thus all summed by one addition a row.
    """

    values: Floats  # by position
    rows: Indices  # by position
    is_new: Bools  # by position: whether the value differs from the one before
    first_block: Indices  # by column, and once more for the end
    start: Indices  # by block: its first position
    last: Indices  # by block: the position at which its highest value starts
    size: Floats  # by block: its number of rows
    inner: Floats  # by block: the rows below its highest value
    cells: Indices  # (any, n, LANES): the cells that each row is added to
    shares: Indices  # (any, 2): a combination's cell, and one of the cells that it stands for
    n_cells: int


class Trees(NamedTuple):
    """Split s of a tree moves the rows on one side of a threshold from a leaf to leaf s + 1."""

    size: Counts  # by tree: the number of splits
    parent: Labels  # by tree and split
    column: Indices  # by tree and split
    threshold: Floats  # by tree and split
    moves_left: Bools  # by tree and split
    factor: Floats  # by tree and leaf: what the odds are multiplied by

    @classmethod
    def empty(cls, trees: int, splits: int) -> "Trees":
        return cls(
            size=np.zeros(trees, np.int64),
            parent=np.zeros((trees, splits), np.uint8),
            column=np.zeros((trees, splits), np.uint32),
            threshold=np.zeros((trees, splits)),
            moves_left=np.zeros((trees, splits), np.bool_),
            factor=np.zeros((trees, splits + 1)),
        )


class Rows(NamedTuple):
    """The state of each row while a tree grows."""

    treated: Bools
    odds: Floats
    residual: Sums  # a - p
    leaf: Labels
    moved: Indices  # starts with the rows of the newest leaf
    scale: float  # the units in a residual of 1

    @classmethod
    def starting(cls, treated: Bools, odds: float) -> "Rows":
        n = len(treated)
        return cls(
            treated=treated,
            odds=np.full(n, odds),
            residual=np.zeros(n),
            leaf=np.zeros(n, np.uint8),
            moved=np.zeros(n, np.uint32),
            scale=2.0 ** (53 - n.bit_length()),  # so that no sum is rounded
        )


class Leaves(NamedTuple):
    """The state of each leaf while a tree grows."""

    size: Counts
    residual: Sums
    curvature: Sums
    slot: Counts  # where its tallies are
    ranking: Labels  # the leaves in the order that settles equal gains
    identity: Floats  # by leaf and leaf

    @classmethod
    def empty(cls, splits: int) -> "Leaves":
        leaves = splits + 1
        return cls(
            size=np.zeros(leaves, np.int64),
            residual=np.zeros(leaves),
            curvature=np.zeros(leaves),
            slot=np.zeros(leaves, np.int64),
            ranking=np.zeros(leaves, np.uint8),
            identity=np.eye(leaves),
        )


class Tallies(NamedTuple):
    """A snapshot of the residuals, and its sums and gains in each leaf met since it was taken.

    The root has slot 0. The two leaves of a split have a pair of slots, the moved rows' second.
    """

    residual: Sums  # by row
    lag: Floats  # one number: the Euclidean distance from these residuals to the present ones
    used: Counts  # one number: the slots in use
    split: Counts  # by first slot of a pair: its parent's slot and the position, as one number
    total: Sums  # by slot
    sums: Sums  # by slot, kind of sum and block
    known_gain: Floats  # by slot: some split gains this much
    bound: Floats  # by slot and block: no split in the block gains more
    histogram: Sums  # working space: a sum of residuals, then a count, for each cell
    shortlist: Indices  # working space: the blocks to read

    @classmethod
    def empty(cls, n: int, splits: int, blocks: Blocks) -> "Tallies":
        slots, n_blocks = 2 * splits + SPARE_SLOTS, len(blocks.start)
        return cls(
            residual=np.zeros(n),
            lag=np.zeros(1),
            used=np.full(1, slots, np.int64),  # so that the first tree takes a snapshot
            split=np.zeros(slots, np.int64),
            total=np.zeros(slots),
            sums=np.zeros((slots, 5, n_blocks)),
            known_gain=np.zeros(slots),
            bound=np.zeros((slots, n_blocks)),
            histogram=np.zeros(2 * blocks.n_cells),
            shortlist=np.zeros(n_blocks, np.uint32),
        )


class Survey(NamedTuple):
    """How far the sum of all rows' residuals rises and falls on the way through each block."""

    drift: Floats  # one number: no residual has moved further since the last survey
    peak: Sums  # when last surveyed
    trough: Sums  # likewise
    headroom: Floats  # at least the present peak, plus the size of the controls' sum
    legroom: Floats  # at least the present trough's depth, plus the treated rows' sum

    @classmethod
    def empty(cls, blocks: Blocks) -> "Survey":
        n_blocks = len(blocks.start)
        return cls(
            drift=np.ones(1),
            peak=np.zeros(n_blocks),
            trough=np.zeros(n_blocks),
            headroom=np.zeros(n_blocks),
            legroom=np.zeros(n_blocks),
        )
