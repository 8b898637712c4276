import json
import struct

import imagecodecs
import numpy as np
import pytest
import tensorstore

from chunkscope.io import DamagedChunk, EncodingRequest, Reencode, open_store
from support import VALUES, edit, read

JAVA_ABC = bytes.fromhex("4c5a34426c6f636b 16 03000000 03000000 22b24c0d 616263 4c5a34426c6f636b 16") + bytes(12)


def dataset(path, block, payload, **attributes):
    (path / "0").parent.mkdir(parents=True, exist_ok=True)
    (path / "attributes.json").write_text(json.dumps({"dataType": "uint8", "blockSize": [4]} | attributes))
    (path / "0").write_bytes(block + payload)
    return path


def header(size, count=None):
    return struct.pack(">HHI", 0, 1, size) if count is None else struct.pack(">HHII", 1, 1, size, count)


@pytest.mark.parametrize(
    "compression",
    [
        *({"type": name} for name in ("raw", "gzip", "bzip2", "xz", "zstd")),
        {"type": "gzip", "useZlib": True},
        {"type": "blosc", "cname": "zstd", "clevel": 3, "shuffle": 2},
    ],
    ids=str,
)
def test_compressions_and_padded_edges(tmp_path, compression):
    metadata = {"blockSize": [3, 7, 9], "compression": compression}
    spec = {"driver": "n5", "kvstore": {"driver": "file", "path": str(tmp_path)}, "metadata": metadata}
    tensorstore.open(spec, create=True, shape=VALUES.shape, dtype=VALUES.dtype).result().write(VALUES).result()
    np.testing.assert_array_equal(read(tmp_path), VALUES)


@pytest.mark.parametrize("payload", [JAVA_ABC, imagecodecs.lz4_encode(b"abc")], ids=["lz4-java", "z5py"])
def test_both_lz4_framings_in_a_cropped_block(tmp_path, payload):
    assert read(dataset(tmp_path, header(3), payload, dimensions=[3], compressionType="lz4")).tobytes() == b"abc"


def test_lz4_is_written_as_java_writes_it(tmp_path):
    path = dataset(tmp_path / "a", header(3), b"abc", dimensions=[3], compressionType="raw")
    edit(path, Reencode("", EncodingRequest(codecs=["lz4"])))
    assert (path / "0").read_bytes() == header(3) + JAVA_ABC
    assert "compressionType" not in json.loads((path / "attributes.json").read_text())


def test_a_wrong_lz4_checksum_is_damage(tmp_path):
    path = dataset(tmp_path, header(3), JAVA_ABC.replace(b"abc", b"abd"), dimensions=[3], compression={"type": "lz4"})
    with pytest.raises(DamagedChunk, match="checksum"):
        read(path)


def test_strings(tmp_path):
    payload = "a\0\0é\0".encode()
    path = dataset(tmp_path, header(3, len(payload)), payload, dimensions=[6], dataType="string")
    assert list(read(path)) == ["a", "", "é", "", "", ""]


def test_varlength_blocks(tmp_path):
    assert list(read(dataset(tmp_path / "full", header(3, 3), b"\1\2\3", dimensions=[3]))) == [1, 2, 3]
    with open_store(dataset(tmp_path / "ragged", header(3, 5), b"\1\2\3\4\5", dimensions=[3])) as store:
        assert list(store[""].block((0,))) == [1, 2, 3, 4, 5]
        with pytest.raises(DamagedChunk, match="varlength block of 5 elements"):
            store[""][...]
