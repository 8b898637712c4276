import json
from collections.abc import Callable

from ..io import Change
from ..io.changes.files import edited_as_text
from ..io.text import shortened
from .background import Latest
from .node_view import NodeView

_LONGEST_SHOWN = 10**6


def request_metadata(
    loader: Latest, view: NodeView, done: Callable[[dict[str, str]], object], failed: Callable[[str], object]
) -> None:
    """Load a node's documents by heading, fit to be shown."""

    def load(_: object) -> dict[str, str]:
        texts = view.node.metadata_text().items()
        return {name: _escaped(shortened(text.replace("\r\n", "\n"), _LONGEST_SHOWN)) for name, text in texts}

    loader.request(load, done, failed)


def _escaped(text: str) -> str:
    """What cannot be shown is spelled as JSON spells it, so that the text still means the same when it is edited."""
    return "".join(
        c if c.isprintable() or c in "\n\t" else json.dumps(c)[1:-1].replace("\x7f", "\\u007f") for c in text
    )


def can_edit_as_text(view: NodeView, text: str) -> bool:
    return view.node.record.folder is not None and len(text) < _LONGEST_SHOWN


def text_edit(view: NodeView, file: str, text: str) -> Change:
    """Raises a Refusal that says what is wrong with the text. This never touches storage."""
    return edited_as_text(view.node.record, file, text)
