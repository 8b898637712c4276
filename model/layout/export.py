from pathlib import Path

from ..background import off_thread


async def write_picture(path: str, data: bytes) -> None:
    await off_thread(Path(path).write_bytes, data)
