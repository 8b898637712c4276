"""Keeping a tree finite when links join its groups."""

import threading
from collections.abc import Hashable

from .limits import MAX_REVISITS

TOO_MANY_LINKS = f"links lead to the store's groups again more often than the limit of {MAX_REVISITS:,} times"


class Visits:
    """The paths by which each group has been reached."""

    def __init__(self) -> None:
        self._first: dict[Hashable, str] = {}
        self._again: set[str] = set()
        self._lock = threading.Lock()

    def admit(self, group: Hashable, path: str) -> bool:
        with self._lock:
            if self._first.setdefault(group, path) == path:
                return True
            if len(self._again) < MAX_REVISITS:
                self._again.add(path)
            return path in self._again
