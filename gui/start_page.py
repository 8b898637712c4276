from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCommandLinkButton, QGridLayout, QLabel, QListWidget, QSizePolicy, QWidget

from ..model.recent import RecentStores
from ..model.samples import SAMPLE_NOTES
from ..model.text import one_line
from . import theme
from .widgets import PlainLabel, button, column, row


class StartPage(QWidget):
    def __init__(
        self,
        recent: RecentStores,
        open_actions: list[QAction],
        open_path: Callable[[str], object],
        open_sample: Callable[[str], object],
    ) -> None:
        super().__init__()
        self._recent = recent
        logo = QLabel()
        logo.setPixmap(theme.icon("chunkscope").pixmap(64, 64))
        title = column(PlainLabel("Chunkscope", size=2, bold=True), PlainLabel("Browse and edit N5, zarr and netCDF"))
        opening = [button(action.iconText() + "…", action.toolTip(), action.trigger) for action in open_actions]

        self.samples: dict[str, QCommandLinkButton] = {}
        grid = QGridLayout()
        for at, (name, note) in enumerate(SAMPLE_NOTES.items()):
            self.samples[name] = sample = QCommandLinkButton(name, note)
            sample.setIcon(theme.icon("array"))
            sample.clicked.connect(lambda _=False, name=name: open_sample(name))
            grid.addWidget(sample, at // 2, at % 2)

        self._recent_heading, self.recent_list = PlainLabel("Recent", bold=True), QListWidget()
        self.recent_list.setAccessibleName("Recent stores")
        self.recent_list.setMaximumHeight(130)
        self.recent_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for signal in (self.recent_list.itemClicked, self.recent_list.itemActivated):
            signal.connect(lambda item: open_path(recent.locations[self.recent_list.row(item)]))

        self.body = column(
            row(logo, title, None),
            row(*opening, PlainLabel("or drop a file or folder here"), None),
            PlainLabel("Samples", bold=True),
            grid,
            self._recent_heading,
            self.recent_list,
        )
        self.body.setSpacing(12)
        middle = QWidget()
        middle.setLayout(self.body)
        middle.setFixedWidth(760)
        # Hidden behind a store, the page must not hold the middle of the window open.
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(row(None, column(None, middle, None), None, margin=12))
        recent.changed.connect(self._show_recent)
        self._show_recent()

    def _show_recent(self) -> None:
        self.recent_list.clear()
        self.recent_list.addItems([one_line(location) for location in self._recent.locations])
        for widget in (self._recent_heading, self.recent_list):
            widget.setVisible(bool(self._recent.locations))
