"""What several nodes' attributes have in common, and where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..io import Node
from ..io.attributes.value import Attribute
from ..io.errors import shown_path
from ..io.text import shortened

_VALUES_LISTED = 8
_NODES_NAMED = 4


@dataclass
class SharedAttribute:
    first: Attribute
    texts: dict[str, list[str]] = field(default_factory=dict)
    """Each value, with the paths of the nodes that have it."""
    types: dict[str, None] = field(default_factory=dict)
    lacking: int = 0
    is_edited: bool = False

    @property
    def summary(self) -> str:
        """Such as: K (18), degC (1), not set (1). Empty if every node has the same."""
        if len(self.texts) == 1 and not self.lacking:
            return ""
        values = [f"{shortened(text, 40)} ({len(paths):,})" for text, paths in self._commonest]
        more = ["…"] * (len(self.texts) > _VALUES_LISTED)
        return ", ".join(values + more + [f"not set ({self.lacking:,})"] * bool(self.lacking))

    @property
    def details(self) -> str:
        lines = [
            f"{shortened(text, 80)}: {', '.join(map(shown_path, paths[:_NODES_NAMED]))}"
            + f" and {len(paths) - _NODES_NAMED:,} more" * (len(paths) > _NODES_NAMED)
            for text, paths in self._commonest
        ]
        more = [f"and {len(self.texts) - _VALUES_LISTED:,} other values"] * (len(self.texts) > _VALUES_LISTED)
        return "\n".join(lines + more + [f"Not set on {self.lacking:,}"] * bool(self.lacking))

    @property
    def _commonest(self) -> list[tuple[str, list[str]]]:
        return sorted(self.texts.items(), key=lambda item: -len(item[1]))[:_VALUES_LISTED]


def shared_attributes(nodes: Sequence[Node]) -> dict[str, SharedAttribute]:
    found: dict[str, SharedAttribute] = {}
    for node in nodes:
        for name, stored in node.record.attributes.items():
            attribute = node.factory.attributes.understood(node.record, name)
            shared = found.setdefault(name, SharedAttribute(attribute, lacking=len(nodes)))
            shared.texts.setdefault(attribute.text, []).append(node.path)
            shared.types[attribute.type] = None
            shared.lacking -= 1
            shared.is_edited |= stored.stored_as != name
    return found
