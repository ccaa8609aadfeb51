"""Another writer's indexes whose tracking file or leaves are Avro, which are read, or ORC."""

import json
import shutil

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support import avro_writing
from support.foreign_index import entries_of, field, two_files, write_index
from support.indexing import Subject, bag, local, numbered

ALL_AVRO = {"tracking_format": "avro", "leaf_formats": ["avro"]}
FORMATS = {
    "tracking": {"tracking_format": "avro"},
    "leaves": {"leaf_formats": ["avro"], "codec": "deflate", "sync_interval": 500},
    "both": ALL_AVRO | {"codec": "snappy"},
    "some leaves": {"tracking_format": "avro", "leaf_formats": ["avro", "parquet"]},
}


@pytest.fixture
def things(catalog):
    return two_files(catalog)


def opened(subject):
    return icepin.open(subject.source, catalog=subject.catalog_uri)


def check_scan(table, **query):
    """The rows must be those of a scan, and there must be some."""
    ours = table.scan(index="theirs", **query)
    wanted = table.scan(no_index=True, **query).to_arrow().to_pylist()
    assert wanted
    assert bag(ours.to_arrow().to_pylist()) == bag(wanted)
    assert ours.stats.index == "theirs"
    return ours.stats


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def rewrite(path, change):
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        schema, rows = json.loads(reader.metadata["avro.schema"]), list(reader)
    change(schema, rows)
    avro_writing.write(path, schema, rows)


@pytest.mark.parametrize("formats", FORMATS)
@pytest.mark.parametrize(
    ("column", "absent", "filters"),
    [
        ("id", [-101, 5, 100], ["id > -9 AND id <= 30", "id IS NULL", "id IN (-100, 6, 7, 98)"]),
        ("note", ["", "note 5"], ["note LIKE 'note -1%'", "note >= 'note 6'"]),
    ],
)
def test_lookups_scans_and_verify(things, formats, column, absent, filters):
    folder = write_index(things, column, **FORMATS[formats])
    things.check_lookups(column, "theirs", absent)
    table = opened(things)
    for where in filters:
        check_scan(table, where=where)
    assert table.verify_index("theirs").entries == 141
    assert table.index("theirs").bytes == sum(path.stat().st_size for path in folder.iterdir())


@pytest.mark.parametrize("column", ["id", "note"])
def test_leaves_of_many_blocks_with_a_key_that_spans_them(catalog, column):
    ids = [None, *range(-3000, 3000, 2), *[6] * 2500]
    things = Subject.of(catalog, numbered(ids[::2]), numbered(ids[1::2]))
    write_index(things, column, leaf_entries=3500, codec="zstandard", **ALL_AVRO)
    table, rows = opened(things), numbered([*ids[1:3001], 5, 3001])
    wanted = table.scan(keys=rows.select([column]), no_index=True).to_arrow().to_pylist()
    found = [
        row
        for key in reversed(rows[column].to_pylist())
        for row in table.lookup({column: key}, index="theirs").to_arrow().to_pylist()
    ]
    assert len(found) == 5500
    assert bag(found) == bag(wanted)
    check_scan(table, keys=rows.select([column]))
    check_scan(table, where="id > 0" if column == "id" else "note > 'note 5'")
    assert table.verify_index("theirs").entries == len(ids)


def test_included_columns_and_narrower_types(things):
    def reshape(leaf):
        notes = [f"note {key}" for key in leaf["k"].to_pylist()]
        narrow = leaf.set_column(2, field("k", pa.int32(), 1), leaf["k"].cast(pa.int32()))
        return narrow.add_column(0, field("id", pa.string(), 2), [notes])

    write_index(things, changes={"included-column-ids": [2]}, reshape=reshape, **ALL_AVRO)
    things.check_lookups("id", "theirs")
    assert things.stats("id=6")["data_files_read"] == 0
    assert check_scan(opened(things), where="id < 10").data_files_read == 0
    things.index("verify", "theirs")


def test_the_tracking_file_is_known_by_its_content(things):
    folder = write_index(things, tracking_format="avro")
    (folder / "tracking.avro").rename(folder / "tracking")
    metadata = folder.parent / "metadata/v1.metadata.json"
    metadata.write_text(metadata.read_text().replace("tracking.avro", "tracking"))
    check_scan(opened(things), where="id = 6")


@pytest.mark.parametrize("mode", ["automatic", "fold"])
def test_register_refresh_expire_and_drop(things, tmp_path, mode):
    made = write_index(things, **ALL_AVRO)
    theirs = names_in(made)
    folder = shutil.move(made.parent, tmp_path / "elsewhere") / made.name
    things.index("register", "theirs", folder.parent / "metadata/v1.metadata.json")
    (folder / "leaf-stray.avro").write_bytes(b"")
    table = opened(things)
    table.expire_index("theirs", grace_seconds=0)
    assert names_in(folder) == theirs
    check_scan(table, where="id = 6")

    assert table.refresh_index("theirs", mode=mode).outcome == "rebuilt"
    things.table.append(numbered([6, 7]))
    assert table.refresh_index("theirs", mode="fold").outcome == "folded"
    table.expire_index("theirs", keep_snapshots=1, grace_seconds=0)
    assert {path.suffix for path in folder.iterdir()} == {".parquet"}
    things.check_lookups("id", "theirs")
    things.index("verify", "theirs")
    things.index("drop", "theirs")
    assert not folder.exists()


def test_drop_deletes_the_avro_files(things):
    folder = write_index(things, **ALL_AVRO)
    things.by_path().index("drop", "theirs")
    assert not folder.exists()


def cut_between_blocks(path):
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(content[-16:], 0, -16) + 16])


def swap_two_entries(path):
    rewrite(path, lambda _, rows: rows.insert(3, rows.pop(9)))


def change_a_field_id(path):
    rewrite(path, lambda schema, _: schema["fields"][2].update({"field-id": 9}))


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (cut_between_blocks, "is not the leaf that the tracking file describes"),
        (swap_two_entries, "out of order"),
        (change_a_field_id, "field ID 1"),
        (lambda path: pq.write_table(numbered([1]), path), "not an Avro file"),
    ],
)
def test_a_damaged_leaf_gives_no_wrong_row(things, damage, words):
    options = {"sync_interval": 500} if damage is cut_between_blocks else {}
    damage(write_index(things, **ALL_AVRO, **options) / "leaf-0.avro")
    result = things.lookup("id=-90")
    assert json.loads(result.stdout) == {"id": -90, "note": "note -90"}
    assert words in result.stderr
    with pytest.raises(icepin.CorruptError, match=r"leaf-0\.avro"):
        opened(things).verify_index("theirs")


def test_verify_holds_the_entries_to_the_data_files(things):
    entries = [list(entry) for entry in entries_of(things, "id")]
    entries[30][0] += 1
    write_index(things, entries=entries, **ALL_AVRO)
    with pytest.raises(icepin.CorruptError, match=r"/data/.*\.parquet"):
        opened(things).verify_index("theirs")


def test_a_part_with_a_checksum_takes_no_avro_tracking_file(things):
    things.create("ours", "id")
    [part] = json.loads(opened(things).index("ours").metadata_json)["snapshots"]
    shutil.copy(write_index(things, **ALL_AVRO) / "tracking.avro", local(part["tracking-file"]))
    assert "Parquet" in things.lookup("id=6", "--index=ours", status=1).stderr


def test_a_tracking_file_without_the_ends_of_its_leaves_still_keeps_them_from_expiry(things):
    """Iceberg's Java prototype has two numbers in the place of content_stats."""

    def as_the_prototype(schema, rows):
        schema["fields"][:1] = [
            {"name": f"transform_value_{end}_bound", "type": "long", "field-id": number}
            for end, number in (("lower", 200), ("upper", 201))
        ]
        for row in rows:
            row.update(transform_value_lower_bound=0, transform_value_upper_bound=9)

    folder = write_index(things, tracking_format="avro")
    rewrite(folder / "tracking.avro", as_the_prototype)
    assert "lacks the field ID 9601" in things.show("theirs")["unusable"]
    things.check_lookups("id", None)
    before = names_in(folder)
    things.by_path().index("expire", "theirs", "--grace=0")
    assert names_in(folder) == before


@pytest.mark.parametrize(
    ("formats", "name"),
    [
        ({"tracking_format": "orc"}, "tracking.orc"),
        ({"leaf_formats": ["parquet", "orc"]}, "leaf-60.orc"),
        ({"tracking_format": "avro", "leaf_formats": ["orc"]}, "leaf-0.orc"),
    ],
)
def test_orc_is_refused_by_name(things, formats, name):
    folder = write_index(things, **formats)
    words = f"{folder / name} is an ORC file, which is not supported"
    assert words in things.show("theirs")["unusable"]
    assert words in things.lookup("id=6", "--index=theirs", status=1).stderr
    assert words in things.index("verify", "theirs", status=1).stderr
    things.check_lookups("id", None)
    assert len(support.rows("scan", *things.arguments, "--where", "id > 90")) == 4
    things.by_path().index("refresh", "theirs")
    things.check_lookups("id", "theirs")
