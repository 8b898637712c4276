"""Made-up data that looks like the real thing. Seeded, so a sample is the same everywhere."""

import numpy as np


def smooth_noise(shape: tuple[int, ...], size: float, seed: int) -> np.ndarray:
    """Blobs about `size` elements across, with unit spread. It wraps around at the edges."""
    noise = np.fft.fftn(np.random.default_rng(seed).normal(size=shape))
    frequencies = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij", sparse=True)
    field = np.fft.ifftn(noise / (1 + sum((f * size) ** 2 for f in frequencies)) ** 1.6).real
    return (field - field.mean()) / field.std()


def relief(shape: tuple[int, int]) -> np.ndarray:
    """Height above an imaginary planet's sea."""
    return smooth_noise(shape, shape[1] / 3, seed=11) - 0.45


def cells(shape: tuple[int, int, int], count: int, seed: int) -> np.ndarray:
    """Labels of round nuclei, gathered toward one corner so that some chunks stay empty."""
    random, labels = np.random.default_rng(seed), np.zeros(shape, "uint16")
    z, y, x = np.ogrid[: shape[0], : shape[1], : shape[2]]
    for label in range(1, count + 1):
        centre = random.uniform((0.3, 0.06, 0.06), (0.7, 0.68, 0.92)) * shape
        radius = random.uniform(9, 16)
        inside = ((z - centre[0]) * 2) ** 2 + (y - centre[1]) ** 2 + ((x - centre[2]) / 1.2) ** 2 < radius**2
        labels[inside & (labels == 0)] = label
    return labels


def halved(values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return values[tuple(slice(None, None, 2 if axis in axes else 1) for axis in range(values.ndim))]
