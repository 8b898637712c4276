"""The Dimensions tab's state: the array's orders, and the changes that can be staged from there."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ...io import Array, Change, EncodingRequest, Refusal
from ...io.changes.dimensions import plan_rename
from ...io.changes.planning import plan_recoding
from ...io.engine.grid import Index
from ...io.layout.libraries import Seen, seen_from_libraries
from ...io.layout.order import Ordering
from ...io.progress import Progress
from ...io.text import counted, shape_text
from ..background import Latest
from ..node_view import NodeView


class Prospect(NamedTuple):
    """What staging something would do, or why it cannot be done."""

    changes: list[Change]
    text: str


class Proposal(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.prospect, self.is_refused = Prospect([], ""), False
        self._loader = Latest()

    def plan(self, work: Callable[[Progress], Prospect] | None) -> None:
        self._loader.cancel()
        self._show(Prospect([], ""))
        if work:
            self._loader.request(work, self._show, self.refuse)

    def refuse(self, why: str) -> None:
        self._show(Prospect([], why), True)

    def _show(self, prospect: Prospect, is_refused: bool = False) -> None:
        self.prospect, self.is_refused = prospect, is_refused
        self.changed.emit()


class DimensionsModel(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.view: NodeView | None = None
        self.ordering: Ordering | None = None
        self.renaming, self.reordering, self.transposing = Proposal(self), Proposal(self), Proposal(self)

    def follow(self, view: NodeView | None) -> None:
        array = view and view.array
        self.view = view
        self.ordering = Ordering(array, tuple(axis.name for axis in view.axes)) if view and array else None
        for proposal in (self.renaming, self.reordering, self.transposing):
            proposal.plan(None)

    def libraries(self, element: Index) -> list[Seen]:
        return seen_from_libraries(self.ordering.array, self.ordering.labels, element) if self.ordering else []

    def rename(self, axis: int, name: str) -> None:
        ordering = self.ordering

        def work(_: Progress) -> Prospect:
            assert ordering
            changes, store = plan_rename(ordering.array, axis, name), ordering.array.store
            store.with_more(changes)
            nodes = counted(len({change.path for change in changes}), "node")
            return Prospect(changes, f"Edits the metadata of {nodes}. No byte of data moves." * bool(changes))

        self.renaming.plan(work if ordering and name.strip() else None)

    def reorder(self, order: tuple[int, ...], element: Index) -> None:
        """`order` lists the axes from slowest to fastest."""
        ordering = self.ordering

        def work(progress: Progress) -> Prospect:
            assert ordering
            changes, after = _recoded(ordering.array, EncodingRequest(order=order), progress)
            fastest = Ordering(after, ordering.labels).storage_note
            same = f"The shape stays {shape_text(after.shape)}, and {list(element)} stays {list(element)}."
            return Prospect(changes, f"{same} {fastest}")

        self.reordering.plan(work if ordering and order != ordering.order else None)

    def transpose(self, axes: tuple[int, ...], element: Index) -> None:
        ordering = self.ordering

        def work(progress: Progress) -> Prospect:
            assert ordering
            changes, after = _recoded(ordering.array, EncodingRequest(transpose=axes), progress)
            moved, others = [element[axis] for axis in axes], len({change.path for change in changes}) - 1
            text = f"The shape becomes {shape_text(after.shape)}, and {list(element)} becomes {moved}."
            return Prospect(changes, text + f" It changes {counted(others, 'other node')} too." * bool(others))

        self.transposing.plan(work if ordering and axes != ordering.spec.c_order else None)

    def stage(self, proposal: Proposal) -> None:
        if self.view and proposal.prospect.changes:
            try:
                self.view.document.stage(proposal.prospect.changes)
            except Refusal as refusal:
                proposal.refuse(str(refusal))


def _recoded(array: Array, request: EncodingRequest, progress: Progress) -> tuple[list[Change], Array]:
    if array.problem:
        raise Refusal(f"The chunks cannot be read, so they cannot be rewritten: {array.problem}.")
    changes = plan_recoding(array, request, False, progress).changes
    return changes, array.store.with_more(changes)[array.path]
