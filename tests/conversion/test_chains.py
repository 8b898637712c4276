"""Generated arrays go through chains of formats, and other readers must see the same at every step."""

import tempfile
from pathlib import Path

import numpy as np
import xarray
from hypothesis import given, settings
from hypothesis import strategies as st

from chunkscope.io import EncodingRequest, factory_for, open_store, plan_conversion
from support import FORMATS, read_elsewhere

NUMBERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float64"]


@st.composite
def datasets(draw):
    shape = tuple(draw(st.lists(st.integers(1, 7), max_size=3)))
    kind = draw(st.sampled_from([*NUMBERS, "packed", "masked", "time"]))
    random, encoding = np.random.default_rng(draw(st.integers(0, 99))), {}
    values = np.asarray(random.integers(0, 4, shape) * random.integers(0, 30, shape))
    if kind == "time":
        values = np.asarray(np.datetime64("2001-03-04", "ns") + values * np.timedelta64(1, "h"))
    elif kind in ("packed", "masked"):
        values = np.where(random.random(shape) < 0.3, np.nan, values / 4)
        encoding = {"_FillValue": -99} | ({"dtype": "int16", "scale_factor": 0.25} if kind == "packed" else {})
    else:
        values = values.astype(kind)
    return xarray.Dataset({"v": (tuple("zyx"[: len(shape)]), values, {"note": "é"})}), encoding


@st.composite
def requests(draw, kind, rank):
    factory, asked = factory_for(kind), {}
    if rank and factory.has_chunks and draw(st.booleans()):
        asked["chunks"] = [draw(st.integers(1, 4)) for _ in range(rank)]
        if factory.has_shards and draw(st.booleans()):
            asked["shards"] = [size * draw(st.integers(1, 3)) for size in asked["chunks"]]
    if rank and factory.codecs and draw(st.booleans()):
        asked["codecs"] = [draw(st.sampled_from(["none", "zstd", "zlib", "blosc", "bz2"]))]
    if rank > 1 and len(factory.orders) > 1 and draw(st.booleans()):
        asked["order"] = draw(st.permutations(range(rank))) if "any" in factory.orders else "F"
    if rank > 1 and draw(st.booleans()):
        asked["transpose"] = draw(st.permutations(range(rank)))
    return EncodingRequest(**asked)


def opened(path, kind):
    return xarray.load_dataset(path, engine="zarr" if kind.startswith("zarr") else "netcdf4")


@settings(max_examples=70)
@given(
    datasets(),
    st.sampled_from(["zarr2", "zarr3", "netcdf4"]),
    st.lists(st.sampled_from(FORMATS), min_size=2, max_size=4),
    st.data(),
)
def test_values_and_meaning_survive_any_chain(generated, kind, chain, data):
    dataset, encoding = generated
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "start")
        if kind == "netcdf4":
            dataset.to_netcdf(path, encoding={"v": encoding}, engine="netcdf4")
        else:
            chunks = {"chunks": (2,) * dataset["v"].ndim}
            dataset.to_zarr(path, zarr_format=int(kind[-1]), encoding={"v": encoding | chunks})
        stored, meant = np.asarray(read_elsewhere(path, kind, "v")[0]), opened(path, kind)["v"]

        for step, kind in enumerate(chain):
            request, source, path = data.draw(requests(kind, stored.ndim)), path, Path(folder, str(step))
            with open_store(source) as store:
                plan_conversion(store.root, path, kind, request).run()
            if request.transpose:
                stored, meant = (
                    stored.transpose(request.transpose),
                    meant.transpose(*np.take(meant.dims, request.transpose)),
                )
            found = np.asarray(read_elsewhere(path, kind, "v")[0])
            np.testing.assert_array_equal(found, stored)
            assert found.shape == stored.shape or (kind, stored.ndim) == ("n5", 0)
            if kind != "n5":
                xarray.testing.assert_identical(opened(path, kind)["v"], meant)
                assert opened(path, kind)["v"].dtype.newbyteorder("=") == meant.dtype
