"""The bound on each decoder lets a sound chunk through, and stops one that holds more."""

import numcodecs
import numpy as np
import pytest
from bad_stores import write
from fuzzing import V2
from imagecodecs import numcodecs as adapters

from chunkscope.io import DamagedChunk
from chunkscope.io.codecs.filters import IMAGE_CODECS
from support import read

PICTURE = (np.arange(32 * 32 * 3) % 251).astype("u1").reshape(32, 32, 3)
COMPRESSORS = ("zlib", "gzip", "bz2", "lzma", "zstd", "blosc", "lz4")


def stored(folder, values, chunk, *codecs):
    layout = {"shape": values.shape, "chunks": values.shape, "dtype": values.dtype.str, "fill_value": None}
    return write(folder, {".zarray": V2 | layout | {"filters": codecs}, ".".join("0" * values.ndim): bytes(chunk)})


@pytest.mark.parametrize("name", sorted(IMAGE_CODECS - {"imagecodecs_floatpred"}))
def test_image_codecs(tmp_path, name):
    codec = next(kind for kind in vars(adapters).values() if getattr(kind, "codec_id", None) == name)()
    chunk = codec.encode(PICTURE)
    expected = np.frombuffer(bytes(codec.decode(chunk, bytearray(PICTURE.size))), "u1").reshape(PICTURE.shape)
    np.testing.assert_array_equal(read(stored(tmp_path, PICTURE, chunk, {"id": name})), expected)
    with pytest.raises(DamagedChunk):
        read(stored(tmp_path, PICTURE[:16], chunk, {"id": name}))


@pytest.mark.parametrize("outer", COMPRESSORS)
@pytest.mark.parametrize("inner", COMPRESSORS)
def test_a_compressor_around_another_that_made_noise_larger(tmp_path, inner, outer):
    noise = chunk = np.random.default_rng(0).integers(0, 256, 5000, "u1")
    for name in (inner, outer):
        chunk = numcodecs.get_codec({"id": name}).encode(chunk)
    np.testing.assert_array_equal(read(stored(tmp_path, noise, chunk, {"id": inner}, {"id": outer})), noise)


@pytest.mark.parametrize("name", ["gzip", "bz2", "lzma", "zstd"])
def test_text_in_several_streams(tmp_path, name):
    texts = np.array([str(number) for number in np.random.default_rng(0).random(3000)], object)
    data, codec = bytes(numcodecs.VLenUTF8().encode(texts)), numcodecs.get_codec({"id": name})
    chunk = b"".join(codec.encode(data[at : at + 20_000]) for at in range(0, len(data), 20_000))
    assert list(read(stored(tmp_path, texts, chunk, {"id": "vlen-utf8"}, {"id": name}))) == list(texts)


@pytest.mark.parametrize("name", ["json2", "msgpack2"])
def test_objects_that_are_lists_themselves(tmp_path, name):
    values = np.empty((2, 2), object)
    values[0, 0], values[0, 1], values[1, 0], values[1, 1] = [1, 2], [3, 4], [5, 6], [7, 8]
    codec = numcodecs.get_codec({"id": name})
    for array in (values, values[0], np.array([{"a": 1}, None, "é"], object)):
        assert read(stored(tmp_path, array, codec.encode(array), codec.get_config())).tolist() == array.tolist()
