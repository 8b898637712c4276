import sys

import pytest
from bad_stores import CASES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")


@pytest.mark.parametrize("name", CASES)
def test_a_bad_store_is_refused_within_little_memory_and_time(name, tmp_path):
    from capped import in_capped_process, try_everything

    (folder := tmp_path / "store").mkdir()
    (in_python, in_commands), peak = in_capped_process(try_everything, CASES[name].make(folder), tmp_path)
    assert CASES[name].said in in_python
    assert "not enough memory" not in in_python + in_commands
    assert peak < 2**30
