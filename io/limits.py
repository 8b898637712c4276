"""Sizes past which a store is refused rather than allowed to exhaust memory. docs/formats.md states each."""

MAX_CHUNK_BYTES = 2**31
MAX_STORED_BYTES = MAX_CHUNK_BYTES + 2**26
"""Of one file that is read whole. A chunk that does not compress grows a little."""
MAX_ELEMENT_BYTES = 2**24
MAX_CODECS = 32
MAX_RANK = 32

MAX_METADATA_BYTES = 2**28
MAX_METADATA_VALUES = 10**7
MAX_METADATA_NESTING = 128
MAX_HEADER_ENTRIES = 10**6
"""The dimensions, variables, axes and attributes of one classic netCDF file."""

MAX_TREE_DEPTH = 64
MAX_REVISITS = 1000
"""How often links may lead to a group that has been reached already. A few links can make 2ⁿ paths."""

MAX_UNEVEN_CHUNKS = 10**6
MAX_SHARD_NESTING = 8
MAX_CHUNKS_IN_SHARD = 2**22
MAX_PROBED_CHUNKS = 10**7
"""How many places are tried one by one, where HDF5 lists a dataset's chunks wrongly."""
MAX_SLABS_PAST_END = 10**5
"""How many records or slabs a header may claim beyond the end of its file."""


def inflation_limit(stored: int) -> int:
    """What so many bytes may inflate to, where no shape and type say how many there should be."""
    return min(max(2**28, 100 * stored), MAX_CHUNK_BYTES)
