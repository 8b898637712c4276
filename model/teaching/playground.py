from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from ...io.formats.registry import FACTORIES
from ..background import Latest, off_thread
from .specimen import Focus, Settings, Specimen

FORMAT_TITLES = {name: factory.title for name, factory in FACTORIES.items()}


class Playground(QObject):
    settings_changed = Signal()
    rebuilt = Signal()
    """There is a new specimen, or an `error` that says why not."""
    focus_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.settings, self.error = Settings(), ""
        self.specimen: Specimen | None = None
        self.focus: Focus | None = None
        self._element: tuple[int, ...] = ()
        self._builder = Latest()

    def change(self, element: tuple[int, ...] | None = None, **settings: str) -> None:
        self.settings = wanted = replace(self.settings, **settings)
        self._element = element or self._element
        self.settings_changed.emit()
        self._builder.request(lambda _: Specimen(wanted), self._show, self._refuse)

    def point_at(self, focus: Focus) -> None:
        if focus != self.focus:
            self.focus, self._element = focus, focus.element or self._element
            self.focus_changed.emit()

    async def save(self, destination: str) -> Path:
        """Write what is on show."""
        assert self.specimen
        path = Path(destination)
        await off_thread(self.specimen.settings.recipe().write, path)
        return path

    def _show(self, specimen: Specimen) -> None:
        shape = specimen.values.shape
        fits = len(self._element) == len(shape) and all(
            at < size for at, size in zip(self._element, shape, strict=True)
        )
        self.specimen, self.error = specimen, ""
        self.focus = specimen.at_element(self._element if fits else (0,) * len(shape))
        self.rebuilt.emit()
        self.focus_changed.emit()

    def _refuse(self, why: str) -> None:
        self.error = why
        self.rebuilt.emit()
