"""Iceberg's REST Compatibility Kit against the server."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import support
from support.serving import serve

JARS = support.ROOT / "build" / "kit-jars"
KIT = Path(__file__).parent / "rest_kit" / "Kit.java"
SETTINGS = {
    "rck.requires-namespace-create": "true",
    "rck.supports-names-with-dot": "true",
    "io-impl": "org.apache.iceberg.inmemory.InMemoryFileIO",
}
# Each test that does not pass, with words of what the kit says of it.
NOT_PASSED = {
    # The kit disables it for every server.
    "createTableInUniqueLocation": "configurable per test",
    # The protocol has no path for the namespace of no levels.
    "createAndDropEmptyNamespace": "empty namespaces",
    "listNamespacesWithEmptyNamespace": "empty namespaces",
    "listTablesInEmptyNamespace": "empty namespaces",
    "namespacePropertiesOnEmptyNamespace": "empty namespaces",
}
# Its tables, which Java's JdbcCatalog shares, cannot tell a level with a dot from two levels.
NOT_PASSED_OVER_SQLITE = NOT_PASSED | {"testNamespaceWithDot": "BadRequestException"}


def run_kit(folder, settings):
    """Each test's name, with why it did not pass or else None."""
    assert JARS.is_dir(), f"there is no kit in {JARS}; `make test-interop` fetches it"
    subprocess.run(["javac", "-cp", f"{JARS}/*", "-d", folder, KIT], check=True)
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{folder}:{JARS}/*"]
    java += [f"-D{key}={value}" for key, value in settings.items()]
    launcher = ["org.junit.platform.console.ConsoleLauncher", "execute", "--details=none"]
    choices = ["--select-class=Kit", "--config=rck.local=false", f"--reports-dir={folder}"]
    subprocess.run([*java, *launcher, *choices], cwd=folder, timeout=600, check=False)
    return {
        case.get("name").removesuffix("()"): next(
            (part.text for part in case if not part.tag.startswith("system")), None
        )
        for case in ElementTree.parse(folder / "TEST-junit-jupiter.xml").iter("testcase")
    }


@pytest.mark.parametrize(
    ("uri", "excused"),
    [("memory:", NOT_PASSED), ("sqlite:///{}/catalog.db", NOT_PASSED_OVER_SQLITE)],
    ids=["memory", "sqlite"],
)
def test_the_kit_passes(tmp_path, uri, excused):
    warehouse = tmp_path / "warehouse"
    with serve(uri.format(tmp_path), "--writable", "--warehouse", warehouse) as server:
        settings = SETTINGS | {"uri": server.url, "locations": f"file:{warehouse}"}
        results = run_kit(tmp_path, settings)
    not_passed = {name: why for name, why in results.items() if why}
    assert (not_passed.keys(), len(results)) == (excused.keys(), 109)
    for name, words in excused.items():
        assert words in not_passed[name]
