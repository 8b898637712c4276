"""Finding the variable that an attribute names, as CF does: by path, or in the nearest group that has it."""

import posixpath

from .. import paths
from ..errors import NodeNotFound
from ..nodes import Array, Node


def find_node(node: Node, name: str) -> Node | None:
    groups = list(paths.ancestors(node.path)) if name else []
    for group in groups[:1] if "/" in name else groups:
        try:
            found = node.store.get(posixpath.normpath(posixpath.join("/", group, name)))
        except (NodeNotFound, OSError):
            return None
        if found is not None and (isinstance(found, Array) or found.problem):
            return found
    return None


def find_variable(node: Node, name: str) -> Array | None:
    found = find_node(node, name)
    return found if isinstance(found, Array) else None
