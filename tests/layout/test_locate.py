import json

import numcodecs
import numpy as np
import pytest
import zarr

from chunkscope.io import EncodingRequest, Reencode, open_store
from chunkscope.io.layout.bytemap import Kind, map_file
from chunkscope.io.layout.locate import element_at, locate
from chunkscope.io.layout.stored import Layout
from chunkscope.io.layout.trace import trace_chunk


def test_the_bytes_that_locate_names_hold_the_element(case):
    with open_store(case.path) as store:
        layout = Layout(store[case.node])
        for element in list(np.ndindex(case.values.shape))[::-2]:
            found = locate(layout, element)
            content = (case.path / found.file).read_bytes()
            plain = case.undo(content[found.offset : found.offset + found.length])
            assert np.frombuffer(plain, case.dtype, 1, found.element_offset)[0] == case.values[element]
            assert found.value == str(case.values[element])
            assert bytes.fromhex(found.bytes) == np.array(case.values[element], case.dtype).tobytes()
            if case.undo is bytes:
                assert np.frombuffer(content, case.dtype, 1, found.file_offset)[0] == case.values[element]


def test_every_stage_leads_from_an_element_to_its_bytes_and_back(case):
    with open_store(case.path) as store:
        layout = Layout(store[case.node])
        for element in [(0, 0, 0), (1, 2, 3), (4, 6, 8), (3, 4, 5)]:
            trace = trace_chunk(layout, layout.grid.chunk_of(element))
            placed = [stage for stage in trace.stages if stage.placement]
            assert len(placed) >= 2
            for stage in placed:
                positions = trace.positions(stage, element)
                assert {trace.element(stage, at) for at in positions} == {element}
                if stage.values is None:
                    assert (
                        bytes(stage.data[at] for at in positions)
                        == np.array(case.values[element], case.dtype).tobytes()
                    )
                else:
                    assert stage.values.flat[positions[0]] == case.values[element]


def test_the_byte_map_covers_the_file_and_leads_back(case):
    with open_store(case.path) as store:
        layout = Layout(store[case.node])
        found = locate(layout, (3, 4, 5))
        mapped = map_file(layout, found.chunk)
        ends = np.cumsum([region.length for region in mapped.regions]).tolist()
        assert [region.start for region in mapped.regions] == [0, *ends[:-1]]
        assert ends[-1] == (case.path / found.file).stat().st_size
        assert mapped.at(found.offset + found.length - 1).chunk == found.chunk
        if found.file_offset is not None:
            assert element_at(layout, trace_chunk(layout, found.chunk), found.file_offset + 3) == (3, 4, 5)


def test_classic_records_are_interleaved(make):
    with open_store(make("netcdf3 records").path) as store:
        regions = map_file(Layout(store["v"]), (0, 0, 0)).regions
    titles = [region.title for region in regions]
    assert titles[:6] == ["header", "/x", "/before record 0", "padding", "/v record 0", "/before record 1"]


def test_a_shard_shows_its_index_and_gaps(make):
    case = make("zarr3 shards")
    file = case.path / "v/c/0/0/0"
    content = file.read_bytes()
    file.write_bytes(content[:-132] + b"unused" + content[-132:])
    with open_store(case.path) as store:
        layout = Layout(store["v"])
        totals, trace = map_file(layout, (0, 0, 0)).totals, trace_chunk(layout, (0, 1, 1))
    assert totals == {Kind.DATA: len(content) - 132, Kind.GAP: 6, Kind.INDEX: 132}
    index = trace.stages[0]
    fields = {field.label: field.value for field in index.fields}
    assert fields["offset of [0, 1, 1]"] == f"{trace.location.offset:,}"
    assert fields["crc32c checksum"] == content[-4:].hex(" ")
    assert trace.element(index, 16 * 7) == (2, 3, 4)


@pytest.mark.parametrize(
    ("name", "file", "at", "failing", "reached"),
    [
        ("zarr3 checksum", "v/c/0/0/0", 5, "crc32c", ["stored"]),
        ("n5 padded gzip", "v/0/0/0", 4, "N5 header", ["stored"]),
        ("n5 padded gzip", "v/0/0/0", 40, "gzip", ["stored", "N5 header"]),
        ("zarr3 shards", "v/c/0/0/0", -9, "shard index", ["shard index"]),
    ],
)
def test_a_damaged_chunk_shows_the_stage_that_fails(make, name, file, at, failing, reached):
    path = make(name).path
    content = bytearray((path / file).read_bytes())
    content[at] ^= 0x55
    (path / file).write_bytes(content)
    with open_store(path) as store:
        trace, found = trace_chunk(Layout(store["v"]), (0, 0, 0)), locate(Layout(store["v"]), (0, 0, 0))
    assert (trace.failure.stage, [stage.name for stage in trace.stages]) == (failing, reached)
    assert trace.stages[-1].fields
    assert (found.state, found.value) == ("damaged", None)


def test_what_is_left_of_a_truncated_variable_is_still_found(make):
    path = make("netcdf3 records").path
    path.write_bytes(path.read_bytes()[:-6])
    with open_store(path) as store:
        kept, lost = (locate(Layout(store["v"]), (4, 6, at)) for at in (6, 7))
        assert (kept.value, kept.file_offset) == (str(store["v"][4, 6, 6]), path.stat().st_size - 6)
    assert (lost.state, lost.value, lost.bytes, lost.file_offset) == ("damaged", None, None, None)


def test_under_an_unknown_codec_a_chunk_is_still_placed_and_not_called_damaged(make):
    path = make("zarr2 F zlib").path
    (path / "v/.zarray").write_text((path / "v/.zarray").read_text().replace("zlib", "novel"))
    with open_store(path) as store:
        found = locate(Layout(store["v"]), (1, 0, 5))
    assert (found.state, found.file, found.element_offset) == ("unreadable", "v/0.0.1", 28)


def test_blosc_and_n5_headers_are_labelled(tmp_path, make):
    array = zarr.create_array(
        tmp_path / "b", shape=(500,), dtype="u2", zarr_format=2, compressors=numcodecs.Blosc("zstd")
    )
    array[:] = range(500)
    with open_store(tmp_path / "b") as store:
        fields = {f.label: f.value for f in trace_chunk(Layout(store[""]), (0,)).stored.fields}
    assert (fields["blosc flags"], fields["blosc decoded size"]) == ("zstd, byte shuffle", "1,000")
    with open_store(make("n5 cropped").path) as store:
        assert [f.value for f in trace_chunk(Layout(store["v"]), (2, 0, 2)).stored.fields] == ["0", "3", "1", "3", "1"]


def test_text_of_any_length_is_found(tmp_path):
    zarr.create_array(tmp_path / "t", shape=(3,), dtype=str, compressors=None)[:] = ["a", "", "größe"]
    with open_store(tmp_path / "t") as store:
        found = locate(Layout(store[""]), (2,))
    assert (tmp_path / "t/c/0").read_bytes()[found.file_offset :][: found.element_length].decode() == "größe"


def test_a_staged_re_encode_leaves_the_answer_about_the_disk(make):
    with open_store(make("zarr2 C").path) as store:
        staged = store.with_changes([Reencode("v", EncodingRequest(chunks="5,5,5", order="F"))])
        assert locate(Layout(staged["v"]), (3, 4, 5)) == locate(Layout(store["v"]), (3, 4, 5))


def test_the_command(make, run):
    path = make("zarr2 C").path
    found = json.loads(run("locate", path, "--node", "v", "--index", "3,0,-1", "--json").stdout)
    wanted = {"chunk": [1, 0, 2], "file": "v/1.0.2", "offset": 0, "length": 96, "element_offset": 48}
    assert wanted.items() <= found.items()
    assert "v[3, 0, 8] = " in run("locate", path / "v", "--index", "2,0,8", "--byte", 50).stdout
    (path / "v/1.0.2").unlink()
    assert "never written" in run("locate", path / "v", "--index", "dim_0=3,dim_2=8").stdout


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--node", "v", "--index", "1,2"], "3 whole numbers"),
        (["--node", "v", "--index", "1,2,9"], "from 0 to 8"),
        (["--node", "v", "--index", "z=1"], "no dimension 'z'"),
        (["--node", "v", "--byte", "2"], "header"),
        (["--index", "0"], "is a group"),
    ],
)
def test_the_command_refuses_with_the_cause(make, run, words, cause):
    assert cause in run("locate", make("netcdf3 fixed").path, *words, status=2).stderr
