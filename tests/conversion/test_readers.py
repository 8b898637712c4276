"""The plan's table of readers, held against those that are installed. N5 Java is not among them."""

import json

import netCDF4
import numpy as np
import pytest
import tensorstore
import xarray
import zarr

from chunkscope.io import ArraySpec, EncodingRequest, Refusal, dtypes, factory_for, open_store, plan_conversion
from chunkscope.io.conversion.creating import create_store, new_array
from chunkscope.io.conversion.readers import verdicts
from support import FORMATS

NUMBERS = np.arange(64, dtype="int32").reshape(4, 16)
TYPES = {
    **{name: NUMBERS.astype(name) for name in ("bool", "float16", "complex64", "datetime64[s]", "U2", "S2", "V4")},
    "string": NUMBERS.astype(str).astype(dtypes.TEXT),
    "struct": NUMBERS.astype([("a", "i2"), ("b", "f4")]),
    "inner": NUMBERS.astype([("a", "i2"), ("b", "f4", (2,))]),
    "nested": NUMBERS.astype([("a", "i2"), ("b", [("c", "f4")])]),
}
LAYOUTS = {
    "plain": {},
    "F order": {"order": "F"},
    "shards": {"shards": "4,16"},
    "checked": {"codecs": ["zstd:checksum=true"]},
    "shuffled": {"codecs": ["shuffle", "zlib"]},
    **{name: {"codecs": [name]} for name, info in factory_for("zarr3").codecs.items() if not info.lossy},
    "szip": {"codecs": ["szip"]},
}
CASES = {
    **{name: (values, ("y", "x"), {}) for name, values in TYPES.items()},
    **{name: (NUMBERS, ("y", "x"), asked) for name, asked in LAYOUTS.items()},
    "unnamed": (NUMBERS, (), {}),
}


def with_tensorstore(path, kind):
    spec = {"driver": {"zarr2": "zarr"}.get(kind, kind), "kvstore": {"driver": "file", "path": str(path / "v")}}
    if kind == "zarr2" and isinstance(dtype := json.loads((path / "v/.zarray").read_text())["dtype"], list):
        spec["field"] = dtype[0][0]
    return tensorstore.open(spec, read=True).result().read().result()


def with_netcdf_c(path, kind):
    with netCDF4.Dataset(f"{path.as_uri()}#mode=zarr,file" if path.is_dir() else path) as file:
        return file["v"][...]


READERS = {
    "zarr-python": lambda path, kind: zarr.open_group(path, mode="r")["v"][...],
    "xarray": lambda path, kind: xarray.load_dataset(path, engine="zarr" if path.is_dir() else "netcdf4")["v"].values,
    "tensorstore": with_tensorstore,
    "netCDF-C": with_netcdf_c,
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FORMATS)
def test_the_table_is_true(tmp_path, kind):
    wrong, tried = [], 0
    for name, (values, names, asked) in CASES.items():
        source, path = tmp_path / f"{name} source", tmp_path / name.replace(" ", "-").partition("[")[0]
        spec = ArraySpec(values.shape, values.dtype, (2, 16), dimension_names=names)
        create_store(source, "zarr2", [new_array("v", values, spec)])
        try:
            with open_store(source) as store:
                plan = plan_conversion(store["v"].parent, path, kind, EncodingRequest(**asked))
                plan.run()
        except Refusal:
            continue
        for reader, promised, detail in verdicts([node.record for node in plan.nodes]):
            # netCDF-C has opaque types, but its Python wrapper, which stands in for it here, skips them.
            if (
                reader in READERS
                and "newer than" not in detail
                and (reader, kind, name) != ("netCDF-C", "netcdf4", "V4")
            ):
                try:
                    found = np.asarray(READERS[reader](path, kind))
                    reads = found.shape[:2] == NUMBERS.shape and (
                        values is not NUMBERS or np.array_equal(found, values)
                    )
                except Exception:
                    reads = False
                tried += 1
                wrong += [f"{reader} {'does not read' if promised else 'reads'} {name}"] * (reads != promised)
    assert tried > 20
    assert not wrong
