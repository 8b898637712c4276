"""Sizes past which a store is refused rather than allowed to exhaust memory."""

MAX_CHUNK_BYTES = 2**31
MAX_METADATA_BYTES = 2**28
MAX_RANK = 32
MAX_TREE_DEPTH = 64
