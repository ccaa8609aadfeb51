"""The guides and the demo print what they promise."""

import re
import sys

import pytest

from support import BUILD, ROOT, guides, run

# tests/interop runs the guide that needs Spark.
NAMES = sorted({path.stem for path in ROOT.glob("docs/guides/*.md")} - {"spark"})


@pytest.mark.parametrize("name", NAMES)
def test_a_guide(name, tmp_path):
    guides.check(f"docs/guides/{name}.md", tmp_path)


@pytest.mark.slow
def test_the_demo(tmp_path):
    arguments = "-m", "scripts.demo", "--rows=20000", f"--build={tmp_path}"
    variables = {"ICEPIN_BUILD": str(BUILD), "PYTHONPATH": str(BUILD / "python")}
    printed = run(*arguments, program=sys.executable, cwd=ROOT, env=variables).stdout
    lines = re.findall(r"(\d+) files? .*, (\d+) files +[\d,]+x +(\d+) of (\d+)", printed)
    key, word, vector, pyiceberg = ([int(number) for number in line] for line in lines)
    assert key[0] == pyiceberg[0] == 1
    assert all(indexed < scanned / 2 for indexed, scanned, _, _ in (key, word, pyiceberg))
    assert all(found == wanted > 0 for _, _, found, wanted in (key, word, pyiceberg))
    assert vector[2] >= 0.8 * vector[3] > 0

    script = printed.partition("To try your own:")[2].replace("build/icepin", str(BUILD / "icepin"))
    assert run("-ec", script, program="bash").stdout.startswith('{"text":"')
