"""Writing Avro files with fastavro, in codecs for which it would need further packages."""

import io
import zlib

import fastavro
import pyarrow as pa

COMPRESSORS = {
    "snappy": lambda data: pa.compress(data, "snappy", True) + zlib.crc32(data).to_bytes(4, "big"),
    "zstandard": lambda data: pa.compress(data, "zstd", True),
}


def encode(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def recompress(content, codec):
    """Turns an uncompressed file into one in `codec`."""
    sync, key = content[-16:], encode("string", "avro.codec")
    header = content[: content.index(sync)]
    parts = [header.replace(key + encode("string", "null"), key + encode("string", codec))]
    for block in fastavro.block_reader(io.BytesIO(content)):
        data = COMPRESSORS[codec](block.bytes_.getvalue())
        parts.append(encode("long", block.num_records) + encode("bytes", data))
    return sync.join(parts) + sync


def write(path, schema, rows, codec="null", **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, rows, codec="null" if codec in COMPRESSORS else codec, **options)
    path.write_bytes(recompress(out.getvalue(), codec) if codec in COMPRESSORS else out.getvalue())
    return path
