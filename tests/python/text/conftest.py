import pytest

import icepin


@pytest.fixture
def saved(tmp_path):
    """Writes a file, and gives its path."""

    def save(content, name="rows.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """The rows of some text, as an Arrow table."""

    def read_text(content, name="rows.csv", **options):
        return (
            icepin.open(saved(content, name), text=icepin.TextOptions(**options)).scan().to_arrow()
        )

    return read_text


@pytest.fixture
def shop(catalog, catalog_uri, tmp_path):
    """Our handle of the catalog."""
    return icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path / "warehouse")})
