import json
from typing import Any

from PySide6.QtCore import QObject, QSettings, Signal

from ..io.remote.url import Access, Location, Url, is_url

_KEY, _ACCESS_KEY = "recent", "recent-access"
# Neither secrets, nor choices that should be made anew each time.
_REMEMBERED = ("endpoint", "region", "profile", "account", "anonymous")
_LIMIT = 10


def settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "chunkscope", "chunkscope")


class RecentStores(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        stored = settings().value(_KEY, [], list)
        self.locations: list[str] = [str(item) for item in stored] if isinstance(stored, list) else []
        self._access: dict[str, dict[str, Any]] = json.loads(str(settings().value(_ACCESS_KEY, "{}")))

    def add(self, location: Location) -> None:
        text = str(location)
        if isinstance(location, Url):
            self._access[text] = {k: value for k, value in location.access.settings.items() if k in _REMEMBERED}
        self._set([text, *(other for other in self.locations if other != text)][:_LIMIT])

    def recall(self, location: str | Location) -> str | Location:
        """A URL's text gets the endpoint and such that it last opened with."""
        is_text = isinstance(location, str) and is_url(location)
        return Url.parse(str(location), Access(**self._access.get(str(location), {}))) if is_text else location

    def clear(self) -> None:
        self._set([])

    def _set(self, locations: list[str]) -> None:
        self.locations = locations
        self._access = {text: chosen for text, chosen in self._access.items() if chosen and text in locations}
        settings().setValue(_KEY, locations)
        settings().setValue(_ACCESS_KEY, json.dumps(self._access))
        self.changed.emit()
