"""An encoding being edited for the current node, checked against its factory as it changes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QObject, Signal

from ..io import Array, Change, Codec, EncodingRequest, Reencode, dtypes
from ..io.changes.base import node_differences
from ..io.changes.planning import plan_recoding, relabel_failure
from ..io.changes.request import spelled
from ..io.engine.grid import largest
from ..io.errors import shown_path
from ..io.formats.factory import Factory
from ..io.progress import Progress
from ..io.values.recipe import ValueRecipe
from .background import Latest
from .codec_chain import CodecChain
from .node_view import NodeView


class EncodingDraft(QObject):
    """The parts of a request that the user has touched."""

    edited = Signal()
    was_reset = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.chain = CodecChain(self)
        self.factory: Factory | None = None
        self.present: dict[str, str] = {}
        """What each field holds if it is left alone."""
        self.fields: dict[str, Any] = {}
        self._codecs_touched = False
        self._present_codecs: list[Codec] = []
        self.chain.edited.connect(self._touch_codecs)

    def reset(self, view: NodeView | None, factory: Factory | None = None) -> None:
        array = view and view.array
        self.factory = factory or (view.node.factory if view else None)
        offered = self.factory.codecs if self.factory else {}
        own = array and self.factory is array.factory
        self.chain.reset(
            [c for c in array.spec.codecs if own or c.name in offered] if array else (), offered, is_open=not array
        )
        self._present_codecs = list(self.chain.codecs)
        self.present = present_fields(array) if array and own else {}
        self.fields, self._codecs_touched = {}, False
        self.was_reset.emit()
        self.edited.emit()

    def adopt(self, request: EncodingRequest, replacing: Sequence[str] = ()) -> None:
        """Take over what a trial or a suggestion proposes. Fields in `replacing` that it leaves out are reset."""
        given = request.given
        self.fields = {name: value for name, value in self.fields.items() if name not in replacing}
        if given.pop("codecs", None) is not None and self.factory:
            self.chain.reset(request.chain(self.factory), self.chain.offered)
            self._codecs_touched = True
        elif "codecs" in replacing:
            self.chain.reset(self._present_codecs, self.chain.offered)
            self._codecs_touched = False
        self.fields |= {name: spelled(value) for name, value in given.items()}
        self.was_reset.emit()
        self.edited.emit()

    def set_field(self, name: str, value: Any) -> None:
        self.fields[name] = value
        self.edited.emit()

    def request(self) -> EncodingRequest:
        given = {name: value for name, value in self.fields.items() if value not in ("", None, self.present.get(name))}
        return EncodingRequest(codecs=tuple(self.chain.codecs) if self._codecs_touched else None, **given)

    def _touch_codecs(self) -> None:
        self._codecs_touched = True
        self.edited.emit()


def present_fields(array: Array) -> dict[str, str]:
    spec = array.spec
    return {
        "chunks": spelled(largest(spec.chunks)) if spec.chunks else "none",
        "shards": spelled(largest(spec.shards)) if spec.shards else "none",
        "order": spec.order_name,
        "endian": dtypes.byte_order(spec.dtype) or "",
    }


class Verdict(NamedTuple):
    changes: list[Change]
    """Empty if there is nothing that could be staged."""
    lines: list[str]
    is_refusal: bool = False

    def lossy_recipe(self, path: str) -> ValueRecipe | None:
        recipes = (change.recipe for change in self.changes if isinstance(change, Reencode) and change.path == path)
        return next((recipe for recipe in recipes if recipe and recipe.largest_error), None)


class RecodeCheck(QObject):
    """What staging a draft would do."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.verdict = Verdict([], [])
        self._loader = Latest()

    def check(self, view: NodeView | None, request: EncodingRequest, relabel: bool) -> None:
        self._loader.cancel()
        self._show(Verdict([], ["Checking…"] if view and request else []))
        if view and request:
            self._loader.request(
                lambda progress: _verdict(view, request, relabel, progress),
                self._show,
                lambda why: self._show(Verdict([], [why], True)),
            )

    def _show(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.changed.emit()


def _verdict(view: NodeView, request: EncodingRequest, relabel: bool, progress: Progress) -> Verdict:
    before = view.node.store
    plan = plan_recoding(view.node, request, relabel, progress)
    after, lines = before.with_changes([*before.changes, *plan.changes]), []
    for path in dict.fromkeys(change.path for change in plan.changes):
        node, where = after[path], "" if view.array else shown_path(path) + " "
        for difference in node_differences(before[path].record, node.record):
            lines.append(
                f"{where}{difference.subject}: {difference.before or '(none)'} → {difference.after or '(none)'}"
            )
        lines += [f"{where}adjusted {adjustment}" for adjustment in node.record.adjustments]
        if relabel and (failure := relabel_failure(node)):
            lines.append(f"{where}⚠ No chunk that was tried can be read this way ({failure}).")
        elif not relabel and node.problem:
            return Verdict([], [f"The chunks cannot be read, so they cannot be re-encoded: {node.problem}."], True)
    return Verdict(plan.changes, plan.notes + lines) if lines else Verdict([], [*plan.notes, "This changes nothing."])
