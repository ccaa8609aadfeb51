"""SQLite beside PyIceberg, and catalogs that PyIceberg knows by name."""

import json
import os
import subprocess
import sys

import pytest

import support
from support.sql_sharing import SqlSharing


class TestSqlite(SqlSharing):
    @pytest.fixture
    def database_uri(self, catalog_uri):
        return catalog_uri


def test_reading_makes_no_database(tmp_path, catalog_uri):
    assert "does not exist" in support.run("scan", "a.t", "--catalog", catalog_uri, status=1).stderr
    assert not list(tmp_path.iterdir())


def pyiceberg_namespaces(name, env, cwd):
    script = f"import json, pyiceberg.catalog as c; print(json.dumps(c.load_catalog({name!r})"
    command = [sys.executable, "-c", script + ".list_namespaces()))"]
    return json.loads(subprocess.check_output(command, env=os.environ | env, cwd=cwd))


def test_a_name_means_what_it_means_to_pyiceberg(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / ".pyiceberg.yaml").write_text("catalog:\n  my-lake:\n    uri: sqlite:///wrong.db\n")
    (tmp_path / "home" / ".pyiceberg.yaml").write_text(
        f"catalog:\n  My-Lake:\n    Type: sql\n    uri: sqlite:///{tmp_path}/file.db\n"
    )
    env = {"HOME": str(tmp_path / "home")}
    support.run("namespace", "create", "first", "--catalog=my-lake", env=env, cwd=tmp_path)
    assert pyiceberg_namespaces("my-lake", env, tmp_path) == [["first"]]
    env["PYICEBERG_CATALOG__MY_LAKE__URI"] = f"sqlite:///{tmp_path}/variable.db"
    support.run("namespace", "create", "second", "--catalog=my-lake", env=env, cwd=tmp_path)
    assert pyiceberg_namespaces("my-lake", env, tmp_path) == [["second"]]
    assert sorted(path.name for path in tmp_path.glob("*.db")) == ["file.db", "variable.db"]


def test_settings_come_from_the_file_unless_they_are_given(tmp_path, catalog_uri):
    (tmp_path / ".pyiceberg.yaml").write_text(
        f"catalog:\n  lake:\n    uri: {catalog_uri}\n    warehouse: {tmp_path}/a\n"
    )
    (tmp_path / "schema.json").write_text(
        '{"type": "struct", "fields": [{"id": 1, "name": "x", "type": "int", "required": false}]}'
    )
    create = ["table", "create", "--schema", tmp_path / "schema.json", "--catalog=lake"]
    env = {"PYICEBERG_HOME": str(tmp_path)}
    support.run(*create, "n.t", env=env)
    support.run(*create, "n.u", f"--warehouse={tmp_path}/b", env=env)
    assert (tmp_path / "a/n/t").is_dir()
    assert (tmp_path / "b/n/u").is_dir()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("catalog:\n  other:\n    uri: x\n", "there are: other"),
        ("catalog:\n  lake:\n    type: glue\n", "glue"),
        ("catalog:\n  lake:\n    uri: thrift://u:hunter2@127.0.0.1\n", "thrift"),
        ("catalog:\n  lake:\n    token: hunter2\n", "no uri"),
        ("catalog:\n  lake:\n    token: 'hunter2\n", ".pyiceberg.yaml, line"),
        ("catalog:\n  lake: &a\n    again: *a\n", "too many settings"),
    ],
)
def test_a_configuration_that_cannot_be_used_is_explained(tmp_path, text, words):
    (tmp_path / ".pyiceberg.yaml").write_text(text)
    env = {"PYICEBERG_HOME": str(tmp_path)}
    stderr = support.run("namespace", "list", "--catalog=lake", env=env, status=1).stderr
    assert words in stderr
    assert "hunter2" not in stderr
