"""The Layout tab's state: the current array's chunks, and the selected element's way to its bytes."""

import asyncio

from PySide6.QtCore import QObject, Signal

from ...io.engine.grid import Index
from ...io.layout.bytemap import ByteMap, is_cheap_to_map, map_file
from ...io.layout.census import Census, take_census
from ...io.layout.locate import Location, described, element_at, holds, locate
from ...io.layout.overview import Tier, tiers
from ...io.layout.stored import Layout
from ...io.layout.trace import Stage, Trace, trace_chunk
from ...io.progress import Progress
from ...io.text import byte_size, shape_text
from ..background import Latest
from ..document import Document
from ..node_view import NodeView
from ..slicing import Mode, Slicing
from ..workspace import Workspace
from .plane import Colouring, Plane, Scale
from .sheet import Sheet


class LayoutModel(QObject):
    node_changed = Signal()
    census_changed = Signal()
    plane_changed = Signal()
    element_changed = Signal()
    trace_changed = Signal()
    """The trace, or the selected element's place in it."""
    byte_map_changed = Signal()
    listing_changed = Signal()
    failed = Signal(str)

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.view: NodeView | None = None
        self.layout: Layout | None = None
        self.sheet: Sheet | None = None
        self.message = ""
        """Why there is no layout to show."""
        self.colouring = Colouring.SIZE
        self.element: Index = ()
        """The selected element, in the stored axes."""
        self._loaders = self._opener, self._counter, self._mapper, self._tracer, self._file_mapper = [
            Latest() for _ in range(5)
        ]
        self._wants_byte_map = False
        self._arriving: tuple[str, Index, int] | None = None
        self._forget()
        workspace.view_changed.connect(self._halt_if_stale)
        workspace.opened.connect(self._watch)
        for document in workspace.documents:
            self._watch(document)

    def _halt(self) -> None:
        for loader in self._loaders:
            loader.cancel()

    @property
    def _is_stale(self) -> bool:
        view = self.view
        return not view or view is not self.workspace.view or view.node.store.backend is not view.document.store.backend

    def _halt_if_stale(self) -> None:
        """A hidden tab catches up only when it is shown, and by then the store that it was reading may be closed."""
        if self._is_stale:
            self._halt()

    def _forget(self) -> None:
        self._halt()
        self.layout = None
        self.census: Census | None = None
        self.plane: Plane | None = None
        self.trace: Trace | None = None
        self.location: Location | None = None
        self.byte_map: ByteMap | None = None
        self.awaits_listing = False
        """There are too many chunks on a server to list them unasked."""
        self._may_list = False
        self._chunk: Index | None = None
        self._mapped_file: str | None = None
        self._seen_damaged: set[Index] = set()

    def _watch(self, document: Document) -> None:
        document.marks_changed.connect(self._load_plane)
        document.reopened.connect(self._halt_if_stale)

    def follow_view(self) -> None:
        view, previous = self.workspace.view, self.view
        array = view and view.array
        self._forget()
        self.view = view
        if not (view and view.is_same_node(previous)):
            self.sheet = None
        if view is None or array is None:
            problem = view and view.problem and f"This cannot be read: {view.problem}."
            self._say(problem or ("Select an array to see how it is stored." if view else ""))
        elif not array.size:
            self._say(f"This array is empty ({shape_text(array.shape)}), so nothing is stored.")
        else:
            self._say("")
            self._opener.request(lambda _: Layout(array), self._opened, self._say)

    def _say(self, message: str) -> None:
        self.message = message
        self.node_changed.emit()

    def _opened(self, layout: Layout) -> None:
        assert self.view
        self.layout, self.sheet = layout, _sheet(self.view, layout, self.sheet)
        self.element = layout.to_stored(self.workspace.element)
        self.node_changed.emit()
        self._count(layout)
        self.follow_element()
        arriving, self._arriving = self._arriving, None
        if arriving and arriving[0] == layout.array.path and arriving[1] in layout.grid:
            self._select_in_chunk(*arriving[1:])

    def list_all(self) -> None:
        self._may_list = True
        if self.layout and not (self.census and self.census.is_complete):
            self.awaits_listing, self._mapped_file = False, None
            self.listing_changed.emit()
            self._count(self.layout)
            self._load_byte_map()

    def _await_listing(self) -> None:
        self.awaits_listing = True
        self.listing_changed.emit()

    def _count(self, layout: Layout) -> None:
        loop, may_list = asyncio.get_running_loop(), self._may_list

        def count(progress: Progress) -> Census | None:
            def arrive(census: Census) -> None:
                if not progress.cancelled and not (self.census and self.census.is_complete):
                    self._counted(census)

            if not (may_list or (layout.source.is_cheap_to_survey and is_cheap_to_map(layout))):
                return None
            return take_census(layout, progress, lambda census: loop.call_soon_threadsafe(arrive, census))

        self._counter.request(
            count,
            lambda census: self._counted(census) if census else self._await_listing(),
            lambda why: self.failed.emit(f"The chunks cannot be listed: {why}"),
        )

    def _counted(self, census: Census) -> None:
        self.census = census
        self.census_changed.emit()
        if census.is_complete or not self._mapper.is_busy:  # cancelling each partial map would show none
            self._load_plane()

    @property
    def tiers(self) -> list[Tier]:
        return tiers(self.layout, self.census) if self.layout else []

    @property
    def file_title(self) -> str:
        if self.byte_map and self.view:
            return f"{self.byte_map.file or self.view.document.name}, {byte_size(self.byte_map.size)}"
        if self._mapped_file == "" and not self._may_list and not self._file_mapper.is_busy:
            return "The file is mapped once its chunks are listed"
        return (
            "Mapping the file…"
            if self._file_mapper.is_busy or self._mapped_file is None
            else f"There is no file {self._mapped_file}"
        )

    @property
    def way(self) -> list[tuple[str, str]]:
        """From the selected element to its bytes, in words."""
        return described(self.layout, self.location) if self.layout and self.location else []

    @property
    def stage_rows(self) -> list[tuple[str, str, str]]:
        trace, rows = self.trace, []
        for stage in trace.stages if trace else ():
            size = "" if stage.size is None else byte_size(stage.size)
            rows.append((stage.title, size, "" if stage.seconds is None else f"{stage.seconds * 1000:.2f} ms"))
        return rows + ([(f"✖ {trace.failure.stage}", "fails", "")] if trace and trace.failure else [])

    def set_colouring(self, colouring: Colouring) -> None:
        self.colouring = colouring
        self._load_plane()

    def set_role(self, axis: int, role: str) -> None:
        if self.sheet and self.layout:
            self.sheet = self.sheet.with_role(axis, role)
            self._load_plane()

    def want_byte_map(self, wanted: bool) -> None:
        """Mapping a netCDF file reads the index of every variable, so it waits until someone looks."""
        self._wants_byte_map = wanted
        self._load_byte_map()

    def select(self, element: Index | None) -> None:
        if self.layout and element is not None and holds(self.layout, element) and not self._is_stale:
            self.workspace.select_element(self.layout.from_stored(element))

    def select_in_stage(self, stage: Stage, position: int) -> None:
        self.select(self.trace and self.trace.element(stage, position))

    def select_byte(self, offset: int) -> None:
        """Go to what a byte of the mapped file belongs to, which may be another array."""
        region = self.byte_map and self.byte_map.at(offset)
        if region is None or region.chunk is None or self.view is None:
            return
        if region.path == self.view.path:
            self._select_in_chunk(region.chunk, offset)
        else:
            self._arriving = (region.path, region.chunk, offset)
            self.workspace.select(self.view.document, region.path)

    def _select_in_chunk(self, chunk: Index, offset: int) -> None:
        layout = self.layout
        assert layout

        def arrive(trace: Trace) -> None:
            self.trace, self._chunk = trace, None
            self.select(element_at(layout, trace, offset))
            self.follow_element()

        self._chunk = None
        self._tracer.request(lambda _: trace_chunk(layout, chunk), arrive, self.failed.emit)

    def follow_element(self) -> None:
        layout = self.layout
        if layout is None or self._is_stale:
            return
        self.element = layout.to_stored(self.workspace.element)
        chunk, before = layout.grid.chunk_of(self.element), self._chunk
        self._chunk = chunk
        self.element_changed.emit()
        if self.trace and self.trace.chunk == chunk:
            self._tracer.cancel()
            self._traced(self.trace)
        elif chunk != before:
            self._tracer.request(lambda _: trace_chunk(layout, chunk), self._traced, self.failed.emit)
        shown = (self.sheet.y, self.sheet.x) if self.sheet else ()
        if before is None or any(at != before[axis] for axis, at in enumerate(chunk) if axis not in shown):
            self._load_plane()
        self._load_byte_map()

    def _traced(self, trace: Trace) -> None:
        assert self.layout
        self.trace, self.location = trace, locate(self.layout, self.element, trace)
        self.trace_changed.emit()
        if trace.state == "damaged" and trace.chunk not in self._seen_damaged:
            self._seen_damaged.add(trace.chunk)
            self._load_plane()

    def _load_plane(self) -> None:
        census, sheet, colouring, old = self.census, self.sheet, self.colouring, self.plane
        if census is None or sheet is None or self.view is None or self.view.document.is_closed:
            return
        chunk = sheet.grid.chunk_of(self.element)
        marked = self._seen_damaged | self.view.document.damaged_chunks.get(self.view.path, set())

        def build(_: Progress) -> Plane:
            fits = old and (old.scale.census, old.scale.colouring) == (census, colouring)
            return Plane(old.scale if old and fits else Scale(census, colouring), sheet, chunk, marked)

        self._mapper.request(build, self._show_plane, self.failed.emit)

    def _show_plane(self, plane: Plane) -> None:
        self.plane = plane
        self.plane_changed.emit()

    def _load_byte_map(self) -> None:
        layout, chunk = self.layout, self._chunk
        if self._wants_byte_map and layout and chunk is not None and layout.file_of(chunk) != self._mapped_file:
            self._mapped_file = layout.file_of(chunk)
            may_list = self._may_list
            self._file_mapper.request(
                lambda progress: map_file(layout, chunk, progress) if may_list or is_cheap_to_map(layout) else None,
                self._show_byte_map,
                self._fail_byte_map,
            )

    def _show_byte_map(self, byte_map: ByteMap | None) -> None:
        self.byte_map = byte_map
        self.byte_map_changed.emit()

    def _fail_byte_map(self, why: str) -> None:
        self._show_byte_map(None)
        self.failed.emit(f"The file cannot be mapped: {why}")


def _sheet(view: NodeView, layout: Layout, before: Sheet | None) -> Sheet:
    """At first, the plane of the Data tab's picture, the same way up."""
    rank, stored_axis = layout.spec.rank, layout.from_stored(layout.spec.c_order)
    if before and before.grid.shape == layout.grid.shape:
        y, x = before.y, before.x
    elif rank >= 2:
        picture = Slicing(view, Mode.TABLE, None, None, decoded=False).in_mode(Mode.IMAGE)
        y, x = (stored_axis[axis] for axis in picture.shown)
        if layout.grid.count > 1 and layout.grid.counts[y] == layout.grid.counts[x] == 1:
            y = layout.grid.counts.index(max(layout.grid.counts))  # one cell would show nothing
    else:
        y, x = None, 0 if rank else None
    axes = layout.to_stored(view.axes)
    rising = frozenset(
        at for at, axis in enumerate(axes) if axis.direction and (axis.direction > 0) != axis.points_down
    )
    labels = tuple(axis.name for axis in axes)
    return Sheet(layout.grid, layout.shard_grid, labels, y, x, rising, layout.spec.chunks is not None)
