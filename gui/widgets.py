"""Small widgets that show text from a store as text, whatever it looks like."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRect, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QToolButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ..model.text import one_line, tooltip
from ..model.vocabulary import printable, shortened
from . import theme


class PlainLabel(QLabel):
    def __init__(self, text: str = "", wrap: bool = False, size: float = 1.0, bold: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        font = self.font()
        font.setPointSizeF(font.pointSizeF() * size)
        font.setBold(bold)
        self.setFont(font)
        self.setText(text)

    def setText(self, text: str) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        super().setText(printable(shortened(text, 5000), keep="\n" * self.wordWrap()))


class ElidedLabel(PlainLabel):
    """One line that never widens its window."""

    def __init__(self, text: str = "", size: float = 1.0, bold: bool = False) -> None:
        super().__init__(text, size=size, bold=bold)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def setText(self, text: str) -> None:
        super().setText(text)
        self.setToolTip(tooltip(text) if text else "")

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.drawText(self.rect(), self.alignment(), text)


class TickerLabel(ElidedLabel):
    """For text that changes with every frame. QLabel would have the whole window laid out anew each time."""

    def text(self) -> str:
        return self.accessibleName()

    def setText(self, text: str) -> None:
        self.setAccessibleName(one_line(text, 5000))
        self.setToolTip(tooltip(text) if text else "")
        self.update()


class Notice(PlainLabel):
    """A message in place, hidden while there is none."""

    def __init__(self) -> None:
        super().__init__(wrap=True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.hide()

    def say(self, text: str, is_error: bool = True) -> None:
        colour = theme.danger() if is_error else theme.ACCENT
        ground = theme.blend(0.12, colour).name()
        self.setStyleSheet(f"QLabel {{ background: {ground}; border-left: 3px solid {colour.name()}; padding: 5px }}")
        self.setText(text)
        self.setVisible(bool(text))


class Placeholder(PlainLabel):
    """What a view says when it has nothing to show."""

    def __init__(self, size: float = 1.1) -> None:
        super().__init__(wrap=True, size=size)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setMargin(24)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)


class Report(QPlainTextEdit):
    """Lines to read and copy, which scroll rather than grow."""

    def __init__(self, name: str) -> None:
        super().__init__(readOnly=True, placeholderText=name)
        self.setAccessibleName(name)

    def say(self, lines: Sequence[str], is_error: bool = False) -> None:
        self.setStyleSheet(f"QPlainTextEdit {{ color: {theme.danger().name()} }}" if is_error else "")
        self.setPlainText("\n".join(one_line(line, 2000) for line in lines[:2000]))


class TextTable(QTreeWidget):
    """A few rows of text to read."""

    def __init__(self, name: str, headings: Sequence[str], widest: int = 360, empty: str = "") -> None:
        super().__init__()
        self._widest, self.empty = widest, Placeholder(size=1.0)
        self.empty.setMargin(0)
        self.empty.setText(empty)
        self.empty.setVisible(bool(empty))
        self.viewport().setLayout(column(self.empty))
        self.setAccessibleName(name)
        self.setHeaderLabels(list(headings))
        self.setRootIsDecorated(False)
        self.setAlternatingRowColors(True)
        self.setUniformRowHeights(True)

    def wrap_text(self) -> None:
        """Let rows grow, where long text would be cut short."""
        self.setWordWrap(True)
        self.setUniformRowHeights(False)
        self.setItemDelegate(_WrappingDelegate(self))
        self.header().sectionResized.connect(self.scheduleDelayedItemsLayout)

    def fill(self, rows: Sequence[Sequence[str]]) -> list[QTreeWidgetItem]:
        self.clear()
        items = [QTreeWidgetItem([one_line(text) for text in row]) for row in rows]
        for item, row in zip(items, rows, strict=True):
            for column, text in enumerate(row):
                item.setToolTip(column, tooltip(text) if text else "")
        self.addTopLevelItems(items)
        self.empty.setVisible(bool(self.empty.text()) and not items)
        for column in range(self.columnCount() - 1):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self._widest, self.columnWidth(column) + 14))
        return items


class _WrappingDelegate(QStyledItemDelegate):
    def __init__(self, table: QTreeWidget) -> None:
        super().__init__(table)
        self._header = table.header()

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        metrics, text = self._header.fontMetrics(), index.data() or ""
        room = QRect(0, 0, self._header.sectionSize(index.column()) - 8, 0)
        wrapped = metrics.boundingRect(room, Qt.TextFlag.TextWordWrap, text)
        return QSize(metrics.horizontalAdvance(text) + 8, max(wrapped.height(), metrics.height()) + 4)


def button(text: str, tip: str, action: Callable[[], object]) -> QPushButton:
    made = QPushButton(text)
    made.setToolTip(tip)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: action())
    return made


def tool_button(text: str, checkable: bool = False) -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setCheckable(checkable)
    return made


def described(widget: QWidget, name: str, tip: str) -> None:
    widget.setAccessibleName(one_line(name))
    widget.setToolTip(tooltip(tip))


def focus_inside(area: QWidget) -> None:
    """Give the keyboard to the area's list or table or, if it shows none, to its first control."""
    usable = [
        widget
        for widget in area.findChildren(QWidget)
        if widget.isVisibleTo(area) and widget.isEnabled() and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
    ]
    reason = Qt.FocusReason.MouseFocusReason  # otherwise Qt makes a list's first row current, yet not selected
    if usable:
        next((widget for widget in usable if isinstance(widget, QAbstractItemView)), usable[0]).setFocus(reason)


Part = QWidget | QLayout | None
"""None is a stretch."""


def row(*parts: Part, margin: int = 0) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin)


def column(*parts: Part, margin: int = 0, stretch: QWidget | None = None) -> QBoxLayout:
    layout = _filled(QVBoxLayout(), parts, margin)
    if stretch is not None:
        layout.setStretchFactor(stretch, 1)
    return layout


def _filled(layout: QBoxLayout, parts: Sequence[Part], margin: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout
