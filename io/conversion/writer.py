"""What every format's writer is given, and the writer for zarr and N5."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .. import jsontext, paths
from ..engine.outlet import FolderOutlet
from ..engine.sink import Sink
from ..formats.dialect import Dialect, KeyedAttributes
from ..progress import Progress
from ..saving.files import copy_file
from ..saving.staging import require_space
from ..transfer.checkpoint import Checkpoint
from ..transfer.copy import Transfer
from .fitting import NewNode


@dataclass
class Writer:
    path: Path
    """The store in the making. An interrupted run may have left part of it there."""
    nodes: Sequence[NewNode]
    progress: Progress
    memory: int
    transfers: dict[str, Transfer] = field(default_factory=dict)

    def fill(self, node: NewNode, sink: Sink) -> None:
        assert node.feed
        folder = self.path.parent
        transfer = Transfer(node.feed, sink, self.memory, node.same_codecs)
        require_space(folder, transfer.scratch_bytes)
        transfer.run(folder, Checkpoint(folder / f"log-{len(self.transfers)}"), self.progress)
        self.transfers[node.record.path] = transfer

    def start_afresh(self) -> None:
        for path in (self.path, *self.path.parent.glob("log-*")):
            path.unlink(missing_ok=True)


def write_tree(writer: Writer, dialect: Dialect) -> None:
    documents = {}
    for node in writer.nodes:
        record = node.record
        (writer.path / record.path).mkdir(exist_ok=True)
        for name, read in node.other_files.items():
            copy_file(read, writer.path / record.path / name)
        documents[record.path] = dialect.compose(record, {})
        if isinstance(record.encoding, KeyedAttributes):
            writer.fill(node, record.encoding.sink(FolderOutlet(writer.path), record.path))

    files = {paths.join(path, name): document for path, own in documents.items() for name, document in own.items()}
    if dialect.factory.name == "n5":
        files[dialect.group_file] = {"n5": "4.0.0"} | files[dialect.group_file]
    elif any(node.follows_xarray and node.record.path for node in writer.nodes):  # xarray looks for it first
        files |= _consolidated(dialect, files)
    for key, document in files.items():
        (writer.path / key).write_bytes(jsontext.dump_like(document, None))


def _consolidated(dialect: Dialect, files: dict[str, dict]) -> dict[str, dict]:
    name = dialect.consolidated_file or ""
    if name not in files:
        return {name: {"metadata": dict(files), "zarr_consolidated_format": 1}}
    listing = {paths.parent(key): document for key, document in files.items() if key != name}
    inline = {"kind": "inline", "must_understand": False, "metadata": listing}
    return {name: files[name] | {"consolidated_metadata": inline}}
