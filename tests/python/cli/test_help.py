"""The man page, as mandoc reads it, and the completions, as each shell runs them."""

import os
import re
import subprocess

import pytest

from support import BUILD, ROOT, run

COMPLETIONS = ROOT / "cli/completions"
BASH = """
source "$1/icepin.bash"
COMP_LINE=$2 COMP_POINT=${#2}
_icepin icepin
printf '%s\\n' "${COMPREPLY[@]}"
"""
# zsh completes only on a terminal. What its completion system accepts is noted in a file.
ZSHRC = """
fpath=(~ $fpath) PS1=ready
autoload compinit && compinit -D -u
compadd() {
    local -a found
    (( ${@[(I)-[OAD]]} )) || { builtin compadd -O found "$@"; print -rl -- $found >>offered }
    builtin compadd "$@"
}
"""
ZSH = r"""
zmodload zsh/zpty
zpty shell zsh --no-globalrcs --emacs -i
zpty -r shell shown '*ready*'
zpty -w shell "$1"$'\t\C-u'exit
zpty -r shell >/dev/null
"""


def complete(*words):
    lines = run("complete", "--", *words).stdout.splitlines()
    return [line.split()[0] for line in lines]


def commands():
    for first in complete(""):
        yield from [f"{first} {second}" for second in complete(first, "")] or [first]


def in_shell(shell, line, folder):
    def output(*command):
        variables = {"PATH": f"{BUILD}:{os.environ['PATH']}", "HOME": str(folder), "TERM": "vt100"}
        return subprocess.check_output(
            command, cwd=folder, env=os.environ | variables, text=True, timeout=60
        )

    if shell == "bash":
        return output("bash", "-c", BASH, "bash", COMPLETIONS, line)
    if shell == "fish":
        script = "source $argv[1]/icepin.fish; complete --do-complete $argv[2]"
        return output("fish", "--no-config", "-c", script, COMPLETIONS, line)
    (folder / "_icepin").symlink_to(COMPLETIONS / "icepin.zsh")
    (folder / ".zshrc").write_text(ZSHRC)
    output("zsh", "-fc", ZSH, "zsh", line)
    return (folder / "offered").read_text()


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("s", ["scan", "search", "serve"]),
        ("table up", ["upsert"]),
        ("--catalog index index re", ["refresh", "register"]),
        ("--catalog=x help index v", ["verify"]),
        ("index create t --in", ["--include", "--index-root"]),
        ("--in", ["--index-root"]),
        ("scan t --format ", ["table", "jsonl", "csv", "parquet"]),
        ("index list t --format j", ["json"]),
        ("index list t --format json|", []),
        ("index list t --where ", []),
        ("scan t --where --c", []),
        ("scan -- --c", []),
        ("scan s", []),
        ("manual --", ["--help", "--version"]),
    ],
)
def test_what_is_offered(line, offered):
    assert complete(*line.split(" ")) == offered


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("icepin --catalog sqlite:///a.db index re", {"refresh", "register"}),
        ("icepin table show t --format ", {"table", "json"}),
        ("icepin scan t --max", {"--max-scan-bytes"}),
    ],
)
def test_a_shell_completes(tmp_path, shell, line, offered):
    lines = in_shell(shell, line, tmp_path).splitlines()
    assert {line.split()[0] for line in lines if line} == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_a_shell_falls_back_on_files(tmp_path, shell):
    (tmp_path / "rows.parquet").touch()
    assert "rows.parquet" in in_shell(shell, "icepin scan ro", tmp_path).split()


def test_the_man_page_and_the_docs_have_every_command_and_option():
    page = run("manual").stdout
    subprocess.run(["mandoc", "-Tlint", "-Werror"], input=page, text=True, check=True)
    shown = subprocess.check_output(["mandoc", "-Tascii", "-Owidth=200"], input=page, text=True)
    text = re.sub(".\b", "", shown)
    docs = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    assert "--where \"ts >= '2026-01-01' AND amount > 100\"" in text
    assert "table convert-deletes" in list(commands())
    for command in commands():
        for name in [f"icepin {command}", *complete(*command.split(), "--")]:
            assert name in text
            assert name in docs


@pytest.mark.parametrize("group", ["", "index", "table", "namespace"])
def test_a_missing_word_is_answered_with_all_that_fit(group):
    message = run(*group.split(), status=2).stderr.splitlines()[0]
    assert message.endswith(": " + ", ".join(complete(*group.split(), "")))
