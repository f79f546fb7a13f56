"""A matrix of spectra, with a cache for work that trials share."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from automl.data.layout import Layout

CACHE_BYTES = 120_000_000
_BLOCK_VALUES = 2_000_000


def _size(value: Any) -> int:
    if isinstance(value, tuple | list | dict):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return int(getattr(value, "nbytes", 0))


class Cache:
    """Forgets the least recently used values beyond a number of bytes."""

    def __init__(self, limit: int = CACHE_BYTES) -> None:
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


class FleetingView(View):
    """Holds no spectra: the cache does, and they are computed again if it has let them go.

    A trial has a view for each of up to thirty folds, and needs only one at a time.
    """

    _compute: Callable[[], np.ndarray]

    def __init__(self, compute: Callable[[], np.ndarray], layout: Layout, key: Hashable, cache: Cache) -> None:
        vars(self).update(_compute=compute, layout=layout, key=key, cache=cache)

    @property
    def x(self) -> np.ndarray:
        return self.shared("x", self._compute)

    @property
    def nbytes(self) -> int:
        return 0


def chunks(rows: int, width: int) -> list[slice]:
    step = max(1, _BLOCK_VALUES // max(width, 1))
    return [slice(start, start + step) for start in range(0, max(rows, 1), step)]
