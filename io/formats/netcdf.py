"""What classic netCDF and netCDF-4 share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..attributes.value import Attribute
from ..errors import SaveFailed, shown_path
from ..remote.url import Location
from ..storage import RangeFile
from .backend import Backend

if TYPE_CHECKING:
    from ..nodes import Node
    from ..saving.staging import Edit

_DEFAULT_FILLS = {
    "int8": -127,
    "int16": -32767,
    "int32": -2147483647,
    "int64": -9223372036854775806,
    "uint8": 255,
    "uint16": 65535,
    "uint32": 4294967295,
    "uint64": 18446744073709551614,
    "float32": 9.969209968386869e36,
    "float64": 9.969209968386869e36,
}


def default_fill(dtype: np.dtype) -> Any:
    """What netCDF writes where nothing was written, unless `_FillValue` says otherwise."""
    return dtype.type(_DEFAULT_FILLS[dtype.name]) if dtype.name in _DEFAULT_FILLS else None


def declared_fill(attributes: Mapping[str, Attribute], dtype: np.dtype) -> Any:
    fill = attributes.get("_FillValue")
    return fill.value if fill and fill.type == dtype.name and np.ndim(fill.value) == 0 else None


def char_text(data: bytes) -> str:
    return data.rstrip(b"\0").decode("utf-8", "surrogateescape")


class FileBackend(Backend):
    """A store that is one file."""

    def __init__(self, location: Location, file: RangeFile) -> None:
        self.location, self.file = location, file

    def metadata_text(self, node: "Node") -> dict[str, str]:
        from .cdl import cdl

        return {"CDL": cdl(node, self.location.stem)}

    def close(self) -> None:
        self.file.close()


def check_attributes_written(written: Backend, edits: Sequence["Edit"]) -> None:
    for edit in edits:
        wanted, found = edit.node.record, written.record(edit.node.path)
        if (
            found is None
            or wanted.attributes.keys() != found.attributes.keys()
            or any(a.text.rstrip("\0") != found.attributes[name].text for name, a in wanted.attributes.items())
        ):
            raise SaveFailed(f"{shown_path(wanted.path)}: the attributes read back differ from those written.")
