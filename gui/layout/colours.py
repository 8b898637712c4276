"""One colour scale for sizes and positions: viridis, which rises evenly in lightness."""

from functools import cache

import numpy as np
from PySide6.QtGui import QColor


@cache
def _table() -> np.ndarray:
    from pyqtgraph import colormap

    viridis = colormap.get("viridis")
    assert viridis
    # The darkest part is left out, since it would vanish on a dark ground.
    red, green, blue = np.asarray(viridis.getLookupTable(0.15, 1.0, 256, alpha=False), np.uint32).T
    return 0xFF000000 | red << 16 | green << 8 | blue


def pixels(shades: np.ndarray) -> np.ndarray:
    """ARGB for each shade from 0 to 1."""
    return _table()[(shades * 255).astype(np.uint8)]


def colour(shade: float) -> QColor:
    return QColor.fromRgba(int(_table()[int(shade * 255)]))
