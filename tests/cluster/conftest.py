import pytest

from clusters import dask_cluster


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """Two workers, for tests that leave them as they are."""
    with dask_cluster(tmp_path_factory.mktemp("dask")) as workers:
        workers.add(2)
        yield workers


@pytest.fixture
def own_cluster(tmp_path_factory):
    """With no workers yet."""
    with dask_cluster(tmp_path_factory.mktemp("dask")) as workers:
        yield workers
