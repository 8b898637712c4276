"""The snippets are run, each in its own language where that is installed."""

import importlib.util
import shutil
import subprocess

import netCDF4
import numpy as np
import pytest
import zarr

from chunkscope.io import open_store
from chunkscope.io.layout import quoting
from chunkscope.io.layout.libraries import seen_from_libraries
from chunkscope.io.layout.order import Ordering

ELEMENT = (1, 4, 6)
AWKWARD = 'it\'s "a" $x \\u0022 `b` é'


def seen_from(path, node):
    with open_store(path) as store:
        array = store[node]
        found = seen_from_libraries(array, array.dimension_labels, ELEMENT[: array.ndim])
    return {seen.library: seen for seen in found}


@pytest.mark.parametrize(
    "name",
    [
        "zarr2 C",
        "zarr2 F zlib",
        "zarr3 transposed",
        "zarr3 shards",
        "n5 padded gzip",
        "netcdf4 deflate",
        "netcdf3 records",
    ],
)
def test_python_snippets_read_the_element(make, name):
    case = make(name)
    found = seen_from(case.path.rename(case.path.with_name(AWKWARD.replace("\\", ""))), case.node)
    runnable = [
        seen
        for library, seen in found.items()
        if library.startswith("Python") and importlib.util.find_spec(library.split()[1])
    ]
    assert runnable
    for seen in runnable:
        names = {}
        exec(seen.code, names)
        assert (names["value"], str(tuple(names["array"].shape))) == (case.values[ELEMENT], seen.shape)


def _output(folder, *command):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


def _r(folder, code):
    (folder / "read.R").write_text(f"{code}\ncat(value)", "utf-8")
    return _output(folder, "Rscript", "read.R")


def _octave(folder, code):
    (folder / "read_it.m").write_text(f"pkg load netcdf\n{code}\ndisp(value)", "utf-8")
    return _output(folder, "octave-cli", "read_it.m")


def _fortran(folder, code):
    (folder / "read.f90").write_text(f"{code}\nprint *, value\nend", "utf-8")
    flags = _output(folder, "nf-config", "--fflags").split() + _output(folder, "nf-config", "--flibs").split()
    _output(folder, "gfortran", "read.f90", "-o", "read", *flags)
    return _output(folder, folder / "read")


@pytest.mark.parametrize(("node", "wanted"), [("group/it's v", 1 * 35 + 4 * 7 + 6), ("scalar", 5)])
@pytest.mark.parametrize(
    ("library", "program", "read"),
    [
        ("R: ncdf4", "Rscript", _r),
        ("MATLAB: ncread", "octave-cli", _octave),
        ("Fortran: netCDF", "nf-config", _fortran),
    ],
)
def test_other_languages_read_the_element(tmp_path, library, program, read, node, wanted):
    probes = {_r: "library(ncdf4); value <- 1", _octave: "value = 1;", _fortran: "use netcdf\nvalue = 1"}
    path = tmp_path / (AWKWARD.replace("\\", "") + ".nc")
    with netCDF4.Dataset(path, "w") as dataset:
        for name, size in zip("tyx", (2, 5, 7), strict=True):
            dataset.createDimension(name, size)
        dataset.createVariable("group/it's v", "i4", tuple("tyx"))[:] = np.arange(70).reshape(2, 5, 7)
        dataset.createVariable("scalar", "i4")[...] = 5
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    try:
        output = read(tmp_path, seen_from(path, node)[library].code)
    except subprocess.CalledProcessError as error:
        try:
            read(tmp_path, probes[read])
        except (subprocess.CalledProcessError, FileNotFoundError):
            pytest.skip(f"{program} has no netCDF package")
        pytest.fail(error.stderr)
    assert float(output) == wanted


def test_n5_tools_disagree_on_which_axis_is_first(make):
    found = seen_from(make("n5 cropped").path, "v")
    assert {library: (seen.shape, seen.subscript) for library, seen in found.items()} == {
        "Python: tensorstore": ("(5, 7, 9)", "[1, 4, 6]"),
        "Python: z5py": ("(9, 7, 5)", "[6, 4, 1]"),
        "Java: N5": ("(5, 7, 9)", "[1, 4, 6]"),
    }


def test_names_stay_inside_their_quotes():
    text = "a\"$('\\\n"
    assert quoting.julia(text) == r'''"a\"\$('\\\U0000000a"'''
    assert quoting.r(text) == r'''"a\"$('\\\U0000000a"'''
    assert quoting.java(text + "\u202e") == r'''"a\"$('\\\012\u202e"'''
    assert quoting.matlab(text) == r"""['a"$(''\' char(10)]"""
    assert quoting.fortran(text) == "'a\"$(''\\' // &\n    char(10)"


def test_strides_are_numpy_s_own_and_inner_arrays_stay_in_c_order(tmp_path, make):
    with open_store(make("zarr3 transposed").path) as store:
        ordering = Ordering(store["v"], tuple("tyx"))
    assert [step * 4 for step in ordering.steps] == list(np.empty((4, 2, 3), "i4").transpose(1, 2, 0).strides)
    assert ordering.storage_note == "Order 2,0,1: y varies fastest."
    zarr.create_array(tmp_path / "s", shape=(2, 3), dtype="u1", zarr_format=2, order="F", fill_value=None)
    metadata = tmp_path / "s/.zarray"
    metadata.write_text(metadata.read_text().replace('"|u1"', '[["id", "|u1"], ["grid", "<f4", [2, 5]]]'))
    with open_store(tmp_path / "s") as store:
        ordering = Ordering(store[""], tuple("yx"))
    assert [row[2] for row in ordering.storage_rows()] == ["82 B", "41 B"]
    assert ordering.parts[1].text == "grid: 2×5 float32 at byte 1, strides 20, 4"
