"""Indexes that a Spark cluster builds, held to local builds and to the format's checker."""

import os
import random
import subprocess
import sys
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

import icepin
from cluster_job import SMALL
from spark_setup import JAVA_OPTIONS, python_in
from support import embeddings
from support.indexing import Subject, entries_of, numbered


def test_a_cluster_builds_and_refreshes_though_tasks_fail(tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    rng = random.Random(1)
    parts = [numbered([rng.randrange(40_000) for _ in range(5000)]) for _ in range(6)]
    with SqlCatalog("default", uri=uri, warehouse=f"file://{tmp_path}/warehouse") as catalog:
        catalog.create_namespace("shop")
        subject = Subject.of(catalog, *parts[:4])
        table = icepin.open("shop.things", catalog=uri)
        table.create_index("refreshed", "id", include="note", properties=SMALL)
        for part in parts[4:]:
            subject.table.append(part)
        topics = embeddings.Topics(1)
        vectors = topics.draw(8000)
        pages = embeddings.table_of(catalog, vectors[:4000])
        pages.append(embeddings.rows_of(vectors[4000:], range(4000, 8000)))

    environment = os.environ | {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "127.0.0.1",
        "PYSPARK_PYTHON": python_in(tmp_path),
        "JAVA_TOOL_OPTIONS": JAVA_OPTIONS,
    }
    program = [sys.executable, Path(__file__).with_name("cluster_job.py"), uri, tmp_path]
    subprocess.run(program, env=environment, cwd=tmp_path, check=True, timeout=600)

    attempts = {note.name: note.read_text() for note in (tmp_path / "create").iterdir()}
    tasks = ("0 0", "0 1", "1 0", "2 0", "3 0")
    assert attempts.keys() == {f"{stage} {task}" for stage in ("sort", "merge") for task in tasks}
    assert len(set(attempts.values())) == 2, "both executors took part"
    assert (tmp_path / "refresh" / "merge 0 1").exists()

    table.refresh()
    assert [index.name for index in table.list_indexes()] == [
        "created",
        "lowered",
        "refreshed",
        "words",
    ]
    assert pages.verify_index("it").data_files == 2
    assert embeddings.recall(pages, "l2", topics.draw(200), vectors, index="it") >= 0.95
    assert table.verify_index("words").data_files == 6
    best = {"text": "note 77 4096", "limit": 50}
    found = table.search("note", **best, index="words").to_arrow()
    assert found == table.search("note", **best, no_index=True).to_arrow()
    lowered = entries_of(table.create_index("local_lowered", "lower(note)"))
    assert entries_of(table.index("lowered")) == lowered
    local = entries_of(table.create_index("local", "id", include="note", properties=SMALL))
    assert len(local) == 30_000
    for name in ("created", "refreshed"):
        assert entries_of(table.index(name)) == local
        subject.check_format(name)
        table.verify_index(name)
    assert len(list(subject.folder.rglob("created/*/leaf-*"))) == table.index("created").leaves
