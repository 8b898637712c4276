"""Stores written by other libraries, and those libraries as judges of what we write."""

import json
from pathlib import Path

import netCDF4
import numpy as np
import tensorstore
import xarray
import zarr

from chunkscope.io import open_store, save

FORMATS = ("zarr2", "zarr3", "n5", "netcdf4", "netcdf3")
CHUNKED_FORMATS = FORMATS[:4]
VALUES = (np.arange(4 * 18 * 25).reshape(4, 18, 25) % 997 + 1).astype("int16")


def foreign_store(folder: Path, kind: str, values=VALUES) -> Path:
    """A store with a compressed array `tas` (time, y, x) whose units are K. Zarr stores are consolidated."""
    path = folder / f"foreign.{kind}"
    chunks = (2, 8, 10)
    if kind == "n5":
        path.mkdir()
        (path / "attributes.json").write_text('{"n5": "4.0.0"}')
        metadata = {
            "blockSize": chunks,
            "compression": {"type": "gzip"},
            "axes": ["time", "y", "x"],
            "long_name": "air",
        }
        spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(path / "tas")}, "metadata": metadata}
        tensorstore.open(spec, create=True, shape=values.shape, dtype=values.dtype).result().write(values).result()
        return path
    dataset = xarray.Dataset(
        {"tas": (("time", "y", "x"), values, {"units": "K", "long_name": "air"})},
        {"time": ("time", np.arange(len(values), dtype="int32"), {"units": "days since 2001-03-01"})},
        {"title": "foreign"},
    )
    if kind == "netcdf3":
        dataset.to_netcdf(path, format="NETCDF3_64BIT", engine="netcdf4", unlimited_dims=["time"])
    elif kind == "netcdf4":
        encoding = {"tas": {"zlib": True, "chunksizes": chunks}}
        dataset.to_netcdf(path, engine="netcdf4", encoding=encoding, unlimited_dims=["time"])
    else:
        dataset.to_zarr(path, zarr_format=int(kind[-1]), encoding={"tas": {"chunks": chunks}}, consolidated=True)
    return path


def read_elsewhere(path: Path, kind: str, name: str = "tas"):
    """Stored values and attributes as another library sees them, through consolidated metadata if there is any."""
    if kind == "n5":
        spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(path / name)}}
        values = tensorstore.open(spec, read=True).result().read().result()
        return values, json.loads((path / name / "attributes.json").read_text("utf-8"))
    if kind.startswith("zarr"):
        array = zarr.open_group(path, mode="r")[name] if name else zarr.open_array(path, mode="r")
        return array[...], dict(array.attrs)
    with netCDF4.Dataset(path) as dataset:
        dataset.set_auto_maskandscale(False)
        return dataset[name][...], dataset[name].__dict__


def contents(path: Path) -> dict[str, bytes]:
    files = [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]
    return {file.relative_to(path).as_posix(): file.read_bytes() for file in files}


def edit(path: Path, *changes, **options):
    with open_store(path) as store:
        return save(store.with_changes(changes), **options)


def read(path: Path, name: str = ""):
    with open_store(path) as store:
        return store[name][...]


def netcdf4_with_every_type(path: Path) -> Path:
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts({"title": "every type", "count": np.int16(3), "factors": np.float32([0.1, 2])})
        file.setncattr_string("names", ["a", "é"])
        for name, size in {"time": None, "x": 3, "length": 2, "unused": 9}.items():
            file.createDimension(name, size)
        file.createVariable("long", "f4", ("time", "x"), "zlib", chunksizes=(2, 2))[:5] = np.arange(15).reshape(5, 3)
        file.createVariable("short", "i2", ("time",), fill_value=-9)[:2] = [1, 2]
        file.createVariable("x", "f8", ("x",))[:] = [10, 20, 30]
        file.createVariable("text", str, ("x",))[:] = np.array(["é", "", "three"], object)
        file.createVariable("chars", "S1", ("x", "length"))[:] = np.array([b"ab", b"c", b""]).view("S1").reshape(3, 2)
        clouds = file.createEnumType("u1", "cloud_t", {"clear": 0, "stratus": 7})
        file.createVariable("cloud", clouds, ("x",), fill_value=0)[:] = [7, 0, 7]
        ragged = file.createVariable("ragged", file.createVLType("i4", "ragged_t"), ("x",))
        for at in range(3):
            ragged[at] = np.arange(at, dtype="i4")
        inner = file.createGroup("inner")
        inner.createDimension("y", 2)
        pair = inner.createCompoundType(np.dtype([("a", "i2"), ("b", "f8")]), "pair_t")
        inner.createVariable("pairs", pair, ("x",))[:] = np.array([(n, n + 0.5) for n in range(3)], pair.dtype)
        inner.createVariable("y", "i4", ("x", "y"))[:] = np.arange(6).reshape(3, 2)
    return path


def netcdf_description(path: Path) -> list:
    """All that netCDF-C sees of a file but its storage settings, in its own order."""

    def attributes(owner):
        return [(name, repr(owner.getncattr(name))) for name in owner.ncattrs()]

    def describe(group):
        group.set_auto_maskandscale(False)
        return [
            attributes(group),
            [(name, len(d), d.isunlimited()) for name, d in group.dimensions.items()],
            [*group.cmptypes, *group.enumtypes, *group.vltypes],
            [
                (name, getattr(v.datatype, "name", None), v.dimensions, attributes(v), repr(v[...].tolist()))
                for name, v in group.variables.items()
            ],
            [(name, describe(child)) for name, child in group.groups.items()],
        ]

    with netCDF4.Dataset(path) as file:
        return describe(file)
