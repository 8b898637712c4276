"""Finding nodes by name and by attribute. The syntax is in docs/comparing.md."""

import fnmatch
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from . import paths
from .errors import BadMetadata, NodeNotFound, shown_path
from .nodes import Array, Node, find_node
from .progress import Progress
from .remote.errors import CannotList
from .store import Store
from .summary import columns
from .text import shortened

_WORD = r"""(?:"[^"]*"?|“[^”]*”?|'[^']*'|(?!!=)[^\s"=])+"""
_TERM = re.compile(rf"({_WORD})(?:\s*(!?=)\s*((?:{_WORD}|=)*))?")
_QUOTED = re.compile(r""""([^"]*)"?|“([^”]*)”?|'([^']*)'""")
_REASON_LENGTH = 120
_COLUMNS = ("shape", "type", "chunks", "codecs")

Term = Callable[[Node], str | None]
"""Says why a node matches, if it does."""


class Match(NamedTuple):
    node: Node
    reasons: list[str]

    @property
    def why(self) -> str:
        return "; ".join(self.reasons)


class Query:
    """Terms, all of which must match: `word`, `pattern*`, `name=value` or `name!=value`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._terms = [
            _attribute_term(_unquoted(word), _unquoted(value) or "*", sign == "=")
            if sign
            else _word_term(_unquoted(word))
            for word, sign, value in _TERM.findall(_composed(text))
            if _unquoted(word)
        ]

    def match(self, node: Node) -> Match | None:
        reasons = []
        for term in self._terms:
            if (reason := term(node)) is None:
                return None
            reasons.append(reason)
        return Match(node, list(dict.fromkeys(reasons))) if reasons else None


class Reach(NamedTuple):
    nodes: list[Node]
    """Parents first."""
    unlisted: list[str]
    """For each group whose nodes are not among them, the reason."""


def reach(top: Node, progress: Progress | None = None) -> Reach:
    """A walk that goes on past a group that cannot be listed."""
    found, pending = Reach([], []), [top]
    while pending:
        if progress:
            progress.check()
        found.nodes.append(node := pending.pop())
        try:
            pending += reversed(node.children())
        except (BadMetadata, CannotList) as error:
            found.unlisted.append(str(error))
    return found


def is_pattern(store: Store, path: str) -> bool:
    """A node that really has such a name is itself."""
    return _has_wildcards(path) and path not in store and paths.join(store.opened_at, path) not in store


def choose_nodes(store: Store, wanted: Sequence[str], find: str | None) -> list[Node]:
    """The nodes that paths and patterns name or, with `find`, those among and below them that match. Never none."""
    nodes = [node for path in wanted or [""] for node in _named(store, path)]
    if find is not None:
        query = Query(find)
        nodes = [node for top in nodes for node in store.walk(top.path) if query.match(node)]
        if not nodes:
            raise NodeNotFound(f"Nothing in {store.location.name} matches {find!r}. `chunkscope info` lists the nodes.")
    return list({node.path: node for node in nodes}.values())


def holders(nodes: Sequence[Node], name: str) -> list[Node]:
    """Those that have an attribute. If none has, the first, so that a change to it is refused with the reason."""
    return [node for node in nodes if name in node.record.attributes] or list(nodes[:1])


def _named(store: Store, path: str) -> list[Node]:
    """As in a shell, a wildcard stays within one name."""
    if not is_pattern(store, path):
        return [find_node(store, path)]
    nodes = [store["" if path.startswith("/") else store.opened_at]]
    for part in paths.normalise(_composed(path)).split("/"):
        fits = _wildcards(part)
        nodes = [child for node in nodes for child in node.children() if fits(_composed(child.name))]
    if not nodes:
        raise NodeNotFound(f"No node of {store.location.name} fits {path!r}. `chunkscope info` lists them.")
    return nodes


def _word_term(word: str) -> Term:
    word = word.casefold()
    fits = _wildcards(word)

    def by_pattern(node: Node) -> str | None:
        if "/" in word:
            return "path" if any(fits(_folded(path)) for path in (node.path, shown_path(node.path))) else None
        return "name" if node.path and fits(_folded(node.name)) else None

    def by_text(node: Node) -> str | None:
        if word in _folded(node.name):
            return "name"
        for name, text in _attributes(node):
            if word in _folded(name):
                return _attribute_reason(name, text)
            if (at := _folded(text).find(word)) >= 0:
                return _attribute_reason(name, text if at < _REASON_LENGTH // 3 else "…" + text[at - 10 :])
        if "/" in word and word in _folded(shown_path(node.path)):
            return "path"
        if not isinstance(node, Array):
            return None
        facts = (
            *(("dimension", name) for name in node.spec.dimension_names),
            *zip(_COLUMNS, columns(node), strict=True),
        )
        return next((f"{title} {text}" for title, text in facts if text and word in _folded(text)), None)

    return by_pattern if _has_wildcards(word) else by_text


def _attribute_term(name: str, value: str, is_wanted: bool) -> Term:
    """The value is matched whole and with its case, since mK is not MK."""
    name_fits, value_fits = _wildcards(name.casefold()), _wildcards(value)

    def term(node: Node) -> str | None:
        named = [(found, text) for found, text in _attributes(node) if name_fits(_folded(found))]
        fitting = [(found, text) for found, text in named if value_fits(_composed(text))]
        if is_wanted:
            return _attribute_reason(*fitting[0]) if fitting else None
        if fitting or not isinstance(node, Array):
            return None
        return _attribute_reason(*named[0]) if named else f"no {name}"

    return term


def _attributes(node: Node) -> Iterator[tuple[str, str]]:
    record = node.record
    return ((name, record.factory.attributes.understood(record, name).text) for name in record.attributes)


def _attribute_reason(name: str, text: str) -> str:
    return shortened(f"{name} = {text}", _REASON_LENGTH)


def _has_wildcards(text: str) -> bool:
    return "*" in text or "?" in text


def _wildcards(pattern: str) -> Callable[[str], object]:
    """Only * and ? are special, since brackets are common in units and lists."""
    return re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match


def _unquoted(word: str) -> str:
    return _QUOTED.sub(lambda quoted: quoted[1] or quoted[2] or quoted[3] or "", word)


def _composed(text: str) -> str:
    """macOS spells an accented name in two characters, and a keyboard in one."""
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    return _composed(text).casefold()
