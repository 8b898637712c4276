"""Node paths: names joined by slashes, with "" for the root."""

from collections.abc import Iterator

from .errors import NodeNotFound


def normalise(path: str) -> str:
    names = [name for name in path.split("/") if name not in ("", ".")]
    if ".." in names or "\0" in path:
        raise NodeNotFound(f"{path!r} is not a path inside the store.")
    return "/".join(names)


def join(*parts: str) -> str:
    return "/".join(part for part in parts if part)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def name(path: str) -> str:
    return path.rpartition("/")[2]


def ancestors(path: str) -> Iterator[str]:
    """From the parent up to the root."""
    while path:
        path = parent(path)
        yield path


def is_within(path: str, top: str) -> bool:
    return not top or path == top or path.startswith(top + "/")


def relative(path: str, top: str) -> str:
    return path[len(top) :].lstrip("/")
