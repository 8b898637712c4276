from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTabWidget, QWidget

from ..model.workspace import Workspace
from .widgets import ElidedLabel, Notice, column, row

TAB_ORDER = ("data", "layout", "dimensions", "encoding", "metadata")


class NodeArea(QWidget):
    """The current node's name and headline above its tabs. A tab is built when it is first wanted."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._makers: dict[str, Callable[[], QWidget]] = {}
        self._holders: dict[str, QWidget] = {}
        self._built: dict[str, QWidget] = {}
        self.title, self.headline, self.notice = ElidedLabel(size=1.2, bold=True), ElidedLabel(), Notice()
        self.tabs = QTabWidget()
        self.tabs.currentChanged.connect(self._build_current)
        self.storage = ElidedLabel()
        self.storage.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        layout = column(
            row(self.title, self.storage), self.headline, self.notice, self.tabs, margin=4, stretch=self.tabs
        )
        layout.setSpacing(3)
        self.setLayout(layout)
        for signal in (workspace.view_changed, workspace.size_known, workspace.state_changed):
            signal.connect(self._show_heading)

    @property
    def keys(self) -> list[str]:
        return [key for key in TAB_ORDER if key in self._makers]

    def add_tab(self, key: str, make: Callable[[], QWidget]) -> None:
        self._makers[key], self._holders[key] = make, QWidget()
        self.tabs.insertTab(self.keys.index(key), self._holders[key], key.capitalize())

    def tab(self, key: str) -> QWidget:
        if key not in self._built:
            self._built[key] = self._makers[key]()
            self._holders[key].setLayout(column(self._built[key]))
        return self._built[key]

    def show_tab(self, key: str) -> QWidget:
        self.tabs.setCurrentWidget(self._holders[key])
        self.tab(key).show()  # at once, so that it has caught up before the caller hands it anything
        return self.tab(key)

    def _build_current(self) -> None:
        if self._workspace.view:
            self.tab(self.keys[self.tabs.currentIndex()])

    def _show_heading(self) -> None:
        view, document = self._workspace.view, self._workspace.document
        self.title.setText(view.title if view else document.name if document else "")
        self.storage.setText(view.storage if view else "")
        self.storage.setMaximumWidth(self.storage.sizeHint().width())  # the title has the rest
        ratio = self._workspace.ratio and f" · compressed {self._workspace.ratio}"
        remote = "Remote, read-only · " if document and document.is_remote else ""
        self.headline.setText(remote + view.headline + ratio if view else self._workspace.load_error or "Loading…")
        torn = "A save to this store was interrupted, so parts may be absent. File > Revert Last Save makes it whole."
        self.notice.say(torn if document and document.is_interrupted else "")
        self._build_current()
