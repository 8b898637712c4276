import json

import netCDF4
import numpy as np
import pytest

from support import contents


@pytest.fixture
def path(tmp_path):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("station", 2)
        file.title = "Météo"
        for name, kind, attributes in (
            ("tas_min", "f4", {"units": "K", "long_name": "Air temperature"}),
            ("tas_max", "i2", {"units": "deg C", "comment": "a=b [1]"}),
            ("noise", "f8", {"units": "mK"}),
            ("inner/tas_day", "f4", {}),
        ):
            file.createVariable(name, kind, ("station",)).setncatts(attributes)
    return tmp_path / "a.nc"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("MAX", {"tas_max": ["name"]}),
        ("temperature", {"tas_min": ["long_name = Air temperature"]}),
        ("long_", {"tas_min": ["long_name = Air temperature"]}),
        ("me\u0301te\u0301o", {"": ["title = Météo"]}),
        ("units=K", {"tas_min": ["units = K"]}),
        (" Units = K ", {"tas_min": ["units = K"]}),
        ("units=*K", {"tas_min": ["units = K"], "noise": ["units = mK"]}),
        ('units="deg C"', {"tas_max": ["units = deg C"]}),
        ("units='deg C'", {"tas_max": ["units = deg C"]}),
        ('comment="a=b [1]"', {"tas_max": ["comment = a=b [1]"]}),
        ("tas units!=K", {"tas_max": ["name", "units = deg C"], "inner/tas_day": ["name", "no units"]}),
        ("units!=*", {"inner/tas_day": ["no units"]}),
        ("tas_m??", {"tas_min": ["name"], "tas_max": ["name"]}),
        ("inner/", {"inner/tas_day": ["path"]}),
        ("int16 station", {"tas_max": ["type int16", "dimension station"]}),
    ],
)
def test_a_search_says_why_each_node_matches(run, path, query, expected):
    nodes = json.loads(run("info", path, "--find", query, "--json").stdout)["nodes"]
    assert {node["path"]: node["matched"] for node in nodes} == expected


@pytest.mark.parametrize("query", ["units=MK", "(", "[2", '"', "=", " "])
def test_a_search_that_finds_nothing_says_so_and_edits_nothing(run, path, query):
    assert "matches" in run("info", path, "--find", query, status=1).stderr
    assert "matches" in run("attrs", path, "--find", query, "--set", "a=1", status=2).stderr


def test_many_nodes_are_edited_in_one_save_each_by_its_own_rules(run, path):
    before = contents(path)
    run("attrs", path, "--node", "tas_*", "--node", "noise", "--set", "valid_max=7", "--rename", "comment=note")
    with netCDF4.Dataset(path) as file:
        assert [type(file[name].valid_max) for name in file.variables] == [np.float32, np.int16, np.float64]
        assert (file["tas_max"].note, file["inner/tas_day"].ncattrs()) == ("a=b [1]", [])
    run("revert", path)
    assert contents(path) == before

    run("attrs", path, "--find", "units=*K", "--set", "units=1", "--delete", "long_name")
    listed = json.loads(run("attrs", path, "--find", "units=1", "--json").stdout)
    assert listed == {"tas_min": {"units": "1"}, "noise": {"units": "1"}}


def test_one_refusal_names_its_node_and_stops_all(run, path):
    before = contents(path)
    assert "/tas_max: cannot set" in run("attrs", path, "--node", "tas_*", "--set", "valid_max=0.5", status=2).stderr
    assert "no such attribute" in run("attrs", path, "--node", "tas_*", "--delete", "absent", status=2).stderr
    assert "fits 'pr_*'" in run("attrs", path, "--node", "noise", "--node", "pr_*", "--set", "a=1", status=2).stderr
    assert contents(path) == before
