"""An array's shape, and one element's index, as other libraries see them."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .. import paths
from ..engine.grid import Index
from ..formats.tree import TreeBackend
from ..nodes import Array
from ..remote.url import Url, is_url
from ..storage import ZipStorage
from . import quoting


class Seen(NamedTuple):
    library: str
    shape: str
    subscript: str
    names: str
    convention: str
    code: str
    """Opens the array, and leaves the element in `value`."""


class _Target(NamedTuple):
    format: str
    store: str
    node: str
    at: str
    """The element's index, as this library counts."""
    ones: str

    @property
    def folder(self) -> str:
        return f"{self.store}/{self.node}".removesuffix("/")

    @property
    def key(self) -> str:
        return f"[{self.at or '...'}]"


def _zarr_python(to: _Target) -> str:
    return f"import zarr\narray = zarr.open_array({to.folder!r}, mode='r')\nvalue = array{to.key}"


def _netcdf4(to: _Target) -> str:
    return f"import netCDF4\narray = netCDF4.Dataset({to.store!r})[{to.node!r}]\nvalue = array{to.key}"


def _tensorstore(to: _Target) -> str:
    files = to.folder + "/" if is_url(to.store) else {"driver": "file", "path": to.folder}
    spec = {"driver": to.format.replace("zarr2", "zarr"), "kvstore": files}
    opening = f"import tensorstore\nspec = {spec!r}\narray = tensorstore.open(spec, read=True).result()"
    return f"{opening}\nvalue = array{to.key}.read().result()"


def _z5py(to: _Target) -> str:
    store, node = (to.store, to.node) if to.node else to.store.rpartition("/")[::2]
    file = f"z5py.File({store!r}, 'r', use_zarr_format={to.format != 'n5'})"
    return f"import z5py\narray = {file}[{node!r}]\nvalue = array{to.key}"


def _n5_java(to: _Target) -> str:
    reader = f"var n5 = new N5Factory().openReader({quoting.java(to.store)});"
    opening = f"{reader}\nvar array = N5Utils.open(n5, {quoting.java('/' + to.node)});"
    return f"{opening}\nvar value = array.getAt(new long[] {{{to.at.replace(',', 'L,')}L}});"


def _zarr_jl(to: _Target) -> str:
    return f"using Zarr\narray = zopen({quoting.julia(to.folder)})\nvalue = array[{to.at}]"


def _ncdatasets(to: _Target) -> str:
    *groups, name = map(quoting.julia, to.node.split("/"))
    inside = "".join(f".group[{group}]" for group in groups)
    return f"using NCDatasets\narray = NCDataset({quoting.julia(to.store)}){inside}[{name}]\nvalue = array[{to.at}]"


def _rarr(to: _Target) -> str:
    return f"value <- Rarr::read_zarr_array({quoting.r(to.folder)}, index = list({to.at}))"


def _ncdf4(to: _Target) -> str:
    part = f", start = c({to.at}), count = c({to.ones})" if to.at else ""
    return f"file <- ncdf4::nc_open({quoting.r(to.store)})\nvalue <- ncdf4::ncvar_get(file, {quoting.r(to.node)}{part})"


def _zarrread(to: _Target) -> str:
    return f"value = zarrread({quoting.matlab(to.folder)}, Start=[{to.at}], Count=[{to.ones}]);"


def _ncread(to: _Target) -> str:
    name, part = "/" * ("/" in to.node) + to.node, f", [{to.at}], [{to.ones}]" if to.at else ""
    return f"value = ncread({quoting.matlab(to.store)}, {quoting.matlab(name)}{part});"


def _fortran(to: _Target) -> str:
    group = paths.parent(to.node)
    lines = [
        "use netcdf\ninteger :: status, file, group, variable\nreal(8) :: value",
        f"status = nf90_open({quoting.fortran(to.store)}, nf90_nowrite, file)",
        f"status = nf90_inq_grp_full_ncid(file, {quoting.fortran('/' + group)}, group)" if group else "group = file",
        f"status = nf90_inq_varid(group, {quoting.fortran(paths.name(to.node))}, variable)",
        f"status = nf90_get_var(group, variable, value{f', start=[{to.at}]' if to.at else ''})",
    ]
    return "\n".join(lines)


class _Library(NamedTuple):
    name: str
    code: Callable[[_Target], str]
    first: int
    as_declared: str
    reversed: str = ""
    """These two list what it reads. "zarr2:C" is zarr v2 in C order only."""
    has_scalars: bool = True
    reads_urls: bool = False


_NETCDF = "netcdf4 netcdf3"
_LIBRARIES = (
    _Library("Python: zarr", _zarr_python, 0, "zarr2 zarr3", reads_urls=True),
    _Library("Python: netCDF4", _netcdf4, 0, _NETCDF),
    _Library("Python: tensorstore", _tensorstore, 0, "zarr2 zarr3 n5", reads_urls=True),
    _Library("Python: z5py", _z5py, 0, "zarr2:C zarr3:C", "n5", has_scalars=False),
    _Library("Java: N5", _n5_java, 0, "n5 zarr2:F", "zarr2:C zarr3", has_scalars=False),
    _Library("Julia: Zarr.jl", _zarr_jl, 1, "", "zarr2:C zarr3"),
    _Library("Julia: NCDatasets", _ncdatasets, 1, "", _NETCDF),
    _Library("R: Rarr", _rarr, 1, "zarr2 zarr3", has_scalars=False),
    _Library("R: ncdf4", _ncdf4, 1, "", _NETCDF),
    _Library("MATLAB: zarrread", _zarrread, 1, "zarr2", has_scalars=False),
    _Library("MATLAB: ncread", _ncread, 1, "", _NETCDF),
    _Library("Fortran: netCDF", _fortran, 1, "", _NETCDF),
)


def seen_from_libraries(array: Array, labels: tuple[str, ...], element: Index) -> list[Seen]:
    """For those that read this format. Whether one has the array's codecs and type is not checked."""
    format_name, backend, location = array.factory.name, array.store.backend, array.store.location
    kinds = {format_name, f"{format_name}:{array.spec.order_name}"}
    is_zip = isinstance(backend, TreeBackend) and isinstance(backend.storage, ZipStorage)
    # A library that cannot read the store where it is gets the name of an unpacked or downloaded copy.
    path = Path(location.name) if isinstance(location, Url) else location
    local, found = (path.with_suffix("") if is_zip else path).as_posix(), []
    for library in _LIBRARIES:
        step = -1 if kinds & set(library.reversed.split()) else 1 if kinds & set(library.as_declared.split()) else 0
        if not step or not (array.ndim or library.has_scalars):
            continue
        at = _listed(index + library.first for index in element[::step])
        store = str(location) if isinstance(location, Url) and library.reads_urls and not is_zip else local
        code = library.code(_Target(format_name, store, array.path, at, _listed([1] * array.ndim)))
        convention = f"{'reversed' if step < 0 else 'as declared'}, from {library.first}"
        found.append(
            Seen(
                library.name, f"({_listed(array.shape[::step])})", f"[{at}]", _listed(labels[::step]), convention, code
            )
        )
    return found


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
