"""What a refresh has learned from rewritten deletes, queries need not learn again."""

import json

import pytest

import support
from support import prepared
from support.indexing import Subject, local
from support.table_writing import Table, field

ID, NOTE = field(1, "id", "long"), field(2, "note", "string")
FILES = 6


class Marked:
    """Each data file has ten IDs, and one delete file that each change replaces."""

    def __init__(self, folder, version):
        self.folder, self.table, self.marks = folder, Table(folder, ID, NOTE, version=version), []
        self.files = [
            self.table.data([(id_, "x") for id_ in range(n, 10 * FILES, FILES)])
            for n in range(FILES)
        ]
        self.table.commit(*self.files)
        self.mark(0)
        support.run(
            "index", "create", folder, "it", "--key=id", "--property=icepin.fold-percent=90"
        )

    def write_mark(self, file, positions):
        if self.table.metadata["format-version"] == 3:
            return self.table.vector(file, positions)
        path = file["file_path"]
        return self.table.position_deletes((file, positions), referenced_data_file=path)

    def mark(self, *positions, more=()):
        old, self.marks = self.marks, [self.write_mark(file, positions) for file in self.files]
        return self.table.commit(*self.marks, *more, remove=old)

    def refresh(self, *options):
        support.run("index", "refresh", self.folder, "it", *options)
        return local(Subject(None, self.folder).show("it")["metadata-location"])

    def check(self, *deleted, snapshot=None):
        """Gives the number of files that the index does not cover."""
        live = [id_ for id_ in range(10 * FILES) if id_ // FILES not in deleted]
        with (
            prepared.open_table(self.folder, snapshot_id=snapshot) as table,
            prepared.Lookup(table, ["id"], index="it") as lookup,
        ):
            found, _ = lookup.run(list(zip(range(10 * FILES))))
            assert sorted(found["id"].to_pylist()) == live
            return lookup.stats()["uncovered_files"]


@pytest.fixture(params=[2, 3])
def marked(tmp_path, request):
    return Marked(tmp_path, request.param)


@pytest.mark.parametrize("adds_a_layer", [False, True])
def test_a_lookup_opens_only_the_files_of_its_row(marked, adds_a_layer):
    marked.mark(0, 1, more=[marked.table.data([(99, "new")])] * adds_a_layer)
    assert marked.refresh() == marked.refresh()
    for entry in marked.files[1:] + marked.marks[1:]:
        local(entry["file_path"]).unlink()
    key = 5 * FILES
    assert support.rows("lookup", marked.folder, f"id={key}", "--index=it") == [
        {"id": key, "note": "x"}
    ]
    with (
        prepared.open_table(marked.folder) as table,
        prepared.Lookup(table, ["id"], index="it") as lookup,
    ):
        assert lookup.run([(key,)])[0]["id"].to_pylist() == [key]


def test_an_index_that_lags_reads_marks_but_no_other_data_file(marked):
    marked.mark(0, 1)
    for entry in marked.files[1:]:
        local(entry["file_path"]).unlink()
    stats = support.stats("lookup", marked.folder, f"id={5 * FILES}", "--index=it")
    assert (stats["rows"], stats["uncovered_files"]) == (1, 0)


def test_the_file_of_a_replaced_row_is_not_opened(marked):
    marked.mark(0, 1, more=[marked.table.data([(FILES, "new")])])
    marked.refresh()
    local(marked.files[0]["file_path"]).unlink()
    assert support.rows("lookup", marked.folder, f"id={FILES}") == [{"id": FILES, "note": "new"}]


def test_a_proof_holds_only_for_its_own_deletes(marked):
    proven = marked.mark(0, 1)
    marked.refresh()
    assert marked.check(0, 1) == 0
    # As after a rollback: there are as many marks, but the row that the index lacks is back.
    revived = marked.mark(1, 2)
    assert marked.check(1, 2) == FILES
    marked.refresh()
    marked.mark(0, 3)
    assert marked.check(0, 3) == 0
    assert marked.check(0, 1, snapshot=proven) == 0
    marked.check(1, 2, snapshot=revived)
    marked.check(snapshot=1)


@pytest.mark.parametrize("damage", ["", "0", "z" * 40, "f" * 16 + "0" * 16])
def test_damaged_proofs_are_made_again(marked, damage):
    marked.mark(0, 1)
    path = marked.refresh()
    metadata = json.loads(path.read_text())
    assert len(metadata["icepin-proofs"]) == 16 * FILES
    path.write_text(json.dumps(metadata | {"icepin-proofs": damage}))
    assert marked.check(0, 1) == 0
    assert json.loads(marked.refresh().read_text()) == metadata
    assert "icepin-proofs" not in json.loads(marked.refresh("--fold").read_text())


def test_equality_deletes_that_were_rewritten(tmp_path):
    table = Table(tmp_path, ID, NOTE)
    old, other = table.data([(id_, "x") for id_ in range(50)]), table.data([(99, "x")])
    table.commit(old, other)
    many = [table.equality_deletes([ID], [(id_,)]) for id_ in range(20)]
    table.commit(*many)
    support.run("index", "create", tmp_path, "it", "--key=id", "--property=icepin.fold-percent=90")
    merged = table.equality_deletes([ID], zip(range(20)))
    table.commit(merged, remove=many)
    support.run("index", "refresh", tmp_path, "it")
    hidden = local(old["file_path"]).rename(tmp_path / "hidden")
    assert support.stats("lookup", tmp_path, "id=99", "--index=it")["rows"] == 1
    hidden.rename(local(old["file_path"]))
    table.commit(*many[1:], table.equality_deletes([ID], [(30,)]), remove=[merged])
    assert support.rows("lookup", tmp_path, "id=0", "id=1", "id=30") == [{"id": 0, "note": "x"}]
