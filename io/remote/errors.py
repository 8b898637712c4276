from ..errors import ChunkscopeError


class RemoteFailure(ChunkscopeError):
    """A request failed. That says nothing of what is stored, so it is no OSError, which would pass for damage."""

    def __init__(self, message: str, status: int | None = None, is_passing: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.is_passing = is_passing
        """Whether the server or the way to it failed, rather than that it declined."""


class Forbidden(RemoteFailure):
    """403, which may also stand for an absent key."""


class CannotList(RemoteFailure):
    """The server gives files by name, but does not say which there are."""
