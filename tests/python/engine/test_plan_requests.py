"""What a request for a plan may say, and what the plan then holds."""

import json
import math
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support import table_writing
from support.indexing import Subject, local, numbered
from support.planning import JAVA, PYICEBERG, joined, leaf, negation, paths, refusal, tasks
from support.serving import TABLE, serve
from support.table_writing import field

ID = {"type": "reference", "name": "id"}
FILES = {
    "low": {"id": [0, 2, 9], "x": [1.0, 2.0, 9.0], "word": ["a", "c\0", "z"]},
    "high": {"id": [1, 7, 8], "x": [0.0, 3.0, 8.0], "word": ["b", "d", "y"]},
    "nulls": {"id": [5, None, 5], "x": [5.0, None, 5.0], "word": ["m", None, "m"]},
    "nans": {"id": [3, 4, 6], "x": [4.0, math.nan, 6.5], "word": ["e", "f", "x"]},
}


def call(name, *arguments, catalog="iceberg_functions"):
    function = {"catalog": catalog, "identifier": [name]}
    return {"type": "apply", "function": function, "arguments": arguments}


def typed(value, kind):
    return {"type": "literal", "value": value, "data-type": kind}


@pytest.fixture
def things(catalog):
    subject = Subject.of(catalog, *map(pa.table, FILES.values()))
    for column in FILES["low"]:
        subject.create(f"by_{column}", column)
    return subject


@pytest.fixture
def served(catalog, catalog_uri, tmp_path):
    with serve(catalog_uri, "--writable", "--allow", tmp_path) as started:
        yield started


@pytest.fixture
def planned(things, served):
    """The names of the files in a plan."""
    table, names, seen = things.table, {}, set()
    for name, snapshot in zip(FILES, table.snapshots(), strict=True):
        (path,) = {
            it.file.file_path for it in table.scan(snapshot_id=snapshot.snapshot_id).plan_files()
        } - seen
        names[path] = name
        seen.add(path)
    return lambda headers=None, **members: " ".join(
        sorted(names[it] for it in paths(served, TABLE, headers, **members))
    )


ALL = "high low nans nulls"
FILTERS = [
    (True, ALL),
    (False, ""),
    ({"type": "true"}, ALL),
    ({"type": "false"}, ""),
    ({"type": "literal", "value": False}, ""),
    (leaf("eq", "id", 2), "low"),
    (leaf("eq", {"type": "reference", "term": "id"}, {"type": "literal", "value": 2}), "low"),
    (leaf("eq", {"type": "transform", "transform": "identity", "term": "id"}, 2), "low"),
    ({"type": "eq", "left": ID, "right": typed(7, "int")}, "high"),
    ({"type": "eq", "left": 7, "right": {"type": "reference", "id": 1}}, "high"),
    ({"type": "lt", "left": 7, "right": ID}, "high low"),
    ({"type": "eq", "left": call("identity", ID), "right": 7}, "high"),
    ({"type": "is-null", "child": ID}, "nulls"),
    (
        {
            "type": "in",
            "child": ID,
            "values": {"type": "literals", "values": [2, 4], "data-type": "long"},
        },
        "low nans",
    ),
    (leaf("in", "id", []), ""),
    (leaf("not-in", "id", []), ALL),
    (leaf("eq", "id", 2.5), ""),
    (leaf("gt-eq", "id", 8.5), "low"),
    (leaf("eq", "word", "c\0"), "low"),
    (leaf("starts-with", "word", "c"), "low"),
    (leaf("starts-with", "word", "%"), ""),
    # A null or a NaN fails a comparison, and so passes its negation.
    (
        joined("and", leaf("not-eq", "id", 5), leaf("not-in", "id", [0, 2, 9, 1, 7, 8, 3, 4, 6])),
        "nulls",
    ),
    (joined("and", negation(leaf("lt", "id", 20)), True), "nulls"),
    (negation(leaf("gt-eq", "x", -1.0)), "nans nulls"),
    (negation(leaf("starts-with", "word", "")), "nulls"),
    (leaf("is-nan", "x"), "nans"),
    (leaf("eq", "x", -0.0), "high"),
    # What is not understood rules nothing out, even under a negation.
    ({"type": "eq", "left": ID, "right": {"type": "reference", "name": "x"}}, ALL),
    (negation({"type": "eq", "left": call("identity", ID, catalog="mine"), "right": 7}), ALL),
    (
        joined(
            "and", leaf("eq", "id", 2), {"type": "eq", "left": call("bucket", 4, ID), "right": 9}
        ),
        "low",
    ),
    (leaf("eq", "x", typed(0.1, "float")), ALL),
]


def test_each_form_of_filter(planned):
    assert [(sent, planned(filter=sent)) for sent, _ in FILTERS] == FILTERS


def test_an_index_keeps_the_nans_that_spark_takes_for_greatest(planned):
    where = joined(
        "and", leaf("gt", "x", 4.5), leaf("gt", "x", 6.0), negation(leaf("eq", "x", 6.5))
    )
    assert planned(JAVA, filter=where, select=["id"]) == "high low nans"


def test_letter_case(planned, served):
    assert planned(filter=leaf("eq", "ID", 2), select=["Word"], case_sensitive=False) == "low"
    assert "no column 'ID' in that letter case" in refusal(served, filter=leaf("eq", "ID", 2))


def test_long_and_deep_filters(planned, served):
    assert planned(filter=leaf("in", "id", list(range(9, 200_000)))) == "low"
    leaves = [json.dumps(leaf("eq", "id", n)) for n in range(9, 1800)]
    chain = (
        '{"type":"or","left":' * len(leaves)
        + "false"
        + "".join(f',"right":{it}}}' for it in leaves)
    )
    for headers in (None, JAVA):
        answer = served.call("POST", f"{TABLE}/plan", data=f'{{"filter":{chain}}}', headers=headers)
        assert (answer.status_code, answer.text.count('"data-file"')) == (200, 1)
    too_deep = '{"filter":' + '{"type":"not","child":' * 3000 + "true" + "}" * 3001
    assert "2048" in served.json("POST", f"{TABLE}/plan", 400, data=too_deep)["error"]["message"]


def test_bad_requests_are_told_why(things, served):
    first, *_, last = (it.snapshot_id for it in things.table.snapshots())
    for members, words in [
        ({"filter": leaf("eq", "gone", 1)}, "no column 'gone'"),
        ({"filter": leaf("near", "id", 1)}, "'near' is no type of predicate"),
        ({"filter": leaf("eq", "id")}, "'eq' lacks its \"value\""),
        ({"filter": leaf("eq", "id", "goats")}, "column 'id': 'goats' does not fit"),
        ({"filter": leaf("eq", "id", None)}, "neither null nor NaN"),
        ({"filter": leaf("in", "id", 1)}, "no list"),
        ({"filter": leaf("is-nan", "id")}, "does not apply to its type, long"),
        ({"filter": leaf("is-null", 5)}, "a column's name"),
        ({"filter": {"type": "is-null", "child": {"type": "reference", "id": 99}}}, "ID 99"),
        ({"filter": {"type": "and", "left": True}}, '"right"'),
        ({"filter": "id = 1"}, "a predicate is"),
        ({"select": ["gone"]}, "no column 'gone'"),
        ({"select": "id"}, "list of names"),
        ({"stats_fields": ["gone"]}, "no column 'gone'"),
        ({"case_sensitive": "no"}, "true or false"),
        ({"snapshot_id": 5}, "no snapshot 5"),
        ({"snapshot_id": str(last)}, "as an integer"),
        ({"start_snapshot_id": first}, "end-snapshot-id"),
        ({"start_snapshot_id": last, "end_snapshot_id": first}, "no ancestor"),
        ({"snapshot_id": last, "start_snapshot_id": first, "end_snapshot_id": last}, "either"),
    ]:
        assert words in refusal(served, **members), members
    for text in ("[]", "{", '{"filter": 1e999}'):
        served.json("POST", f"{TABLE}/plan", 400, data=text)
    assert (
        served.json("POST", f"{TABLE}x/plan", 404, json={})["error"]["type"]
        == "NoSuchTableException"
    )


def test_the_residual_suits_each_client(things, served, catalog_uri):
    def residuals(headers, where, **members):
        return [
            it["residual-filter"] for it in tasks(served, TABLE, headers, filter=where, **members)
        ]

    where, many = leaf("eq", "id", 2), leaf("in", "id", [2, *range(100, 999)])
    hidden = leaf("eq", {"type": "transform", "transform": "identity", "term": "id"}, 2)
    assert residuals(None, where) == residuals(PYICEBERG, where) == [where]
    assert residuals(JAVA, where, select=["id"]) == [where]
    assert residuals(JAVA, where, select=["id", "_file"]) == [hidden]
    things.table.update_schema().add_column("later", things.table.schema().find_type("id")).commit()
    assert residuals(JAVA, where, select=list(FILES["low"])) == [hidden]
    with serve(catalog_uri) as read_only:
        assert [it["residual-filter"] for it in tasks(read_only, TABLE, JAVA, filter=where)] == [
            where
        ]
    assert residuals(None, many) == [many]
    assert residuals(PYICEBERG, many) == [
        joined("or", leaf("is-null", "id"), leaf("not-null", "id"))
    ]
    assert sorted(map(str, residuals(None, leaf("not-eq", "id", 50))))[:3] == ["True"] * 3
    assert leaf("not-eq", "id", 50) in residuals(None, leaf("not-eq", "id", 50))


def test_files_and_statistics_are_as_in_the_manifests(things, served):
    wanted = {it.file.file_path: it.file for it in things.table.scan().plan_files()}
    assert not any("lower-bounds" in it["data-file"] for it in tasks(served))
    for where in (True, leaf("in", "id", [2, 7, 5, 4])):
        sent = [it["data-file"] for it in tasks(served, filter=where, stats_fields=["word", "x"])]
        assert len(sent) == len(wanted)
        for file in sent:
            entry = wanted[file["file-path"]]
            for name in ("file-size-in-bytes", "record-count", "split-offsets", "spec-id"):
                assert file[name] == getattr(entry, name.replace("-", "_"))
            for name in (
                "column-sizes",
                "value-counts",
                "null-value-counts",
                "nan-value-counts",
                "lower-bounds",
                "upper-bounds",
            ):
                values = [
                    bytes.fromhex(it) if "bounds" in name else it for it in file[name]["values"]
                ]
                recorded = getattr(entry, name.replace("-", "_"))
                assert dict(zip(file[name]["keys"], values, strict=True)) == {
                    id_: recorded[id_] for id_ in (2, 3) if id_ in recorded
                }


def test_an_incremental_scan_has_the_files_of_appends(catalog, served):
    subject = Subject.of(
        catalog,
        numbered([1]),
        numbered([2, 9]),
        properties={
            "commit.manifest-merge.enabled": "true",
            "commit.manifest.min-count-to-merge": "1",
        },
    )
    table = subject.table
    table.delete("id = 2")
    table.append(numbered([3]))
    subject.create("by_id", "id")
    ids = [it.snapshot_id for it in table.snapshots()]
    for place, start in enumerate(ids):
        for end in ids[place + 1 :]:
            scan = table.incremental_append_scan(
                from_snapshot_id_exclusive=start, to_snapshot_id_inclusive=end
            )
            assert paths(served, start_snapshot_id=start, end_snapshot_id=end) == {
                it.file.file_path for it in scan.plan_files()
            }
    assert (
        len(
            paths(
                served,
                start_snapshot_id=ids[0],
                end_snapshot_id=ids[-1],
                filter=leaf("eq", "id", 2),
            )
        )
        == 1
    )


@pytest.mark.parametrize("kind", ["metadata", "tracking", "coverage", "leaf"])
def test_a_damaged_index_only_means_more_files(things, planned, served, kind):
    metadata = local(things.show("by_id")["metadata-location"])
    folder = metadata.parents[1] / json.loads(metadata.read_text())["uuid"]
    (victim,) = [metadata] if kind == "metadata" else folder.glob(f"*{kind}*")
    victim.write_bytes(victim.read_bytes()[:50])
    assert planned(filter=leaf("eq", "id", 2)) == "high low"
    assert "cannot be used" in served.log()


def test_a_damaged_manifest_fails_only_the_plans_that_need_it(catalog, served):
    table = catalog.create_table("shop.things", numbered([1]).schema)
    table.update_spec().add_identity("id").commit()
    table.append(numbered([1, 2]))
    table.append(numbered([3]))
    local(table.current_snapshot().manifests(table.io)[0].manifest_path).unlink()
    assert len(paths(served, filter=leaf("lt", "id", 3))) == 2
    assert "cannot plan this scan" in refusal(served, 500)


def test_spark_is_spared_a_long_residual_for_many_files(things, served):
    where = leaf("not-in", "word", [f"{n:0100}" for n in range(50_000)] + ["a", "b", "m", "e"])
    spark = {
        "snapshot_id": things.table.current_snapshot().snapshot_id,
        "use_snapshot_schema": True,
        "case_sensitive": False,
    }
    for members, wanted in (({}, where), (spark, True)):
        planned = tasks(served, TABLE, JAVA, filter=where, select=["id"], **members)
        assert [it["residual-filter"] == wanted for it in planned] == [True] * 4


def test_a_plan_follows_the_table_and_its_indexes(things, served):
    where = leaf("eq", "id", 2)
    assert len(paths(served, filter=where)) == 1
    things.table.append(pa.table(FILES["high"]))
    assert len(paths(served, filter=where)) == 2
    things.index("refresh")
    assert len(paths(served, filter=where)) == 1
    things.index("drop", "by_id")
    assert len(paths(served, filter=where)) == 3


def registered(catalog, table):
    table.save(last_column_id=9)
    return catalog.register_table("shop.things", str(table.metadata_path))


def test_files_that_icepin_cannot_read_are_planned(catalog, served, tmp_path):
    table = table_writing.Table(tmp_path / "t", field(1, "id", "long"))
    files = [table.data([(1,)], file_format="ORC"), table.data([(2,)], key_metadata=b"\xab")]
    table.commit(*files, table.data([(3,)], lower_bounds={1: struct.pack("<q", 3)}))
    registered(catalog, table)
    orc, secret = (it["data-file"] for it in tasks(served, filter=leaf("lt", "id", 3)))
    assert (orc["file-format"], secret["key-metadata"]) == ("orc", "AB")


def test_an_imported_file_that_is_written_again_comes_back(catalog, catalog_uri, served, tmp_path):
    for start in range(2):
        pq.write_table(numbered(range(start, 9, 2)), tmp_path / f"{start}.parquet")
    support.run(
        "table",
        "import",
        "shop.things",
        tmp_path / "*.parquet",
        "--catalog",
        catalog_uri,
        "--warehouse",
        tmp_path / "w",
    )
    Subject(catalog.load_table("shop.things")).create("by_id", "id")
    assert len(paths(served, filter=leaf("eq", "id", 3))) == 1
    pq.write_table(numbered([0, 2, 3, 6, 8]), tmp_path / "0.parquet")
    assert len(paths(served, filter=leaf("eq", "id", 3))) == 2
