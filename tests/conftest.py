import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from chunkscope.cli import main
from servers import S3Server, WebServer, find_weed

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


@pytest.fixture(scope="session", autouse=True)
def _clouds_stay_on_loopback(tmp_path_factory):
    """No test gets the credentials of whoever runs it, and a bucket with no endpoint is sought on an empty server."""
    with WebServer(tmp_path_factory.mktemp("nothing")) as server, pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "AZURE_"))]:
            patch.delenv(name)
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG"):
            patch.setenv(name, os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_PROXY", "127.0.0.1")
        for name in ("AWS_ENDPOINT_URL", "GOOGLE_BASE_URL", "AZURE_STORAGE_ENDPOINT"):
            patch.setenv(name, server.url)
        yield


@pytest.fixture
def web(tmp_path):
    """An HTTP server for the files in `web.folder`, at `web.url`."""
    (tmp_path / "served").mkdir()
    with WebServer(tmp_path / "served") as server:
        yield server


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    program = find_weed()
    if not program:
        pytest.skip("SeaweedFS is not installed: scripts/test installs it with micromamba, or set CHUNKSCOPE_WEED")
    with S3Server(program, tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """A real S3 server, with its endpoint and credentials in the environment."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    return s3_server
