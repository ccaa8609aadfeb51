"""Partitions share out the work evenly, and each runs from its JSON in another process."""

import copy
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support import c_api, prepared, scanning
from support.random_filters import ALL_TYPES, columns_of, rows_of
from support.table_writing import Table, field, record

ID, LABEL, GONE = field(1, "id", "long"), field(2, "label", "string"), field(3, "gone", "long")
SHARED = support.ROOT.parent / "shared" / "data"
EXPECTED = SHARED / "iceberg" / "expected.json"
PUBLIC_TABLES = json.loads(EXPECTED.read_text()) if EXPECTED.exists() else []


def numbered(start, end):
    return pa.table({"id": range(start, end), "name": [f"n{i % 50}" for i in range(start, end)]})


def check_partitions(table, process, where=None, columns=()):
    """Gives the rows, which are the same from the stream, the partitions and their JSON."""
    with scanning.scan(table, where, columns, partitions=3) as scan:
        rows = scan.rows()
        for parts in (scan.partitions(), scan.partitions_in(process)):
            assert all(part.schema.equals(rows.schema, check_metadata=True) for part in parts)
            # As text, in which NaN equals itself.
            assert c_api.output(pa.concat_tables(parts), "jsonl") == c_api.output(rows, "jsonl")
        for number, part in enumerate(parts):
            with scanning.from_json(scan.json(number)) as alone:
                assert alone.count() == len(part)
                assert alone.json(0) == scan.json(number)
    return rows


@pytest.mark.parametrize("entry", PUBLIC_TABLES, ids=lambda entry: entry["table"])
def test_a_public_table_runs_in_another_process(process, entry):
    folder = support.shared("data/iceberg")
    path_map = [(prefix, folder / entry["table"]) for prefix in entry.get("path_prefixes", [])]
    with scanning.open_table(folder / entry["metadata"], path_map=path_map) as table:
        rows = check_partitions(table, process)
        assert len(rows) == entry["rows"]
        name = '"' + rows.column_names[-1] + '"'
        present = check_partitions(table, process, f"{name} IS NOT NULL", ["_pos", "_file"])
        assert len(present) == len(rows) - rows.columns[-1].null_count


def every_type():
    rng = random.Random(1)
    rows = rows_of(rng, columns_of(rng, ALL_TYPES, distinct=50), 500)
    rows = rows.append_column("nothing", pa.nulls(len(rows)))
    return rows.append_column('a "b". c', pa.array([[{"x": 1}]] * len(rows)))


@pytest.mark.parametrize("list_element", ["element", "item"])
def test_a_plain_file_of_every_type_runs_in_another_process(
    tmp_path, monkeypatch, process, list_element
):
    compliant = list_element == "element"
    path = tmp_path / "rows.parquet"
    pq.write_table(every_type(), path, row_group_size=100, use_compliant_nested_type=compliant)
    monkeypatch.chdir(tmp_path)
    with scanning.open_table(path.name) as table:
        assert check_partitions(table, process) == pq.read_table(path)
        where = '"a ""b"". c" IS NOT NULL AND nothing IS NULL AND id >= 450'
        assert len(check_partitions(table, process, where, ["s.t.y", "_file", "_pos"])) == 50


def test_parquet_output_keeps_every_type(tmp_path):
    pq.write_table(every_type(), tmp_path / "in.parquet", row_group_size=100)
    support.run("scan", tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet") == pq.read_table(tmp_path / "in.parquet")


@pytest.fixture
def changed(tmp_path):
    """A table with Avro and Parquet data, all kinds of deletes, and a column that was dropped."""
    table = Table(tmp_path / "table", ID, LABEL | {"name": "name"}, GONE, version=3)
    rows = [(i, f"n{i % 50}", i % 7) for i in range(3000)]
    schema = record("row", (1, "a", "long"), (2, "b", "string"), (3, "c", "long"))
    avro = table.avro_data(schema, [dict(zip("abc", row, strict=True)) for row in rows[:2000]])
    parquet = table.data(rows[2000:])
    table.commit(avro, parquet)
    table.commit(
        table.position_deletes((avro, range(0, 2000, 5))),
        table.vector(parquet, range(0, 1000, 5)),
        table.equality_deletes([GONE], [(3,)]),
    )
    table.evolve(ID, LABEL)
    return table


def test_avro_data_and_deletes_run_in_another_process(changed, process):
    live = [i for i in range(3000) if i % 7 != 3 and i % 5 != 0]
    with scanning.open_table(changed.folder) as table:
        assert sorted(check_partitions(table, process)["id"].to_pylist()) == live
        rows = check_partitions(table, process, "label = 'n1'").sort_by("id")
        assert rows.to_pylist() == [{"id": i, "label": "n1"} for i in live if i % 50 == 1]


def test_the_rows_that_an_index_found_run_in_another_process(changed, process):
    support.run("index", "create", changed.folder, "by_id", "--key", "id")
    changed.commit(changed.data([(7, "new")]))
    with scanning.open_table(changed.folder) as table:
        with scanning.scan(table, "id = 1") as scan:
            assert '"indexed":true' in scan.json(0) + scan.json(1)
        rows = check_partitions(table, process, "id IN (3, 5, 7, 2501)")
    assert sorted(rows["label"].to_pylist()) == ["n1", "n7", "new"]


def test_the_json_holds_no_property_and_no_setting(catalog, catalog_uri):
    rows = numbered(0, 10)
    catalog.create_table("shop.rows", rows.schema, properties={"owner": "a-secret"}).append(rows)
    with (
        prepared.open_table("shop.rows", catalog_uri) as table,
        scanning.scan(table, partitions=1) as scan,
    ):
        text = scan.json(0)
    assert not any(word in text for word in ("a-secret", "owner", "catalog.db", ".metadata.json"))
    assert set(json.loads(text)["table"]) == {"schemas"}


@pytest.fixture
def partition(changed):
    with (
        scanning.open_table(changed.folder) as table,
        scanning.scan(table, "id > 5", ["label", "_pos"], limit=2000, partitions=1) as scan,
    ):
        return json.loads(scan.json(0))


def test_another_version_is_refused(partition):
    with pytest.raises(c_api.LibraryError, match="version 2 is not supported"):
        scanning.from_json(json.dumps(partition | {"icepin-partition-version": 2}))


def test_cut_json_is_refused(partition):
    text = json.dumps(partition)
    for damaged in ("null", "[]", "{}", *(text[:size] for size in range(0, len(text), 37))):
        with pytest.raises(c_api.LibraryError, match="the partition's JSON"):
            scanning.from_json(damaged)


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def holder_of(document, path):
    for key in path[:-1]:
        document = document[key]
    return document


def rows_or_error(document):
    try:
        return scanning.run_json(json.dumps(document))
    except (c_api.LibraryError, pa.ArrowException, OSError) as error:
        assert str(error)
        return None


def test_a_misspelled_member_never_changes_the_rows(partition):
    rows = rows_or_error(partition)
    assert len(rows) == 2000
    for path in list(places(partition))[1:]:
        if isinstance(path[-1], str):
            damaged = copy.deepcopy(partition)
            holder = holder_of(damaged, path)
            holder[path[-1] + "x"] = holder.pop(path[-1])
            assert rows_or_error(damaged) in (None, rows), path


def test_any_value_in_any_place_gives_rows_or_an_error(partition):
    for path in list(places(partition))[1:]:
        for value in (None, -1, 0, 2**62, "puffin", [], {}):
            damaged = copy.deepcopy(partition)
            holder_of(damaged, path)[path[-1]] = value
            rows_or_error(damaged)


def test_rows_past_the_end_of_a_file_are_not_counted(partition):
    for task in partition["tasks"]:
        split = task["splits"][0] | {"rows": [[0, 2**40]], "decoded-bytes": 2**62}
        tasks = [task | {"splits": [split], "deletes": {}}]
        damaged = partition | {"tasks": tasks, "filter": None, "limit": 10**6}
        with (
            scanning.from_json(json.dumps(damaged)) as scan,
            pytest.raises(c_api.LibraryError, match="past the end of the file"),
        ):
            scan.count()


def test_a_plain_file_that_was_replaced_is_refused(tmp_path):
    path = tmp_path / "rows.parquet"
    pq.write_table(numbered(0, 100), path)
    with scanning.open_table(path) as table, scanning.scan(table, partitions=1) as scan:
        text = scan.json(0)
    pq.write_table(numbered(0, 200), path)
    with pytest.raises(OSError, match="has changed since"):
        scanning.run_json(text)


def test_a_partition_that_is_not_there_is_refused(changed):
    with scanning.open_table(changed.folder) as table:
        with scanning.scan(table, partitions=2) as scan:
            for use in (scan.rows, scan.json):
                with pytest.raises(c_api.LibraryError, match="there is no partition 2"):
                    use(2)
        with scanning.scan(table, partitions=50) as scan:
            assert pa.concat_tables(scan.partitions()) == scan.rows()


def check_balance(source, row_count, where=None):
    with scanning.open_table(source) as table:
        for count in (2, 7):
            with scanning.scan(table, where, partitions=count) as scan:
                sizes = [len(part) for part in scan.partitions()]
            assert sum(sizes) == row_count
            assert sizes == pytest.approx([row_count / count] * count, rel=0.1)


@pytest.mark.parametrize("row_group_size", [10**6, 70_000, 1000])
def test_one_large_file_is_shared_evenly_after_pruning(tmp_path, row_group_size):
    path = tmp_path / "rows.parquet"
    options = {"use_dictionary": False, "compression": "none", "write_page_index": True}
    pq.write_table(numbered(0, 300_000), path, row_group_size, max_rows_per_page=1000, **options)
    check_balance(path, 300_000)
    check_balance(path, 100_000, "id >= 200000")


def test_many_tiny_files_are_shared_evenly(catalog):
    """They are also more than one thread plans at once."""
    rows = pa.table({"id": range(600)})
    table = catalog.create_table("shop.rows", rows.schema)
    with table.update_spec() as update:
        update.add_identity("id")
    table.append(rows)
    check_balance(table.metadata_location, 600)
    with scanning.open_table(table.metadata_location, 1) as opened, scanning.scan(opened) as scan:
        assert scan.rows().sort_by("id") == rows
