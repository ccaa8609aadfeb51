"""Which files a folder or a glob stands for, and the columns that folder names give them."""

import json
import resource

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import support

TREE = [
    "a1.parquet",
    "a2.parquet",
    "b1.parquet",
    "b[1].parquet",
    "x/c.parquet",
    "x/y/d.parquet",
    "x/y/part-0",
    "é.parquet",
]
HIDDEN = ["_SUCCESS", ".a1.parquet.crc", "_temporary/0/e.parquet", "x/.git/f.parquet"]


def write(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


@pytest.fixture
def tree(tmp_path):
    for name in TREE:
        write(tmp_path / name, {"name": [name]})
    for name in HIDDEN:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("not Parquet")
    return tmp_path


@pytest.mark.parametrize(
    ("pattern", "places"),
    [
        (".", range(8)),
        ("x/", [4, 5, 6]),
        ("**", range(8)),
        ("*", range(8)),
        ("*.parquet", [0, 1, 2, 3, 7]),
        ("**/*.parquet", [0, 1, 2, 3, 4, 5, 7]),
        ("**/y/**/**/?.parquet", [5]),
        ("*/*/d.*", [5]),
        ("?.parquet", [7]),
        ("[ab]1.parquet", [0, 2]),
        ("[!a]?.parquet", [2]),
        ("a[0-1].parquet", [0]),
        ("[à-ü].parquet", [7]),
        ("{b1,a{1,2},b1,none}.parquet", [0, 1, 2]),
        ("{x/y,x}/*.parquet", [4, 5]),
        ("b[1].parquet", [3]),
        (r"b\[?].parquet", [3]),
    ],
)
def test_a_pattern_gives_its_files_once_and_in_sorted_order(tree, pattern, places):
    expected = [{"name": TREE[place]} for place in places]
    assert support.rows("scan", f"{tree}/{pattern}") == expected
    assert support.rows("scan", pattern, cwd=tree) == expected


def test_a_glob_is_no_name_in_the_catalog(tree, catalog, catalog_uri):
    assert len(support.rows("scan", "a?.parquet", "--catalog", catalog_uri, cwd=tree)) == 2


def test_a_hidden_name_is_matched_by_a_part_that_spells_its_mark(tmp_path):
    write(tmp_path / "_kept" / "a.parquet", {"n": [1]})
    for pattern in ("_*/*.parquet", "_kept/*", "_kept"):
        assert support.rows("scan", f"{tmp_path}/{pattern}") == [{"n": 1}]


def test_no_match_and_a_file_that_is_not_parquet_are_named(tree):
    def refusal(source):
        return support.run("scan", source, status=1).stderr

    assert f"no file matches '{tree}/z*.parquet'" in refusal(f"{tree}/z*.parquet")
    assert "is not closed" in refusal(f"{tree}/{{a1,a2.parquet")
    (tree / "empty").mkdir()
    assert f"{tree}/empty is not an Iceberg table, and holds no Parquet" in refusal(tree / "empty")
    (tree / "x" / "notes.txt").write_text("some words")
    assert f"{tree}/x/notes.txt: this is not a Parquet file" in refusal(tree)
    (tree / "x" / "notes.txt").write_text("")
    assert f"{tree}/x/notes.txt: the file is truncated" in refusal(tree)


def test_a_circle_of_links_and_a_delta_table_are_refused(tree):
    (tree / "x" / "again").symlink_to(".")
    assert "links form a loop" in support.run("scan", tree, status=1).stderr
    (tree / "x" / "again").unlink()
    (tree / "_delta_log").mkdir()
    assert "Delta Lake" in support.run("scan", tree, status=1).stderr


def test_many_files_open_under_a_small_limit_of_descriptors(tmp_path):
    for number in range(300):
        write(tmp_path / f"{number:03}.parquet", {"n": [number]})

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    rows = support.rows("scan", tmp_path, "--threads", 7, preexec_fn=limit)
    assert [row["n"] for row in rows] == list(range(300))


def test_folder_names_become_typed_columns_that_prune(tmp_path):
    table = pa.table(
        {
            "n": [1, 2, 3, 4],
            "year": [2025, 2026, 2026, None],
            "day": pa.array([1, 2, 3, 4], pa.date32()),
            "city": ["São Paulo", "a/b=c%", "x", "x"],
            "zip": ["007", "8", "9", "10"],
        }
    )
    partitioning = ds.partitioning(table.drop_columns("n").schema, flavor="hive")
    ds.write_dataset(table, tmp_path, format="parquet", partitioning=partitioning)
    support.run("scan", tmp_path, "-o", tmp_path / "_out.parquet")
    assert pq.ParquetFile(tmp_path / "_out.parquet").read().equals(table)
    for where, wanted in (("year = 2026", [2, 3]), ("year IS NULL", [4]), ("zip = '007'", [1])):
        arguments = ("scan", tmp_path, "--where", where)
        assert [row["n"] for row in support.rows(*arguments)] == wanted
        assert support.stats(*arguments)["data_files_read"] == len(wanted)
        assert support.stats(*arguments, "--count")["data_files_read"] == 0
    explained = support.run("scan", tmp_path, "--where", "day > '1970-01-03'", "--explain").stdout
    assert "2 by partition values" in explained


@pytest.mark.parametrize("rule", ["first_file_wins", "union_by_name"])
def test_a_folder_column_may_be_in_some_files_together_with_a_mapping(tmp_path, rule):
    write(tmp_path / "year=2024" / "a.parquet", {"a": [1], "b": ["x"]})
    short = pa.array([2025], pa.int16())
    write(tmp_path / "year=2025" / "a.parquet", {"year": short, "a": pa.array([2], pa.int8())})
    write(tmp_path / "year=2026" / "a.parquet", {"b": ["z"], "a": [3]})
    result = support.run("scan", tmp_path, "--schema-resolution", rule, "--where", "year > 2024")
    assert result.stderr == ""
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"a": 2, "b": None, "year": 2025},
        {"a": 3, "b": "z", "year": 2026},
    ]


def test_a_files_own_value_wins_over_its_folders_spelling(tmp_path):
    write(tmp_path / "city=New+York" / "a.parquet", {"city": ["New York"]})
    write(tmp_path / "city=null" / "a.parquet", {"city": pa.array([None], pa.string())})
    assert support.rows("lookup", tmp_path, "city=New York") == [{"city": "New York"}]
    assert support.rows("scan", tmp_path, "--where", "city IS NULL") == [{"city": None}]


def test_a_folder_that_does_not_fit_its_column_is_named(tmp_path):
    write(tmp_path / "year=2025" / "a.parquet", {"year": [2025], "n": [1]})
    write(tmp_path / "year=soon" / "a.parquet", {"n": [2]})
    message = support.run("scan", tmp_path, status=1).stderr
    assert all(word in message for word in ("year=soon/a.parquet", "'year'", "soon"))


def test_files_outside_the_folders_get_null_unless_strict(tmp_path):
    write(tmp_path / "a.parquet", {"n": [1]})
    write(tmp_path / "year=2026" / "a.parquet", {"n": [2]})
    assert support.rows("scan", tmp_path) == [{"n": 1, "year": None}, {"n": 2, "year": 2026}]
    message = support.run("scan", tmp_path, "--schema-resolution=strict", status=1).stderr
    assert all(word in message for word in ("'year'", "union_by_name"))


def test_an_unknown_rule_is_a_usage_error(tree):
    assert "strict" in support.run("scan", tree, "--schema-resolution=union", status=2).stderr
