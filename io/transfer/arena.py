import math
import threading

import numpy as np


class Arena(threading.local):
    """One buffer per thread, used for block after block. Fresh pages cost more than filling them does."""

    def __init__(self) -> None:
        self._buffer = np.empty(0, np.uint8)

    def __call__(self, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """Valid until this thread asks again."""
        if dtype.hasobject:
            return np.empty(shape, dtype)
        size = math.prod(shape) * dtype.itemsize
        if size > len(self._buffer):
            del self._buffer  # before the larger one is made, so that both are never held
            self._buffer = np.empty(size, np.uint8)
        return np.ndarray(shape, dtype, self._buffer)
