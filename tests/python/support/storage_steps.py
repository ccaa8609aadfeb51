"""The storage layer through tests/drivers/storage_steps.c, apart from the user's AWS settings."""

import os
import subprocess

import support

OK, INVALID_ARGUMENT, NOT_FOUND = 0, 1, 2
ALREADY_EXISTS, OUTCOME_UNKNOWN, UNSUPPORTED, IO_ERROR, ACCESS_DENIED = 5, 7, 8, 10, 16
# One byte more than is ever sent in a single request.
IN_PARTS = (15 << 20) + 1


def forget_aws(monkeypatch, home):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("HOME", str(home))


def pattern(size):
    """What a step writes."""
    return (bytes(range(251)) * (size // 251 + 1))[:size]


def steps(settings, *wanted):
    """For each step, its status and then its results or its message. Settings may be pairs."""
    pairs = settings.items() if isinstance(settings, dict) else settings
    done = subprocess.run(
        [support.driver("storage_steps"), *(f"{key}={value}" for key, value in pairs)],
        input="".join("\t".join(map(str, step)) + "\n" for step in wanted),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    return [(int(status), *rest) for status, *rest in lines]


def step(settings, *words):
    return steps(settings, words)[0]
