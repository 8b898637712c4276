import threading
import weakref
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

import numpy as np

_ENTRY_OVERHEAD = 1000
_BYTES_PER_OBJECT = 64


class ChunkCache:
    """Decoded chunks, and what is cut from them, under one byte budget. The least recently used go first."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.used = 0
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._turns: weakref.WeakValueDictionary[Hashable, Any] = weakref.WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                return None
            self._entries.move_to_end(key)
            return entry[0]

    def put(self, key: Hashable, value: Any, size: int | None = None) -> None:
        """`size` is for a value that is not an array."""
        cost = _ENTRY_OVERHEAD + (_size_of(value) if size is None else size)
        with self._lock:
            if key not in self._entries and cost <= self.budget:
                self._entries[key] = value, cost
                self.used += cost
                self._trim()

    def turn_to_load(self, key: Hashable) -> Any:
        """A lock to hold while loading, so that a second reader waits for the first rather than asking again."""
        with self._lock:
            return self._turns.setdefault(key, threading.Lock())

    def resize(self, budget: int) -> None:
        with self._lock:
            self.budget = budget
            self._trim()

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self.used = 0

    def _trim(self) -> None:
        while self.used > self.budget:
            self.used -= self._entries.popitem(last=False)[1][1]


def _size_of(values: np.ndarray) -> int:
    return values.nbytes + values.size * _BYTES_PER_OBJECT * values.dtype.hasobject
