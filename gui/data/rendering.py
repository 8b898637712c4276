"""Frames into pixels. Each pixel looks up its own cell, so the cost is the same at every zoom and spacing."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter

from ...model.cells import State
from ...model.frame import COLOURS, Ruler, state_index
from ...model.viewer.colouring import Layer
from ...model.viewer.look import FIRST_LABEL
from .. import theme
from .colour_maps import ramp

_PATTERNED = (State.MASKED, State.MISSING, State.DAMAGED, State.FAILED)
_PATTERN_SIDE = 8


class Side(NamedTuple):
    """One side of a drawing: the places at its two ends, its length, and the indices that exist along it."""

    first: float
    last: float
    length: float
    ruler: Ruler
    span: range

    def pixel(self, index: float) -> float:
        return (self.ruler.place(index) - self.first) / (self.last - self.first) * self.length

    def visible(self) -> range:
        """Never empty: with nothing in view, the nearest index."""
        ends = sorted(np.floor(self.ruler.index(np.array([self.first, self.last])) + 0.5).tolist())
        low, high = (int(min(max(end, self.span[0]), self.span[-1])) for end in ends)
        return range(low, high + 1)

    def indices(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The index at each of so many pixels, and whether it exists."""
        places = self.first + (np.arange(count) + 0.5) * ((self.last - self.first) / count)
        low, high = self.ruler.edges(self.span)
        inside = (places >= low) & (places < high)
        if not inside.any() and min(self.first, self.last) < low < max(self.first, self.last):
            inside[np.abs(places - low).argmin()] = True  # thinner than a pixel, but there
        return self.ruler.index(places.clip(low, high)), inside


def covers(layers: Sequence[Layer], upright: Side, across: Side) -> bool:
    """Whether nothing beneath the picture would show."""
    if not layers:
        return True
    frame = layers[0].frame
    sides = zip(frame.cells.slicing.shown, (upright.visible(), across.visible()), strict=True)
    ends = (frame.cells_along(axis, np.array([span[0], span[-1]], float)) for axis, span in sides)
    return State.LOADING not in frame.states and all(found.min() >= 0 for found in ends)


def paint_layers(painter: QPainter, layers: Sequence[Layer], colours: np.ndarray, upright: Side, across: Side) -> None:
    """Channels add up. The painter's origin is the drawing's top left corner."""
    if not layers:
        return
    ratio, frame = painter.device().devicePixelRatioF(), layers[0].frame
    runs, lookups = [], []
    for axis, side in zip(frame.cells.slicing.shown, (upright, across), strict=True):
        indices, inside = side.indices(max(1, round(side.length * ratio)))
        cells = frame.cells_along(axis, indices)
        if not len(drawn := np.flatnonzero(inside & (cells >= 0))):
            return
        runs.append(slice(drawn[0], drawn[-1] + 1))
        lookups.append(cells[runs[-1]])
    (rows, columns), (height, width) = lookups, map(len, lookups)
    target = QRectF(runs[1].start / ratio, runs[0].start / ratio, width / ratio, height / ratio)
    painter.save()
    for position, layer in enumerate(layers):
        indices = layer.frame.colour_indices(layer.levels)
        # Picking columns is the slow step, so it is done on the fewer rows.
        shown = (
            indices.take(columns, 1).take(rows, 0) if len(indices) < height else indices.take(rows, 0).take(columns, 1)
        )
        for state in layer.frame.states.intersection(_PATTERNED):
            ink = _pattern(theme.state_look(state)[1].style(), round(ratio), -(-height // 256), -(-width // 256))
            shown += (shown == state_index(state)) & ink[:height, :width]
        table = _table(layer, colours)
        if labels := layer.frame.look.labels:
            shown = np.concatenate([table, labels.colours]).take(shown)
            image = QImage(shown.data, width, height, shown.strides[0], QImage.Format.Format_ARGB32)
        else:
            image = QImage(shown.data, width, height, shown.strides[0], QImage.Format.Format_Indexed8)
            image.setColorTable(table.tolist())
        if position:
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Plus)
        painter.drawImage(target, image)
    painter.restore()


def _table(layer: Layer, colours: np.ndarray) -> np.ndarray:
    """What is still loading stays transparent."""
    table = np.zeros(FIRST_LABEL, np.uint32)
    table[:COLOURS] = colours if layer.colour is None else ramp(layer.colour)
    for state in layer.frame.states.intersection(_PATTERNED):
        ground, pattern = theme.state_look(state)
        # A channel's gap must not hide the other channels.
        ground = ground if layer.colour is None else QColor("black")
        table[state_index(state) : state_index(state) + 2] = ground.rgba(), pattern.color().rgba()
    return table


@lru_cache(12)
def _pattern(style: Qt.BrushStyle, scale: int, rows: int, columns: int) -> np.ndarray:
    """Where a brush puts ink, over so many blocks of 256 pixels."""
    swatch = QImage(_PATTERN_SIDE, _PATTERN_SIDE, QImage.Format.Format_RGB32)
    swatch.fill(0)
    with QPainter(swatch) as painter:
        painter.fillRect(swatch.rect(), QBrush(QColor("white"), style))
    ink = np.array([[swatch.pixelColor(x, y).red() > 0 for x in range(_PATTERN_SIDE)] for y in range(_PATTERN_SIDE)])
    down, along = (np.arange(256 * blocks) // max(1, scale) % _PATTERN_SIDE for blocks in (rows, columns))
    return ink.take(along, 1).take(down, 0)
