"""The Data tab's state: how the current array is sliced and coloured, and what has been loaded of it."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from ..io.conventions.seeking import element_for, index_nearest
from ..io.engine.grid import Index
from .frame import Frame
from .slicing import Mode, Slicing
from .value_table import ValueTable
from .viewer.canvas import fits_cache
from .viewer.colouring import Colouring, Layer
from .viewer.loader import Loaded, PatchLoader, Request
from .viewer.patch import (
    Patch,
    Viewport,
    chunk_sides,
    opening_viewport,
    overview_patch,
    plan_line,
    plan_picture,
)
from .viewer.profile import Profile
from .viewer.readout import Readout
from .workspace import Workspace

_MOST_PREFETCHED = 4


class DataModel(QObject):
    slicing_changed = Signal()
    frame_changed = Signal()
    viewport_moved = Signal()
    """By the model, to follow the selected element."""

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self.workspace = workspace
        self.slicing: Slicing | None = None
        self.viewport: Viewport | None = None
        self.pixels: tuple[int, int] = (600, 600)
        """The height and width that a picture would get."""
        self.uses_pyramid = True
        self.table, self.colouring = ValueTable(self), Colouring(self)
        self.profile, self.readout = Profile(workspace, self), Readout(workspace, self)
        self._loader, self._overview = PatchLoader(workspace.cache, self), PatchLoader(workspace.cache, self)
        self._last_whole: Loaded | None = None
        self._decoded = True
        self._element: Index = ()
        self._motion: tuple[int, int] | None = None
        """The axis that was last stepped along, and which way."""
        self._loader.arrived.connect(self._arrived)
        self._overview.arrived.connect(self.frame_changed)
        self.colouring.changed.connect(self._recolour)

    @property
    def is_loading(self) -> bool:
        return self._loader.is_loading

    @property
    def error(self) -> str | None:
        return self._loader.error

    @property
    def loaded(self) -> Loaded | None:
        return self._loader.loaded

    @property
    def channel(self) -> int:
        """The one that the histogram and the readout speak of."""
        axis = self.slicing and self.slicing.channel
        return 0 if axis is None else self._element[axis]

    @property
    def frame(self) -> Frame | None:
        frames = self.loaded.frames if self.loaded else {}
        return frames.get(self.channel) or next(iter(frames.values()), None)

    @property
    def drawn_slicing(self) -> Slicing | None:
        """With the level that the view asks for."""
        return self._loader.wanted and self._loader.wanted.patch.slicing

    def pictures(self) -> list[list[Layer]]:
        """The picture comes last. Before it is what shows through where it has not arrived, coarsest first."""
        if (loaded := self.loaded) is None:
            return []
        overview, backdrop = (
            other if other and other.look == loaded.look and other.patch.is_same_slice(loaded.patch) else None
            for other in (self._overview.loaded, self._last_whole)
        )
        # The contrast holds still while a picture arrives.
        measured = backdrop or loaded
        stack = [*filter(None, (overview, backdrop is not loaded and backdrop)), loaded]
        return [self.colouring.layers(part, measured) for part in stack]

    def follow_view(self) -> None:
        view, old = self.workspace.view, self.slicing
        if view is None or view.array is None or view.problem or not view.array.size:
            self._set(None)
        elif old and view.is_same_node(old.view):
            self._set(old.for_view(view, self._decoded))
        else:
            self._set(Slicing.first_for(view, self._decoded))

    def set_mode(self, mode: Mode) -> None:
        if self.slicing and mode != self.slicing.mode:
            self._set(self.slicing.in_mode(mode))

    def set_role(self, axis: int, role: str) -> None:
        if self.slicing:
            self._set(self.slicing.with_role(axis, role))

    def set_component(self, component: int) -> None:
        if self.slicing:
            self._set(replace(self.slicing, component=component))

    def set_decoded(self, decoded: bool) -> None:
        self._decoded = decoded
        if self.slicing:
            self._set(self.slicing.for_view(self.slicing.view, decoded))

    def use_pyramid(self, uses: bool) -> None:
        self.uses_pyramid = uses
        self._load()

    def move_to(self, axis: int, index: int) -> None:
        element = self.workspace.element
        self.workspace.select_element((*element[:axis], index, *element[axis + 1 :]))

    def seek(self, axis: int, coordinate: str) -> None:
        if slicing := self._current:
            self.move_to(axis, index_nearest(slicing.view.axes[axis], coordinate))

    def go_to(self, text: str) -> None:
        if slicing := self._current:
            axes = slicing.view.axes[: len(slicing.shape)]
            self.workspace.select_element(element_for(text, axes, self.workspace.element))

    def select_cell(self, row: int, column: int) -> None:
        """A cell is the indices along the axes on show."""
        if (element := self._element_at((row, column))) is not None:
            self.workspace.select_element(element)

    def point_at(self, cell: tuple[int, int] | None) -> None:
        """Read out the cell under the pointer or, with none, the selected element."""
        if slicing := self._current:
            pointed = cell and self._element_at(cell)
            self.readout.describe(slicing, None if self._is_stale else self.frame, pointed or None)

    def look_at(self, viewport: Viewport) -> None:
        self.viewport = viewport
        self._load()

    def follow_element(self) -> None:
        if (slicing := self._current) is None:
            return
        before, self._element = self._element, self.workspace.element
        moved = [axis for axis, (old, new) in enumerate(zip(before, self._element, strict=False)) if old != new]
        if len(moved) == 1 and moved[0] not in (*slicing.shown, slicing.channel):
            axis = moved[0]
            has_wrapped = (before[axis], self._element[axis]) == (slicing.array.shape[axis] - 1, 0)
            self._motion = axis, 1 if has_wrapped or self._element[axis] > before[axis] else -1
        if self.viewport and not set(moved).isdisjoint(slicing.shown):
            self._bring_into_view(slicing, self.viewport)
        self._load()
        self.profile.follow(slicing, self.colouring.look)
        if self.is_loading:
            return
        self.point_at(None)
        if slicing.channel in moved:
            self.frame_changed.emit()

    def rest(self) -> None:
        """Stop reading for a tab that nobody sees."""
        if self.is_loading:
            self._loader.stop()
        self._loader.prefetch(())
        self._loader.prepare(None)
        self.profile.rest()

    @property
    def _current(self) -> Slicing | None:
        return self.slicing if self.slicing and self.slicing.view is self.workspace.view else None

    @property
    def _is_stale(self) -> bool:
        wanted, loaded = self._loader.wanted, self.loaded
        return not (wanted and loaded and wanted.patch.is_same_slice(loaded.patch))

    def _set(self, slicing: Slicing | None) -> None:
        old, self.slicing = self.slicing, slicing
        is_same_node = bool(slicing and old and slicing.view.is_same_node(old.view))
        is_same_plane = is_same_node and old and slicing and (old.mode, old.shown) == (slicing.mode, slicing.shown)
        self._loader.stop(forget=not is_same_plane)
        self._overview.stop(forget=True)
        self._last_whole, self._motion, self._element = None, None, self.workspace.element
        self.viewport = self.viewport if is_same_plane else None
        self.readout.clear()
        self.colouring.follow(slicing, is_same_node)
        self.profile.follow(slicing, self.colouring.look, is_new=not is_same_plane)
        if slicing is None or slicing.mode != Mode.TABLE:
            self.table.show(None, (), self.workspace.cache)
        self._load(is_first=not is_same_node)
        if not self.is_loading:
            self.point_at(None)
        self.slicing_changed.emit()

    def _element_at(self, cell: tuple[int, int]) -> Index | None:
        if (slicing := self._current) is None:
            return None
        element = slicing.element_at(self.workspace.element, *cell)
        return element if all(0 <= element[axis] < slicing.shape[axis] for axis in slicing.shown) else None

    def _bring_into_view(self, slicing: Slicing, viewport: Viewport) -> None:
        cell = slicing.cell_of(self._element)
        if cell[0] not in viewport.rows or cell[1] not in viewport.columns:
            self.viewport = viewport.around(cell, [slicing.shape[axis] for axis in slicing.shown])
            self.viewport_moved.emit()

    def _recolour(self) -> None:
        self._load()
        self.profile.follow(self._current, self.colouring.look)
        self.frame_changed.emit()

    def _load(self, is_first: bool = False) -> None:
        if (slicing := self._current) is None:
            return
        element, cache = self._element, self.workspace.cache
        if slicing.mode == Mode.TABLE:
            self.table.show(slicing, slicing.box(element), cache)
            return
        if slicing.mode == Mode.LINE:
            patch = plan_line(slicing, element, cache.budget)
        else:
            channels = self.colouring.wanted(self.channel)
            self.viewport = self.viewport or opening_viewport(slicing, element, self.pixels, channels, cache.budget)
            patch = plan_picture(slicing, element, self.viewport, channels, cache.budget, not self.uses_pyramid)
        # One slice of deep chunks is there sooner if they are not decoded whole. `_ahead` then sees to the rest.
        is_hurried = is_first and _is_deep(patch) and not patch.is_remote and slicing.channel is None
        self._loader.load(Request(patch, self.colouring.look, dict(self.colouring.fixed), not is_hurried))

    def _arrived(self) -> None:
        loaded, slicing = self.loaded, self._current
        if loaded and loaded.is_whole:
            self._last_whole = loaded
        self.frame_changed.emit()
        if loaded and slicing and not self.is_loading:
            ahead = self._ahead(loaded.patch)
            self._loader.prepare(self._next_slice(slicing, loaded) if ahead else None)
            self._loader.prefetch(ahead)
            self.point_at(None)
            budget = self.workspace.cache.budget
            has_pyramid = slicing.mode == Mode.IMAGE and len(slicing.view.tiers) > 1 and self.uses_pyramid
            if has_pyramid and (patch := overview_patch(slicing, self._element, loaded.patch.channels, budget)):
                self._overview.load(Request(patch, loaded.look, {}))

    def _next_slice(self, slicing: Slicing, loaded: Loaded) -> Request | None:
        if self._motion is None or self.viewport is None or loaded.patch.is_remote:
            return None
        (axis, direction), element, budget = self._motion, list(self._element), self.workspace.cache.budget
        element[axis] = (element[axis] + direction) % slicing.shape[axis]
        patch = plan_picture(
            slicing, tuple(element), self.viewport, loaded.patch.channels, budget, not self.uses_pyramid
        )
        return Request(patch, self.colouring.look, dict(self.colouring.fixed))

    def _ahead(self, patch: Patch) -> list[Patch]:
        """The chunks that the slider is heading for, as far as they fit beside those on show."""
        budget, wanted = self.workspace.cache.budget, self._loader.wanted
        if wanted and not wanted.keeps_chunks:
            return [patch] if fits_cache(patch, budget * 3 // 4) else []
        if self._motion is None:
            return []
        axis, direction = self._motion
        most = 1 if chunk_sides(patch.slicing)[axis] > _MOST_PREFETCHED else _MOST_PREFETCHED
        count = min(most, budget * 3 // 4 // patch.decoded_bytes - 1)
        return [patch.stepped(axis, direction * distance) for distance in range(1, count + 1)]


def _is_deep(patch: Patch) -> bool:
    return any(side > 1 for axis, side in enumerate(chunk_sides(patch.slicing)) if axis not in patch.slicing.shown)
