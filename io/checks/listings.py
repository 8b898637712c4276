"""Consolidated metadata, taken as a second copy of each node's files."""

from typing import Any

from .. import jsontext, paths
from ..errors import BadMetadata
from ..formats.dialect import Document
from ..formats.zarr3.dialect import CONSOLIDATED, FILE
from .subject import Subject

Listing = dict[str, dict[str, Document]]
"""Each node's documents by file name, under its path from the group that lists it."""


def consolidated_document(subject: Subject) -> Document | None:
    """The document that holds a group's consolidated metadata. Raises BadMetadata if it is damaged."""
    name = subject.dialect.consolidated_file if subject.folder else None
    data = subject.documents.get(name) or subject.folder.read(subject.path, name) if name and subject.folder else None
    if name is None or data is None:
        return None
    document = jsontext.load_object(data, name)
    if name != FILE and not subject.dialect.is_consolidated(document):
        raise BadMetadata(f"{name} has no metadata object")
    return document if subject.dialect.is_consolidated(document) else None


def listing_in(document: Document) -> Listing:
    listing: Listing = {}
    if CONSOLIDATED not in document:
        for key, entry in document["metadata"].items():
            if isinstance(entry, dict):
                listing.setdefault(paths.parent(key), {})[paths.name(key)] = entry
        return listing
    nested = document[CONSOLIDATED].get("metadata") if isinstance(document[CONSOLIDATED], dict) else None
    for path, entry in nested.items() if isinstance(nested, dict) else ():
        if isinstance(entry, dict):
            listing[path] = {FILE: without_listing(entry)}
            if CONSOLIDATED in entry:
                listing |= {paths.join(path, below): documents for below, documents in listing_in(entry).items()}
    return listing


def without_listing(document: Document) -> Document:
    return {key: value for key, value in document.items() if key != CONSOLIDATED}


def spelled(listing: Listing, is_v3: bool) -> dict[str, Any]:
    """The value of the `metadata` key."""
    if not is_v3:
        return {paths.join(path, name): entry for path, files in listing.items() for name, entry in files.items()}
    # zarr-python lists descendants flat, and marks each group as consolidated.
    mark = {CONSOLIDATED: {"kind": "inline", "must_understand": False, "metadata": {}}}
    entries = {path: files[FILE] for path, files in listing.items() if path}
    return {path: entry | (mark if entry.get("node_type") == "group" else {}) for path, entry in entries.items()}


def consolidated_copy(subject: Subject) -> dict[str, Document]:
    """The node's documents as the nearest consolidated metadata has them."""
    for group in (subject.path, *paths.ancestors(subject.path)):
        try:
            document = consolidated_document(subject.about(subject.store[group]))
        except BadMetadata:
            continue
        if document and (copy := listing_in(document).get(paths.relative(subject.path, group))):
            return copy
    return {}
