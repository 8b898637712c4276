import netCDF4
import numpy as np
import pytest
import zarr
from zarr.codecs import BytesCodec, GzipCodec, ShardingCodec

from chunkscope.io import Refusal, open_store
from chunkscope.io.layout.census import take_census
from chunkscope.io.layout.cost import estimated_cost, parse_box, read_cost
from chunkscope.io.layout.stored import Layout
from chunkscope.io.layout.suggest import LARGEST_CHUNK_BYTES, suggest_chunks
from chunkscope.io.storage import DirectoryStorage, OpenFile, Storage

SELECTIONS = ["0", ":, 3, 4", "1:4, 2:7, 3:9", "...", "4, 6, 8"]


def predicted_and_counted(path, node, selection, monkeypatch):
    with open_store(path) as store:
        layout = Layout(store[node])
        box = parse_box(selection, layout.spec.shape)
        cost = read_cost(take_census(layout), box)
    calls = []

    def counting(method):
        def counted(*arguments):
            result = method(*arguments)
            calls.append(len(result) if isinstance(result, bytes) else 0)
            return result

        return counted

    with open_store(path) as store, monkeypatch.context() as patch:
        source = store[node].stored.source
        if path.is_file():
            list(source.present())  # HDF5's chunk index counts as metadata
        for kind, name in ((DirectoryStorage, "read"), (DirectoryStorage, "size"), (OpenFile, "read")):
            patch.setattr(kind, name, counting(getattr(kind, name)))
        patch.setattr(DirectoryStorage, "read_each", Storage.read_each)  # range by range, to be counted
        store[node].read(box)
    return (cost.requests, cost.fetched), (len(calls), sum(calls))


def test_predicted_requests_and_bytes_equal_those_of_a_real_read(case, monkeypatch):
    if case.path.is_dir():
        max(file for file in (case.path / "v").rglob("*[0-9]") if file.is_file()).unlink()
    for selection in SELECTIONS:
        predicted, counted = predicted_and_counted(case.path, case.node, selection, monkeypatch)
        assert predicted == counted
        assert counted[0]


@pytest.mark.parametrize("selection", [":, 5, 7", "1", ":, :, 3", "0:2, 100:300, 10:20", "..."])
def test_contiguous_data_is_predicted_run_by_run(tmp_path, monkeypatch, selection):
    with netCDF4.Dataset(tmp_path / "big.nc", "w", format="NETCDF3_64BIT") as dataset:
        for name, size in (("t", 5), ("y", 700), ("x", 700)):
            dataset.createDimension(name, size)
        dataset.createVariable("v", "f8", tuple("tyx"))
    predicted, counted = predicted_and_counted(tmp_path / "big.nc", "v", selection, monkeypatch)
    assert predicted == counted


def test_shards_encoded_as_a_whole_are_fetched_whole(tmp_path, monkeypatch):
    sharding = ShardingCodec(chunk_shape=(2, 2), codecs=[BytesCodec()])
    array = zarr.create_array(
        tmp_path / "w", shape=(8, 8), chunks=(4, 4), dtype="i4", serializer=sharding, compressors=GzipCodec()
    )
    array[:] = 7
    predicted, counted = predicted_and_counted(tmp_path / "w", "", "0, 0", monkeypatch)
    assert predicted == counted == (2, (tmp_path / "w/c/0/0").stat().st_size)


def test_the_census_lists_what_the_reader_finds(case):
    if case.path.is_dir():
        for stray in ("v/9.9.9", "v/01.0.0", "v/notes.txt"):
            (case.path / stray).write_text("x")
    with open_store(case.path) as store:
        layout, partial = Layout(store[case.node]), []
        census = take_census(layout, so_far=partial.append)
        listed = zip(map(tuple, census.listing.chunks.tolist()), census.listing.sizes.tolist(), strict=True)
        assert sorted(listed) == sorted(layout.source.present())
        assert census.stored_bytes == store[case.node].stored_bytes()
    assert census.decoded_sizes.sum() == case.values.nbytes
    assert not census.listing.damaged.any()
    assert not partial[0].is_complete


def test_the_census_marks_damage_that_needs_no_decoding(make):
    path = make("zarr3 shards").path
    (path / "v/c/0/0/0").write_bytes(b"cut")
    with open_store(path) as store:
        listing = take_census(Layout(store["v"])).listing
    assert sorted(map(tuple, listing.chunks[listing.damaged].tolist())) == list(np.ndindex(2, 2, 2))


def test_an_estimate_for_uncompressed_chunks_is_what_they_then_cost(tmp_path):
    for name, chunks, shards in (("a", (1, 7, 9), None), ("b", (5, 2, 2), (5, 4, 4))):
        zarr.create_array(tmp_path / name, shape=(5, 7, 9), chunks=chunks, shards=shards, dtype="i4", compressors=None)[
            :
        ] = 1
    with open_store(tmp_path / "a") as today, open_store(tmp_path / "b") as proposed:
        for selection in SELECTIONS:
            box = parse_box(selection, (5, 7, 9))
            estimate = estimated_cost(take_census(Layout(today[""])), box, (5, 2, 2), (5, 4, 4))
            assert estimate == read_cost(take_census(Layout(proposed[""])), box)


def test_suggestions_follow_the_reads():
    shape, plane, series = (3650, 720, 1440), (1, 720, 1440), (3650, 1, 1)
    assert suggest_chunks(shape, 4, [plane]) == plane
    for_series, for_both = suggest_chunks(shape, 4, [series]), suggest_chunks(shape, 4, [plane, series])
    assert for_series[0] == 3650
    assert for_series[1] * for_series[2] < 20
    assert 1 < for_both[0] < 3650
    assert 1 < for_both[1] * for_both[2] < 720 * 1440
    assert np.prod(suggest_chunks(shape, 4, [shape])) * 4 <= LARGEST_CHUNK_BYTES


@pytest.mark.parametrize("text", ["a", "9", "0, 0, 0", "3:1", "::2"])
def test_a_bad_selection_is_refused(text):
    with pytest.raises(Refusal):
        parse_box(text, (5, 7))
