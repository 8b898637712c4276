"""Consolidated metadata that no longer says what the files say."""

from collections.abc import Iterator

from ... import jsontext, paths
from ...changes import Change
from ...changes.files import EditDocument, WriteDocuments
from ...errors import BadMetadata, NodeNotFound
from ...formats.dialect import Dialect, Document
from ...formats.zarr3.dialect import CONSOLIDATED, FILE
from ...nodes import Array, Group
from ..finding import Severity
from ..listings import Listing, consolidated_document, listing_in, spelled, without_listing
from ..registry import Fault, Offer, Proof, Stage, rule
from ..subject import Subject

_TITLE = "rebuild the consolidated metadata"


@rule("stale-consolidated", Stage.LINKS, Severity.ERROR, "xarray and zarr.open_group, which trust it over the files")
def stale_consolidated(subject: Subject) -> Iterator[Fault]:
    """`.zmetadata`, or the `consolidated_metadata` in a group's `zarr.json`, is damaged or differs from the nodes'
    own files. Rebuilding it is certain unless it may hold the only good copy of some node's metadata.
    """
    if not (subject.folder and isinstance(subject.node, Group)):
        return
    try:
        document = consolidated_document(subject)
    except BadMetadata as error:
        yield Fault(f"{error}.", [_rebuilding(subject, {"zarr_consolidated_format": 1}, _actual(subject, {}), True)])
        return
    if document is None:
        return
    listed = listing_in(document)
    actual = _actual(subject, listed)
    differences = {}
    for path in sorted(listed.keys() | actual.keys()):
        staged = subject.store.changes_at(paths.join(subject.path, path))
        if path not in actual:
            differences[path] = "is listed but has no metadata of its own"
        elif path not in listed:
            differences[path] = "is not listed"
        elif not staged and (what := _difference(subject.dialect, listed[path], actual[path])):
            differences[path] = what  # with changes staged, the save refreshes its entry
    if differences:
        evidence = "; ".join(f"/{paths.join(subject.path, p)} {what}" for p, what in list(differences.items())[:4])
        more = f"; and {len(differences) - 4} more" if len(differences) > 4 else ""
        is_safe = not any(_may_be_only_copy(subject, path, listed, actual) for path in differences if path in listed)
        yield Fault(
            f"The consolidated metadata is out of date: {evidence}{more}.",
            [_rebuilding(subject, document, actual, is_safe)],
        )


def _actual(subject: Subject, listed: Listing) -> Listing:
    """A node whose own files are damaged keeps the copy that is listed."""
    actual: Listing = {}
    pending = [subject.node]
    for node in pending:
        path, own = paths.relative(node.path, subject.path), subject.about(node)
        if own.format != subject.format or not own.documents:
            continue
        try:
            actual[path] = {name: without_listing(jsontext.load_object(d, name)) for name, d in own.documents.items()}
        except BadMetadata:
            actual |= {below: entry for below, entry in listed.items() if paths.is_within(below, path)}
        pending += node.children()
    if subject.format == "zarr3":
        actual.pop("", None)
    return actual


def _difference(dialect: Dialect, listed: dict[str, Document], actual: dict[str, Document]) -> str | None:
    """By meaning, since writers fill in defaults as they consolidate."""
    if jsontext.same(listed, actual):
        return None
    try:
        attributes, encoding = dialect.parse(actual)
    except BadMetadata:
        return None
    try:
        old_attributes, old = dialect.parse(listed)
    except BadMetadata as error:
        return f"is listed with metadata that cannot be used ({error})"
    if old is None or encoding is None:
        if old is not encoding:
            return "is listed as a group" if encoding else "is listed as an array"
    else:
        for name in ("shape", "dtype", "chunks", "shards", "order", "fill", "dimension_names"):
            was, now = getattr(old.spec, name), getattr(encoding.spec, name)
            if str(was) != str(now):
                return f"is listed with {name.replace('_', ' ')} {was} but has {now}"
        if old.keys != encoding.keys or [c.name for c in old.spec.codecs] != [c.name for c in encoding.spec.codecs]:
            return "is listed with other codecs or chunk keys"
        for was, now in zip(old.spec.codecs, encoding.spec.codecs, strict=True):
            if any(was.settings[key] != now.settings[key] for key in was.settings.keys() & now.settings.keys()):
                return f"is listed with other settings of {now.name}"
    for name in {**old_attributes, **attributes}:
        if (
            name not in attributes
            or name not in old_attributes
            or not _equal(attributes[name].value, old_attributes[name].value)
        ):
            return f"is listed with another attribute {name}"
    return None


def _equal(one: object, other: object) -> bool:
    return one == other or jsontext.same(one, other) or jsontext.dumps(one) == other or jsontext.dumps(other) == one


def _may_be_only_copy(subject: Subject, path: str, listed: Listing, actual: Listing) -> bool:
    try:
        node = subject.store.get(paths.join(subject.path, path))
    except NodeNotFound:
        return False
    if node is None or path not in actual:
        return node is not None
    if any(document and name not in actual[path] for name, document in listed[path].items()):
        return True
    return bool(node.problem or (isinstance(node, Array) and subject.about(node).scan.damaged))


def _rebuilding(subject: Subject, document: Document, actual: Listing, is_safe: bool) -> Offer:
    assert subject.folder
    change: Change
    if subject.format == "zarr3":
        updates = {CONSOLIDATED: document[CONSOLIDATED] | {"metadata": spelled(actual, True)}}
        change = EditDocument(subject.path, _TITLE, FILE, updates)
    else:
        data = jsontext.dump_like(
            document | {"metadata": spelled(actual, False)}, subject.folder.read(subject.path, ".zmetadata")
        )
        change = WriteDocuments(subject.path, _TITLE, {".zmetadata": data})
    return Offer("rebuild", "Rebuild it from the nodes' own files", [change], Proof.METADATA if is_safe else Proof.NONE)
