"""Statistics, exports and typed coordinates, without the window."""

import csv
import io

import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given
from hypothesis import strategies as st

from chunkscope.io import DamagedChunk, Progress, Refusal, open_store
from chunkscope.io.conventions.axes import axes_of
from chunkscope.io.conventions.pyramid import pyramid_of
from chunkscope.io.conventions.seeking import element_for, index_nearest
from chunkscope.io.engine.grid import whole
from chunkscope.io.exporting import Excerpt, write_npy, write_table
from chunkscope.io.values.statistics import statistics
from support import netcdf4_with_every_type


@given(st.integers(0, 2**32), st.sampled_from(["f4", "f8", "i1", "u8"]), st.data())
def test_statistics_agree_with_numpy(tmp_path_factory, seed, dtype, data):
    random, path = np.random.default_rng(seed), tmp_path_factory.mktemp("a")
    values = (random.normal(60, 9, (7, 30, 11)) + (1e9 if dtype[1] == "8" else 0)).astype(dtype)
    values[:4, :9] = 0
    if dtype[0] == "f":
        values[random.random(values.shape) < 0.1] = np.nan
    zarr.create_array(path, data=values, chunks=(4, 9, 5))
    starts = [data.draw(st.integers(0, size - 2)) for size in values.shape]
    box = tuple(range(at, data.draw(st.integers(at + 2, n))) for at, n in zip(starts, values.shape, strict=True))
    with open_store(path) as store:
        found = statistics(store.root, box)
    part = values[np.ix_(*box)]
    assert (found.count, found.masked) == (np.isfinite(part).sum(), np.isnan(part).sum())
    assert (found.smallest[0], found.largest[0]) == (np.nanmin(part), np.nanmax(part))
    assert values[found.largest[1]] == found.largest[0]
    assert found.mean == pytest.approx(np.nanmean(part.astype(float)), rel=1e-12)
    assert found.deviation == pytest.approx(np.nanstd(part.astype(float)), rel=1e-6)


def test_statistics_of_a_sparse_trillion_read_only_what_was_written(tmp_path):
    array = zarr.create_array(tmp_path, shape=(10**4,) * 3, chunks=(10,) * 3, dtype="u8", fill_value=2)
    array[0, 0, 0], array[9999, 5, 7], array[50, 50, 50] = 1, 2**63 + 1, 5
    (tmp_path / "c/5/5/5").write_bytes(b"junk")
    with open_store(tmp_path) as store:
        found = statistics(store.root, whole(array.shape))
    assert (found.missing, found.damaged, found.count) == (10**12 - 3000, 1000, 10**12 - 1000)
    assert (found.smallest, found.largest) == ((1, (0, 0, 0)), (2**63 + 1, (9999, 5, 7)))
    assert found.mean == pytest.approx(2 + 2**63 / found.count)


def excerpt(array, kept=None, decoded=True):
    rank = array.ndim - (decoded and array.meaning.joins_chars)
    return Excerpt(array, axes_of(array), whole(array.shape), kept or tuple(range(rank)), decoded)


def table(array, **options):
    write_table(excerpt(array, **options), text := io.StringIO(), Progress())
    return list(csv.reader(io.StringIO(text.getvalue())))


def test_every_type_exports_as_csv(tmp_path):
    with open_store(netcdf4_with_every_type(tmp_path / "a.nc")) as store:
        assert table(store["long"], kept=(1, 0))[:2] == [
            ["x \\ time", *"01234"],
            ["10.0", *["0.0", "3.0", "6.0", "9.0", "12.0"]],
        ]
        assert [row[1] for row in table(store["short"])] == ["short", "1", "2", "", "", ""]
        assert [row[1] for row in table(store["chars"])] == ["chars", "ab", "c", ""]
        assert table(store["inner/pairs"])[::3] == [["x", "a", "b"], ["30.0", "2", "2.5"]]
        assert [row[1] for row in table(store["ragged"])[1:]] == ["[]", "[0]", "[0, 1]"]
        with pytest.raises(Refusal, match="CSV"):
            write_npy(excerpt(store["text"]), tmp_path / "a.npy", Progress())
        for decoded, expected in ((True, [1, 2, np.nan, np.nan, np.nan]), (False, [1, 2, -9, -9, -9])):
            write_npy(excerpt(store["short"], decoded=decoded), tmp_path / "a.npy", Progress())
            np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), expected)


def test_an_export_stops_at_a_damaged_chunk(tmp_path):
    zarr.create_array(tmp_path / "a", data=np.arange(9), chunks=(3,))
    (tmp_path / "a/c/1").write_bytes(b"junk")
    with open_store(tmp_path / "a") as store, pytest.raises(DamagedChunk):
        write_npy(excerpt(store.root), tmp_path / "a.npy", Progress())


@pytest.fixture(scope="module")
def axes(tmp_path_factory):
    path = tmp_path_factory.mktemp("axes") / "a.nc"
    coordinates = {
        "time": ("time", [0, 30, 59, 400], {"units": "days since 2001-01-01", "calendar": "360_day"}),
        "lat": ("lat", [60.0, 0, -60], {"units": "degrees_north"}),
        "station": ["Old Mill", "Harbour, east"],
    }
    xarray.Dataset({"a": (("time", "lat", "station", "run"), np.zeros((4, 3, 2, 5)))}, coordinates).to_netcdf(path)
    with open_store(path) as store:
        return axes_of(store["a"])


@pytest.mark.parametrize(
    ("text", "element"),
    [
        ("a[3, 2, 1, 4] = 0.0", (3, 2, 1, 4)),
        ("(0 1 0 -1)", (0, 1, 0, 4)),
        ("time=2001-02-30", (2, 0, 0, 0)),
        ("time = 2002-02, lat=−45 °N", (3, 2, 0, 0)),
        ("lat=50°s; run=2", (0, 2, 0, 2)),
        ("station=harbour, east", (0, 0, 1, 0)),
    ],
)
def test_typed_places(axes, text, element):
    assert element_for(text, axes, (0, 0, 0, 0)) == element


@pytest.mark.parametrize(
    ("axis", "text", "cause"),
    [
        (0, "soon", "no date"),
        (0, "1990", "outside"),
        (1, "4,5", "decimal point"),
        (1, "inf", "outside"),
        (2, "Hill", "No element"),
        (3, "5", "from 0 to 4"),
    ],
)
def test_a_place_that_is_none_is_refused(axes, axis, text, cause):
    with pytest.raises(Refusal, match=cause):
        index_nearest(axes[axis], text)


def test_levels_are_placed_by_their_transforms_unless_the_shapes_deny_them(tmp_path):
    group = zarr.create_group(tmp_path, zarr_format=2)
    levels = {"0": (101, 1, 0), "1": (51, 2, 0), "2": (25, 4, 2.5), "3": (12, 1, 0), "../x": (3, 32, 0)}
    datasets = []
    for name, (size, scale, shift) in levels.items():
        if name.isdigit():
            group.create_array(name, shape=(size,), dtype="u1")
        steps = [{"type": "scale", "scale": [scale]}, {"type": "translation", "translation": [shift]}]
        datasets.append({"path": name, "coordinateTransformations": steps})
    group.attrs["multiscales"] = [{"axes": [{"name": "x"}], "datasets": datasets}]
    with open_store(tmp_path) as store:
        assert [(*t.factors, *t.offsets) for t in pyramid_of(store["0"])] == [(1, 0), (2, 0), (4, 1), (8, 0)]
