"""The difference picture as a file."""

import shiboken6
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from ...model.comparing.planes import telling_planes
from ...model.comparing.session import Comparison
from ...model.vocabulary import Refusal
from .pictures import Triptych

_SIZE = 1500, 520


def write_png(image: QImage, file: str) -> None:
    if not (file.lower().endswith(".png") and image.save(file)):
        raise Refusal(f"Cannot write {file}. Name a file that ends in .png, in a folder that exists.")


def draw_difference(comparison: Comparison, file: str) -> None:
    """The array that differs most, with no window and no display."""
    planes = telling_planes(comparison)
    application = QApplication.instance() or QApplication(["chunkscope", "-platform", "offscreen"])
    triptych = Triptych()
    triptych.setContentsMargins(8, 8, 8, 8)
    triptych.resize(*_SIZE)
    triptych.grab()  # which lays it out, as the plots need before they can fit their contents
    triptych.show_planes(planes, (comparison.a.store.location.name, comparison.b.store.location.name))
    triptych.grab()
    application.processEvents()
    image = triptych.grab().toImage()
    shiboken6.delete(triptych)  # left until Python exits, it would outlive the application and crash
    write_png(image, file)
