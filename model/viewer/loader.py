"""Keeps frames of the patch that is wanted coming, and hands over parts of one that takes long."""

import threading
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from ...io.engine.cache import ChunkCache
from ...io.progress import Progress
from ..background import Latest
from ..cells import State
from ..frame import Frame, Levels
from .canvas import Canvas, prefetch
from .look import Look
from .patch import Patch

# A load this young is left to finish, or a slider that is dragged fast would show nothing at all.
_TICK_MILLISECONDS = 40
_FIRST_GLIMPSE_SECONDS = 0.1
# Making frames of a half-read patch may take this share of the time.
_GLIMPSE_SHARE = 0.2


class Request(NamedTuple):
    patch: Patch
    look: Look
    levels: Mapping[int, Levels]
    """By channel, where they are known. Frames are coloured for these ahead of painting."""
    keeps_chunks: bool = True


class Loaded(NamedTuple):
    patch: Patch
    look: Look
    frames: dict[int, Frame]
    is_whole: bool


class _Job:
    """One request's frames, made once by whoever asks first."""

    def __init__(self, request: Request, cache: ChunkCache) -> None:
        self.request, self.canvas = request, Canvas(request.patch, cache, request.keeps_chunks)
        self._loaded: Loaded | None = None
        self._lock = threading.Lock()

    def run(self, progress: Progress) -> Loaded:
        with self._lock:
            if self._loaded is None:
                self.canvas.fill(progress)
                self._loaded = _loaded(self.request, self.canvas, True)
            return self._loaded


class PatchLoader(QObject):
    arrived = Signal()

    def __init__(self, cache: ChunkCache, parent: QObject) -> None:
        super().__init__(parent)
        self.loaded: Loaded | None = None
        self.error: str | None = None
        self.wanted: Request | None = None
        self._cache = cache
        self._running: tuple[Request, Canvas] | None = None
        self._loads, self._glimpses, self._prefetches = Latest(), Latest(), Latest()
        self._preparing = Latest()
        self._prepared: _Job | None = None
        self._prefetched: Sequence[Patch] = ()
        self._next_glimpse, self._glimpsed = 0.0, 0
        self._ticker = QTimer(self, interval=_TICK_MILLISECONDS)
        self._ticker.timeout.connect(self._tick)

    @property
    def is_loading(self) -> bool:
        return self._running is not None

    def load(self, request: Request) -> None:
        """Nothing happens if what is shown, or on its way, covers the patch."""
        wanted = self.wanted
        if wanted and wanted.look == request.look and wanted.patch.covers(request.patch):
            has_failed = self.loaded is None or any(State.FAILED in f.states for f in self.loaded.frames.values())
            is_shown = not (self.is_loading or wanted.patch.is_cut or has_failed)
            if is_shown or wanted.patch.box == request.patch.box:  # otherwise, drop what has scrolled away
                return
        self.wanted = request
        if not self.is_loading:
            self._start()

    def prefetch(self, patches: Sequence[Patch]) -> None:
        if patches != self._prefetched:
            self._prefetched, cache = patches, self._cache
            self._prefetches.cancel()
            if patches:  # what fails here is reported when it is looked at
                self._prefetches.request(lambda progress: prefetch(patches, cache, progress), id, id)

    def prepare(self, request: Request | None) -> None:
        """Make the frames that will probably be wanted next, while the present ones are painted."""
        self._preparing.cancel()
        self._prepared = request and _Job(request, self._cache)
        if self._prepared:
            self._preparing.request(self._prepared.run, id, id)

    def stop(self, forget: bool = False) -> None:
        self._rest()
        self.prefetch(())
        self.prepare(None)
        self.wanted, self.error = None, None
        self.loaded = None if forget else self.loaded

    def _rest(self) -> None:
        self._loads.cancel()
        self._glimpses.cancel()
        self._ticker.stop()
        self._running = None

    def _start(self) -> None:
        request = self.wanted
        assert request
        self._rest()
        if (job := self._prepared) is None or job.request != request:
            self.prepare(None)
            job = _Job(request, self._cache)
        self._running, self._glimpsed, self._prepared = (request, job.canvas), 0, None
        self._next_glimpse = time.monotonic() + _FIRST_GLIMPSE_SECONDS
        self._loads.request(job.run, lambda loaded: self._finish(loaded, None), lambda why: self._finish(None, why))
        self._ticker.start()

    def _finish(self, loaded: Loaded | None, error: str | None) -> None:
        is_outdated = self._running is not None and self._running[0] is not self.wanted
        self._start() if is_outdated else self._rest()
        self._show(loaded, error)

    def _show(self, loaded: Loaded | None, error: str | None = None) -> None:
        self.loaded, self.error = loaded, error
        self.arrived.emit()

    def _tick(self) -> None:
        assert self._running
        (request, canvas), began = self._running, time.monotonic()
        if request is not self.wanted:
            self._start()
        elif len(canvas.arrived) > self._glimpsed and began >= self._next_glimpse and not self._glimpses.is_busy:

            def glimpsed(loaded: Loaded) -> None:
                self._show(loaded)
                self._next_glimpse = began + (time.monotonic() - began) / _GLIMPSE_SHARE

            self._glimpsed = len(canvas.arrived)
            self._glimpses.request(lambda _: _loaded(request, canvas, False), glimpsed, id)


def _loaded(request: Request, canvas: Canvas, is_whole: bool) -> Loaded:
    component = request.patch.slicing.components[request.patch.slicing.component]
    frames = {}
    for channel in request.patch.channels:
        cells = canvas.cells(channel)
        frames[channel] = Frame.of(cells, component.of(cells.values), request.levels.get(channel), request.look)
    return Loaded(request.patch, request.look, frames, is_whole)
