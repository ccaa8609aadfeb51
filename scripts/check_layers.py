"""Checks that each folder of C includes only from itself and from the folders that it stands on."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = [
    "include",
    "src/base",
    "src/http",
    "src/identity",
    "src/storage",
    "src/column",
    "src/words",
    "src/expr",
    "src/parquet",
    "src/avro",
    "src/iceberg",
    "src/text",
    "src/scan",
    "src/index",
    "src/index/read",
    "src/index/build",
    "src/index/verify",
    "src/index/terms",
    "src/index/vectors",
    "src/index/types",
    "src/order",
    "src/catalog",
    "src/table",
    "src/plan",
    "src/search",
    "src/query",
    "src/engine",
    "src/lookup",
    "src/input",
    "src/write",
    "src/import",
    "src/change",
    "src/indexing",
    "src/indexing/job",
    "src/compact",
    "src/drop",
    "src/expire",
    "src/erase",
    "src/maintain",
    "src/output",
]
SERVER = [
    "server/runtime",
    "server/http",
    "server/shared/catalog",
    "server/shared/confinement",
    "server/shared/tables",
    "server/shared/planning",
    "server/shared",
]
# Each stands on all of SERVER, and on no other protocol.
PROTOCOLS = [
    str(path.relative_to(ROOT)) for path in (ROOT / "server/protocols").iterdir() if path.is_dir()
]
FRONT_ENDS = ["cli", "server", "examples", "bench", "python"]
BASE = ["include", "src/base"]
ALLOWED = (
    {layer: LIBRARY[: rank + 1] for rank, layer in enumerate(LIBRARY)}
    | {folder: ["include"] for folder in FRONT_ENDS}
    | {layer: BASE + SERVER[:rank] for rank, layer in enumerate(SERVER)}
    | dict.fromkeys(PROTOCOLS, BASE + SERVER)
    | {
        "server/protocols": BASE + SERVER + PROTOCOLS,
        "server": [*BASE, *SERVER, "server/protocols"],
        "cli": [*BASE, "server"],
    }
)
# The one header of a folder that the others may include.
ENTRANCES = {"src/index/types": "registry.h", "server": "server.h"}
# These need nothing else of the library, and any folder may include them.
SELF_CONTAINED = {ROOT / "src/index/types/names.h"}
INSIDERS = {"bench/merge.c"}  # It times what the public API does not reach by itself.
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def layer_of(path: Path) -> str | None:
    """The innermost folder around the file that is a layer."""
    folders = map(str, path.resolve().relative_to(ROOT).parents)
    return next((folder for folder in folders if folder in ALLOWED), None)


def find_header(name: str, source: Path) -> Path | None:
    """None for a header that is not ours."""
    candidates = (folder / name for folder in (source.parent, ROOT / "include", ROOT / "src", ROOT))
    return next(filter(Path.is_file, candidates), None)


def faults(source: Path) -> Iterator[str]:
    layer, shown = layer_of(source), source.relative_to(ROOT)
    if str(shown) in INSIDERS:
        return
    if layer is None:
        yield f"{shown}: it is in no layer; give its folder a place in scripts/check_layers.py"
        return
    for number, line in enumerate(source.read_text().splitlines(), 1):
        included = INCLUDE.match(line)
        header = find_header(included[1], source) if included else None
        if header is None or header in SELF_CONTAINED:
            continue
        if (other := layer_of(header)) in (layer, None):
            continue
        if other not in ALLOWED[layer]:
            yield f"{shown}:{number}: {layer} may not include from {other}"
        elif header.name != ENTRANCES.get(other, header.name):
            yield f"{shown}:{number}: of {other}, others may include only {ENTRANCES[other]}"


def main() -> None:
    folders = ["include", "src", *FRONT_ENDS]
    sources = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.[ch]"))
    if found := [fault for source in sources for fault in faults(source)]:
        sys.exit("\n".join(found))


if __name__ == "__main__":
    main()
