"""Writes a catalog, a table and indexes with one of each stored feature.

When what is stored changes, keep the result as a new folder of tests/stored:

    PYTHONPATH=build/python python tests/python/support/stored_forms.py /warehouse
"""

import math
import sys
from pathlib import Path

import pyarrow as pa

import icepin

NAME = "shop.things"
IN_CATALOG = {
    "by_id": {"key": "id", "include": ["size"]},
    "by_word": {"key": "word", "transform": "bucket[3]"},
    "by_both": {"key": ["size", "id"], "transform": "hilbert"},
}
ON_STORAGE = {"by_size": {"key": "size"}}
PROPERTIES = {"icepin.leaf-entries": 64, "icepin.page-entries": 16, "icepin.fold-percent": 100}
DELETED = (3, 50, 105)

PEOPLE = "shop.people"
ON_EXPRESSIONS = {
    "by_email": {"key": "lower(email)", "include": ["email"]},
    "by_user": {"key": ["attributes['user']", "id"], "transform": "bucket[3]"},
    "by_tag": {"key": "lower(tags)"},
}
PEOPLE_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "email": pa.string(),
        "attributes": pa.map_(pa.string(), pa.string()),
        "tags": pa.list_(pa.string()),
    }
)


ON_TERMS = {
    "by_words": {},
    "by_stems": {"language": "english"},
    "by_grams": {"tokenizer": "ngrams"},
}
NOTES = "shop.notes"
PLACES = "shop.places"
METRICS = ("cosine", "l2", "dot")


def row(id_):
    return {"id": id_, "word": f"wörd {id_ % 40}", "size": None if id_ % 9 == 0 else id_ * 7 % 31}


def rows(ids):
    return pa.Table.from_pylist([*map(row, ids)])


def person(id_):
    return {
        "id": id_,
        "email": f"{('Änn', 'ÄNN', 'bob')[id_ % 3]}{id_ % 5}@example.com",
        "attributes": [("user", f"u{id_ % 4}")] if id_ % 7 else [],
        "tags": ["New", "new", "urgent"][: id_ % 4],
    }


def write_people(catalog):
    def people(ids):
        return pa.Table.from_pylist([*map(person, ids)], PEOPLE_SCHEMA)

    table = catalog.create_table(PEOPLE, people(range(100)))
    for name, definition in ON_EXPRESSIONS.items():
        table.create_index(name, **definition, properties=PROPERTIES)
    table.append(people(range(100, 120)))
    for name in ON_EXPRESSIONS:
        table.refresh_index(name)


def note(id_):
    text = f"Note {id_} {'is Connected ' * (id_ % 3)}to Straße {id_ % 7} 東京"
    return {"id": id_, "text": None if id_ % 50 == 9 else text}


def write_notes(catalog):
    """The commonest words have several blocks of postings."""
    table = catalog.create_table(NOTES, pa.Table.from_pylist([*map(note, range(300))]))
    table.delete(f"id = {DELETED[0]}")
    for name, definition in ON_TERMS.items():
        table.create_index(
            name, "text", type="term", **definition, properties={"icepin.fold-percent": 100}
        )
    table.append(pa.Table.from_pylist([*map(note, range(300, 310))]))
    for name in ON_TERMS:
        table.refresh_index(name)


def place(id_):
    numbers = [math.sin(id_ * (axis + 1)) + axis / 10 for axis in range(40)]
    return {"id": id_, "place": None if id_ % 50 == 9 else numbers}


def write_places(catalog):
    """The width is no power of two."""
    table = catalog.create_table(PLACES, pa.Table.from_pylist([*map(place, range(60))]))
    table.delete(f"id = {DELETED[0]}")
    for metric in METRICS:
        properties = {"icepin.fold-percent": 100}
        table.create_index(metric, "place", type="vector", metric=metric, properties=properties)
    table.append(pa.Table.from_pylist([*map(place, range(60, 70))]))
    for metric in METRICS:
        table.refresh_index(metric)


def write(folder):
    """Each index has a snapshot, a layer, rows left out and a file that it does not cover."""
    catalog = icepin.Catalog(f"sqlite:///{folder}/catalog.db", properties={"warehouse": folder})
    catalog.create_namespace("shop", properties={"owner": "sales"})
    table = catalog.create_table(NAME, rows(range(100)))
    table.delete(f"id = {DELETED[0]}")
    for opened, indexes in ((table, IN_CATALOG), (icepin.open(folder / "shop/things"), ON_STORAGE)):
        for name, definition in indexes.items():
            opened.create_index(name, **definition, properties=PROPERTIES)
    table.append(rows(range(100, 110)))
    for opened, indexes in ((table, IN_CATALOG), (icepin.open(folder / "shop/things"), ON_STORAGE)):
        for name in indexes:
            opened.refresh_index(name)
    table.delete(f"id IN {DELETED[1:]}")
    table.append(rows(range(110, 120)))
    write_people(catalog)
    write_notes(catalog)
    write_places(catalog)


if __name__ == "__main__":
    write(Path(sys.argv[1]).resolve())
