"""The Data menu. The tab's own buttons share these actions."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMenu

from ...model.background import spawn
from ...model.recent import settings
from ...model.slicing import Mode
from ...model.viewer.look import CONTRAST_CUTS
from ...model.vocabulary import byte_size
from .colour_maps import COLOUR_MAPS

if TYPE_CHECKING:
    from .commands import Command
    from .tab import DataTab

Choice = TypeVar("Choice")
LABELS = "Labels"
_RATES = (2, 5, 10, 30, 60)
_CACHE_SIZES = tuple(2**power for power in range(27, 35))
_CACHE_KEY = "cache-bytes"


class DataActions:
    def __init__(self, tab: "DataTab", menu: QMenu) -> None:
        self._tab, self._model = tab, tab.model
        self._conditions: dict[QAction, Callable[[], object]] = {}
        self._colour_map = next(iter(COLOUR_MAPS))
        self._fill_showing(menu)
        self._fill_colours(menu)
        self._fill_moving(menu)
        self._fill_outputs(menu)
        tab.legend.fill_button.clicked.connect(self._asking(lambda do, on: do.stage_fill(on, tab.legend.outlier)))

    def refresh(self) -> None:
        is_active = self._tab.isVisible() and self._model.slicing is not None
        for action, condition in self._conditions.items():
            action.setEnabled(is_active and bool(condition()))
        colouring, slicing = self._model.colouring, self._model.slicing
        self.colour_maps[LABELS if colouring.look.labels else self._colour_map].setChecked(True)
        (self.fixed if self._model.channel in colouring.fixed else self.cuts[colouring.look.cut]).setChecked(True)
        self.log.setChecked(colouring.look.is_log)
        if slicing:
            self.modes[slicing.mode].setChecked(True)
            self.stored.setChecked(not slicing.decoded)

    def _fill_showing(self, menu: QMenu) -> None:
        model, tab = self._model, self._tab
        self.modes = self._choices(menu.addMenu("Show &As"), {mode: f"&{mode}" for mode in Mode}, model.set_mode)
        for mode, action in self.modes.items():
            self._conditions[action] = lambda mode=mode: model.slicing and mode in model.slicing.modes
        self.stored = self._switch(menu, "St&ored Values", lambda is_on: model.set_decoded(not is_on), False)
        self._conditions[self.stored] = lambda: model.slicing and model.slicing.array.meaning.changes_values
        self.profile = self._switch(menu, "&Profile Through the Selection", model.profile.show, False, "Ctrl+P")
        self.profile.setIconText("Profile")
        self.profile.setToolTip("Plot the series or profile through the cell that you click")
        self.grid = self._switch(menu, "Chunk &Grid", self._show_grid, True)
        self.grid.setIconText("Grid")
        self.grid.setToolTip("Draw chunk edges, and shard edges in bold")
        self.true_spacing = self._switch(menu, "True Spacing of &Uneven Coordinates", lambda _: tab.respace(), True)
        self.pyramid = self._switch(menu, "Pick the Pyramid &Level by Zoom", model.use_pyramid, True)
        self._conditions |= {
            self.profile: self._is_image,
            self.grid: lambda: self._is_image() and model.slicing and model.slicing.array.chunks,
            self.pyramid: lambda: self._is_image() and model.slicing and len(model.slicing.view.tiers) > 1,
        }

    def _fill_colours(self, menu: QMenu) -> None:
        colouring = self._model.colouring
        menu.addSeparator()
        names = {name: name for name in (*COLOUR_MAPS, LABELS)}
        self.colour_maps = self._choices(menu.addMenu("Colour &Map"), names, self._set_colour_map)
        self._conditions |= dict.fromkeys(
            self.colour_maps.values(), lambda: self._is_image() and not colouring.channels
        )
        self._conditions[self.colour_maps[LABELS]] = lambda: colouring.can_label
        self.contrast_menu = menu.addMenu("Co&ntrast")
        cuts = {cut: f"{cut:g}% to {100 - cut:g}%" if cut else "Smallest to Largest" for cut in CONTRAST_CUTS}
        self.cuts = self._choices(self.contrast_menu, cuts, colouring.set_cut)
        self.fixed = self._action(self.contrast_menu, "&Fixed Range…", self._asking(lambda do, on: do.fix_contrast(on)))
        self.fixed.setCheckable(True)
        self.fixed.setActionGroup(self.cuts[0].actionGroup())
        for action in (*self.cuts.values(), self.fixed):
            self._conditions[action] = lambda: self._is_image() and not colouring.look.labels
        self.contrast_menu.addSeparator()
        self.log = self._switch(self.contrast_menu, "&Log Scale", colouring.set_log, False, "Ctrl+Shift+L")
        self._conditions[self.log] = lambda: colouring.can_log
        self._action(
            menu,
            "C&hannel Colour…",
            self._asking(lambda do, on: do.colour_channel(on)),
            when=lambda: colouring.channels,
        )

    def _fill_moving(self, menu: QMenu) -> None:
        tab, bar = self._tab, self._tab.dimensions
        menu.addSeparator()
        self._action(
            menu, "Go &To…", self._asking(lambda do, on: do.go_to(on)), "Ctrl+G", lambda: self._model.workspace.element
        )
        self._action(menu, "&Fit the Picture", lambda: tab.plot and tab.plot.fit(), "Ctrl+0", lambda: tab.plot)
        for text, factor, keys in (("Zoom &In", 2, "Ctrl++; Ctrl+="), ("&Zoom Out", 0.5, "Ctrl+-")):
            self._action(menu, text, lambda factor=factor: tab.plot and tab.plot.zoom(factor), keys, lambda: tab.plot)
        playback = menu.addMenu("Play&back")
        self.play = self._action(playback, "&Play or Stop", bar.toggle_playing, "Ctrl+Space", lambda: bar.stepping)
        self._action(playback, "&Next Slice", lambda: bar.step(1), "Ctrl+.", lambda: bar.stepping)
        self._action(playback, "Pre&vious Slice", lambda: bar.step(-1), "Ctrl+,", lambda: bar.stepping)
        playback.addSeparator()
        self.rates = self._choices(playback, {rate: f"{rate} a Second" for rate in _RATES}, bar.set_rate)
        self.rates[10].setChecked(True)

    def _fill_outputs(self, menu: QMenu) -> None:
        tab, model = self._tab, self._model

        def is_numeric() -> object:
            return model.slicing and model.slicing.array.dtype.kind in "iuf"

        def has_numbers() -> object:
            return model.slicing and model.slicing.components

        menu.addSeparator()
        self._action(menu, "&Statistics…", self._asking(lambda do, on: do.show_statistics(on)), "Ctrl+I", has_numbers)
        self._action(
            menu,
            "Make the Selected &Value the Fill Value",
            self._asking(lambda do, on: do.stage_fill(on)),
            when=is_numeric,
        )
        menu.addSeparator()
        copy = self._action(menu, "&Copy", self._asking(lambda do, on: do.copy(on)), "Ctrl+C")
        # Elsewhere in the window, the key copies what has the focus.
        copy.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
        tab.addAction(copy)
        self._action(menu, "Copy the Values in Vie&w", self._asking(lambda do, on: do.copy_values(on)), "Ctrl+Shift+C")
        export = menu.addMenu("&Export")
        self._action(
            export, "&Picture as PNG…", self._asking(lambda do, on: do.export_picture(on)), when=lambda: tab.plot
        )
        for text, scope, suffix in (
            ("Values in View as &CSV…", "view", "csv"),
            ("Values in View as &NPY…", "view", "npy"),
            ("&Slice as CSV…", "slice", "csv"),
            ("Whole &Array as NPY…", "array", "npy"),
        ):
            self._action(export, text, self._asking(lambda do, on, how=(scope, suffix): do.export_values(on, *how)))
        menu.addSeparator()
        sizes = {size: byte_size(size).replace(".0", "") for size in _CACHE_SIZES}
        choices = self._choices(menu.addMenu("Memo&ry for Chunks"), sizes, self._resize_cache)
        cache, saved = model.workspace.cache, str(settings().value(_CACHE_KEY))
        cache.resize(next((size for size in sizes if str(size) == saved), cache.budget))
        for size, action in choices.items():
            action.setChecked(size == cache.budget)

    def _is_image(self) -> bool:
        return self._model.slicing is not None and self._model.slicing.mode == Mode.IMAGE

    def _show_grid(self, is_on: bool) -> None:
        self._tab.image.shows_grid = is_on
        self._tab.image.redraw()

    def _set_colour_map(self, name: str) -> None:
        if name != LABELS:
            self._colour_map = name
            self._tab.image.set_colour_map(name)
        self._model.colouring.set_labels(name == LABELS)
        self._tab.controls.show_colours()

    def _resize_cache(self, size: int) -> None:
        self._model.workspace.cache.resize(size)
        settings().setValue(_CACHE_KEY, size)

    def _asking(self, command: "Command") -> Callable[[], object]:
        def ask() -> None:
            from .commands import DataCommands

            spawn(DataCommands(self._tab).run(command))

        return ask

    def _action(
        self, menu: QMenu, text: str, run: Callable[[], object], keys: str = "", when: Callable[[], object] = lambda: 1
    ) -> QAction:
        action = menu.addAction(text)
        action.setShortcuts(QKeySequence.listFromString(keys) if keys else [])
        action.triggered.connect(lambda: run())
        self._conditions[action] = when
        return action

    def _switch(self, menu: QMenu, text: str, run: Callable[[bool], object], is_on: bool, keys: str = "") -> QAction:
        action = self._action(menu, text, lambda: run(action.isChecked()), keys)
        action.setCheckable(True)
        action.setChecked(is_on)
        return action

    def _choices(self, menu: QMenu, texts: dict[Choice, str], run: Callable[[Choice], object]) -> dict[Choice, QAction]:
        choices = {key: self._switch(menu, text, lambda _, key=key: run(key), False) for key, text in texts.items()}
        _group(menu, choices.values())
        return choices


def _group(menu: QMenu, actions: Iterable[QAction]) -> None:
    group = QActionGroup(menu)
    for action in actions:
        group.addAction(action)
