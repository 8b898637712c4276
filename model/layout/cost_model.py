"""What a selection costs to read with today's chunks, and with proposed ones."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ...io import EncodingRequest, Refusal
from ...io.changes.request import spelled
from ...io.engine.grid import Box, ChunkGrid, box_shape, largest, whole
from ...io.formats.fitting import usual_chunks
from ...io.formats.registry import factory_for
from ...io.layout.cost import Cost, box_text, estimated_cost, parse_box, read_cost, shards_for
from ...io.layout.suggest import suggest_chunks
from ...io.progress import Progress
from ...io.text import byte_size
from ..background import Latest
from .layout_model import LayoutModel
from .sheet import Sheet

CUSTOM = "Your own box"


class Comparison(NamedTuple):
    box: Box
    today: Cost
    proposed: Cost
    today_sheet: Sheet
    proposed_sheet: Sheet

    @property
    def rows(self) -> list[tuple[str, ...]]:
        def row(name: str, cost: Cost, about: str) -> tuple[str, ...]:
            sizes = about + byte_size(cost.fetched), byte_size(cost.decoded), byte_size(cost.wanted)
            return name, f"{cost.chunks:,}", f"{cost.requests:,}", *sizes, f"{cost.amplification:,.1f}×"

        return [row("Today", self.today, ""), row("Proposed", self.proposed, "≈ ")]


class CostModel(QObject):
    inputs_changed = Signal()
    changed = Signal()

    def __init__(self, layouts: LayoutModel, parent: QObject) -> None:
        super().__init__(parent)
        self._layouts, self._loader, self._suggester = layouts, Latest(), Latest()
        self.pattern = self.selection = self.proposal = self.error = ""
        self.comparison: Comparison | None = None
        self._is_wanted = False
        self._node: object = None
        self._dragged_on: Sheet | None = None
        layouts.node_changed.connect(self._reset)
        layouts.census_changed.connect(self._compare)
        layouts.element_changed.connect(self._follow_element)

    @property
    def patterns(self) -> dict[str, Box]:
        """The usual ways to read the array, each through the selected element."""
        layout, sheet = self._layouts.layout, self._layouts.sheet
        if layout is None or sheet is None:
            return {}
        shape, point = layout.spec.shape, tuple(range(at, at + 1) for at in self._layouts.element)

        def along(*axes: int) -> Box:
            return tuple(range(shape[axis]) if axis in axes else span for axis, span in enumerate(point))

        found = {}
        if sheet.y is not None and sheet.x is not None:
            found[f"Map of {sheet.labels[sheet.y]} × {sheet.labels[sheet.x]}"] = along(sheet.y, sheet.x)
        found |= {f"Series along {label}": along(axis) for axis, label in enumerate(sheet.labels) if shape[axis] > 1}
        return found | {"One element": point, "The whole array": whole(shape)}

    @property
    def why_no_rechunk(self) -> str | None:
        layout = self._layouts.layout
        if layout and not layout.array.factory.has_chunks:
            return f"{layout.array.factory.title} has no chunks. Convert the store to use these."
        return "A scalar has nothing to cut." if layout and not layout.spec.rank else None

    def want(self, wanted: bool) -> None:
        self._is_wanted = wanted
        self.inputs_changed.emit()
        self._compare()

    def choose_pattern(self, name: str) -> None:
        self.pattern, self._dragged_on = name, None
        self._follow_element()

    def set_selection(self, text: str, dragged_on: Sheet | None = None) -> None:
        self.pattern, self.selection, self._dragged_on = CUSTOM, text, dragged_on
        self.inputs_changed.emit()
        self._compare()

    def drag(self, box: Box) -> None:
        if self.comparison:
            sheet = self.comparison.today_sheet
            self.set_selection(box_text(box, sheet.grid.shape), sheet)

    def propose(self, text: str) -> None:
        self.proposal = text
        self.inputs_changed.emit()
        self._compare()

    def suggest(self, names: list[str]) -> None:
        """Propose chunks for these patterns. Any other name stands for the present selection."""
        layout, patterns = self._layouts.layout, self.patterns
        if layout is None:
            return
        spec, selection = layout.spec, self.selection

        def work(_: Progress) -> str:
            boxes = [patterns[name] if name in patterns else parse_box(selection, spec.shape) for name in names]
            return spelled(suggest_chunks(spec.shape, max(1, spec.dtype.itemsize), [box_shape(box) for box in boxes]))

        self._suggester.request(work, self.propose, self._refuse)

    def request(self) -> EncodingRequest:
        """The proposal, for the re-encode editor."""
        layout = self._layouts.layout
        assert layout
        assert self.comparison
        sheet = self.comparison.proposed_sheet
        shards = sheet.shards and layout.from_stored(largest(sheet.shards.chunks))
        return EncodingRequest(chunks=layout.from_stored(largest(sheet.grid.chunks)), shards=shards)

    def _reset(self) -> None:
        layout, view = self._layouts.layout, self._layouts.view
        self._suggester.cancel()
        self._loader.cancel()
        self.comparison, self.error, self._dragged_on = None, "", None
        if layout and view:
            node, spec = (view.document.location, view.path, layout.spec.shape), layout.array.spec
            if node != self._node:
                self._node, self.pattern = node, next(iter(self.patterns))
            chunks = largest(spec.chunks) if spec.chunks else usual_chunks(spec.shape, spec.dtype.itemsize)
            self.proposal = spelled(layout.to_stored(chunks))
        self.changed.emit()

    def _follow_element(self) -> None:
        layout, patterns = self._layouts.layout, self.patterns
        if layout and self.pattern in patterns:
            self.selection = box_text(patterns[self.pattern], layout.spec.shape)
        self.inputs_changed.emit()
        self._compare()

    def _compare(self) -> None:
        census, sheet, selection, proposal = self._layouts.census, self._layouts.sheet, self.selection, self.proposal
        if not (self._is_wanted and census and census.is_complete and sheet):
            return
        layout, shape, dragged_on = census.layout, census.layout.spec.shape, self._dragged_on

        def work(progress: Progress) -> Comparison:
            box = parse_box(selection, shape)
            spec = EncodingRequest(chunks=proposal or None).laid_out(layout.spec, sheet.labels, factory_for("zarr3"))
            chunks = largest(spec.chunks or (() if shape else shape))
            if len(chunks) != len(shape) or not all(1 <= side < 2**63 for side in chunks):
                raise Refusal("Propose a chunk size of at least 1 for each dimension, or -1 for a whole one.")
            shards, shown = shards_for(layout, chunks), dragged_on or _facing(sheet, box)
            grids = {"grid": ChunkGrid(shape, chunks), "shards": ChunkGrid(shape, shards) if shards else None}
            costs = read_cost(census, box, progress), estimated_cost(census, box, chunks, shards)
            return Comparison(box, *costs, shown, replace(shown, **grids, has_overhang=True))

        self._loader.request(work, self._show, self._refuse)

    def _show(self, comparison: Comparison) -> None:
        self.comparison, self.error = comparison, ""
        self.changed.emit()

    def _refuse(self, why: str) -> None:
        self.error = why
        self.changed.emit()


def _facing(sheet: Sheet, box: Box) -> Sheet:
    """Turned so that a series runs across the map, not into it."""
    for role in ("y", "x"):
        shown = getattr(sheet, role)
        hidden = [axis for axis, span in enumerate(box) if len(span) > 1 and axis not in (sheet.y, sheet.x)]
        if hidden and shown is not None and len(box[shown]) == 1:
            sheet = sheet.with_role(hidden[0], role)
    return sheet
