"""Find the replicates that a store lacks, and keep the workers busy with them."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from simstudy.analysis.analyse import Result
from simstudy.analysis.failure import Failure
from simstudy.core.data import Ints
from simstudy.core.errors import RunError
from simstudy.study.plan import Cell
from simstudy.study.replicate import Block, Row
from simstudy.study.store import Store
from simstudy.study.workers import StoredRows, Workers

MOST_IN_A_BLOCK = 5000
MOST_DEATHS, MOST_DEATHS_IN_A_ROW = 200, 25
KILLED = Failure("its worker died, by a crash or for lack of memory", transient=True)


def pending(cells: Sequence[Cell], replications: range, store: Store) -> list[Block]:
    """What is left to compute, with replicates that lack the same requests in one block."""
    blocks, wanted = [], np.array(replications, dtype=np.intp)
    for index, cell in enumerate(cells):
        groups: dict[tuple[str, ...], Ints] = {(): wanted}
        for key in cell.requests:
            done = np.zeros(replications.stop, dtype=bool)
            done[store.finished(key, replications.stop - 1)] = True
            parts = (
                part
                for keys, numbers in groups.items()
                for part in (
                    (keys, numbers[done[numbers]]),
                    ((*keys, key), numbers[~done[numbers]]),
                )
            )
            groups = {keys: numbers for keys, numbers in parts if len(numbers)}
        blocks += [Block(index, keys, numbers.tolist()) for keys, numbers in groups.items() if keys]
    return blocks


class Schedule:
    """Hands out blocks, takes back what workers had no time for, and survives their deaths.

    A dead worker does not say which block killed it. So each block that was running is halved and
    run alone, and so on, down to one estimator in one replicate, which then becomes a failed row.
    """

    def __init__(self, blocks: Sequence[Block], workers: Workers) -> None:
        self.workers = workers
        self.queue = deque(
            replace(block, replications=block.replications[start : start + MOST_IN_A_BLOCK])
            for block in blocks
            for start in range(0, len(block.replications), MOST_IN_A_BLOCK)
        )
        self.suspects: deque[Block] = deque()
        self.strikes: Counter[tuple[str, int]] = Counter()
        self.running = self.deaths = self.deaths_in_a_row = 0
        self.alone = False

    def __iter__(self) -> Iterator[StoredRows]:
        """Rows as they arrive; an empty list now and then while none do."""
        self._fill()
        while self.running:
            rows = [row for ended in self.workers.collect() for row in self._take_back(*ended)]
            self._fill()  # before the rows are stored, so that no worker waits for the disk
            yield rows
            if self.deaths > MOST_DEATHS or self.deaths_in_a_row > MOST_DEATHS_IN_A_ROW:
                raise RunError(
                    "workers keep dying. If memory is short, lower --jobs. To find an estimator "
                    "that crashes, run one at a time with --estimator. Stored replicates are safe."
                )

    def _fill(self) -> None:
        if self.suspects or (self.alone and self.running):
            if not self.running:
                self._submit(self.suspects.popleft(), alone=True)
            return
        while self.queue and self.running < (count := self.workers.count):
            block = self.queue.popleft()
            # Shares shrink as the work runs out, so that all workers finish together.
            share = -(-len(block.replications) // (2 * count - 1))
            if rest := block.replications[share:]:
                self.queue.appendleft(replace(block, replications=rest))
            self._submit(replace(block, replications=block.replications[:share]), alone=False)

    def _submit(self, block: Block, alone: bool) -> None:
        self.workers.submit(block)
        self.running, self.alone = self.running + 1, alone

    def _take_back(self, block: Block, rows: StoredRows | None) -> StoredRows:
        self.running -= 1
        if rows is None:
            self.deaths, self.deaths_in_a_row = self.deaths + 1, self.deaths_in_a_row + 1
            return self._narrow_down(block)
        self.deaths_in_a_row = 0
        if rest := block.replications[len(rows) // len(block.keys) :]:
            after = self.queue[0] if self.queue else None
            alike = after and (after.cell, after.keys) == (block.cell, block.keys)
            if after and alike and len(after.replications) < MOST_IN_A_BLOCK:
                rest = [*rest, *self.queue.popleft().replications]
            self.queue.appendleft(replace(block, replications=rest))
        return rows

    def _narrow_down(self, block: Block) -> StoredRows:
        """Split a block whose worker died. One estimate that kills two workers alone has failed."""
        numbers, keys = block.replications, block.keys
        if half := len(numbers) // 2:
            parts = [replace(block, replications=part) for part in (numbers[:half], numbers[half:])]
        elif half := len(keys) // 2:
            parts = [replace(block, keys=part) for part in (keys[:half], keys[half:])]
        else:
            if self.alone:
                self.strikes[keys[0], numbers[0]] += 1
            if self.strikes[keys[0], numbers[0]] >= 2:
                return [Row.of(keys[0], numbers[0], Result.failed(KILLED))]
            parts = [block]
        self.suspects.extendleft(reversed(parts))
        return []
