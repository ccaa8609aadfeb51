"""Each way to install the package gives the module and the command, in a fresh environment."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support import ROOT
from support.indexing import numbered

# With the build in the source's folder, paths are alike in every copy, and ccache knows them.
IN_PLACE = "--config-settings=build-dir=build"
OF_EVERY_LINUX = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so")
MAIN_JOB = """
import importlib.util, sys
import icepin

assert icepin.__file__.startswith(sys.prefix) and not importlib.util.find_spec("pyarrow")
catalog = icepin.Catalog("sqlite:///catalog.db", properties={"warehouse": "warehouse"})
catalog.create_namespace("shop")
things = catalog.create_table("shop.things", icepin.open("./rows.parquet").scan())
things.create_index("by_id", key="id")
found = things.lookup({"id": 42})
catalog.create_table("shop.found", found)
print(found.count(), found.stats.index)

pages = catalog.create_table("shop.pages", rows="./pages.jsonl")
pages.create_index("by_word", "title", type="term", language="english")
pages.create_index("by_meaning", "embedding", type="vector")
for found in (
    pages.search("title", text="scheduled", language="english"),
    pages.search("embedding", near=[0, 1], limit=1),
):
    print(found.count(), found.stats.index)
"""
PAGES = """\
{"title": "Page caches", "embedding": [0.9, 0.1]}
{"title": "Scheduling", "embedding": [0.1, 0.9]}
"""


def output(*command, cwd):
    """Nothing of the checkout is within reach."""
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH", "ICEPIN_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    return subprocess.check_output(command, cwd=cwd, env=variables, text=True)


def pip(environment, *arguments, cwd):
    python = environment / "bin/python"
    output(sys.executable, "-m", "pip", "--python", python, "--quiet", *arguments, cwd=cwd)


@pytest.fixture
def environment(tmp_path, monkeypatch):
    for name in ("CCACHE_BASEDIR", "TMPDIR"):  # pip clones into the latter.
        monkeypatch.setenv(name, str(tmp_path))
    output(sys.executable, "-m", "venv", "--without-pip", "environment", cwd=tmp_path)
    return tmp_path / "environment"


@pytest.fixture
def checkout(tmp_path):
    """A copy of the working tree, without what was built in it."""
    names = output("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=ROOT).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (tmp_path / "checkout" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / "checkout" / name)
    return tmp_path / "checkout"


def check_installation(environment, checkout):
    shutil.rmtree(checkout)
    folder, command = environment.parent, environment / "bin/icepin"
    pq.write_table(numbered(range(100)), folder / "rows.parquet")
    (folder / "pages.jsonl").write_text(PAGES)
    printed = output(environment / "bin/python", "-c", MAIN_JOB, cwd=folder)
    assert printed == "1 by_id\n1 by_word\n1 by_meaning\n"
    search = command, "search", "shop.pages", "--limit=1", "--catalog=sqlite:///catalog.db"
    for query in (
        ["--on=title", "--text=scheduled", "--language=english", "--index=by_word"],
        ["--on=embedding", "--near=[0, 1]", "--index=by_meaning"],
    ):
        assert json.loads(output(*search, *query, cwd=folder))["title"] == "Scheduling"
    for table in ("shop.things", "shop.found"):
        line = output(
            command, "lookup", table, "id=42", "--catalog=sqlite:///catalog.db", cwd=folder
        )
        assert json.loads(line) == numbered(range(100)).to_pylist()[42]

    (module,) = environment.glob("lib/*/site-packages/icepin/_native.abi3.so")
    for program in (module, command):
        needed = dict(re.findall(r"(\S+) => (\S+)", output("ldd", program, cwd=folder)))
        carried = {name for name, path in needed.items() if Path(path).is_relative_to(environment)}
        assert "libzstd.so.1" in carried
        for name in carried:
            text = (module.parents[1] / f"icepin.libs/licenses/{name}.txt").read_text()
            assert "copyright" in text.lower()
        assert all(OF_EVERY_LINUX.match(name) for name in needed.keys() - carried), needed


def test_from_a_folder(environment, checkout):
    pip(environment, "install", IN_PLACE, ".", cwd=checkout)
    check_installation(environment, checkout)


def test_from_git(environment, checkout, tmp_path):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message=All"]):
        output(*git, *step, cwd=checkout)
    pip(environment, "install", IN_PLACE, f"git+file://{checkout}", cwd=tmp_path)
    check_installation(environment, checkout)


def test_from_a_wheel(environment, checkout, tmp_path):
    pip(environment, "wheel", IN_PLACE, "--wheel-dir", tmp_path, ".", cwd=checkout)
    (wheel,) = tmp_path.glob("icepin-*-cp311-abi3-*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"icepin/py.typed", "icepin/_native.pyi"} <= set(archive.namelist())
        assert not [name for name in archive.namelist() if name.endswith((".h", ".a", ".pyc"))]
    pip(environment, "install", "--no-index", wheel, cwd=tmp_path)
    check_installation(environment, checkout)
