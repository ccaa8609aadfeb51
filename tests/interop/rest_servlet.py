"""Iceberg's own REST servlet, in a process of its own on loopback."""

import contextlib
import subprocess
from pathlib import Path

import support

JARS = support.ROOT / "build" / "rest-jars"
LAUNCHER = Path(__file__).parent / "rest_server" / "Launcher.java"


def token_for(client_id):
    """The token that the servlet gives a client that signs in."""
    return f"client-credentials-token:sub={client_id}"


@contextlib.contextmanager
def servlet(home, *tokens):
    """Gives its address. Of any `tokens`, the first may do all, and the others load no table."""
    assert JARS.is_dir(), f"there is no REST server in {JARS}; `make test-interop` fetches it"
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/*"]
    command = [*java, LAUNCHER, home, *tokens]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        address = process.stdout.readline().decode().strip()
        assert address.startswith("http://127.0.0.1:"), "the server did not start"
        yield address
