"""Random streams and digests that depend on names and content, never on order or time."""

import hashlib
import json
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import RLock
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import DTypeLike, NDArray


@dataclass(unsafe_hash=True)  # never changed, though not frozen: see `record`
class Seed(ISeedSequence):
    """The seed of a random stream: a path of names, as in seed/cell/replication/variable."""

    path: str

    def child(self, *names: str | int) -> "Seed":
        return Seed(f"{self.path}/{names!r}")

    def generator(self) -> np.random.Generator:
        return np.random.Generator(np.random.PCG64(self))  # type: ignore[arg-type]

    def integer(self) -> int:
        """The seed as an integer, for libraries that take at most 31 bits."""
        return int(self.generate_state(1)[0]) >> 1

    def generate_state(self, n_words: int, dtype: DTypeLike = np.uint32) -> NDArray[Any]:
        """Hash the path into a generator's state. numpy calls this, in place of SeedSequence's."""
        word = np.dtype(dtype).newbyteorder("<")
        state = hashlib.shake_128(self.path.encode()).digest(n_words * word.itemsize)
        return np.frombuffer(state, word).astype(dtype, copy=False)


def digest(content: object) -> str:
    """A short fingerprint of JSON-like content, whatever the order of its mappings."""
    text = json.dumps(content, sort_keys=True)
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


_GLOBAL_STREAMS = RLock()


@contextmanager
def seeding_globals(seed: Seed) -> Iterator[None]:
    """Seed numpy's and Python's global streams for the block, and restore them after it.

    The user's code may draw from those streams, or reseed them.
    """
    with _GLOBAL_STREAMS:
        numpys, pythons = np.random.get_state(), random.getstate()
        np.random.seed(seed.generate_state(4))
        random.seed(seed.path)
        try:
            yield
        finally:
            np.random.set_state(numpys)
            random.setstate(pythons)
