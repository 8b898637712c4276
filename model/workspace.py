"""The open stores, and the one node and element that every view shares."""

from collections.abc import Awaitable, Callable

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoGroup

from ..io import ChunkscopeError, Node, paths
from ..io.engine.cache import ChunkCache
from ..io.engine.grid import Index
from ..io.nodes import find_node
from ..io.progress import Progress
from ..io.remote.url import Location, is_same_place
from ..io.saving.history import History
from ..io.store import store_root
from ..io.summary import Link, Usage, usage
from .background import Latest, off_thread, spawn
from .document import Document, Opened
from .jobs import Jobs
from .node_view import NodeView, first_to_show
from .recent import RecentStores
from .slicing import first_element

CACHE_BYTES = 2**29


class Workspace(QObject):
    opened = Signal(object)
    closing = Signal(object)
    selected = Signal()
    """`document` and `path` are new. `view` follows when it has loaded."""
    view_changed = Signal()
    element_changed = Signal()
    size_known = Signal()
    state_changed = Signal()
    """The current document's changes or busy state."""

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.documents: list[Document] = []
        self.document: Document | None = None
        self.path = ""
        self.view: NodeView | None = None
        self.load_error: str | None = None
        self.element: Index = ()
        """The selected element of the current array."""
        self.size: Link | None = None
        self.ratio = ""
        self.jobs = Jobs(self)
        self.undo_group = QUndoGroup(self)
        self.recent = RecentStores(self)
        self.cache = ChunkCache(CACHE_BYTES)
        self._view_loader, self._size_loader = Latest(), Latest(is_patient=True)

    async def open(self, location: str | Location, node: str | None = None, remember: bool = True) -> Document:
        """Open a store, or turn to it if it is open, and show its best array unless a node is named."""

        def load(_: Progress) -> tuple[Opened, Node]:
            opened = Opened.at(location)
            try:
                if node:
                    opened.store.opened_at = find_node(opened.store, node).path
                return opened, opened.store[opened.store.opened_at if node else first_to_show(opened.store)]
            except BaseException:
                opened.store.close()
                raise

        progress = Progress()
        try:
            opened, first = await off_thread(lambda: progress.run(load))
        finally:
            progress.cancel()  # in case the user has given up
        found, known = opened.store.location, opened.store.backend.known_paths
        document = next((d for d in self.documents if is_same_place(d.location, found)), None)
        if document:
            await off_thread(opened.store.close)
            is_outdated = document.location != found or not known <= document.store.backend.known_paths
            if is_outdated and not document.is_closed:
                await document.reload(opened.store)
            if document.is_closed:
                return await self.open(location, node, remember)
        else:
            document = Document(opened, self.jobs, self)
            self._adopt(document)
        if remember:
            self.recent.add(found / min(known) if known else found)
        self.select(document, first.path)
        return document

    async def is_torn(self, location: str | Location) -> bool:
        """Whether an interrupted save is what keeps a store from opening."""
        try:
            return await off_thread(lambda: History(store_root(location)).is_interrupted)
        except (ChunkscopeError, OSError):
            return False

    async def recover(self, location: str | Location) -> None:
        await self.jobs.run("Undo an interrupted save", lambda _: History(store_root(location)).revert())

    def _adopt(self, document: Document) -> None:
        def refresh(*_: object) -> None:
            if document is self.document:
                self._load_view()

        document.changed.connect(refresh)
        document.reopened.connect(refresh)
        document.state_changed.connect(self.state_changed)
        self.documents.append(document)
        self.undo_group.addStack(document.undo_stack)
        self.opened.emit(document)

    async def close(self, document: Document) -> None:
        """Close a store, dropping its staged changes."""
        if document not in self.documents:
            return
        self.documents.remove(document)
        if document is self.document:
            self.select(self.documents[-1] if self.documents else None, "")
        self.closing.emit(document)
        self.undo_group.removeStack(document.undo_stack)
        self.cache.clear()
        await document.close()
        document.deleteLater()

    def start(self, command: Callable[[Document], Awaitable[object]]) -> None:
        """Run a command on the current store, unless that is closed before the command's turn comes."""
        document = self.document

        async def run() -> None:
            if document and not document.is_closed:
                await command(document)

        spawn(run())

    def select(self, document: Document | None, path: str) -> None:
        if (document, path) == (self.document, self.path) and document:
            return
        self.document, self.path = document, path
        self.undo_group.setActiveStack(document.undo_stack if document else None)  # pyright: ignore[reportArgumentType]
        if self.view and self.view.document is not document:
            self._show(None)
        self._load_view()
        self.selected.emit()
        self.state_changed.emit()

    def select_element(self, element: Index) -> None:
        if element != self.element:
            self.element = element
            self.element_changed.emit()

    def _load_view(self) -> None:
        self._size_loader.cancel()
        document, previous, wanted = self.document, self.view, self.path
        if document is None:
            self._view_loader.cancel()
            return
        preview = document.preview

        def load(_: Progress) -> tuple[NodeView, Index | None]:
            path = next(path for path in (wanted, *paths.ancestors(wanted)) if path in preview)
            view = NodeView.load(document, preview, path)
            return view, None if view.is_same_node(previous) else first_element(view)

        self._view_loader.request(load, lambda loaded: self._show(*loaded), lambda why: self._show(None, error=why))

    def _show(self, view: NodeView | None, element: Index | None = None, error: str | None = None) -> None:
        self.view, self.load_error, self.size, self.ratio = view, error, None, ""
        if element is not None:
            self.element = element
        self.view_changed.emit()

        def known(found: Usage) -> None:
            self.size, self.ratio = found
            self.size_known.emit()

        if array := self.view and self.view.array:
            self._size_loader.request(
                lambda progress: usage(array, progress),
                known,
                lambda why: known(Usage(Link("On disk", "unknown", why), "")),
            )
