import os
import tracemalloc

import numpy as np
import pytest
import zarr

from chunkscope.io import Cancelled, EncodingRequest, Progress, Relabel, open_store, plan_conversion
from chunkscope.io.engine.reader import Reader
from support import FORMATS, read_elsewhere

MAPS = np.random.default_rng(0).integers(0, 999, (128, 256, 256), "int32")
BUDGET = MAPS.nbytes // 8


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    path = tmp_path_factory.mktemp("maps") / "a.zarr"
    zarr.create_group(path).create_array("v", data=MAPS, chunks=(1, 256, 256), compressors=None)
    with open_store(path) as store:
        yield store


@pytest.mark.parametrize("asked", [{"chunks": "-1,8,8"}, {"chunks": "8,64,64", "shards": "-1,-1,-1"}], ids=str)
def test_memory_stays_under_the_budget(tmp_path, maps, asked):
    plan = plan_conversion(maps.root, tmp_path / "b.zarr", request=EncodingRequest(**asked))
    assert plan.estimated_bytes == pytest.approx(MAPS.nbytes, rel=0.05)
    tracemalloc.start()
    plan.run(memory=BUDGET)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < BUDGET
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.zarr", "zarr3", "v")[0], MAPS)


def test_from_maps_to_series_each_source_chunk_is_decoded_once(tmp_path, maps, monkeypatch):
    plan = plan_conversion(maps.root, tmp_path / "b.zarr", request=EncodingRequest(chunks="-1,8,8"))
    assert plan.estimated_bytes
    decoded, decode, source = [], Reader.decode, maps["v"].stored
    monkeypatch.setattr(Reader, "decode", lambda self, *a: decoded.append(self is source) or decode(self, *a))
    plan.run(memory=BUDGET)
    assert sum(decoded) == len(MAPS)


class Watching(Progress):
    def __init__(self, cancel_at=2):
        super().__init__()
        self.cancel_at, self.to_write = cancel_at, 0

    def advance(self, amount=1):
        super().advance(amount)
        if self.activity.startswith("Writing"):
            self.to_write = self.total
            if self.done >= self.total * self.cancel_at:
                assert self.seconds_left >= 0
                self.cancel()


@pytest.mark.parametrize("kind", FORMATS)
def test_a_cancelled_conversion_goes_on_where_it_stopped(tmp_path, maps, kind):
    with pytest.raises(Cancelled):
        plan_conversion(maps.root, tmp_path / "b", kind).run(Watching(cancel_at=0.6), 8 * BUDGET)
    assert not (tmp_path / "b").exists()
    plan_conversion(maps.root, tmp_path / "b", kind).run(second := Watching(), 8 * BUDGET)
    assert 0 < second.to_write < MAPS.size
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b", kind, "v")[0], MAPS)
    assert os.listdir(tmp_path) == ["b"]


def test_a_relabelled_source_starts_afresh(tmp_path, maps):
    request = EncodingRequest(["zstd"], endian="little")
    with pytest.raises(Cancelled):
        plan_conversion(maps.root, tmp_path / "b.zarr", request=request).run(Watching(cancel_at=0.6))
    swapped = maps.with_changes([Relabel("v", EncodingRequest(endian="big"))])
    plan_conversion(swapped.root, tmp_path / "b.zarr", request=request).run()
    np.testing.assert_array_equal(read_elsewhere(tmp_path / "b.zarr", "zarr3", "v")[0], MAPS.byteswap())
