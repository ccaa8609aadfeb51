"""What each version has stored, in tests/stored, opens whole. Those folders never change."""

import shutil

import pyarrow as pa
import pytest

import icepin
from support import ROOT, stored_forms
from support.stored_forms import DELETED, IN_CATALOG, NAME, ON_STORAGE, PEOPLE, person, row

pytestmark = pytest.mark.filterwarnings("error", "ignore:guessing that")
ROWS = [row(id_) for id_ in range(120) if id_ not in DELETED]
KEYS = {"by_id": "id", "by_word": "word", "by_both": "size", "by_size": "size"}


@pytest.fixture(params=[*sorted(it.name for it in (ROOT / "tests/stored").iterdir()), "new"])
def folder(request, tmp_path):
    if request.param == "new":
        stored_forms.write(tmp_path / "warehouse")
    else:
        shutil.copytree(ROOT / "tests/stored" / request.param, tmp_path / "warehouse")
    return tmp_path / "warehouse"


def check(table, name):
    key = KEYS[name]
    expected = [each for each in ROWS if each[key] is not None]
    keys = {key: sorted({each[key] for each in expected})}
    for found in (table.lookup(keys, index=name), table.scan(keys=keys, index=name)):
        assert pa.table(found).sort_by("id").to_pylist() == expected
    assert table.verify_index(name).entries > 0


def test_the_catalog_and_its_indexes(folder):
    catalog = icepin.Catalog(f"sqlite:///{folder}/catalog.db")
    assert catalog.namespace_properties("shop") == {"owner": "sales"}
    catalog.rename_table(NAME, "shop.renamed")
    table = icepin.open("shop.renamed", catalog=catalog, path_map={"/warehouse": folder})
    found = {it.name: (it.owner, len(it.layers), it.covered_files) for it in table.list_indexes()}
    owners = dict.fromkeys(IN_CATALOG, "catalog") | dict.fromkeys(ON_STORAGE, "storage")
    assert found == {name: (owner, 1, 2) for name, owner in owners.items()}
    for name in owners:
        check(table, name)


def test_an_index_is_carried_on(folder):
    table = icepin.open(folder / "shop/things")
    report = table.refresh_index("by_size", mode="fold")
    assert (report.outcome, report.files_added) == ("folded", 1)
    assert table.index("by_size").entries == len(ROWS)
    check(table, "by_size")


@pytest.mark.parametrize(
    "folder", ["format-1-expressions", "format-1-search", "new"], indirect=True
)
def test_indexes_on_expressions(folder):
    catalog = f"sqlite:///{folder}/catalog.db"
    table = icepin.open(PEOPLE, catalog=catalog, path_map={"/warehouse": folder})
    people = [*map(person, range(120))]
    for name, keys, passes in (
        ("by_email", {"lower(email)": "änn1@example.com"}, lambda it: it["id"] % 15 in (1, 6)),
        ("by_user", {"attributes['user']": "u2"}, lambda it: ("user", "u2") in it["attributes"]),
        ("by_tag", {"lower(tags)": "new"}, lambda it: it["tags"]),
    ):
        found = pa.table(table.lookup(keys, index=name)).sort_by("id").to_pylist()
        assert found == [*filter(passes, people)]
        assert len(table.index(name).layers) == 1
        assert table.verify_index(name).entries >= len(people)


@pytest.mark.parametrize("folder", ["format-1-search", "new"], indirect=True)
def test_term_indexes(folder):
    catalog = f"sqlite:///{folder}/catalog.db"
    table = icepin.open(stored_forms.NOTES, catalog=catalog, path_map={"/warehouse": folder})
    notes = [stored_forms.note(id_) for id_ in range(310) if id_ != DELETED[0]]
    wanted = [it for it in notes if "Connected to Straße 2 東" in (it["text"] or "")]
    for name, where in (
        ("by_words", "match(text, 'connected \"STRASSE 2\" 京')"),
        ("by_stems", "match(text, 'connection \"STRASSE 2\"', 'english')"),
        ("by_grams", "text ILIKE '%connected to straße 2 東%'"),
    ):
        assert pa.table(table.scan(where=where, index=name)).sort_by("id").to_pylist() == wanted
        assert len(table.index(name).layers) == 1
        assert table.verify_index(name).data_files == 2
    found, scanned = (
        table.search("text", text="connected 5 305", **choice).to_arrow()
        for choice in ({"index": "by_words"}, {"no_index": True})
    )
    assert found == scanned
    assert found["id"][0].as_py() == 305


@pytest.mark.parametrize("folder", ["format-1-search", "new"], indirect=True)
def test_vector_indexes(folder):
    """A verification makes the codes again, so it also shows that this machine makes the same."""
    catalog = f"sqlite:///{folder}/catalog.db"
    table = icepin.open(stored_forms.PLACES, catalog=catalog, path_map={"/warehouse": folder})
    queries = [stored_forms.place(id_)["place"] for id_ in (DELETED[0], 20, 65)]
    for metric in stored_forms.METRICS:
        found, exact = (
            table.search("place", near=queries, limit=2, index=metric, exact=it).to_arrow()
            for it in (False, True)
        )
        assert found["id"] == exact["id"]
        assert found["_distance"].to_pylist() == pytest.approx(
            exact["_distance"].to_pylist(), rel=0.001, abs=0.1
        )
        assert table.verify_index(metric).data_files == 2
