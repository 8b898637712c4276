import pytest
import tensorstore
import zarr


@pytest.mark.parametrize(("codec", "is_lost"), [("gzip", False), ("lzma", True)])
def test_a_re_encode_names_the_readers_that_it_shuts_out(run, tmp_path, codec, is_lost):
    path = tmp_path / "a.zarr"
    zarr.create_array(path, shape=(8,), dtype="u2")[:] = 1
    assert ("tensorstore will no longer open" in run("recode", path, "--codec", codec).stdout) == is_lost
    opening = tensorstore.open({"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}})
    assert (opening.exception() is not None) == is_lost
    assert "no longer" not in run("recode", path, "--chunks", "4").stdout
