from ..errors import ChunkscopeError


class RemoteFailure(ChunkscopeError):
    """A request failed. That says nothing of what is stored, so it is no OSError, which would pass for damage."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Forbidden(RemoteFailure):
    """403, which may also stand for an absent key."""


class CannotList(RemoteFailure):
    """The server gives files by name, but does not say which there are."""
