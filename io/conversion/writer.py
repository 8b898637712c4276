"""What every format's writer is given, and the writer for zarr and N5."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .. import jsontext, paths
from ..engine.outlet import FolderOutlet, Outlet
from ..engine.sink import Sink
from ..engine.work import HERE, Runner
from ..errors import ClusterFailed, Interrupted, Refusal, shown_path
from ..formats.dialect import Dialect, KeyedAttributes
from ..progress import Progress
from ..remote.errors import RemoteFailure
from ..saving.files import copy_file
from ..saving.staging import require_space
from ..transfer.checkpoint import LOG_PREFIX, Checkpoint
from ..transfer.copy import Transfer
from .fitting import NewNode


@dataclass
class Writer:
    path: Path
    """The store in the making. An interrupted run may have left part of it there."""
    nodes: Sequence[NewNode]
    progress: Progress
    memory: int
    runner: Runner = HERE
    transfers: dict[str, Transfer] = field(default_factory=dict)

    def fill(self, node: NewNode, sink: Sink, temporary: Outlet | None = None) -> None:
        """Scratch files go to `temporary`, or else beside the store."""
        assert node.feed
        folder = self.path.parent
        transfer = Transfer(node.feed, sink, self.memory, node.same_codecs)
        if temporary is None or isinstance(temporary, FolderOutlet):
            require_space(folder, transfer.scratch_bytes)
        checkpoint = Checkpoint(folder / f"{LOG_PREFIX}{len(self.transfers)}")
        transfer.run(temporary or folder, checkpoint, self.progress, self.runner)
        self.transfers[node.record.path] = transfer

    def fill_tree(self, outlet: Outlet, temporary: Outlet | None = None) -> None:
        for node in self.nodes:
            if isinstance(encoding := node.record.encoding, KeyedAttributes):
                self.fill(node, encoding.sink(outlet, node.record.path), temporary)

    def start_afresh(self) -> None:
        for path in (self.path, *self._logs()):
            path.unlink(missing_ok=True)

    @contextmanager
    def keeping_work(self) -> Iterator[None]:
        """A cluster or a server that fails takes nothing away from the blocks that are finished."""
        try:
            yield
        except (ClusterFailed, RemoteFailure) as failure:
            if any(log.stat().st_size for log in self._logs()):
                raise Interrupted(f"{failure} The same conversion will go on where it stopped.") from failure
            raise

    def _logs(self) -> list[Path]:
        return list(self.path.parent.glob(f"{LOG_PREFIX}*"))


def make_folders(folder: Path, nodes: Sequence[NewNode]) -> None:
    made: dict[tuple[int, int], str] = {}
    for path in (node.record.path for node in nodes):
        (folder / path).mkdir(exist_ok=True)
        status = (folder / path).stat()
        if status.st_ino and (other := made.setdefault((status.st_dev, status.st_ino), path)) != path:
            raise Refusal(
                f"{shown_path(other)} and {shown_path(path)} would share a folder on this file system, which ignores "
                "case. Convert to netCDF, or onto another disk."
            )


def write_documents(folder: Path, nodes: Sequence[NewNode], dialect: Dialect) -> None:
    """The files of a zarr or N5 store that are no chunks."""
    for node in nodes:
        for name, read in node.other_files.items():
            copy_file(read, folder / node.record.path / name)
    for key, document in documents_of(nodes, dialect).items():
        (folder / key).write_bytes(jsontext.dump_like(document, None))


def documents_of(nodes: Sequence[NewNode], dialect: Dialect) -> dict[str, dict]:
    files = {
        paths.join(node.record.path, name): document
        for node in nodes
        for name, document in dialect.compose(node.record, {}).items()
    }
    if dialect.factory.name == "n5":
        files[dialect.group_file] = {"n5": "4.0.0"} | files[dialect.group_file]
    elif any(node.follows_xarray and node.record.path for node in nodes):  # xarray looks for it first
        files |= _consolidated(dialect, files)
    return files


def _consolidated(dialect: Dialect, files: dict[str, dict]) -> dict[str, dict]:
    name = dialect.consolidated_file or ""
    if name not in files:
        return {name: {"metadata": dict(files), "zarr_consolidated_format": 1}}
    listing = {paths.parent(key): document for key, document in files.items() if key != name}
    inline = {"kind": "inline", "must_understand": False, "metadata": listing}
    return {name: files[name] | {"consolidated_metadata": inline}}
