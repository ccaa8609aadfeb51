"""The paths that leaves spell stay a small part of an index, however many files it covers."""

import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from icepin._job import Job, Sizing
from support.indexing import Subject, local
from support.jobs import run_badly

ROWS_PER_FILE = 64


def add_files(catalog_uri, folder, count):
    """Of scattered keys, each file with a UUID of its own. Gives one of the keys."""
    rng = random.Random(folder.name)
    folder.mkdir()
    for number in range(count):
        keys = [rng.getrandbits(62) for _ in range(ROWS_PER_FILE)]
        name = f"{number:05}-0-{uuid.UUID(int=rng.getrandbits(128))}.parquet"
        pq.write_table(pa.table({"id": keys}), folder / name)
    options = ["--catalog", catalog_uri, "--warehouse", folder.parent]
    support.run("table", "import", "shop.things", folder, *options)
    return keys[0]


def leaves_of(part):
    return list(map(local, pq.read_table(part["tracking-file"])["location"].to_pylist()))


def share_of_paths(leaves):
    chunks = [pq.read_metadata(leaf).row_group(0).column(1) for leaf in leaves]
    assert {chunk.path_in_schema for chunk in chunks} == {"file_path"}
    paths = sum(chunk.data_page_offset - chunk.dictionary_page_offset for chunk in chunks)
    return paths / sum(leaf.stat().st_size for leaf in leaves)


@pytest.mark.parametrize("is_distributed", [False, True])
@pytest.mark.parametrize("count", [300, support.slow(20_000)])
def test_paths_take_little_of_any_part(catalog, catalog_uri, tmp_path, count, is_distributed):
    keys = [add_files(catalog_uri, tmp_path / "first", count)]
    subject = Subject(catalog.load_table("shop.things"))
    table = icepin.open(subject.source, catalog=catalog_uri)
    if is_distributed:
        definition = table._define_index("id", (), "identity", {}, None)
        with Job.to_create(table, "it", definition, Sizing(parallelism=4)) as job:
            run_badly(job, random.Random(0))
    else:
        table.create_index("it", "id")
    assert count > 1000 or "conform" in subject.check_format("it")

    keys.append(add_files(catalog_uri, tmp_path / "second", count // 10))
    subject.index("refresh")
    [layer] = subject.show("it")["metadata"]["icepin-layers"]
    subject.index("refresh", "--fold")
    built, folded = subject.show("it")["metadata"]["snapshots"]
    for part in (built, layer, folded):
        assert len(leaves_of(part)) == 1
        assert share_of_paths(leaves_of(part)) < 0.1
    for key in keys:
        assert subject.rows(f"id={key}", "--index=it") == [{"id": key}]
    subject.index("verify", "it")


def test_a_leaf_size_that_was_asked_for_is_kept(catalog, catalog_uri, tmp_path):
    add_files(catalog_uri, tmp_path / "first", 100)
    subject = Subject(catalog.load_table("shop.things"))
    subject.create("it", "id", "--property=icepin.leaf-entries=1000")
    [part] = subject.show("it")["metadata"]["snapshots"]
    assert len(leaves_of(part)) == 7


def test_a_few_paths_are_not_compressed(catalog):
    """So a probe has nothing to unpack."""
    subject = Subject.of(catalog, pa.table({"id": range(100)}))
    subject.create("it", "id")
    [part] = subject.show("it")["metadata"]["snapshots"]
    assert pq.read_metadata(*leaves_of(part)).row_group(0).column(1).compression == "UNCOMPRESSED"
