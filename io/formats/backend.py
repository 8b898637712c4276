from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ..record import Record
from ..remote.url import Location
from .factory import Factory

if TYPE_CHECKING:
    from ..nodes import Node
    from ..saving.staging import Edit, Staging


class Backend(ABC):
    """A format's view of one store. Safe to call from any thread."""

    location: Location
    factory: Factory
    read_only_reason: str | None = None
    known_paths: frozenset[str] = frozenset()
    """Nodes that were opened by their own URLs, on a server that does not list them."""

    @abstractmethod
    def record(self, path: str) -> Record | None:
        """None if there is no such node. Bad metadata gives a record with a `problem`, never an error."""

    @abstractmethod
    def children(self, path: str) -> list[Record]: ...

    def listing_caveat(self, groups: Iterable[str]) -> str | None:
        """What a copy of these groups may lack, since a server does not list them. Raises CannotList if it is all."""
        return None

    @abstractmethod
    def metadata_text(self, node: "Node") -> dict[str, str]:
        """The node's metadata with its staged changes, under a heading for each document."""

    @abstractmethod
    def prepare_save(self, edits: Sequence["Edit"], staging: "Staging") -> None:
        """Make the new files in `staging`, read them back, and tell it which to swap in."""

    @abstractmethod
    def close(self) -> None: ...
