"""Dialogs to await. `exec` is never used: it would stop every other task."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox, QWidget

from ..model.vocabulary import Cancelled, ChunkscopeError, explain, printable

Result = TypeVar("Result")
Role = QMessageBox.ButtonRole


async def shown(dialog: QDialog) -> bool:
    """Whether the dialog was accepted. It stays usable until control returns to the event loop."""
    finished: asyncio.Future[int] = asyncio.get_running_loop().create_future()
    dialog.finished.connect(lambda result: finished.done() or finished.set_result(result))
    dialog.open()
    result = await finished
    dialog.deleteLater()
    return result == QDialog.DialogCode.Accepted


def message_box(parent: QWidget | None, icon: QMessageBox.Icon, title: str, text: str) -> QMessageBox:
    box = QMessageBox(icon, title, printable(text, keep="\n"), parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


async def ask(parent: QWidget, title: str, text: str, choices: dict[str, Role]) -> str | None:
    """The choice that was clicked, or None for Cancel."""
    box = message_box(parent, QMessageBox.Icon.Question, title, text)
    buttons = {box.addButton(choice, role): choice for choice, role in choices.items()}
    cancel = box.addButton(QMessageBox.StandardButton.Cancel)
    box.setDefaultButton(next((b for b, choice in buttons.items() if choices[choice] == Role.AcceptRole), cancel))
    await shown(box)
    return next((choice for candidate, choice in buttons.items() if candidate is box.clickedButton()), None)


async def complain(parent: QWidget, title: str, text: str) -> None:
    await shown(message_box(parent, QMessageBox.Icon.Warning, title, text))


async def reporting(parent: QWidget, title: str, work: Awaitable[Result]) -> Result | None:
    """The work's result, or None after telling the user why it failed."""
    try:
        return await work
    except Cancelled:
        return None
    except (ChunkscopeError, OSError, MemoryError) as error:
        await complain(parent, title, explain(error))
        return None


async def choose_paths(parent: QWidget, title: str, prepare: Callable[[QFileDialog], object]) -> list[str]:
    dialog = QFileDialog(parent, title)
    prepare(dialog)
    return dialog.selectedFiles() if await shown(dialog) else []


async def choose_new_path(parent: QWidget, title: str, suggestion: str) -> str | None:
    def prepare(dialog: QFileDialog) -> None:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setOption(QFileDialog.Option.DontConfirmOverwrite)  # nothing is ever overwritten
        dialog.selectFile(suggestion)

    return next(iter(await choose_paths(parent, title, prepare)), None)
