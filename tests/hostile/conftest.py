import pytest
from click.testing import CliRunner

from chunkscope.cli import main


@pytest.fixture
def run_any():
    """Run a command that may refuse, but may not crash."""
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
