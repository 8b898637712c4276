"""Running work on a Dask cluster. `distributed` is imported only once a scheduler is named."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..engine.work import HERE, Runner


@contextmanager
def runner_at(scheduler: str | None) -> Iterator[Runner]:
    """The cluster at an address or, with none, this machine."""
    if not scheduler:
        yield HERE
        return
    from .connection import Cluster
    from .runner import ClusterRunner

    with Cluster(scheduler) as cluster:
        yield ClusterRunner(cluster)
