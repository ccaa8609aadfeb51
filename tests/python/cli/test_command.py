"""The command itself: its arguments, its output, and how it behaves among other processes."""

import contextlib
import json
import os
import pty
import signal
import subprocess
import time
import tty
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import BUILD, file_size_limit, rows, run, started, stats, writes_into
from support.indexing import Subject, files_under, numbered, sizes

ROWS = [
    {"id": 1, "name": "=1+1", "a,b": 10},
    {"id": 2, "name": "\x1b[2J", "a,b": 20},
    {"id": 3, "name": None, "a,b": 20},
]
CSV = b'"id","name","a,b"\r\n1,"=1+1",10\r\n2,"\x1b[2J",20\r\n3,,20\r\n'


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "rows.parquet"
    pq.write_table(pa.Table.from_pylist(ROWS), path)
    return path


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A small file that makes over a gigabyte of text, so that no test sees the end of it."""
    path = tmp_path_factory.mktemp("large") / "rows.parquet"
    pq.write_table(pa.concat_tables([pa.table({"v": ["x" * 100] * 100_000})] * 100), path)
    return path


@pytest.fixture
def orders(catalog, catalog_uri):
    """The arguments that name a table of ROWS in a catalog."""
    data = pa.Table.from_pylist(ROWS).drop_columns("a,b")
    catalog.create_table("shop.orders", data.schema).append(data)
    return ["shop.orders", "--catalog", catalog_uri]


def on_terminal(*args, **options):
    """What a short run shows on a terminal that is its standard output."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    run(*args, stdout=theirs, **options)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as screen:
        while piece := screen.read(4096):
            shown += piece
    return shown


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "a command is needed"),
        ("lokup t a=1", "did you mean 'lookup'?"),
        ("index", "index needs one of"),
        ("index craete t", "did you mean 'index create'?"),
        ("scan", "an argument is missing"),
        ("scan t u", "'u' is one argument too many"),
        ("lookup t", "an argument is missing"),
        ("lookup t id", "COLUMN=VALUE"),
        ("lookup t =1", "COLUMN=VALUE"),
        ("scan t --colums a", "did you mean '--columns'?"),
        ("scan t --max-scan 1", "did you mean '--max-scan-bytes'?"),
        ("scan t -x", "there is no option '-x'"),
        ("scan t --limit", "--limit needs a value"),
        ("scan t --limit -1", "whole number"),
        ("scan t --limit=99999999999999999999", "whole number"),
        ("scan t --threads 0", "from 1"),
        ("scan t --snapshot main", "64-bit integer"),
        ("scan t --max-scan-bytes 1XB", "takes a size"),
        ("scan t --max-scan-bytes 1e3", "takes a size"),
        ("scan t --count=1", "takes no value"),
        ("scan t --columns a,,b", "one is empty"),
        ("scan t --path-map a", "FROM=TO"),
        ("scan t --where a=1 --where b=2", "--where is given twice"),
        ("scan t --ref a --snapshot 1", "--ref and --snapshot cannot be used together"),
        ("scan t --index a --no-index", "cannot be used together"),
        ("scan t --count -o x.csv", "cannot be used together"),
        ("scan t --format json", "table, csv, jsonl or parquet"),
        ("scan t -o rows.xlsx", "add --format"),
        ("--key a scan t", "--key does not apply to 'scan'"),
        ("index drop t i --format json", "does not apply"),
        ("index list t --format csv", "table or json"),
        ("index create t i", "needs --key"),
        ("index create t i --key a --memory lots", "takes a size"),
        ("index refresh t --fold --full", "cannot be used together"),
        ("index refresh t --watch 1 --full", "cannot be used together"),
        ("index refresh t --watch 0", "seconds above 0"),
        ("index refresh t --watch 1m", "seconds above 0"),
        ("index refresh t --snapshot 1", "does not apply"),
        ("index expire t --keep-snapshots 0", "from 1"),
        ("index expire t --grace -1", "from 0"),
        ("index verify t i j", "one argument too many"),
        ("index show t i --schema-resolution strict", "does not apply"),
    ],
)
def test_usage_errors(line, words):
    result = run(*line.split(), status=2)
    assert words in result.stderr
    assert "--help" in result.stderr
    assert result.stdout == ""


def test_help_and_version():
    assert "index create" in run("--help").stdout
    assert "--max-scan-bytes SIZE" in run("lookup", "-h").stdout
    creating = run("help", "index", "create").stdout
    assert "--key COLUMNS" in creating
    assert "--where" not in creating
    assert run("--version").stdout.startswith("icepin 0.")


def test_options_stand_anywhere(small, tmp_path):
    assert rows("--limit=1", "scan", "--columns", 'id, "a,b"', small) == [{"id": 1, "a,b": 10}]
    (tmp_path / "-x.parquet").write_bytes(small.read_bytes())
    assert rows("scan", "--", "-x.parquet", cwd=tmp_path) == ROWS


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        (["id=1", "id=3"], [1, 3]),
        (["id=1", "ID=3", '"id"=2'], [1, 2, 3]),
        (["id=1", "a,b=20", "id=3"], [3]),
        (["name==1+1"], [1]),
        (["name="], []),
    ],
)
def test_keys_of_a_lookup(small, keys, ids):
    assert [row["id"] for row in rows("lookup", small, *keys)] == ids


def test_columns_that_differ_in_case_stay_apart(tmp_path):
    pq.write_table(pa.table({"id": [1, 2], "ID": [2, 2]}), tmp_path / "x.parquet")
    assert rows("lookup", tmp_path / "x.parquet", "id=1", "ID=2") == [{"id": 1, "ID": 2}]


def test_what_does_not_fit_the_table_is_a_failure(small):
    assert "did you mean 'name'" in run("lookup", small, "nmae=x", status=1).stderr
    assert "abc" in run("lookup", small, "id=abc", status=1).stderr


def test_messages_have_control_characters_escaped(small):
    message = run("scan", small, "--columns", "\x1b[2J\u202e\udc9b", status=1).stderr
    assert "\\u001b[2J\\u202e\\x9b" in message


def test_count_explain_and_stats(small):
    assert run("scan", small, "--count").stdout == "3\n"
    assert '"id"' not in run("scan", small, "--explain").stdout
    reported = stats("scan", small)
    assert (reported["index"], reported["rows"], reported["data_files_read"]) == (None, 3, 1)
    rest = ["row_groups_read", "leaves_read", "uncovered_files", "bytes_read", "requests"]
    assert all(reported[name] >= 0 for name in [*rest, "elapsed_ms"])


def test_the_scan_limit_has_a_status_of_its_own(small):
    assert run("scan", small, "--max-scan-bytes", "1", "--format=csv", status=3).stdout == ""
    assert rows("scan", small, "--max-scan-bytes", "1.5MiB") == ROWS


def test_a_terminal_gets_a_table_and_nothing_raw(small):
    assert on_terminal("scan", small).endswith(b" 3 | NULL      |  20\n(3 rows)\n")
    assert on_terminal("scan", small, "--format", "csv") == CSV.replace(b"\x1b", b"\\u001b")
    assert on_terminal("scan", small, "--format", "parquet", status=1) == b""


def test_a_pipe_gets_the_bytes_as_they_are(small):
    assert run("scan", small, "--format", "csv", text=False).stdout == CSV
    piped = run("scan", small, "--format", "parquet", text=False).stdout
    assert pq.read_table(pa.BufferReader(piped)).to_pylist() == ROWS


def test_a_file_gets_the_format_of_its_extension(small, tmp_path):
    def written(name, *options):
        assert run("scan", small, "-o", tmp_path / name, *options).stdout == ""
        return (tmp_path / name).read_bytes()

    escaped = CSV.replace(b"=", b"'=")
    assert written("x.csv") == escaped
    assert written("x.csv", "--no-escape-formulas") == CSV
    assert written("x.data", "--format", "csv") == CSV
    assert written("x.data", "--format", "csv", "--escape-formulas") == escaped
    assert list(map(json.loads, written("x.jsonl").splitlines())) == ROWS
    assert pq.read_table(pa.BufferReader(written("x.PARQUET"))).to_pylist() == ROWS


def test_a_saved_result_keeps_where_its_rows_came_from(small, tmp_path):
    run("scan", small, "--columns=_file,_pos", "--where=id=2", "-o", tmp_path / "x.parquet")
    assert rows("scan", tmp_path / "x.parquet") == [{"_file": str(small), "_pos": 1}]


def test_a_link_or_a_named_pipe_is_not_replaced(small, tmp_path):
    target, link, fifo = tmp_path / "target", tmp_path / "link", tmp_path / "fifo"
    target.write_text("old")
    link.symlink_to(target)
    run("scan", small, "--format=csv", "-o", link)
    assert link.is_symlink()
    assert target.read_bytes() == CSV

    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run("scan", small, "--format=csv", "-o", fifo)
        assert reader.read() == CSV


@pytest.mark.parametrize("options", [[], ["--count"], ["--help"]])
def test_a_failed_write_is_an_error(small, options):
    with open("/dev/full", "w") as full:
        message = run("scan", small, *options, stdout=full, status=1).stderr
    assert message == "icepin: cannot write to standard output: No space left on device\n"


def test_a_file_size_limit_is_an_error_that_keeps_the_old_file(large, tmp_path):
    (tmp_path / "x.csv").write_text("old")
    message = run("scan", large, "-o", tmp_path / "x.csv", status=1, **file_size_limit(1000)).stderr
    assert "File too large" in message
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_pipe_that_does_not_block_is_waited_for(large):
    with started("scan", large, "--limit", "5000", stdout_blocks=False) as process:
        time.sleep(0.2)
        assert len(process.stdout.readlines()) == 5000
        assert process.wait(timeout=60) == 0


def test_a_closed_pipe_ends_quietly(large):
    with started("scan", large, "--stats") as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(timeout=60) == 0
        assert process.stderr.read() == b""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cleans_up_and_then_ends_the_process(large, tmp_path, number):
    with started("scan", large, "-o", tmp_path / "x.csv") as process:
        while not writes_into(process, tmp_path) and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(number)
        assert process.wait(timeout=60) == -number
        assert process.stderr.read() == b""
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_half_made_index(catalog, number):
    things = Subject.of(catalog, numbered(range(100_000)))
    before = files_under(things.folder)
    with started("index", "create", *things.arguments, "it", "--key=id", *sizes(1, 1)) as process:
        while not any(things.folder.glob("_index/*/it/*/leaf-*")) and process.poll() is None:
            time.sleep(0.001)
        process.send_signal(number)
        assert process.wait(timeout=60) == -number
        assert process.stderr.read() == b""
    assert number == signal.SIGKILL or files_under(things.folder) == before
    assert things.listed() == things.by_path().listed() == {}
    things.create("it", "id")
    assert things.rows("id=4", "--index=it") == [{"id": 4, "note": "note 4"}]


def test_a_signal_interrupts_a_write_to_a_full_pipe(large):
    with started("scan", large) as process:
        process.stdout.readline()
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


def test_where_the_catalog_comes_from(orders, catalog_uri, tmp_path):
    counting = ["scan", "shop.orders", "--count"]
    assert run(*counting, env={"ICEPIN_CATALOG": catalog_uri}).stdout == "3\n"
    assert run("scan", *orders, "--count", env={"ICEPIN_CATALOG": "nonsense"}).stdout == "3\n"

    home = tmp_path / "data"
    run(*counting, env={"XDG_DATA_HOME": str(home)}, status=1)
    assert not home.exists()
    (home / "icepin").mkdir(parents=True)
    (home / "icepin/catalog.db").write_bytes((tmp_path / "catalog.db").read_bytes())
    assert run(*counting, env={"XDG_DATA_HOME": str(home)}).stdout == "3\n"


def test_the_life_of_an_index(orders, catalog_uri):
    creating = ["index", "create", *orders, "by_id", "--key", "ID"]
    said = run(*creating, "--property", "team=a=b").stderr
    assert all(words in said for words in ["by_id", "3 entries", catalog_uri, "--index-root"])
    run(*creating, status=1)
    assert "exists already" in run(*creating, "--if-not-exists").stderr

    shown = json.loads(run("index", "show", *orders, "by_id", "--format", "json").stdout)
    metadata = shown.pop("metadata")
    location = Path(shown["metadata-location"].removeprefix("file://"))
    assert metadata == json.loads(location.read_text())
    assert metadata["properties"]["team"] == "a=b"
    assert (shown["key-columns"], shown["included-columns"]) == (["id"], [])
    assert json.loads(run("index", "list", *orders, "--format", "json").stdout) == [shown]
    assert shown["uuid"] in run("index", "show", *orders, "by_id").stdout

    assert catalog_uri in run("index", "drop", *orders, "by_id").stderr
    assert run("index", "list", *orders, "--format", "json").stdout == "[]\n"


def test_an_index_outside_the_table_needs_no_note(orders, tmp_path):
    root = {"ICEPIN_INDEX_ROOT": str(tmp_path / "indexes")}
    assert "orphan" not in run("index", "create", *orders, "i", "--key", "id", env=root).stderr
    assert list((tmp_path / "indexes").rglob("*.metadata.json"))


def test_a_damaged_index_hides_no_other(orders, tmp_path):
    for name in ("bad", "good"):
        run("index", "create", *orders, name, "--key", "id")
    for path in tmp_path.rglob("bad/metadata/*.metadata.json"):
        path.write_text("{")
    listed = json.loads(run("index", "list", *orders, "--format", "json").stdout)
    assert {index["name"]: bool(index["unusable"]) for index in listed} == {
        "bad": True,
        "good": False,
    }
    lines = run("index", "list", *orders).stdout.splitlines()
    assert [line.split()[:3] for line in lines[1:]] == [
        ["bad", "-", "unusable:"],
        ["good", "id", "identity"],
    ]


def test_the_example(orders, catalog, catalog_uri):
    run("index", "create", *orders, "by_id", "--key", "id")
    command = [BUILD / "examples/example_lookup", catalog_uri, "shop.orders", "id", "3", "9", "1"]
    lines = subprocess.check_output(command, text=True).splitlines()
    (task,) = catalog.load_table("shop.orders").scan().plan_files()
    first, third = f"1\t{task.file.file_path}\t0", f"3\t{task.file.file_path}\t2"
    assert lines[:3] == ["The first key:", third, "All keys in one batch:"]
    assert sorted(lines[3:]) == [first, third]
