"""An HTTP server on loopback that answers from a script, and records what it is asked."""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Message
    body: bytes
    port: int  # The client's, which tells its connections apart.

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Answer:
    code: int = 200
    body: object = b""  # Anything but bytes is sent as JSON.
    headers: dict = field(default_factory=dict)
    cut_to: int | None = None  # So many bytes of the body are sent, and the connection closed.


HANG_UP = Answer(0)
STALL = Answer(0, "stall")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # The client may hang up at any time.
            super().handle()

    def respond(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        query = dict(parse_qsl(query, keep_blank_values=True))
        request = Request(self.command, path, query, self.headers, body, self.client_address[1])
        answer = self.server.answer(request)
        self.close_connection = answer.code == 0 or answer.cut_to is not None
        if answer is STALL:
            self.server.ending.wait(30)
        if answer.code == 0:
            return
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.code)
        for name, value in (answer.headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body[: answer.cut_to])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


class Mock(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.scripts = [], {}
        self.ending, self.lock = threading.Event(), threading.Lock()

    def on(self, route, *answers):
        """Answers "GET /path" with each in turn, and then with the last. One may be a function."""
        self.scripts[route] = list(answers)

    def asked(self, route):
        return [each for each in self.requests if f"{each.method} {each.path}" == route]

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            script = self.scripts.get(f"{request.method} {request.path}", [Answer(418)])
            answer = script.pop(0) if len(script) > 1 else script[0]
        return answer(request) if callable(answer) else answer


@contextlib.contextmanager
def serving(tls=None):
    with Mock(tls) as mock:
        thread = threading.Thread(target=mock.serve_forever, args=[0.005])
        thread.start()
        try:
            yield mock
        finally:
            mock.ending.set()
            mock.shutdown()
            thread.join()
