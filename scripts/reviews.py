"""The demo's table: made-up reviews, each with a random ID, a text and an embedding."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench import orders

NAME = "shop.reviews"
FILES, DIMENSIONS, TOPICS, WORDS_IN_TEXT = 100, 64, 1000, 12
SCHEMA = pa.schema(
    {"review_id": pa.string(), "text": pa.string(), "embedding": pa.list_(pa.float32())}
)
SYLLABLES = [consonant + vowel for consonant in "bdklmnrs" for vowel in "aeiou"]
WORDS = pa.array([a + b + c for a in SYLLABLES for b in SYLLABLES for c in SYLLABLES])
CENTRES = np.random.default_rng(0).standard_normal((TOPICS, DIMENSIONS), np.float32)


def batch(number: int, count: int) -> pa.Table:
    """The rows of one file. As in real text, a few words are common and most are rare."""
    rng = np.random.default_rng([1, number])
    digits = pa.py_buffer(rng.bytes(16 * count).hex().encode())
    ranks = (len(WORDS) ** rng.random((WORDS_IN_TEXT, count))).astype(np.int32) - 1
    noise = rng.standard_normal((count, DIMENSIONS), np.float32)
    embeddings = CENTRES[rng.integers(TOPICS, size=count)] + noise / 2
    columns = [
        pa.Array.from_buffers(pa.binary(32), count, [None, digits]).cast(pa.string()),
        pc.binary_join_element_wise(*map(WORDS.take, ranks), " "),
        pa.FixedSizeListArray.from_arrays(embeddings.ravel(), DIMENSIONS),
    ]
    return pa.table(columns, schema=SCHEMA)


def write(folder: Path, rows: int) -> None:
    parts = (batch(number, rows // FILES) for number in range(FILES))
    orders.write_table(folder, NAME, SCHEMA, parts)
