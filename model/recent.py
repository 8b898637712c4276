from PySide6.QtCore import QObject, QSettings, Signal

_KEY = "recent"
_LIMIT = 10


def settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "chunkscope", "chunkscope")


class RecentStores(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        stored = settings().value(_KEY, [], list)
        self.locations: list[str] = [str(item) for item in stored] if isinstance(stored, list) else []

    def add(self, location: str) -> None:
        self._set([location, *(other for other in self.locations if other != location)][:_LIMIT])

    def clear(self) -> None:
        self._set([])

    def _set(self, locations: list[str]) -> None:
        self.locations = locations
        settings().setValue(_KEY, locations)
        self.changed.emit()
