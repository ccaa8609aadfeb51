"""What icepin writes gives the same keys when it is read back, or an error with a way forward."""

import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support.random_filters import ALL_TYPES, columns_of

PIECES = [*"'''+-=@\t\r\n \",;|\\{[a7é\x1b\ufeff\ufffd\u00a0", "NULL", "1.2E+18", '="', "name"]
# The name of a file, the options that write it, and those that say how it was written.
FORMS = [
    ("keys.csv", [], ["--unescape-keys"]),
    ("keys.csv", ["--no-escape-formulas"], ["--exact-keys"]),
    ("keys.jsonl", [], []),
    ("keys.parquet", [], []),
]


class Trip:
    """A table whose column `n` numbers its rows, and the way of its keys through a file."""

    def __init__(self, folder, columns):
        self.folder, self.source = folder, folder / "table.parquet"
        count = len(next(iter(columns.values())))
        pq.write_table(pa.table(columns | {"n": range(count)}), self.source)

    def write(self, name, columns, rows, *options):
        where = f"n IN ({','.join(map(str, rows))})"
        words = ["--where", where, "--columns", columns, "-o", self.folder / name, *options]
        support.run("scan", self.source, *words)

    def look_up(self, name, *options):
        """The rows that the keys find, or the refusal."""
        words = ["lookup", self.source, "--keys-from", self.folder / name, "--columns=n"]
        command = [support.BUILD / "icepin", *words, "--format=csv", *options]
        result = subprocess.run(command, capture_output=True, check=False)
        assert result.returncode in (0, 1), result.stderr
        if result.returncode:
            return result.stderr.decode(errors="replace")
        return sorted(map(int, result.stdout.split()[1:]))


def rows_with_keys_of(keys, rows):
    wanted = {keys[row] for row in rows}
    return [n for n, key in enumerate(keys) if key in wanted and None not in key]


@pytest.mark.parametrize(("name", "writing", "reading"), FORMS)
def test_strings(tmp_path, name, writing, reading):
    chance = random.Random(20)
    texts = {"".join(chance.choices(PIECES, k=chance.randrange(4))) for _ in range(400)}
    names = [None, None, *sorted(texts | {"'" + text for text in texts})]
    others = [chance.choice([None, "", "-", "x"]) for _ in names]
    trip = Trip(tmp_path, {"name": names, "@other": others})
    shapes = [
        ("name", [], list(zip(names))),
        ("name,@other", [], list(zip(names, others, strict=True))),
        ("@other,name", ["--key=name"], list(zip(names))),
    ]
    untold = []
    for count in (len(names) // 2, *[3] * 8):
        for columns, key, keys in shapes:
            rows = [chance.choice([0, 2]), *chance.sample(range(len(names)), count)]
            trip.write(name, columns, rows, *writing)
            assert trip.look_up(name, *key, *reading) == rows_with_keys_of(keys, rows)
            untold.append(found := trip.look_up(name, *key))
            assert found == rows_with_keys_of(keys, rows) or "--exact-keys" in found
    assert any(isinstance(found, list) for found in untold)


def test_every_type(tmp_path):
    chance = random.Random(20)
    columns = [each for each in columns_of(chance, ALL_TYPES, 12) if "." not in each.name]
    for column in columns:
        values = pa.array([None, *column.values], column.kind)
        trip = Trip(tmp_path, {"value": values})
        rows = [0, *range(1, len(values), 2)]
        keys = [(None if key != key else key,) for key in [None, *column.values]]
        for name, writing, reading in FORMS[::2] + FORMS[3:]:
            trip.write(name, "value", rows, *writing)
            found = trip.look_up(name, *reading)
            assert found == rows_with_keys_of(keys, rows), (column.kind, name)


@pytest.mark.parametrize("bad", [b"caf\xe9", b"\0" * 40, b"\n\0\n\0\n\0"])
def test_bytes_that_text_cannot_hold(tmp_path, bad):
    names = pa.array([bad, "café".encode(), "caf\ufffd".encode()]).view(pa.string())
    trip = Trip(tmp_path, {"name": names})
    for name, writing, _ in FORMS:
        trip.write(name, "name", [0], *writing)
        found = trip.look_up(name, "--key=name")
        assert found == [0] or (name != "keys.parquet" and "Parquet" in found)


@pytest.mark.parametrize("columns", ["name", "name,n", "n"])
def test_a_printed_table_is_refused(tmp_path, columns):
    trip = Trip(tmp_path, {"name": [None, "NULL"]})
    trip.write("keys.txt", columns, [0])
    assert "printed for people" in trip.look_up("keys.txt")


def test_added_columns_are_not_the_tables(tmp_path):
    trip = Trip(tmp_path, {"pos": [1, 0], "name": ["a", "b"]})
    for name, writing, _ in FORMS:
        trip.write(name, "_pos,name", [0], *writing)
        assert trip.look_up(name) == [0]


def test_a_field_of_a_struct(tmp_path):
    trip = Trip(tmp_path, {"buyer": [{"code": 1}, None, {"code": 2}, {"code": 3}]})
    for name, columns in [("a.jsonl", "buyer"), ("b.jsonl", "buyer.code"), ("c.csv", "buyer.code")]:
        trip.write(name, columns, [0, 1, 2])
        assert trip.look_up(name) == [0, 2]


@pytest.mark.parametrize(
    ("name", "reading"), [("left.csv", ["--exact-keys"]), ("left.jsonl", []), ("left.parquet", [])]
)
def test_unmatched_keys(tmp_path, name, reading):
    trip = Trip(tmp_path, {"name": ["+1", "'+1", "''+1", "", "a\r\nb"]})
    trip.write("keys.parquet", "name", [1, 3, 4])
    assert trip.look_up("keys.parquet", "--where=n < 0", "--unmatched", tmp_path / name) == []
    assert trip.look_up(name, *reading) == [1, 3, 4]
