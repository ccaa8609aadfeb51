"""What `make install` installs is enough to build the example, in each way that is offered."""

import os
import re
import subprocess

import pytest

from support import ROOT
from support.indexing import Subject, numbered

EXAMPLE = ROOT / "examples/lookup.c"
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user C)
find_package(icepin 0.1 REQUIRED)
add_executable(lookup {source})
target_link_libraries(lookup PRIVATE icepin::{target})
"""


def output(*command, **variables):
    return subprocess.check_output(command, env=os.environ | variables, text=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved once it is installed, since nothing in it may depend on its place."""
    folder = tmp_path_factory.mktemp("install")
    keep_tests = "OPTIONS_build=-DICEPIN_TESTS=ON"  # The other tests use the same build folder.
    output("make", "-C", ROOT, "install", f"PREFIX={folder / 'first'}", keep_tests)
    return (folder / "first").rename(folder / "prefix")


@pytest.fixture
def check_example(catalog, catalog_uri, prefix):
    things = Subject.of(catalog, numbered([7, 4]))
    output(prefix / "bin/icepin", "index", "create", *things.arguments, "it", "--key=id")

    def check(program, is_shared):
        assert ("libicepin.so.0" in output("readelf", "--dynamic", program)) == is_shared
        arguments = [catalog_uri, things.source, "id", "4"]
        lines = output(program, *arguments, LD_LIBRARY_PATH=str(prefix / "lib")).splitlines()
        assert lines[1] == f"4\tfile://{things.data_files()[0]}\t1"

    return check


@pytest.mark.parametrize("is_shared", [True, False])
def test_pkg_config(prefix, check_example, tmp_path, is_shared):
    asking = ["pkg-config", "--cflags", "--libs", *([] if is_shared else ["--static"]), "icepin"]
    flags = output(*asking, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    flags = flags if is_shared else flags.replace("-licepin", "-l:libicepin.a")
    strict = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    output("cc", *strict, EXAMPLE, *flags.split(), "-o", tmp_path / "lookup")
    check_example(tmp_path / "lookup", is_shared)


def test_the_headers_and_their_initialisers_serve_cxx(prefix, tmp_path):
    headers = "".join(path.read_text() for path in prefix.glob("include/icepin/*.h"))
    macros = re.findall(r"#define (ICEPIN_\w+_INIT)\s", headers)
    checks = " || ".join(f"is_unset({macro})" for macro in macros)
    (tmp_path / "user.cc").write_text(
        "#include <icepin.h>\n"
        "template <class T> bool is_unset(T made) { return made.struct_size != sizeof made; }\n"
        f"int main() {{ return {checks}; }}"
    )
    strict = ["-std=c++11", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    output("c++", *strict, f"-I{prefix}/include", tmp_path / "user.cc", "-o", tmp_path / "user")
    assert subprocess.call(tmp_path / "user") == 0


@pytest.mark.parametrize("target", ["icepin", "icepin_static"])
def test_find_package(prefix, check_example, tmp_path, target):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT.format(source=EXAMPLE, target=target))
    output("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", tmp_path / "build")
    check_example(tmp_path / "build/lookup", target == "icepin")


@pytest.mark.parametrize(("library", "table"), [("libicepin.so", "-D"), ("libicepin.a", "-g")])
def test_a_library_exports_what_the_headers_declare_and_no_more(prefix, library, table):
    """A released name never leaves the list."""
    headers = "".join(path.read_text() for path in prefix.glob("include/icepin/*.h"))
    declared = re.findall(r"^ICEPIN_API[^(]*\b(icepin_\w+)\(", headers, re.MULTILINE)
    symbols = output("nm", table, "--defined-only", "--just-symbols", prefix / "lib" / library)
    promised = (ROOT / "tests/exported-symbols.txt").read_text().split()
    assert sorted(symbols.split()) == sorted(declared) == promised


def test_the_man_page_and_the_completions_are_where_they_are_looked_for(prefix):
    share = prefix / "share"
    assert (share / "man/man1/icepin.1").read_text() == output(prefix / "bin/icepin", "manual")
    assert "icepin" in (share / "bash-completion/completions/icepin").read_text()
    assert "#compdef icepin" in (share / "zsh/site-functions/_icepin").read_text()
    assert "icepin" in (share / "fish/vendor_completions.d/icepin.fish").read_text()
