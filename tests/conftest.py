import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from chunkscope.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def run():
    """Run a chunkscope command in this process, and require its exit status."""

    def run(*words, status=0):
        result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The folder of sample stores. Copy one before changing it."""
    folder = tmp_path_factory.mktemp("samples")
    assert CliRunner().invoke(main, ["samples", str(folder)], catch_exceptions=False).exit_code == 0
    return folder
