"""The Problems panel, the Check action and “Interpret as…”."""

from typing import TYPE_CHECKING

from .panel import ProblemsPanel

if TYPE_CHECKING:
    from ..main_window import MainWindow


def install(window: "MainWindow") -> None:
    panel, menus = ProblemsPanel(window), window.menus
    check = menus.document_action(
        menus.tools, "&Check", panel.check, "Ctrl+K", "Decode every chunk, and list what is wrong"
    )
    menus.document_action(menus.tools, "&Quick Check", panel.check_quickly, tip="Read the metadata and a few chunks")
    repair = menus.action(menus.tools, "&Repair the Selected Problem…", panel.repair_button.click)
    export = menus.action(menus.tools, "&Export Chunk List…", panel.export_button.click)

    def enable() -> None:
        repair.setEnabled(panel.repair_button.isEnabled())
        export.setEnabled(panel.export_button.isEnabled())

    menus.tools.aboutToShow.connect(enable)
    menus.document_action(menus.tools, "Sta&ge Certain Repairs", panel.stage_certain)
    menus.document_action(menus.tools, "&Interpret As…", panel.interpret, tip="Try other types, orders and codecs")
    menus.tools.addSeparator()
    menus.toolbar.addAction(check)
