import pytest
from fuzzing import TARGETS, V2, V3, classic, codec, documents

FINDS = {
    "zarr2": documents(
        V2 | {"filters": [{"id": "shuffle", "elementsize": 2**31}]},
        V2 | {"filters": [{"id": "shuffle", "elementsize": float("inf")}]},
        V2 | {"dtype": "<M8[s]", "fill_value": [[-1], [-1]]},
        V2 | {"dtype": "|O", "filters": [{"id": "vlen-array", "dtype": '|i": 0, O'}]},
        V2 | {"dtype": [["a", "<2i", [7]], ["", "S3"]], "fill_value": "AAAAAAAAAA=="},
        V2 | {"dtype": "c", "fill_value": []},
        V2 | {"dtype": "M", "fill_value": None},
    ),
    "zarr3": documents(V3 | {"data_type": codec("numpy.datetime64", unit="s"), "fill_value": [[""], [""]]}),
    "tree": documents(
        {"a/.zarray": V2, "a/.zattrs": {"scale_factor": 2, "missing_value": 10**400}},
        {".zgroup": {}, ".zattrs": {"a": 10**400, "_nczarr_attr": {"types": {"a": "<f4"}}}},
        {".zgroup": {}, ".zattrs": {"a": [10**400, 0.5]}},
    ),
    "classic": [classic(2, name="\0")],
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", TARGETS)
def test_seeds_and_past_finds_raise_nothing_unfit_to_show(name):
    for data in (*TARGETS[name].seeds, *FINDS.get(name, ())):
        TARGETS[name].run(data)
