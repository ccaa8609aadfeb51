import pytest

from support import upstream


@pytest.fixture
def behind():
    """The catalog behind a server that forwards."""
    with upstream.upstream() as mock:
        yield mock
