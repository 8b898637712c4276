from functools import cache, lru_cache

import numpy as np

from ...model.frame import COLOURS

COLOUR_MAPS = {
    "Viridis": "viridis",
    "Grey": "CET-L1",
    "Magma": "magma",
    "Cividis": "cividis",
    "Blue–red": "CET-D1",
    "Turbo": "turbo",
    "Cyclic": "CET-C6",
}


@cache
def colour_map(name: str) -> np.ndarray:
    """As 0xAARRGGBB."""
    from .plotting import pg

    return _packed(pg.colormap.get(COLOUR_MAPS[name]).getLookupTable(nPts=COLOURS, alpha=False))


@lru_cache(64)
def ramp(colour: int) -> np.ndarray:
    """From black to a channel's colour."""
    return _packed(np.outer(np.linspace(0, 1, COLOURS), list(colour.to_bytes(3))).round())


def _packed(rgb: np.ndarray) -> np.ndarray:
    return rgb.astype(np.uint32) @ np.array([2**16, 2**8, 1], np.uint32) | np.uint32(0xFF000000)
