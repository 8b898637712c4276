"""Bytes and byte ranges by key, whatever holds them."""

from .base import Entry, Storage
from .local import DirectoryStorage, OpenFile
from .ranges import RangeFile
from .zip import ZipStorage

__all__ = ["DirectoryStorage", "Entry", "OpenFile", "RangeFile", "Storage", "ZipStorage"]
