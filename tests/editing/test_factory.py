import numpy as np
import pytest

from chunkscope.io import ArraySpec, Codec, EncodingRequest, Refusal, factory_for
from support import CHUNKED_FORMATS, FORMATS

SPEC = ArraySpec((10, 20), np.dtype("<f4"), chunks=(5, 5), dimension_names=("y", "x"))


@pytest.mark.parametrize(
    ("kind", "fields", "nearest"),
    [
        ("n5", {"shards": (10, 10)}, "no shards"),
        ("zarr2", {"shards": (10, 10)}, "no shards"),
        ("zarr3", {"shards": (8, 10)}, "10×10"),
        ("n5", {"order": (0, 1)}, "F order"),
        ("netcdf4", {"order": (1, 0)}, "C order"),
        ("netcdf3", {"chunks": (5, 5)}, "contiguous"),
        ("netcdf3", {"codecs": (Codec("zstd"),)}, "netCDF-4"),
        ("n5", {"codecs": (Codec("shuffle"), Codec("zstd"))}, "blosc"),
        ("netcdf4", {"codecs": (Codec("lzma"),)}, "zstd"),
        ("zarr3", {"codecs": (Codec("zstd"), Codec("shuffle"))}, "shuffle"),
        ("zarr2", {"codecs": (Codec("zstd", {"level": 99}),)}, "-7 to 22"),
    ],
)
def test_what_is_refused_outright_is_a_listed_adjustment_when_inherited(kind, fields, nearest):
    factory = factory_for(kind)
    with pytest.raises(Refusal, match=nearest):
        factory.create(SPEC.asking(**fields))
    inherited = ArraySpec(**{**vars(SPEC), **fields})
    assert next(iter(fields)) in [adjustment.subject for adjustment in factory.create(inherited).adjustments]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_bool_comes_back_from_every_format(kind):
    attributes, _ = factory_for(kind).create(ArraySpec((3,), np.dtype(bool)))
    assert attributes.spec.dtype == np.dtype(bool if kind.startswith("zarr") else "int8")
    assert attributes.to_spec().dtype == np.dtype(bool)


@pytest.mark.parametrize("kind", CHUNKED_FORMATS)
def test_every_offered_codec_makes_a_pipeline_that_keeps_integers(kind):
    factory, values = factory_for(kind), np.arange(400, dtype="int32").reshape(20, 20)
    for name in (name for name, info in factory.codecs.items() if not info.lossy and name != "packbits"):
        spec = ArraySpec(values.shape, values.dtype, values.shape).asking(codecs=(Codec(name),))
        pipeline = factory.create(spec).attributes.pipeline
        np.testing.assert_array_equal(pipeline.decode(pipeline.encode(values), values.shape), values, name)


def test_only_n5_puts_a_header_on_its_chunks():
    values = np.zeros((5, 5), "float32")
    sizes = {kind: len(factory_for(kind).create(SPEC).attributes.pipeline.encode(values)) for kind in CHUNKED_FORMATS}
    assert sizes == {"zarr2": 100, "zarr3": 100, "n5": 112, "netcdf4": 100}


@pytest.mark.parametrize("text", ["4,20", "4x20", "4 X 20", "(4, 20)", "4×-1", "y=4, x = -1", "x=20,y=4"])
def test_chunks_as_people_type_them(text):
    assert EncodingRequest(chunks=text).laid_out(SPEC, ("y", "x"), factory_for("zarr3")).chunks == (4, 20)


@pytest.mark.parametrize("word", ["BLOSC:ZSTD,7", "blosc:clevel=7,cname=zstd", " blosc:zstd:7 "])
def test_codecs_as_people_type_them(word):
    assert EncodingRequest([word]).chain(factory_for("zarr3")) == [Codec("blosc", {"cname": "zstd", "clevel": 7})]


@pytest.mark.parametrize("kind", CHUNKED_FORMATS)
def test_blosc_shuffles_by_the_element_size(kind):
    values = np.arange(10_000, dtype="float32")

    def size(shuffle):
        spec = ArraySpec(values.shape, values.dtype, values.shape, codecs=(Codec("blosc", {"shuffle": shuffle}),))
        return len(factory_for(kind).create(spec).attributes.pipeline.encode(values))

    assert size(1) < size(0) / 4
