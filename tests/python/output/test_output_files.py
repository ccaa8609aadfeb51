"""An output file is as closed to others as the one that it replaces, and replaces no input."""

import os
import stat
import struct

import pyarrow.parquet as pq
import pytest

import support
from support.indexing import Subject, files_under, local, numbered

ACL = "system.posix_acl_access"


@pytest.fixture
def folder(tmp_path):
    pq.write_table(numbered([1, 2]), tmp_path / "rows.parquet")
    (tmp_path / "keys.csv").write_text("id\n1\n7\n")
    return tmp_path


def look_up(folder, *options, **others):
    return support.run("lookup", "rows.parquet", *options, cwd=folder, **others)


def access(path):
    status = path.stat()
    acl = os.getxattr(path, ACL) if ACL in os.listxattr(path) else None
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, acl


@pytest.mark.parametrize("option", ["--output", "--unmatched"])
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666, 0o400])
def test_access_is_kept(folder, option, mode):
    target = folder / "old.csv"
    target.write_text("old")
    target.chmod(mode)
    if os.geteuid() == 0:
        os.chown(target, 1234, 5678)
    before = access(target)
    (folder / "link.csv").symlink_to(target)
    for name in ("old.csv", "link.csv"):
        look_up(folder, "--keys-from=keys.csv", option, name, umask=0o022)
        assert (access(target), target.read_text()[:4]) == (before, '"id"')
    look_up(folder, "--keys-from=keys.csv", option, "new.csv", umask=0o027)
    assert access(folder / "new.csv")[0] == 0o640


def acl_for(user):
    """The owner may read and write, that user may read, and the group and the others nothing."""
    entries = [(0x01, 6, -1), (0x02, 4, user), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    return struct.pack("<i", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_an_acl_is_kept_and_none_is_gained(folder):
    paths = [folder / "listed.csv", folder / "plain.csv"]
    for path in paths:
        path.touch(0o640)
    os.setxattr(paths[0], ACL, acl_for(1234))
    os.setxattr(folder, "system.posix_acl_default", acl_for(4321))
    before = list(map(access, paths))
    look_up(folder, "--keys-from=keys.csv", "-o", paths[0], "--unmatched", paths[1])
    assert list(map(access, paths)) == before


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["-o", "./keys.csv"], 2, "holds the keys"),
        (["--unmatched=link.csv"], 2, "holds the keys"),
        (["-o", "new.csv", "--unmatched=./new.csv"], 2, "both name"),
        (["-o", "rows.parquet"], 1, "one of the files of rows.parquet"),
        (["--unmatched=link.parquet"], 1, "one of the files"),
    ],
)
def test_no_input_is_replaced(folder, options, status, words):
    (folder / "link.csv").symlink_to("keys.csv")
    (folder / "link.parquet").symlink_to("rows.parquet")
    before = files_under(folder)
    assert words in look_up(folder, "--keys-from=keys.csv", *options, status=status).stderr
    with (folder / "keys.csv").open() as keys:
        assert words in look_up(folder, "--keys-from=-", *options, stdin=keys, status=status).stderr
    assert files_under(folder) == before


def test_no_file_of_a_table_is_replaced(catalog, folder):
    things = Subject.of(catalog, numbered([3]))
    things.table.add_files([str(folder / "rows.parquet")])
    things.create("by_id", "id")
    before = files_under(folder)
    for path in (
        *things.data_files(),
        local(things.table.current_snapshot().manifest_list),
        next(things.folder.rglob("leaf-*")),
        folder / "catalog.db",
    ):
        for words in (
            ["scan", "--format=csv", "-o", path],
            ["table", "delete", "--keys-from", folder / "keys.csv", "--unmatched", path],
        ):
            assert "one of the files" in support.run(*words, *things.arguments, status=1).stderr
    assert files_under(folder) == before
    for _ in range(2):
        support.run("scan", *things.arguments, "-o", things.folder / "rows.parquet")


def test_nor_is_one_of_another_table(catalog, folder):
    things = Subject.of(catalog, numbered([3]))
    things.create("by_id", "id")
    (folder / "link").symlink_to(things.data_files()[0])
    before = files_under(folder)
    metadata, leaf = local(things.table.metadata_location), next(things.folder.rglob("leaf-*"))
    for path in (*things.data_files(), metadata, leaf, "link"):
        refusal = look_up(folder, "id=1", "--format=csv", "-o", path, status=1)
        assert f"one of the files of the table at {things.folder}" in refusal.stderr
    assert files_under(folder) == before
    for part in ("data", "metadata"):
        (folder / part).mkdir()
        (folder / part / "old.csv").touch()
        look_up(folder, "id=1", "-o", f"{part}/old.csv")
