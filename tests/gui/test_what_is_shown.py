"""Pictures, readouts and exports hold the very elements that they name."""

import csv
import io

import netCDF4
import numpy as np
import pytest
import xarray
import zarr
from PySide6.QtCore import QPointF

from chunkscope.gui.comparing.pictures import Triptych
from chunkscope.io import EncodingRequest, Refusal, open_store, plan_recoding
from chunkscope.io.comparing import Criteria, compare
from chunkscope.io.conventions.pyramid import pyramid_of
from chunkscope.io.exporting import write_table
from chunkscope.io.progress import Progress
from chunkscope.model.comparing.planes import telling_planes
from chunkscope.model.viewer.outputs import Part
from support import FORMATS, foreign_store


def csv_rows(app):
    write_table(Part.whole(app.tab("data").model.slicing).excerpt(), text := io.StringIO(), Progress())
    return list(csv.reader(io.StringIO(text.getvalue())))[1:]


@pytest.mark.parametrize("kind", FORMATS)
def test_the_picture_follows_each_staged_change_of_the_values(app, tmp_path, kind):
    document = app.open(foreign_store(tmp_path, kind), "tas")
    model = app.tab("data").model
    app.workspace.cache.budget = 8000  # too little for chunks, so that what is cut from them is kept
    for request in (EncodingRequest(dtype="float32"), EncodingRequest(keepbits=2, lossy=True)):
        document.stage(plan_recoding(document.preview["tas"], request, False).changes)
        app.settle()
        cells = model.frame.cells
        values = document.preview["tas"][tuple(slice(span.start, span.stop) for span in cells.box)]
        assert cells.stored.dtype == np.float32
        np.testing.assert_array_equal(cells.stored, cells.slicing.plane(values))
    assert len(np.unique(cells.stored)) < 40


def test_channels_are_never_taken_from_a_level_that_blends_them(app, tmp_path):
    group = zarr.create_group(tmp_path / "stack.zarr")
    values = np.broadcast_to(np.arange(1, 5, dtype="u1")[:, None, None], (4, 2048, 2048))
    for level in range(2):
        step = 2**level
        array = group.create_array(f"s{level}", data=values[::step, ::step, ::step], dimension_names=list("zyx"))
        array.attrs["downsamplingFactors"] = [step] * 3
    app.open(tmp_path / "stack.zarr", "s0")
    tab = app.tab("data")
    assert "level s1, 2× coarser, also coarser along z" in tab.legend.remark.text()
    tab.model.set_role(0, "channel")
    app.settle()
    assert {at: frame.extent for at, frame in tab.model.loaded.frames.items()} == {n: (n + 1, n + 1) for n in range(4)}


def test_a_rounding_or_transpose_that_no_metadata_shows_is_staged_and_listed(app, tmp_path):
    zarr.create_array(tmp_path / "square.zarr", data=np.arange(36, dtype="f4").reshape(6, 6))
    document = app.open(tmp_path / "square.zarr")
    for request in (EncodingRequest(chunks=(3, 3)), EncodingRequest(keepbits=2), EncodingRequest(transpose=(1, 0))):
        document.stage(plan_recoding(document.preview.root, request, False).changes)
    listed = {difference.subject: difference.after for difference in document.differences}
    assert listed == {"chunks": "3×3", "values": "changed by up to 3", "axes": "transposed 1,0"}
    app.save()
    assert zarr.open_array(tmp_path / "square.zarr")[:, 5].tolist() == [32] * 6


def test_the_levels_of_an_n5_pyramid_are_transposed_together_or_not_at_all(samples):
    request = EncodingRequest(transpose=(1, 0, 2))
    with open_store(samples / "neurons.n5") as store:
        for level in ("raw/s0", "raw/s1"):
            with pytest.raises(Refusal, match="Transpose that group as a whole"):
                plan_recoding(store[level], request, False)
        turned = store.with_changes(plan_recoding(store["raw"], request, False).changes)
        assert len(pyramid_of(turned["raw/s0"])) == len(pyramid_of(store["raw/s0"])) > 1


def test_the_first_table_gives_text_its_room(app, tmp_path):
    zarr.create_array(tmp_path / "names.zarr", shape=(3,), dtype=str)[:] = "a name that is longer than most"
    app.open(tmp_path / "names.zarr")
    table = app.tab("data").table
    assert table.columnWidth(0) == table.viewport().width()


@pytest.mark.parametrize(("dtype", "scale", "offset"), [("i4", 1e-6, 0.0), ("i2", 1e-3, 5e6), ("f8", 1.0, 0.0)])
def test_csv_tells_neighbouring_packed_values_apart(app, tmp_path, dtype, scale, offset):
    with netCDF4.Dataset(tmp_path / "fine.nc", "w") as file:
        file.createDimension("n", 3)
        variable = file.createVariable("v", dtype, ("n",))
        variable[:] = np.arange(3) + (30_000 if dtype == "i2" else 123_456_789)
        variable.setncatts({"scale_factor": scale, "add_offset": offset})
    app.open(tmp_path / "fine.nc")
    with netCDF4.Dataset(tmp_path / "fine.nc") as file:
        np.testing.assert_allclose([float(row[1]) for row in csv_rows(app)], file["v"][:], rtol=0, atol=scale / 10)


def test_csv_holds_all_of_a_long_list(app, tmp_path):
    with netCDF4.Dataset(tmp_path / "ragged.nc", "w") as file:
        file.createDimension("n", 1)
        file.createVariable("v", file.createVLType(np.int32, "list"), ("n",))[0] = np.arange(40, dtype="i4")
    app.open(tmp_path / "ragged.nc")
    assert csv_rows(app) == [["0", str(list(range(40)))]]


def test_a_plane_of_records_is_summarised_and_exported(app, tmp_path):
    records = np.array([[(1, 0.5), (2, 1.5)], [(3, 2.5), (4, 7.5)]], [("count", "i4"), ("weight", "f8")])
    zarr.create_array(tmp_path / "records.zarr", data=records, zarr_format=2)
    app.open(tmp_path / "records.zarr")
    model = app.tab("data").model
    model.set_component(1)
    assert dict(Part.whole(model.slicing).summary(Progress()))["Mean"] == "3"
    assert csv_rows(app)[1] == ["1", "{count: 3, weight: 2.5}", "{count: 4, weight: 7.5}"]


def test_the_nearest_longitude_may_lie_across_the_seam(app, tmp_path):
    longitudes = xarray.Variable("lon", np.arange(0.0, 360, 10), {"units": "degrees_east"})
    xarray.Dataset({"v": ("lon", np.zeros(36))}, {"lon": longitudes}).to_netcdf(tmp_path / "ring.nc")
    app.open(tmp_path / "ring.nc", "v")
    for text, index in (("358", 0), ("8W", 35), ("3W", 0), ("353", 35), ("170W", 19)):
        app.tab("data").model.seek(0, text)
        assert app.workspace.element == (index,)


@pytest.mark.parametrize(("shape", "at"), [((20 * 1024 + 1, 30), (20 * 1024, 7)), ((3 * 10**6,), (2_500_000,))])
def test_a_later_page_of_a_comparison_is_read_out_by_the_arrays_own_indices(app, qtbot, tmp_path, shape, at):
    for name, value in (("a", 3), ("b", 8)):
        zarr.create_array(tmp_path / f"{name}.zarr", shape=shape, dtype="i2")[at] = value
    with open_store(tmp_path / "a.zarr") as a, open_store(tmp_path / "b.zarr") as b:
        planes = telling_planes(compare(a.root, b.root, Criteria(), Progress()))
    qtbot.addWidget(triptych := Triptych())
    triptych.resize(1200, 500)
    triptych.show()
    triptych.show_planes(planes, ("a", "b"))
    app.settle()
    assert triptych.readout.text() == f"At {list(at)}:  A = 3  ·  B = 8  ·  B − A = +5"
    view = triptych.difference.image if len(at) == 2 else triptych.difference.line
    assert view._cell_at(view.box.mapViewToScene(QPointF(at[-1], at[0] if len(at) == 2 else 1))) == planes.cell
    assert len(at) == 2 or view.upward.labelText == "B − A"
