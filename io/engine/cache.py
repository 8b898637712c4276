import threading
from collections import OrderedDict
from collections.abc import Hashable

import numpy as np

_ENTRY_OVERHEAD = 400
_BYTES_PER_OBJECT = 64


class ChunkCache:
    """Decoded chunks under a byte budget; the least recently used go first."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._used = 0
        self._chunks: OrderedDict[Hashable, np.ndarray] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> np.ndarray | None:
        with self._lock:
            if key in self._chunks:
                self._chunks.move_to_end(key)
            return self._chunks.get(key)

    def put(self, key: Hashable, values: np.ndarray) -> None:
        with self._lock:
            if key in self._chunks or _cost(values) > self.budget:
                return
            self._chunks[key] = values
            self._used += _cost(values)
            while self._used > self.budget:
                self._used -= _cost(self._chunks.popitem(last=False)[1])

    def clear(self) -> None:
        with self._lock:
            self._chunks.clear()
            self._used = 0


def _cost(values: np.ndarray) -> int:
    return _ENTRY_OVERHEAD + values.nbytes + values.size * _BYTES_PER_OBJECT * values.dtype.hasobject
