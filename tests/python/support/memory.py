"""The peak memory of the command."""

import functools
import subprocess
import sys

import support

# A child's peak starts at that of its parent, so the parent must be small.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)"""


@functools.cache
def is_sanitized():
    return "ICEPIN_SANITIZE:STRING=\n" not in (support.BUILD / "CMakeCache.txt").read_text()


def run_within(megabytes, *arguments):
    command = [sys.executable, "-c", MEASURE, support.BUILD / "icepin", *arguments]
    peak = int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert peak < megabytes or is_sanitized()
