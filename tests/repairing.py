"""Generated stores, written and judged by other libraries, and the steps of a repair as a user takes them."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import h5py
import netCDF4
import numcodecs
import numpy as np
import tensorstore
import xarray
import zarr
from hypothesis import settings
from hypothesis import strategies as st

from chunkscope.io import open_store, save
from chunkscope.io.checks import check_store, plan_fix

few = settings(max_examples=int(os.environ.get("CHUNKSCOPE_EXAMPLES", "4")))
TYPES = ("uint8", "int16", "uint16", "int32", "uint32", "int64", "float32", "float64")
V2_CODECS = {
    "none": None,
    "zlib": numcodecs.Zlib(3),
    "gzip": numcodecs.GZip(3),
    "zstd": numcodecs.Zstd(3),
    "blosc": numcodecs.Blosc("lz4"),
    "bz2": numcodecs.BZ2(1),
    "lzma": numcodecs.LZMA(preset=0),
    "lz4": numcodecs.LZ4(),
}
V3_CODECS = {
    "none": None,
    "gzip": zarr.codecs.GzipCodec(level=3),
    "zstd": zarr.codecs.ZstdCodec(level=3),
    "blosc": zarr.codecs.BloscCodec(cname="lz4"),
}
N5_CODECS = {
    "none": {"type": "raw"},
    "gzip": {"type": "gzip", "level": 3, "useZlib": False},
    "zlib": {"type": "gzip", "level": 3, "useZlib": True},
    "zstd": {"type": "zstd", "level": 3},
    "bz2": {"type": "bzip2", "blockSize": 1},
    "blosc": {"type": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1},
}
CODECS = {"zarr2": V2_CODECS, "zarr3": V3_CODECS, "n5": N5_CODECS}
FILES = {"zarr2": ".zarray", "zarr3": "zarr.json", "n5": "attributes.json"}
LAYOUTS = (
    ((300,), (128,)),
    ((26, 58), (16, 24)),
    ((40, 44), (16, 16)),
    ((32, 64), (16, 32)),
    ((7, 20, 30), (4, 12, 14)),
    ((3, 4, 14, 22), (2, 3, 8, 12)),
)


@dataclass
class Case:
    format: str
    dtype: str
    shape: tuple
    chunks: tuple
    codec: str
    seed: int
    sharded: bool = False

    @property
    def values(self):
        """A smooth field with a little noise, as measurements are."""
        random = np.random.default_rng(self.seed)
        waves = sum(np.sin(at / random.uniform(6, 12) + random.uniform(0, 6)) for at in np.indices(self.shape))
        field = waves / len(self.shape) + random.normal(0, 0.005, self.shape)
        level = 120 if self.dtype == "uint8" else random.choice([900, 9000])
        return (level + 0.8 * level * field).astype(self.dtype)

    def write(self, folder: Path, values=None, **options) -> Path:
        values = self.values if values is None else values
        path, codec = folder / f"data.{self.format}", CODECS[self.format][self.codec]
        if self.format == "n5":
            spec = _spec(path, "n5") | {"metadata": {"blockSize": self.chunks, "compression": codec}}
            tensorstore.open(spec, create=True, shape=self.shape, dtype=self.dtype).result().write(values).result()
            return path
        if self.sharded:
            options.setdefault("shards", tuple(2 * side for side in self.chunks))
        options = {"dtype": self.dtype, "compressors": codec, "fill_value": 0} | options
        array = zarr.create_array(
            path, shape=self.shape, chunks=self.chunks, zarr_format=int(self.format[-1]), **options
        )
        array[...] = values
        return path

    def read(self, path: Path):
        if self.format == "n5":
            return tensorstore.open(_spec(path, "n5"), read=True).result().read().result()
        return zarr.open_array(path, mode="r")[...]

    def edit(self, path: Path, change):
        edit_json(path / FILES[self.format], change)

    def chunk_files(self, path: Path):
        return sorted(file for file in path.rglob("*") if file.is_file() and file.name[-1].isdigit())


def _spec(path, driver):
    return {"driver": driver, "kvstore": {"driver": "file", "path": str(path)}}


@st.composite
def cases(draw, formats=tuple(CODECS), types=TYPES, ranks=(1, 2, 3, 4), sharded=(False, True)):
    kind = draw(st.sampled_from(formats))
    shape, chunks = draw(st.sampled_from([layout for layout in LAYOUTS if len(layout[0]) in ranks]))
    codec, seed = draw(st.sampled_from(list(CODECS[kind]))), draw(st.integers(0, 999))
    return Case(
        kind,
        draw(st.sampled_from(types)),
        shape,
        chunks,
        codec,
        seed,
        kind == "zarr3" and draw(st.sampled_from(sharded)),
    )


def edit_json(file: Path, change):
    document = json.loads(file.read_text())
    document.update(change) if isinstance(change, dict) else change(document)
    file.write_text(json.dumps(document))


def write(folder, kind, values, attributes, fill=None, name="v", others=None, case=None):
    """Stored values and attributes exactly as given, with none of a writer's own corrections."""
    path = folder / f"data.{kind}"
    axes = ("time",) if name == "time" else tuple("wzyx"[-np.ndim(values) :])
    variables = {name: (axes, np.asarray(values), attributes), **(others or {})}
    if kind.startswith("zarr"):
        group = zarr.create_group(path, zarr_format=int(kind[-1]))
        for key, (names, data, attrs) in variables.items():
            named = {"dimension_names": names} if kind == "zarr3" else {}
            layout = {"chunks": (2, *data.shape[1:])}
            if case and key == name:
                layout = {"chunks": case.chunks, "compressors": CODECS[kind][case.codec]}
            array = group.create_array(key, data=data, fill_value=fill if key == name else None, **layout, **named)
            plain = {k: v.tolist() if isinstance(v, np.generic | np.ndarray) else v for k, v in attrs.items()}
            array.attrs.update(plain | ({} if named else {"_ARRAY_DIMENSIONS": list(names)}))
        zarr.consolidate_metadata(path)
        return path
    with netCDF4.Dataset(path, "w", format="NETCDF4" if kind == "netcdf4" else "NETCDF3_64BIT_DATA") as file:
        for key, (names, data, attrs) in variables.items():
            for dimension, size in zip(names, data.shape, strict=True):
                file.dimensions.get(dimension) or file.createDimension(dimension, size)
            is_chunked = case and key == name and kind == "netcdf4" and case.codec != "none"
            layout = {"compression": "zlib", "chunksizes": case.chunks} if is_chunked else {}
            variable = file.createVariable(key, data.dtype, names, **layout)
            variable[...] = data
            variable.setncatts({k.replace("_FillValue", "_XillValue"): v for k, v in attrs.items()})
    if kind == "netcdf3":
        path.write_bytes(path.read_bytes().replace(b"_XillValue", b"_FillValue"))
    elif "_FillValue" in attributes:
        with h5py.File(path, "r+") as file:
            file[name].attrs["_FillValue"] = file[name].attrs.pop("_XillValue")
    return path


def opened(path, name="v"):
    with xarray.open_dataset(path, engine="zarr" if path.is_dir() else "netcdf4") as dataset:
        return dataset[name].load().values


def findings(path, deep=True):
    with open_store(path) as store:
        return check_store(store, deep)


def problems(path, deep=True):
    return [finding for finding in findings(path, deep) if finding.is_problem]


def fix(path, *chosen, deep=True):
    """The rules whose repairs were saved."""
    with open_store(path) as store:
        plan = plan_fix(store, chosen, deep)
        save(store.with_changes(plan.changes), force=True)
    return [finding.rule for finding, _ in plan.repairs]


def repair(path, rule, choice=None):
    """Require the rule's finding, and repair it: unasked if `choice` is None, else by the first offer that has it."""
    found = problems(path)
    finding = next((finding for finding in found if finding.rule == rule), None)
    assert finding, [(each.rule, each.message) for each in found]
    if choice is None:
        assert rule in fix(path)
    else:
        assert not any(offer.certain for offer in finding.repairs)
        assert rule in fix(path, next(offer.id for offer in finding.repairs if choice in offer.id))
    assert [(each.rule, each.message) for each in problems(path)] == []
