from collections.abc import Callable

from ..io.text import printable, shortened
from .background import Latest
from .node_view import NodeView

_LONGEST_SHOWN = 10**6


def request_metadata(
    loader: Latest, view: NodeView, done: Callable[[dict[str, str]], object], failed: Callable[[str], object]
) -> None:
    """Load a node's documents by heading, fit to be shown."""

    def load(_: object) -> dict[str, str]:
        texts = view.node.metadata_text().items()
        return {name: printable(shortened(text.replace("\r\n", "\n"), _LONGEST_SHOWN), "\n\t") for name, text in texts}

    loader.request(load, done, failed)
