"""Commits of other writers that arrive at an exact moment: just before each of ours.

The catalog is SQLite's, with one table. A trigger lets only the rivals' commits through. Each holds
the database's lock until our commit has written its metadata file, and so has lost.
"""

import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

GATE = """CREATE TRIGGER gate BEFORE UPDATE OF previous_metadata_location ON iceberg_tables
          BEGIN SELECT RAISE(IGNORE); END"""
MOVE = "UPDATE iceberg_tables SET metadata_location = ?"


def location_in(database):
    with closing(sqlite3.connect(database)) as catalog:
        return catalog.execute("SELECT metadata_location FROM iceberg_tables").fetchone()[0]


def states_after(database, *rivals):
    """Runs them now and takes their commits back. Gives the metadata file that each has left."""
    start, states = location_in(database), []
    for rival in rivals:
        rival()
        states.append(location_in(database))
    with closing(sqlite3.connect(database)) as catalog, catalog:
        catalog.execute(MOVE, [start])
    return states


def overtake(catalog, folder, known, states, is_over, on_loss):
    def ours():
        return set(folder.glob("*.metadata.json")) - known

    for number, state in enumerate(states, 1):
        catalog.execute("BEGIN IMMEDIATE")
        while not (lost := ours()) and not is_over:
            time.sleep(0.002)
        if lost:
            on_loss()
            catalog.execute(MOVE, [str(state)])
        if number == len(states) or not lost:
            catalog.execute("DROP TRIGGER gate")
        catalog.execute("COMMIT")
        if not lost:
            return
        while lost & ours() and not is_over:
            time.sleep(0.002)


@contextmanager
def overtaken(database, states, on_loss=lambda: None):
    """Within it, our commits lose to each of these metadata files in turn."""
    folder, is_over = Path(location_in(database).removeprefix("file://")).parent, []
    catalog = sqlite3.connect(database, 60, isolation_level=None, check_same_thread=False)
    with closing(catalog), ThreadPoolExecutor() as pool:
        catalog.execute(GATE)
        known = set(folder.glob("*.metadata.json"))
        rivals = pool.submit(overtake, catalog, folder, known, states, is_over, on_loss)
        try:
            yield
        finally:
            is_over.append(True)
        rivals.result()
