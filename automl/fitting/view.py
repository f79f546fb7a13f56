"""A matrix of spectra, with a cache for work that trials share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from automl.data.layout import Layout

_BLOCK_VALUES = 4_000_000


def _size(value: Any) -> int:
    if isinstance(value, tuple | list):
        return sum(map(_size, value))
    return int(getattr(value, "nbytes", 0))


class Cache:
    """Forgets the least recently used values beyond a number of bytes."""

    def __init__(self, limit: int = 300_000_000) -> None:
        self._room = limit
        self._values: OrderedDict[Hashable, Any] = OrderedDict()

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        if key in self._values:
            self._values.move_to_end(key)
            return self._values[key]
        # Room is made first, so that one value too large for the cache is gone before the next exists.
        while self._room < 0:
            self._room += _size(self._values.popitem(last=False)[1])
        self._values[key] = value = compute()
        self._room -= _size(value)
        return value


@dataclass(frozen=True, eq=False)
class View:
    """All rows after some transforms. `key` names those transforms, and the rows that they learned from."""

    x: np.ndarray
    layout: Layout
    key: Hashable = ()
    cache: Cache = field(default_factory=Cache)

    @property
    def nbytes(self) -> int:
        return self.x.nbytes

    def shared[T](self, name: Hashable, compute: Callable[[], T]) -> T:
        return self.cache.get((self.key, name), compute)

    def gram(self) -> np.ndarray:
        """Inner products of all rows, about their mean. Each fold centres them anew on its own rows."""

        def compute() -> np.ndarray:
            centred = self.x - self.x.mean(axis=0, dtype=float)
            return centred @ centred.T

        return self.shared("gram", compute)

    def blocks(self, rows: np.ndarray, origin: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Some rows less `origin`, in double precision and a bounded number at a time."""
        for part in chunks(len(rows), self.x.shape[1]):
            block = self.x[rows[part]].astype(float, copy=False)
            block -= origin
            yield part, block


def chunks(rows: int, width: int) -> list[slice]:
    step = max(1, _BLOCK_VALUES // max(width, 1))
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]
