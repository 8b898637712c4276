"""Metadata files that are damaged, missing or doubled."""

from collections.abc import Iterator

from ... import jsontext, paths
from ...changes.files import WriteDocuments
from ...errors import BadMetadata
from ...formats.dialect import Dialect
from ...formats.tree import Folder
from ...nodes import Group, Node
from ...record import Record
from ...saving.files import is_chunk_name
from ..finding import Severity
from ..json_mending import mendings
from ..listings import consolidated_copy
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject, as_title

_EMPTY_GROUPS = {"zarr2": {"zarr_format": 2}, "zarr3": {"zarr_format": 3, "node_type": "group", "attributes": {}}}


def _writing(
    subject: Subject, name: str, summary: str, files: dict[str, bytes | None], proof: Proof = Proof.NONE
) -> Offer:
    return Offer(name, summary, [WriteDocuments(subject.path, as_title(summary), files)], proof)


@rule("damaged-json", Stage.FILES, Severity.ERROR, "every reader", blocks=True)
def damaged_json(subject: Subject) -> Iterator[Fault]:
    """A metadata file is not a JSON object: text follows its end, it is cut short or empty, or it has comments,
    Python's spellings or another text encoding. Mending is certain where the file can mean only one thing. A cut file
    can be restored from consolidated metadata, and any can be edited as text in the Metadata tab.
    """
    for file, data in subject.documents.items() if subject.record.problem else ():
        try:
            jsontext.load_object(data, file)
        except BadMetadata as error:
            if isinstance(error.__cause__, jsontext.PastLimit):  # it may well be sound, so nothing is offered
                yield Fault(f"{error}.", topic=file)
                continue
            is_array = file == ".zarray" or b'"shape"' in data or b'"dimensions"' in data
            sure = Proof.CHUNKS if is_array and file != ".zattrs" else Proof.METADATA
            offers = [
                _writing(subject, m.name, m.summary, {file: m.data}, sure if m.loses_nothing else Proof.NONE)
                for m in mendings(data)
            ]
            if file == ".zgroup" and not offers:
                fresh = jsontext.dump_like(_EMPTY_GROUPS["zarr2"], None)
                offers.append(_writing(subject, "write", "Write .zgroup anew; it never says more", {file: fresh}, sure))
            elif (copy := consolidated_copy(subject).get(file)) is not None:
                summary = f"Restore {file} from the consolidated metadata"
                offers.append(_writing(subject, "restore", summary, {file: jsontext.dump_like(copy, None)}))
            elif not data.strip(b"\0 \r\n\t") and not any(map(is_chunk_name, _names_in(subject))):
                empty = jsontext.dump_like(_EMPTY_GROUPS["zarr3"] if file == "zarr.json" else {}, None)
                offers.append(_writing(subject, "empty", f"Write {file} with no attributes", {file: empty}))
            elif file == ".zattrs" and not offers:
                offers.append(_writing(subject, "empty", "Write .zattrs with no attributes", {file: b"{}"}))
            offers.sort(key=lambda offer: (offer.proof == Proof.NONE, offer.name != "restore"))
            cause = f"{file} is empty" if not data.strip() else error
            yield Fault(f"{cause}. It can be edited as text in the Metadata tab.", offers, topic=file)


def _names_in(subject: Subject) -> list[str]:
    assert subject.folder
    storage = subject.folder.storage
    return [entry.name for entry in storage.entries(subject.path) or ()] if storage.can_list else []


@rule("missing-array-file", Stage.FILES, Severity.ERROR, "every reader", blocks=True)
def missing_array_file(subject: Subject) -> Iterator[Fault]:
    """A folder holds chunk files but not the metadata that makes it an array. Consolidated metadata may still have
    a copy to restore.
    """
    if not (subject.folder and isinstance(subject.node, Group)) or subject.dialect.group_file in subject.documents:
        return
    if (
        subject.path
        and is_chunk_name(subject.node.name)
        and not subject.store[paths.parent(subject.path)].record.documents
    ):
        return  # a folder of chunks, which the folder above answers for
    if not any(map(is_chunk_name, _names_in(subject))) or _holds_nodes(subject.node) or not subject.chunk_keys():
        return
    copy, file = consolidated_copy(subject), subject.dialect.array_file
    files: dict[str, bytes | None] = {
        name: jsontext.dump_like(entry, None) for name, entry in copy.items() if name not in subject.documents
    }
    offers = [_writing(subject, "restore", f"Restore {file} from the consolidated metadata", files)] * (file in copy)
    message = f"The folder holds chunk files such as {subject.chunk_keys()[0]}, but no {file} says how to read them."
    yield Fault(message + ("" if offers else " Restore it from a copy."), offers)


def _holds_nodes(node: Node) -> bool:
    return any(child.record.documents or _holds_nodes(child) for child in node.children())


@rule("missing-group-file", Stage.STRUCTURE, Severity.ERROR, "zarr-python, xarray")
def missing_group_file(subject: Subject) -> Iterator[Fault]:
    """A zarr folder has arrays or groups in it but no `.zgroup` or `zarr.json`, so readers do not look inside. It
    may be a plain folder of stores, so the user decides.
    """
    if subject.format not in _EMPTY_GROUPS or not isinstance(subject.node, Group):
        return
    file = subject.dialect.group_file
    if file not in subject.documents and _holds_nodes(subject.node):
        document = consolidated_copy(subject).get(file, _EMPTY_GROUPS[subject.format])
        offer = _writing(subject, "write", f"Write a {file}", {file: jsontext.dump_like(document, None)})
        yield Fault(f"The folder has zarr nodes in it but no {file}, so it is not taken for a group.", [offer])


@rule("two-zarr-versions", Stage.FILES, Severity.WARNING, "zarr-python and xarray take v3; older readers take v2")
def two_zarr_versions(subject: Subject) -> Iterator[Fault]:
    """A node has both v2 and v3 metadata. Where they agree, as after a migration, this is a note. Where they
    disagree, or a v3 group hides v2 nodes, readers see different data, and either version can be moved aside.
    """
    folder = subject.folder
    if folder is None or subject.format == "n5" or not subject.documents or len(folder.backend.dialects) < 2:
        return
    dialect = next(other for other in folder.backend.dialects if other is not subject.dialect)
    documents = {name: data for name in dialect.node_files if (data := folder.read(subject.path, name)) is not None}
    if documents.keys().isdisjoint((dialect.array_file, dialect.group_file)):
        strangers = [
            c.name for c in subject.node.children() if c.record.documents and not _has(folder, c, subject.dialect)
        ]
        if strangers:
            yield Fault(
                f"This {subject.node.factory.title} group holds {dialect.factory.title} nodes, which its readers do "
                f"not list: {', '.join(strangers[:5])}. Convert them, or open them by their own paths."
            )
        return
    rival = folder.parsed(subject.path, dialect, documents)
    v3, v2 = (subject.record, rival) if subject.format == "zarr3" else (rival, subject.record)
    v3_dialect = subject.dialect if subject.format == "zarr3" else dialect
    hidden = [c.name for c in subject.node.children() if c.record.documents and not _has(folder, c, v3_dialect)]
    conflict = f"zarr.json hides the v2 nodes {', '.join(hidden[:5])}" if hidden else _disagreement(v3, v2)
    v2_files = [*v2.documents, *([".zmetadata"] if folder.read(subject.path, ".zmetadata") else [])]
    offers = [
        _writing(subject, "keep-v2", "Move zarr.json aside and keep zarr v2", {**v2.documents, "zarr.json": None}),
        _writing(
            subject, "keep-v3", "Move the v2 files aside and keep zarr v3", {**v3.documents, **dict.fromkeys(v2_files)}
        ),
    ]
    message = f"It has both zarr.json and {', '.join(v2.documents)}"
    if conflict:
        yield Fault(f"{message}, and {conflict}.", offers[: 1 if hidden else 2])
    else:
        yield Fault(f"{message}. They agree, but an edit to one will not reach the other.", offers, Severity.NOTE)


def _has(folder: Folder, node: Node, dialect: Dialect) -> bool:
    own = node.record.folder or folder
    return any(own.read(node.path, name) is not None for name in (dialect.array_file, dialect.group_file))


def _disagreement(v3: Record, v2: Record) -> str | None:
    if v3.problem or v2.problem:
        return f"the {'v3' if v3.problem else 'v2'} metadata cannot be used ({v3.problem or v2.problem})"
    if v3.encoding is None or v2.encoding is None:
        return None if v3.encoding is v2.encoding else "one describes an array and the other a group"
    one, other = v3.encoding.spec, v2.encoding.spec
    differing = [name for name in ("shape", "dtype", "chunks", "order") if getattr(one, name) != getattr(other, name)]
    if [codec.name for codec in one.codecs] != [codec.name for codec in other.codecs]:
        differing.append("codecs")
    return f"they disagree on its {' and '.join(differing)}" if differing else None
