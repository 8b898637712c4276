import pytest
import zarr

from chunkscope.io import open_store
from clusters import CUBE, dask_cluster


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


@pytest.fixture(scope="package")
def cube(tmp_path_factory):
    path = tmp_path_factory.mktemp("cube") / "a.zarr"
    zarr.create_array(path, name="v", data=CUBE, chunks=(1, 256, 256), dimension_names=["z", "y", "x"])
    with open_store(path) as store:
        yield store
