"""The user's choices of contrast, scale and channels."""

from dataclasses import replace
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from ...io.conventions.colours import ChannelHint, label_colours
from ...io.errors import Refusal
from ..frame import Frame, Levels
from ..slicing import Mode, Slicing
from .loader import Loaded
from .look import LabelPalette, Look, channels_of, typed_levels


class Layer(NamedTuple):
    frame: Frame
    levels: Levels
    colour: int | None = None
    """A channel's own, as 0xRRGGBB. None takes the colour map."""


class Colouring(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.look = Look()
        self.channels: list[ChannelHint] = []
        self.fixed: dict[int, Levels] = {}
        """By channel. Any other's contrast follows its frame."""
        self._slicing: Slicing | None = None

    @property
    def can_label(self) -> bool:
        slicing = self._slicing
        return bool(slicing and slicing.mode == Mode.IMAGE and not self.channels and slicing.number_type.kind in "iu")

    @property
    def can_log(self) -> bool:
        slicing = self._slicing
        if slicing is None or slicing.mode == Mode.TABLE or self.look.labels:
            return False
        return slicing.number_type.kind in "iuf" and not (slicing.decoded and slicing.array.meaning.clock)

    def follow(self, slicing: Slicing | None, is_same_node: bool) -> None:
        old, self._slicing = self._slicing, slicing
        if not (is_same_node and old and slicing and old.channel == slicing.channel):
            self.channels = channels_of(slicing) if slicing else []
        self.fixed = {at: channel.window for at, channel in enumerate(self.channels) if channel.window}
        has_labels = bool(slicing and label_colours(slicing.array) is not None)
        keeps_choice = is_same_node and old and slicing and old.mode == slicing.mode
        was_log, self.look = (
            is_same_node and self.look.is_log,
            self._with_labels(self.look.labels is not None if keeps_choice else has_labels),
        )
        if was_log and self.can_log:
            self.look, self.fixed = replace(self.look, is_log=True), {}

    def set_labels(self, shows_labels: bool) -> None:
        if shows_labels != (self.look.labels is not None):
            self._set(self._with_labels(shows_labels))

    def set_log(self, is_log: bool) -> None:
        self._set(replace(self.look, is_log=is_log and self.can_log))

    def set_cut(self, cut: float) -> None:
        self._set(replace(self.look, cut=cut))

    def fix(self, channel: int, levels: Levels) -> None:
        self.fixed[channel] = levels
        self.changed.emit()

    def fix_typed(self, channel: int, text: str) -> None:
        if (levels := typed_levels(text, self.look.is_log)) is None:
            above = ", both above 0" * self.look.is_log
            raise Refusal(f"{text!r} is no range. Give a smaller and a larger number{above}, such as 0.5 to 300.")
        self.fix(channel, levels)

    def edit_channel(self, channel: int, is_active: bool | None = None, colour: int | None = None) -> None:
        old = self.channels[channel]
        is_active = old.is_active if is_active is None else is_active
        self.channels[channel] = replace(old, is_active=is_active, colour=old.colour if colour is None else colour)
        self.changed.emit()

    def wanted(self, current: int) -> tuple[int, ...]:
        return tuple(at for at, channel in enumerate(self.channels) if channel.is_active or at == current) or (0,)

    def levels(self, channel: int, measured: Loaded) -> Levels:
        is_current = measured.look.is_log == self.look.is_log
        return (is_current and self.fixed.get(channel)) or measured.frames[channel].auto_levels

    def layers(self, loaded: Loaded, measured: Loaded) -> list[Layer]:
        """One picture's, at the contrast of another."""
        if not self.channels or loaded.patch.slicing.channel != (self._slicing and self._slicing.channel):
            at, frame = next(iter(loaded.frames.items()))
            return [Layer(frame, self.levels(at, measured))]
        return [
            Layer(frame, self.levels(at, measured), self.channels[at].colour)
            for at, frame in loaded.frames.items()
            if self.channels[at].is_active
        ]

    def _with_labels(self, shows_labels: bool) -> Look:
        slicing = self._slicing
        if not (shows_labels and self.can_label and slicing):
            return Look(self.look.cut)
        is_as_declared = slicing.number_type == slicing.array.meaning.view
        declared = (is_as_declared and label_colours(slicing.array)) or {}
        return Look(self.look.cut, labels=LabelPalette(declared, slicing.number_type))

    def _set(self, look: Look) -> None:
        self.look, self.fixed = look, {}
        self.changed.emit()
