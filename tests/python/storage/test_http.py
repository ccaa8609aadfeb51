"""What the HTTP client does beyond one request at a time, which the REST client's tests cover."""

import random
import subprocess

import pytest

import support
from support.http_mock import HANG_UP, Answer, serving

COUNT, SIZE = 80, 1000
DATA = random.Random(1).randbytes(COUNT * SIZE)


@pytest.fixture
def mock():
    with serving() as server:
        yield server


def ranged(request, cut_to=None):
    first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
    return Answer(206, DATA[first : last + 1], {"Echo": request.headers["Range"]}, cut_to)


def read_ranges(mock):
    command = [support.driver("http_ranges"), f"{mock.url}/file", str(COUNT), str(SIZE)]
    return subprocess.run(command, capture_output=True, timeout=60, check=False)


def test_connections_are_reused_but_not_by_a_forked_child(mock):
    mock.on("GET /file", ranged)
    assert read_ranges(mock).stdout == DATA * 4
    first, second, child, last = (
        {each.port for each in mock.requests if each.headers["Round"] == number}
        for number in "1234"
    )
    assert 1 < len(first | second | last) < COUNT
    assert first & second & last
    assert not child & (first | second | last)


def test_each_of_many_ranges_is_retried_by_itself(mock):
    failures = [Answer(503, b"x" * 5000), HANG_UP, lambda request: ranged(request, cut_to=300)]
    mock.on("GET /file", *failures * 4, ranged)
    assert read_ranges(mock).stdout == DATA * 4
    assert len(mock.requests) == 4 * COUNT + 12


def test_an_answer_does_not_overrun_its_memory(mock):
    mock.on("GET /file", ranged, ranged, Answer(200, DATA[: SIZE + 1]), ranged)
    result = read_ranges(mock)
    assert result.returncode == 1
    assert b"longer than 1000 bytes" in result.stderr


def test_libcurl_is_not_loaded_with_the_command():
    result = support.run("--version", env={"LD_DEBUG": "files"})
    assert "libc.so" in result.stderr
    assert "libcurl" not in result.stderr
