import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

from ..errors import Cancelled

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Once(Generic[Key, Value]):
    """A cache whose values are slow to get. Only threads that want the same key wait for each other.

    A failure reaches all who waited for it, and is not kept.
    """

    def __init__(
        self, load: Callable[[Key], Value], capacity: int, weight: Callable[[Value], int] = lambda _: 1
    ) -> None:
        self._load, self._capacity, self._weight = load, capacity, weight
        self._values: OrderedDict[Key, Value] = OrderedDict()
        self._loading: dict[Key, Future[Value]] = {}
        self._held = 0
        self._lock = threading.Lock()

    def __contains__(self, key: Key) -> bool:
        return key in self._values or key in self._loading

    def peek(self, key: Key) -> Value | None:
        return self._values.get(key)

    def __call__(self, key: Key) -> Value:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
            is_first = key not in self._loading
            future = self._loading.setdefault(key, Future())
        if not is_first:
            # That another thread's job was cancelled is no reason for this one to fail.
            return self(key) if isinstance(future.exception(), Cancelled) else future.result()
        try:
            value = self._load(key)
            self.put(key, value)
        except BaseException as error:
            del self._loading[key]
            future.set_exception(error)
            raise
        del self._loading[key]
        future.set_result(value)
        return value

    def put(self, key: Key, value: Value) -> None:
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self._held += self._weight(value)
            while self._held > self._capacity and len(self._values) > 1:
                self._held -= self._weight(self._values.popitem(last=False)[1])
