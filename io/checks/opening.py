"""A store that cannot be opened at all is a finding too."""

from ..errors import ChunkscopeError, explain
from ..formats.detect import local_path
from .finding import Finding, Severity

_SIGNATURES = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF", b"PK\x03\x04")


def unopenable(error: Exception) -> Finding:
    return Finding("", "unreadable", Severity.ERROR, explain(error), "every reader")


def is_damaged_file(location: str) -> bool:
    """Whether what failed to open begins as a store does, rather than being a wrong path."""
    try:
        with open(local_path(location), "rb") as file:
            return file.read(4) in _SIGNATURES
    except (OSError, ChunkscopeError):
        return False
