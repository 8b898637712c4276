"""Colours, patterns and icons that read well in a light or a dark palette, and without colour vision."""

from functools import cache

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

from ..model.cells import State
from ..resources import FOLDER

ACCENT = QColor("#2f8fbf")
SELECTION = QColor("#ff2d95")


@cache
def icon(name: str) -> QIcon:
    return QIcon(str(FOLDER / "icons" / f"{name}.svg"))


def background() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Base)


def foreground() -> QColor:
    return QApplication.palette().color(QPalette.ColorRole.Text)


def is_dark() -> bool:
    return background().lightness() < 128


def blend(amount: float, colour: QColor | None = None) -> QColor:
    """Part of the way from the background to a colour, or to the text colour."""
    start, end = background(), colour or foreground()
    channels = ((start.red(), end.red()), (start.green(), end.green()), (start.blue(), end.blue()))
    red, green, blue = (round(a + (b - a) * amount) for a, b in channels)
    return QColor(red, green, blue)


def danger() -> QColor:
    return QColor("#ff8a5c" if is_dark() else "#b8360a")


def state_look(state: State) -> tuple[QColor, QBrush]:
    """A ground, and the pattern over it. The patterns differ, so colour is never the only sign."""
    if state == State.DAMAGED:
        return blend(0.25, danger()), QBrush(danger(), Qt.BrushStyle.DiagCrossPattern)
    if state == State.FAILED:
        return background(), QBrush(danger(), Qt.BrushStyle.VerPattern)
    if state == State.MISSING:
        return background(), QBrush(blend(0.5), Qt.BrushStyle.BDiagPattern)
    return blend(0.2), QBrush(blend(0.45), Qt.BrushStyle.Dense7Pattern)
