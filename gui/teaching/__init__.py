"""The playground and the lessons. Nothing of them is loaded until one is asked for."""

from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QMenu, QPushButton

from ..widgets import PlainLabel, button, row

if TYPE_CHECKING:
    from ..main_window import MainWindow
    from .guide import Guide


def install(window: "MainWindow") -> None:
    menus, tip = window.menus, "Change a small array's format and layout, and watch its files and bytes"

    @cache
    def guide() -> "Guide":
        from .guide import Guide

        return Guide(window)

    def list_lessons() -> None:
        from ...model.teaching.lessons import lessons

        for lesson in lessons() if listing.isEmpty() else ():
            menus.action(listing, lesson.title, lambda lesson=lesson: guide().start(lesson), tip=lesson.summary)

    listing = QMenu("&Lessons", window)
    listing.setObjectName("lessons")
    listing.setToolTipsVisible(True)
    listing.aboutToShow.connect(list_lessons)
    playground = menus.action(menus.tools, "&Playground", lambda: guide().show_playground(), tip=tip)
    menus.help.insertMenu(menus.help.actions()[0], listing)
    chooser = QPushButton("Lessons")
    chooser.setToolTip("Short guided tours of chunks, order, shards and codecs")
    chooser.setMenu(listing)
    learn = row(PlainLabel("Learn", bold=True), chooser, button("Playground", tip, playground.trigger), None)
    window.start_page.body.insertLayout(2, learn)
