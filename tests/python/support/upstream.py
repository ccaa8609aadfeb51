"""A REST catalog on loopback that knows its callers, for a server to stand in front of."""

import contextlib
import json

from support import http_mock
from support.http_mock import Answer
from support.indexing import local

ALICE, BOB, OWN = "alice-secret-token", "bob-secret-token", "server-secret-token"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def token_of(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def refusal(code, **headers):
    error = {"message": "the upstream says no", "type": f"Upstream{code}", "code": code}
    return Answer(code, {"error": error}, headers)


def load_result(table, **members):
    metadata = json.loads(local(table.metadata_location).read_bytes())
    return {"metadata-location": table.metadata_location, "metadata": metadata} | members


def only_for(token, body):
    """An answer that other known callers are refused. `body` is a function that gives it."""
    return lambda request: Answer(body=body()) if token_of(request) == token else refusal(403)


@contextlib.contextmanager
def upstream():
    """Whatever is scripted, a caller whom it does not know gets 401, but for a token."""
    with http_mock.serving() as mock:
        scripted = mock.answer

        def answer(request):
            if token_of(request) in (ALICE, BOB, OWN) or request.path == "/v1/oauth/tokens":
                return scripted(request)
            mock.requests.append(request)
            return refusal(401, **{"WWW-Authenticate": 'Bearer realm="upstream"'})

        mock.answer = answer
        mock.on("GET /v1/config", Answer(body={"defaults": {}, "overrides": {}}))
        yield mock
