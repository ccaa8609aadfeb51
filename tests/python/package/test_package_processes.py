"""The Python package among threads, signals, forks and terminals, each in a process of its own."""

import os
import pickle
import pty
import subprocess
import sys
import textwrap

import pyarrow as pa
import pytest

import icepin
from support.indexing import files_under

ROWS = 200_000
PRELUDE = """
import os, pickle, signal, sys, threading, time
import icepin

context = icepin.Context(threads=2)
things = icepin.open("shop.things", catalog="sqlite:///catalog.db", context=context)

def fed_rows(count, between=lambda: None):
    import pyarrow as pa

    def batches():
        for _ in range(count):
            between()
            yield pa.record_batch({"id": [-1]})

    return pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches())
"""


@pytest.fixture
def things(tmp_path, catalog_uri):
    catalog = icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path / "warehouse")})
    catalog.create_namespace("shop")
    rows = pa.table({"id": range(ROWS)})
    table = catalog.create_table("shop.things", rows, partition_by="bucket(8, id)")
    table.create_index("by_id", "id")
    return table


@pytest.fixture
def script(things, tmp_path):
    def run(code, prelude=PRELUDE, **options):
        command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
        return subprocess.check_output(command, cwd=tmp_path, timeout=100, **options).decode()

    return run


def test_partitions_and_tables_travel(things, script, tmp_path):
    partitions = things.scan(where="id < 1000").partitions(3)
    code = "import pickle, sys; given = pickle.load(sys.stdin.buffer)\n"
    lookup = "print(given.lookup({'id': 1}).stats.index)"
    assert script(lookup, code, input=pickle.dumps(things)) == "by_id\n"
    (tmp_path / "catalog.db").unlink()
    total = "print(len(given), sum(each.to_polars()['id'].sum() for each in given))"
    assert script(total, code, input=pickle.dumps(partitions)) == "3 499500\n"


def test_pyarrow_is_optional(script):
    printed = script("""
        assert not {"pyarrow", "numpy", "pandas", "polars", "pyiceberg"} & sys.modules.keys()
        sys.modules["pyarrow"] = None
        found = things.lookup({"id": [5, "6", None]})
        print(sorted(things.lookup(found.to_polars()).to_polars()["id"]), found.schema.names)
        try:
            found.to_arrow()
        except ImportError as error:
            print(*error.__notes__)
    """)
    assert printed == "[5, 6] ['id']\nicepin needs it only for this: pip install pyarrow\n"


def test_the_gil_is_released(script):
    """The write waits for a lock that only another thread of Python can give up."""
    script("""
        import sqlite3

        sys.setswitchinterval(1000)
        holder = sqlite3.connect("catalog.db", check_same_thread=False)
        holder.execute("BEGIN IMMEDIATE")
        threading.Timer(0.3, holder.rollback).start()
        things.drop_index("by_id")
    """)


def test_ctrl_c_ends_a_wait(script):
    """A server of ours takes the request, and never answers."""
    printed = script("""
        import socket

        server = socket.create_server(("127.0.0.1", 0))
        connections = []

        def accept_and_interrupt():
            connections.append(server.accept())
            os.kill(os.getpid(), signal.SIGINT)

        threading.Thread(target=accept_and_interrupt).start()
        try:
            icepin.Catalog(f"http://127.0.0.1:{server.getsockname()[1]}").list_namespaces()
        except KeyboardInterrupt as interruption:
            print(interruption.__context__, things.lookup({"id": 1}).count())
    """)
    assert printed == "None 1\n"


INTERRUPTED_AT_ONCE = """
import ctypes, functools, operator

def interrupted(function, *arguments):
    # No Python code runs between the signal and the call, so only the library can notice it.
    time.sleep(0.1)
    steps = [ctypes.pythonapi.PyErr_SetInterrupt, functools.partial(function, *arguments)]
    done = []
    try:
        try:
            done.extend(map(operator.call, steps))
        finally:  # Another library's reader fails in its own way first.
            time.sleep(0)
    except KeyboardInterrupt:
        print("finished" if len(done) == 2 else "interrupted")
"""


def test_ctrl_c_cleans_up_and_leaves_the_table_usable(script, things, tmp_path):
    before = files_under(tmp_path / "warehouse")
    code = """
        import pyarrow as pa
        from icepin import _native

        handle = things._handle
        interrupted(_native.index_create, handle, "more", ("id",), (), None, (), 0, False)
        interrupted(_native.table_append, handle, things.scan().__arrow_c_stream__(), ())
        interrupted(_native.stream_collect, things.scan().__arrow_c_stream__())
        interrupted(pa.RecordBatchReader.from_stream(things.scan()).read_all)
        print(things.scan().to_arrow().num_rows)
    """
    assert script(code, PRELUDE + INTERRUPTED_AT_ONCE).split() == ["interrupted"] * 4 + [str(ROWS)]
    assert files_under(tmp_path / "warehouse") == before
    assert [index.name for index in things.list_indexes()] == ["by_id"]


def test_progress_shows_only_on_a_terminal(script, tmp_path):
    code = "things.append(fed_rows(13, lambda: time.sleep(0.1)))"
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
        script(code, stderr=terminal)
        os.set_blocking(ours, False)
        shown = screen.read(10_000)
    assert b"writing rows: " in shown
    assert shown.endswith(b"\r\x1b[K")
    assert script(code, stderr=subprocess.STDOUT) == ""


def test_a_child_forked_amid_other_threads_work(script):
    printed = script("""
        import pyarrow as pa

        catalog = icepin.Catalog("sqlite:///catalog.db", context=context)
        scan, found = things.scan(), things.lookup({"id": 1})
        reader = pa.RecordBatchReader.from_stream(scan)
        batch = reader.read_next_batch()
        is_over = False

        def repeat(work):
            while not is_over:
                work()

        def in_child():
            global reader, batch
            signal.alarm(20)
            assert things.lookup({"id": 7}).count() == found.to_arrow().num_rows == 1
            assert scan.to_arrow().num_rows == scan.count()
            assert catalog.list_namespaces() == ["shop"]
            try:
                reader.read_next_batch()
            except pa.ArrowInvalid as error:
                assert "before a fork" in str(error)
                del reader, batch
                os._exit(0)

        jobs = [
            scan.to_arrow,
            lambda: things.lookup({"id": list(range(500))}),
            lambda: catalog.update_namespace("shop", {"at": str(time.time())}) or time.sleep(0.002),
        ]
        threads = [threading.Thread(target=repeat, args=[job]) for job in jobs]
        for thread in threads:
            thread.start()
        statuses = set()
        for _ in range(20):
            time.sleep(0.003)
            if not (child := os.fork()):
                try:
                    in_child()
                finally:
                    sys.excepthook(*sys.exc_info())
                    os._exit(1)
            statuses.add(os.waitpid(child, 0)[1])
            if statuses != {0}:
                break
        is_over = True
        print(statuses, batch.num_rows + reader.read_all().num_rows)
    """)
    assert printed == f"{{0}} {ROWS}\n"


def test_a_library_that_cannot_be_loaded_is_named(script, tmp_path):
    (tmp_path / "libcurl.so.4").touch()
    code = """
        import socket

        server = socket.create_server(("127.0.0.1", 0))
        try:
            icepin.Catalog(f"http://127.0.0.1:{server.getsockname()[1]}").list_namespaces()
        except icepin.UnsupportedError as error:
            print(error)
    """
    printed = script(code, env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
    assert "libcurl.so.4 is needed for this; install it" in printed
