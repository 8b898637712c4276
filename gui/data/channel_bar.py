from PySide6.QtGui import QColor, QIcon, QPixmap
from PySide6.QtWidgets import QCheckBox, QGridLayout, QWidget

from ...model.data_model import DataModel
from ...model.text import one_line
from ..widgets import described

_PER_ROW = 4


class ChannelBar(QWidget):
    """A switch for each channel of a composite. The histogram is of the one in bold."""

    def __init__(self, model: DataModel) -> None:
        super().__init__()
        self._model, self._shown = model, None
        self.switches: list[QCheckBox] = []
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(_PER_ROW, 1)

    def refresh(self) -> None:
        channels, current = self._model.colouring.channels, self._model.channel
        if (channels, current) == self._shown:
            return
        self._shown = list(channels), current
        self.setVisible(bool(channels))
        while len(self.switches) < len(channels):
            switch, at = QCheckBox(), len(self.switches)
            switch.clicked.connect(lambda is_on, at=at: self._switched(at, is_on))
            self._grid.addWidget(switch, *divmod(at, _PER_ROW))
            self.switches.append(switch)
        for at, switch in enumerate(self.switches):
            switch.setVisible(at < len(channels))
        for at, (switch, channel) in enumerate(zip(self.switches, channels, strict=False)):
            swatch, font = QPixmap(12, 12), switch.font()
            swatch.fill(QColor(channel.colour or 0))
            font.setBold(at == current)
            switch.setIcon(QIcon(swatch))
            switch.setFont(font)
            switch.setText(one_line(channel.name, 16).replace("&", "&&"))
            switch.setChecked(channel.is_active)
            tip = f"Show or hide {channel.name}. The channels' slider picks the one whose contrast the histogram sets."
            described(switch, channel.name, tip)

    def _switched(self, channel: int, is_on: bool) -> None:
        self._model.colouring.edit_channel(channel, is_on)
        if is_on and self._model.slicing and self._model.slicing.channel is not None:
            self._model.move_to(self._model.slicing.channel, channel)
