"""Every failure that a user can cause or meet. Messages name the node, the cause and the way out."""


class ChunkscopeError(Exception):
    """A failure whose text is fit to show as it is."""


class NotAStore(ChunkscopeError):
    """The location holds nothing that can be opened."""


class NodeNotFound(ChunkscopeError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class BadMetadata(ChunkscopeError):
    """A node's metadata cannot be understood, or names a codec that cannot be run."""


class DecodeFailure(ChunkscopeError):
    """One stage of a pipeline rejected its input."""

    def __init__(self, stage: str, cause: str) -> None:
        super().__init__(f"{stage}: {cause}")
        self.stage = stage
        self.cause = cause


class DamagedChunk(ChunkscopeError):
    def __init__(self, node: str, key: str, cause: str) -> None:
        super().__init__(
            f"{shown_path(node)}: chunk {key} cannot be read ({cause}). "
            "Restore it from a copy or, if the metadata names the wrong codecs, relabel them."
        )
        self.node = node
        self.key = key
        self.cause = cause


class Refusal(ChunkscopeError):
    """The request is invalid, or the format cannot hold it. Nothing was changed."""


class SaveFailed(ChunkscopeError):
    """A save or revert could not be completed."""


class Interrupted(SaveFailed):
    """A job was stopped from outside. Its finished work is kept, for the same job to go on with."""


class ClusterFailed(ChunkscopeError):
    """A scheduler or a worker is at fault, and not the store."""


class Cancelled(ChunkscopeError):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


def shown_path(path: str) -> str:
    return "/" + path


def explain(error: BaseException) -> str:
    """One line on an error, whether ours, the system's or a library's."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "not enough memory"
    return str(error) or type(error).__name__
