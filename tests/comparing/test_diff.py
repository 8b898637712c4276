import json
import shutil
import subprocess
import sys
from fractions import Fraction

import imagecodecs
import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given
from hypothesis import strategies as st

from chunkscope.io import Cancelled, Progress, SetAttribute, open_store
from chunkscope.io.comparing import Criteria, Tolerance, Verdict, compare
from chunkscope.io.comparing.elements import compare_elements
from chunkscope.io.engine.keyed import KeyedSource
from chunkscope.io.engine.reader import Reader
from servers import WebServer
from support import FORMATS, VALUES, foreign_store, netcdf4_with_every_type


def written(path, values, **options):
    values = np.asarray(values)
    dtype = str if values.dtype == object else values.dtype
    zarr.create_array(path, shape=values.shape, dtype=dtype, **options)[...] = values
    return path


def compared(a, b, memory=2**30, **criteria):
    with open_store(a) as first, open_store(b) as second:
        return compare(first[first.opened_at], second[second.opened_at], Criteria(**criteria), memory=memory)


def values_of(a, b, **criteria):
    return compared(a, b, **criteria).nodes[0].values


def report(run, *words, status):
    return json.loads(run("diff", *words, "--json", status=status).stdout)


@pytest.mark.parametrize("to", FORMATS)
@pytest.mark.parametrize("kind", FORMATS)
def test_a_store_means_the_same_as_its_conversion(run, tmp_path, kind, to):
    source = foreign_store(tmp_path, kind)
    run("convert", source, tmp_path / "new", "--to", to)
    nodes = {node["path"]: node for node in report(run, source, tmp_path / "new", status=0)["nodes"]}
    assert (nodes["tas"]["values"]["total"], nodes["tas"]["values"]["different"]) == (VALUES.size, 0)


@pytest.mark.parametrize("to", ["zarr2", "zarr3", "netcdf4"])
def test_every_netcdf_type_is_compared(run, tmp_path, to):
    source = netcdf4_with_every_type(tmp_path / "a.nc")
    changed = shutil.copy(source, tmp_path / "b.nc")
    with netCDF4.Dataset(changed, "a") as file:
        file["text"][2], file["chars"][1, 1], file["cloud"][1] = "four", b"z", 7
        file["ragged"][2] = np.array([0, 5], "i4")
        file["inner/pairs"][1] = np.array((1, 4.0), file["inner/pairs"].dtype)
    found = {node.path: node.values for node in compared(source, changed).nodes if node.verdict}
    assert {path: (values.different, values.first.at) for path, values in found.items()} == {
        "text": (1, (2,)),
        "chars": (1, (1,)),
        "cloud": (1, (1,)),
        "ragged": (1, (2,)),
        "inner/pairs": (1, (1,)),
    }
    assert (found["text"].first[1:], found["inner/pairs"].largest.change) == (("“three”", "“four”", None), 2.5)
    for node in ("text", "chars", "cloud", "short"):
        run("convert", source, tmp_path / node, "--node", node, "--to", to)
        run("diff", source, tmp_path / node, "--node", node)


@given(st.data())
def test_counts_and_places_agree_with_numpy_for_any_two_layouts(tmp_path_factory, data):
    shape = tuple(data.draw(st.lists(st.integers(1, 9), min_size=1, max_size=3)))
    random, folder = np.random.default_rng(data.draw(st.integers(0, 99))), tmp_path_factory.mktemp("pair")
    chunks, fills = st.tuples(*(st.integers(1, 6) for _ in shape)), st.integers(0, 1)
    first = data.draw(chunks)
    sides = []
    for name, own in (("a", first), ("b", data.draw(st.just(first) | chunks))):
        array = zarr.create_array(folder / name, shape=shape, chunks=own, dtype="i2", fill_value=data.draw(fills))
        for _ in range(data.draw(st.integers(0, 4))):
            array[tuple(random.integers(shape))] = random.integers(-5, 5)
        sides.append(array[...])
    change = np.abs(sides[1] - sides[0])
    found = values_of(folder / "a", folder / "b", memory=data.draw(st.sampled_from([200, 2**30])))
    assert found.different == np.count_nonzero(change)
    if change.any():
        assert found.first.at == tuple(np.argwhere(change)[0])
        assert found.largest.at == np.unravel_index(change.argmax(), shape)
        assert abs(found.largest.change) == change.max()


NUMBERS = st.one_of(
    st.integers(-(2**63), 2**63 - 1).map(np.int64),
    st.integers(0, 2**64 - 1).map(np.uint64),
    st.floats(-1e20, 1e20).map(np.float64),
)


@given(NUMBERS, st.integers(-2, 2), st.sampled_from(["int64", "uint64", "float64", "float32"]))
def test_numbers_of_any_two_types_are_compared_exactly(a, step, kind):
    near = int(a) + step
    b = np.array([near if "float" in kind else min(max(near, np.iinfo(kind).min), np.iinfo(kind).max)]).astype(kind)
    outcome = compare_elements(np.array([a]), b, Tolerance())
    exact = Fraction(b.item()) - Fraction(a.item())
    assert outcome.unequal[0] == bool(exact)
    assert not exact or outcome.change[0] == pytest.approx(float(exact), rel=1e-12)


def test_the_last_bit_of_a_64_bit_integer_counts(tmp_path):
    a = written(tmp_path / "a", np.array([2**63 - 1, -(2**63), 2**53 + 1], "i8"))
    b = written(tmp_path / "b", np.array([2**63 - 2, 2**63 - 1, 2**53], "i8"))
    found = values_of(a, b)
    assert (found.different, found.first.change, found.largest.change) == (3, -1, 2**64 - 1)
    assert values_of(a, b, tolerance=Tolerance(0.5)).different == 3
    assert values_of(a, b, tolerance=Tolerance(1)).different == 1


def test_nan_equals_nan_and_no_tolerance_covers_it(run, tmp_path):
    a = written(tmp_path / "a", [np.nan, np.inf, np.inf, 1.0, np.nan, 100.0, -0.0])
    b = written(tmp_path / "b", [np.nan, np.inf, 5.0, np.nan, 2.0, 101.0, 0.0])
    found = report(run, a, b, "--rtol", "0.01", status=1)["nodes"][0]["values"]
    assert (found["different"], found["one_sided"], found["tolerated"]) == (3, 2, 1)
    assert found["largest"] == {"at": [2], "a": "Infinity", "b": "5.0", "change": "-Infinity"}
    assert "decimal point" in run("diff", a, b, "--atol", "0,5", status=2).stderr
    assert "zero or more" in run("diff", a, b, "--atol", "-1", status=2).stderr


def test_packing_masks_and_time_units_are_only_encoding(run, tmp_path):
    times = np.array(["2001-01-01T06", "2001-01-03", "NaT"], "M8[ns]")
    dataset = xarray.Dataset({"v": ("t", [1.5, np.nan, 3.0]), "when": ("t", times)})
    packed = {"dtype": "i2", "scale_factor": 0.5, "_FillValue": -9}
    dataset.to_netcdf(tmp_path / "a.nc", encoding={"v": packed, "when": {"units": "hours since 2000-01-01"}})
    days = {"units": "days since 2001-01-01", "dtype": "f8"}
    dataset.to_zarr(tmp_path / "b.zarr", consolidated=False, encoding={"when": days})
    a, b = tmp_path / "a.nc", tmp_path / "b.zarr"
    nodes = {node["path"]: node for node in report(run, a, b, status=0)["nodes"]}
    assert {"subject": "attribute scale_factor", "a": "0.5", "b": None, "kind": "encoding"} in nodes["v"]["metadata"]
    run("diff", a, b, "--strict", status=1)
    assert "! values: 3 of 3 differ" in run("diff", a, b, "--stored", "--node", "v", status=1).stdout
    assert "! attribute scale_factor" in run("diff", a, b, "--no-values", status=1).stdout
    named = written(tmp_path / "c", times, dimension_names=["t"], attributes={"note": "numpy's own time type"})
    run("diff", named, a, "--node-b", "when", status=1)
    run("diff", named, a, "--node-b", "when", "--no-attributes")


def test_float32_packing_survives_json(run, tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("x", 500)
        variable = file.createVariable("v", "i2", ("x",))
        variable[:] = np.arange(500)
        variable.scale_factor = np.float32(0.01)
    b = written(tmp_path / "b", np.arange(500, dtype="i2"), attributes={"scale_factor": 0.01}, dimension_names=["x"])
    run("diff", tmp_path / "a.nc", b)


def test_the_same_bytes_with_another_meaning_differ(tmp_path):
    path = foreign_store(tmp_path, "zarr3")
    with open_store(path) as store:
        preview = store.with_changes([SetAttribute("tas", "scale_factor", "2")])
        for quick in (False, True):
            node = compare(store["tas"], preview["tas"], Criteria(quick=quick)).nodes[0]
            assert (node.values.different, node.metadata[0].is_encoding) == (VALUES.size, False)
        assert compare(store["tas"], preview["tas"], Criteria(decoded=False)).nodes[0].values.different == 0


def test_identical_chunks_are_decoded_once_or_with_quick_never(tmp_path, monkeypatch):
    a, b = (written(tmp_path / name, VALUES, chunks=(1, 18, 25)) for name in "ab")
    decoded, decode = [], Reader.decode
    monkeypatch.setattr(Reader, "decode", lambda *given: decoded.append(given[1]) or decode(*given))
    assert (compared(a, b).verdict, len(decoded)) == (Verdict.IDENTICAL, 4)
    assert (values_of(a, b, quick=True).undecoded, len(decoded)) == (VALUES.size, 4)


@pytest.mark.parametrize("chunks", [(1, 18, 25), (4, 5, 5)])
def test_damage_and_gaps_are_never_silent(run, tmp_path, chunks):
    a, b = written(tmp_path / "a", VALUES, chunks=(1, 18, 25)), written(tmp_path / "b", VALUES, chunks=chunks)
    (a / "c/1/0/0").write_bytes(b"oops")
    found = report(run, a, b, status=2)["nodes"][0]["values"]
    assert (found["unreadable"], found["different"], found["first_damaged"]) == (450, 0, [1, 0, 0])
    assert [(d["side"], d["chunk"]) for d in found["damaged"]] == [("a", "c/1/0/0")]
    assert "? chunk c/1/0/0 of B" in run("diff", a, a, status=2).stdout

    (a / "c/1/0/0").unlink()
    found = report(run, a, b, status=1)["nodes"][0]["values"]
    assert (found["missing_in_a"], found["different"], found["first"]["a"]) == (450, 450, "0 (missing chunk)")
    zeros = written(tmp_path / "z", zarr.open_array(a)[...], chunks=chunks, config={"write_empty_chunks": True})
    assert "missing in A only: 450 elements" in run("diff", a, zeros).stdout
    run("diff", a, zeros, "--strict", status=1)


@pytest.mark.parametrize("chunks", [(64, 64), (100, 30)])
def test_cost_follows_the_stored_chunks(tmp_path, monkeypatch, chunks):
    for name, own, fill in (("a", (64, 64), 0), ("b", chunks, 0), ("c", chunks, 1)):
        array = zarr.create_array(tmp_path / name, shape=(2**40, 10**6), chunks=own, dtype="u1", fill_value=fill)
        array[2**39, 77] = 5 + (name == "b")
    fetched, fetch = [], KeyedSource.fetch
    monkeypatch.setattr(KeyedSource, "fetch", lambda *given: fetched.append(given[1]) or fetch(*given))
    found = values_of(tmp_path / "a", tmp_path / "b")
    assert (found.different, found.first.at) == (1, (2**39, 77))
    found = values_of(tmp_path / "a", tmp_path / "c")
    assert (found.different, found.first.at) == (2**40 * 10**6 - 1, (0, 0))
    assert len(fetched) < 200


def test_nodes_shapes_and_attributes(run, tmp_path):
    for name, length in (("a", 3), ("b", 4)):
        group = zarr.create_group(tmp_path / name, attributes={"title": f"\x1b[31m{name}", "list": [1, 2.0]})
        group.create_array("grown", data=np.arange(length))
        group.create_array("reshaped", data=np.zeros((2,) * length))
        group.create_group(f"only_{name}").create_group("inner")
        group.create_array("kind", data=np.zeros(1)) if name == "a" else group.create_group("kind")
    text = run("diff", tmp_path / "a", tmp_path / "b", status=1).stdout
    for line in (
        r"! attribute title: \x1b[31ma → \x1b[31mb",
        "= values: all 3 equal, in the 3 that both have\n  ! shape: 3 → 4",
        "! kind: array → group",
        "/only_a\n  ! group: only in A",
        "/only_b\n  ! group: only in B",
        "have different ranks",
        "Different, in 6 of 6 nodes.",
    ):
        assert line in text
    assert "no node /absent" in run("diff", tmp_path / "a", tmp_path / "b", "--node", "absent", status=2).stderr
    (tmp_path / "b/grown/zarr.json").write_text("{")
    assert "B cannot be read" in run("diff", tmp_path / "a", tmp_path / "b", status=2).stdout


def test_dimensions_are_matched_by_name(tmp_path):
    turned = VALUES.transpose(2, 0, 1).copy()
    turned[7, 1, 3] += 1
    a = written(tmp_path / "a", VALUES, dimension_names=["t", "y", "x"], chunks=(2, 8, 10))
    found = values_of(a, written(tmp_path / "b", turned, dimension_names=["x", "t", "y"], chunks=(5, 1, 18)))
    assert (found.different, found.first.at) == (1, (1, 3, 7))


@pytest.mark.parametrize("kind", ["zarr3", "netcdf4"])
def test_a_store_on_a_server_that_cannot_list_is_read_in_full(run, tmp_path, kind):
    changed = VALUES.copy()
    changed[3, 17, 24] += 1
    local, served = foreign_store(tmp_path, "zarr2"), foreign_store(tmp_path, kind, changed)
    with WebServer(tmp_path) as server:
        url = f"{server.url}/{served.name}"
        assert "! first at [3, 17, 24]" in run("diff", local, url, status=1).stdout
        server.fail("tas/c/1/1/1" if kind == "zarr3" else ".", 403)
        assert "403" in run("diff", local, url, status=2).stderr


def test_a_comparison_can_be_cancelled(tmp_path, monkeypatch):
    progress, fetch, fetched = Progress(), KeyedSource.fetch, []
    monkeypatch.setattr(KeyedSource, "fetch", lambda *given: fetched.append(progress.cancel()) or fetch(*given))
    with open_store(written(tmp_path / "a", VALUES, chunks=(1, 2, 5))) as store, pytest.raises(Cancelled):
        compare(store.root, store.root, progress=progress)
    assert len(fetched) == 1


def test_the_picture_shows_where_b_is_higher_and_lower(tmp_path):
    changed = VALUES.copy()
    changed[2, :9] += 50
    changed[2, 9:] -= 50
    words = [written(tmp_path / "a", VALUES), written(tmp_path / "b", changed), "--picture", tmp_path / "d.png"]
    done = subprocess.run([sys.executable, "-m", "chunkscope.cli", "diff", *words], capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (1, b"")
    picture = imagecodecs.png_decode((tmp_path / "d.png").read_bytes()).astype(int)
    height, width, _ = picture.shape
    above, below = (picture[height * share // 100, width * 80 // 100] for share in (35, 57))
    assert above[0] - above[2] > 100 and below[2] - below[0] > 100
