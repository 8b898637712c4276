"""A conversion being set up: its plan follows each change of the form."""

from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ..io import EncodingRequest, Node
from ..io.commands import conversion_command
from ..io.conversion.plan import Conversion, plan_conversion
from ..io.conversion.report import plan_lines
from ..io.formats.factory import Factory
from ..io.formats.registry import FACTORIES
from ..io.progress import Progress
from ..io.remote.url import Location, is_url
from ..io.transfer.copy import parse_memory
from .background import Latest
from .node_view import NodeView

FORMAT_TITLES = {name: "netCDF classic" if name == "netcdf3" else f.title for name, f in FACTORIES.items()}
_SUFFIXES = {"zarr3": ".zarr", "zarr2": ".zarr", "n5": ".n5", "netcdf4": ".nc", "netcdf3": ".nc"}


class Choices(NamedTuple):
    whole_store: bool
    to: str
    destination: str
    request: EncodingRequest
    memory: str
    scheduler: str


class ConversionDraft(QObject):
    changed = Signal()

    def __init__(self, view: NodeView, parent: QObject) -> None:
        super().__init__(parent)
        self.view = view
        self.plan: Conversion | None = None
        self.lines: list[str] = []
        self.is_refusal = False
        self.command = ""
        self._memory = 0
        self._loader = Latest()

    @staticmethod
    def factory(name: str) -> Factory:
        return FACTORIES[name]

    def suggested_destination(self, whole_store: bool, to: str) -> str:
        location = self.view.document.location
        part = "" if whole_store else "".join(c if c.isalnum() else "-" for c in "-" + self.view.node.name)
        folder = self.view.document.suggested_folder
        return str(folder / f"{location.name.partition('.')[0]}{part}-{to}{_SUFFIXES[to]}")

    @staticmethod
    def is_remote(destination: str) -> bool:
        return is_url(destination)

    def invalidate(self, why: str = "Working out the plan…") -> None:
        self._loader.cancel()
        self._show(None, [why])

    def update(self, choices: Choices) -> None:
        node: Node = self.view.node.store.root if choices.whole_store else self.view.node

        def work(progress: Progress) -> tuple[Conversion, list[str], int]:
            memory = parse_memory(choices.memory)
            plan = plan_conversion(node, choices.destination, choices.to, choices.request, progress, choices.scheduler)
            staged = ["Note: the staged changes are converted along, and stay unsaved in the source."]
            return plan, plan_lines(plan) + staged * bool(node.store.changes), memory

        def done(result: tuple[Conversion, list[str], int]) -> None:
            self._memory = result[2]
            self.command = conversion_command(
                node, result[0].destination, choices.to, choices.request, choices.memory, choices.scheduler
            )
            self._show(*result[:2])

        self.invalidate()
        self._loader.request(work, done, lambda why: self._show(None, [why], True))

    def stop(self) -> None:
        self._loader.cancel()

    async def run(self) -> Location:
        plan, memory = self.plan, self._memory
        assert plan
        with self.view.document.busy():
            await self.view.document.jobs.run(f"Convert to {plan.destination.name}", lambda p: plan.run(p, memory))
        return plan.destination

    def _show(self, plan: Conversion | None, lines: list[str], is_refusal: bool = False) -> None:
        self.plan, self.lines, self.is_refusal = plan, lines, is_refusal
        self.changed.emit()
