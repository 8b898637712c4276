"""The Data menu's commands that ask something, or take time."""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QBuffer
from PySide6.QtGui import QColor, QImage
from PySide6.QtWidgets import QApplication, QColorDialog, QDialog, QDialogButtonBox, QFileDialog, QLineEdit

from ...model.slicing import Mode, Slicing
from ...model.viewer import outputs
from ...model.viewer.outputs import Part
from ...model.vocabulary import Refusal
from ..dialogs import choose_paths, reporting, shown
from ..widgets import Notice, PlainLabel, column
from .image_view import ImageView
from .statistics_dialog import StatisticsDialog

if TYPE_CHECKING:
    from .tab import DataTab

Command = Callable[["DataCommands", Slicing], Awaitable[str | None]]


class DataCommands:
    """Each returns a line for the status bar, or nothing."""

    def __init__(self, tab: "DataTab") -> None:
        self._tab, self._model, self._workspace = tab, tab.model, tab.workspace

    async def run(self, command: Command) -> None:
        slicing = self._model.slicing
        if slicing and slicing.view is self._workspace.view:
            if said := await reporting(self._tab, "Cannot do that", command(self, slicing)):
                self._tab.said.emit(said)
            self._tab.commands.refresh()

    async def go_to(self, slicing: Slicing) -> None:
        axes, element = slicing.view.axes[: len(slicing.shape)], self._workspace.element
        example = ", ".join(f"{a.name}={a.label(at) or at}" for a, at in zip(axes[:2], element, strict=False))
        question = f"An index for each of {', '.join(a.name for a in axes)}, or coordinates such as {example}:"
        await self._ask("Go To", question, ", ".join(map(str, element[: len(axes)])), self._model.go_to)

    async def fix_contrast(self, _: Slicing) -> None:
        colouring, channel, loaded = self._model.colouring, self._model.channel, self._model.loaded
        levels = colouring.levels(channel, loaded) if loaded and channel in loaded.frames else (0, 1)
        now = " to ".join(f"{10 ** min(end, 308) if loaded and loaded.look.is_log else end:.7g}" for end in levels)
        question = "The values at the two ends of the colours:"
        await self._ask("Fixed Contrast", question, now, lambda text: colouring.fix_typed(channel, text))

    async def colour_channel(self, slicing: Slicing) -> None:
        colouring, channel = self._model.colouring, self._model.channel
        dialog = QColorDialog(QColor(colouring.channels[channel].colour or 0), self._tab)
        if await shown(dialog) and self._model.slicing == slicing:
            colouring.edit_channel(channel, colour=dialog.selectedColor().rgb() & 0xFFFFFF)

    async def show_statistics(self, slicing: Slicing) -> None:
        scopes = {"view": "In view", "slice": "This slice", "array": "The whole array"}
        await shown(StatisticsDialog(self._tab, {text: self._part(slicing, scope) for scope, text in scopes.items()}))

    async def stage_fill(self, slicing: Slicing, stored: str | None = None) -> str:
        return await outputs.stage_fill(self._workspace, slicing, stored)

    async def copy(self, slicing: Slicing) -> str:
        """The picture, or the table's selected cells."""
        if self._tab.plot is None:
            return await self.copy_values(slicing, "selection")
        QApplication.clipboard().setImage(self._picture())
        return "Copied the picture."

    async def copy_values(self, slicing: Slicing, scope: str = "view") -> str:
        part = self._part(slicing, scope)
        QApplication.clipboard().setText(await outputs.as_text(self._workspace, part))
        return f"Copied {part.title}."

    async def export_picture(self, slicing: Slicing) -> str | None:
        data = QBuffer()
        self._picture().save(data, "PNG")  # pyright: ignore[reportCallIssue, reportArgumentType]
        path = await self._choose(slicing, "png")
        return path and await outputs.export_picture(self._workspace, path, bytes(data.data().data()))

    async def export_values(self, slicing: Slicing, scope: str, suffix: str) -> str | None:
        part = self._part(slicing, scope)
        path = await self._choose(slicing, suffix)
        return path and await outputs.export_values(self._workspace, part, path, as_csv=suffix == "csv")

    def _part(self, slicing: Slicing, scope: str) -> Part:
        if scope == "array":
            return Part.whole(slicing)
        model, element = self._model, self._workspace.element
        rows, columns = (range(1 if axis is None else slicing.shape[axis]) for axis in (slicing.y, slicing.x))
        if scope == "slice" or not slicing.shown:
            return Part.of(slicing, element, rows, columns)
        if slicing.mode == Mode.TABLE:
            return Part.of(slicing, element, *self._tab.table.spans(selected=scope == "selection"))
        if slicing.mode == Mode.LINE:
            return Part.of(slicing, element, rows, self._tab.line.visible() if self._tab.plot else columns)
        assert model.viewport
        return Part.of(model.drawn_slicing or slicing, element, *model.viewport[:2])

    def _picture(self) -> QImage:
        """With its axes and colour bar, but not the marks that only help to find the way."""
        plot = self._tab.plot
        assert plot
        if not isinstance(plot, ImageView):
            return plot.viewport().grab().toImage()
        plot.shows_guides = False
        plot.redraw()
        picture = plot.viewport().grab().toImage()
        plot.shows_guides = True
        plot.redraw()
        return picture

    async def _choose(self, slicing: Slicing, suffix: str) -> str | None:
        def prepare(dialog: QFileDialog) -> None:
            dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
            dialog.setNameFilter(f"{suffix.upper()} (*.{suffix})")
            dialog.setDefaultSuffix(suffix)
            if isinstance(location := slicing.view.document.location, Path):
                dialog.setDirectory(str(location.parent))
            name = slicing.array.name or slicing.view.document.name
            dialog.selectFile(re.sub(r"[^\w-]+", "_", name)[:80] + f".{suffix}")

        return next(iter(await choose_paths(self._tab, f"Export as {suffix.upper()}", prepare)), None)

    async def _ask(self, title: str, question: str, text: str, apply: Callable[[str], object]) -> None:
        """The dialog stays open, and says why, while the answer is refused."""
        dialog, field, notice = QDialog(self._tab), QLineEdit(text), Notice()
        dialog.setWindowTitle(title)
        dialog.setMinimumWidth(440)
        field.setAccessibleName(title)
        field.setToolTip("Press Enter to apply")
        field.selectAll()

        def accept() -> None:
            try:
                apply(field.text())
                dialog.accept()
            except Refusal as refusal:
                notice.say(str(refusal))
                dialog.resize(dialog.width(), max(dialog.height(), layout.totalHeightForWidth(dialog.width())))

        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(accept)
        buttons.rejected.connect(dialog.reject)
        dialog.setLayout(layout := column(PlainLabel(question, wrap=True), field, notice, buttons, margin=10))
        await shown(dialog)
