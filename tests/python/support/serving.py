"""`icepin serve` in a process of its own, on a free port of loopback."""

import contextlib
import dataclasses
import os
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import requests
from prometheus_client.parser import text_string_to_metric_families

import support

PATIENCE = 60
TABLES = "/v1/namespaces/shop/tables"
TABLE = f"{TABLES}/things"
ROWS = f"{TABLE}/rows"


@dataclasses.dataclass
class Served:
    process: subprocess.Popen
    log_file: Path
    url: str
    session: requests.Session

    def log(self):
        return self.log_file.read_text()

    def call(self, method, path, **options):
        return self.session.request(method, self.url + path, timeout=PATIENCE, **options)

    def json(self, method, path, status=200, **options):
        answer = self.call(method, path, **options)
        assert answer.status_code == status, answer.text
        return answer.json() if answer.content else None


def eventually(attempt):
    """Returns the first true result of a function that is tried again and again."""
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
    return result


def metric(served, name, **labels):
    """The value of a sample, or None."""
    families = text_string_to_metric_families(served.call("GET", "/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return next((it.value for it in samples if (it.name, it.labels) == (name, labels)), None)


def connect(served, start=""):
    """A socket that has sent the start of a request."""
    address = urlsplit(served.url)
    link = socket.create_connection((address.hostname, address.port), PATIENCE)
    link.sendall(start.encode())
    return link


def read_all(link):
    return b"".join(iter(lambda: link.recv(1 << 16), b""))


@contextlib.contextmanager
def serve(catalog_uri, *arguments, env=None):
    """The server must stop cleanly at the end, which under a sanitizer also shows no leak."""
    command = [support.BUILD / "icepin", "serve", "--catalog", catalog_uri, "--listen=127.0.0.1:0"]
    with tempfile.NamedTemporaryFile() as file, requests.Session() as session:
        log = Path(file.name)
        session.trust_env = False
        process = subprocess.Popen(
            [*map(str, (*command, *arguments))], stderr=file, env=os.environ | (env or {})
        )

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r" on (https?://\S+)\n", log.read_text())

        try:
            yield Served(process, log, eventually(address)[1], session)
        finally:
            session.close()
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()
        assert process.returncode == 0, log.read_text()
