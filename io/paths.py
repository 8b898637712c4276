"""Node paths: names joined by slashes, with "" for the root."""

import os
import re
from collections.abc import Collection, Iterable, Iterator

from .errors import NodeNotFound

IS_WINDOWS = os.name == "nt"
# Windows takes these for separators, drives, streams, wildcards or devices, and drops a final dot or space.
_NO_WINDOWS_NAME = re.compile(
    r'[\\:*?"<>|\0-\x1f]|[. ]$|^(?:con|prn|aux|nul|com[1-9]|lpt[1-9]) *(?:\.|$)', re.IGNORECASE
)
_CLUTTER = {"__MACOSX", ".DS_Store", "Thumbs.db", "desktop.ini"}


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


def node_name(stored: str, taken: Collection[str]) -> str:
    """A name from a netCDF file as one step of a path. Only names that netCDF forbids have to change."""
    name = stored.replace("/", "%2F") if stored.strip(".") else stored.replace(".", "%2E") or "%00"
    while name in taken:
        name += f"~{len(taken)}"
    return name


def is_file_name(name: str) -> bool:
    """Whether this system takes the name for one entry of a folder, and for nothing else."""
    if name in ("", ".", "..") or "/" in name or "\0" in name:
        return False
    return not (IS_WINDOWS and _NO_WINDOWS_NAME.search(name))


def is_clutter(key: str) -> bool:
    """Whether it is something that Finder or Explorer leaves in folders and archives."""
    return name(key).startswith("._") or not _CLUTTER.isdisjoint(key.split("/"))


def names_towards(group: str, nodes: Iterable[str]) -> set[str]:
    """The group's members that are, or lead to, any of the nodes."""
    return {relative(node, group).partition("/")[0] for node in nodes if is_within(node, group)} - {""}
