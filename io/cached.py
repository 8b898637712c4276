import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

Value = TypeVar("Value")


def cached_property(compute: Callable[[Any], Value]) -> functools.cached_property[Value]:
    """For values that read storage. In Python 3.11 all instances share one lock, so one slow store would stop all."""
    cached: Any = functools.cached_property(compute)
    cached.lock = nullcontext()
    return cached
