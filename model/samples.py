from pathlib import Path

from PySide6.QtCore import QStandardPaths

from ..io.samples import SAMPLE_NOTES, write_sample
from .background import off_thread

__all__ = ["SAMPLE_NOTES", "sample_path"]


async def sample_path(name: str) -> Path:
    """A sample in the user's data folder, written on first use and theirs to edit from then on."""
    folder = Path(
        QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation), "chunkscope", "samples"
    )

    def ensure() -> Path:
        return folder / name if (folder / name).exists() else write_sample(name, folder)

    return await off_thread(ensure)
