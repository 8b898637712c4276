"""Long work on one array's chunks, written once for this machine's threads and for a cluster's workers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, Self, TypeVar

from ..progress import Progress
from .grid import Index
from .pool import WORKERS
from .reader import Reader

if TYPE_CHECKING:
    from ..store import Store

Result = TypeVar("Result")


class Work(ABC, Generic[Result]):
    """Items that can be done in any order, anywhere, and more than once."""

    verb: ClassVar[str]
    """What a cluster's dashboard calls it."""
    reader: Reader
    item_bytes: int
    """About how much one item decodes."""

    @abstractmethod
    def run(self, items: Sequence[Index], report: Callable[[Result], None], progress: Progress, cores: int) -> None:
        """`report` may be called from any thread."""

    @abstractmethod
    def stored_chunks(self, items: Sequence[Index]) -> Iterable[Index]:
        """Those of the reader's chunks that the items need, and that are known to exist."""

    def only(self, items: Sequence[Index]) -> Self:
        """The same work, without what it knows of other items, so that it is small enough to send."""
        return self


class Runner:
    """Where work is done: here, unless a subclass sends it elsewhere."""

    is_local = True

    def reading(self, store: "Store") -> "Runner":
        """The runner for work whose reader belongs to this store."""
        return self

    def run(
        self, work: Work[Result], items: Sequence[Index], report: Callable[[Result], None], progress: Progress
    ) -> None:
        """Each result is reported once, however often its item had to be done."""
        work.run(items, report, progress, WORKERS)


HERE = Runner()
