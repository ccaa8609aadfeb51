"""The results as a Markdown table and as JSON, with what they were measured on."""

import dataclasses
import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from bench import THREADS
from bench.measure import Comparison, Figure, Unit

PEERS = (
    "pyiceberg",
    "duckdb",
    "polars",
    "pyarrow",
    "pylance",
    "datafusion",
    "pyspark",
    "tantivy",
    "faiss-cpu",
)
SCALES = {
    "seconds": ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "bytes": ((1e6, "MB"), (1, "B")),
}


def describe_setting(icepin_version: str, rows: int) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = len(os.sched_getaffinity(0))
    return {
        "Hardware": f"{model[1] if model else platform.machine()}, {cores} cores, "
        f"{memory / 2**30:.0f} GiB, {platform.system()} {platform.release()}",
        "Versions": ", ".join([f"icepin {icepin_version}", *(f"{p} {version(p)}" for p in PEERS)]),
        "Method": f"{rows:,} orders, {THREADS} threads unless stated, files in the page cache; "
        "medians of interleaved runs, each answer checked; a ratio is the peer's figure over ours",
    }


def three_digits(value: float) -> str:
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def amount(value: float, unit: Unit) -> str:
    if unit == "trips":
        return f"{value:g}"
    if unit == "share":
        return f"{value:.3f}"
    if unit == "count":
        return f"{value:,.0f}"
    scale, symbol = next((each for each in SCALES[unit] if value >= each[0]), SCALES[unit][-1])
    return f"{three_digits(value / scale)} {symbol}"


def show(figure: Figure, unit: Unit) -> str:
    return amount(figure.value, unit) + (f" (p99 {amount(figure.p99, unit)})" if figure.p99 else "")


def goal(row: Comparison) -> str:
    if row.most_times and row.ratio:
        return f"≤ {row.most_times:g} times the peer's, and is {three_digits(1 / row.ratio)}"
    if row.least is not None:
        return f"≥ {row.least:g}"
    if row.most is not None:
        return f"≤ {amount(row.most, row.unit)}"
    return f"≥ {row.least_ratio:g}x"


def cells(row: Comparison) -> list[str]:
    target = "" if row.met is None else f"{goal(row)}: {'met' if row.met else 'missed'}"
    peer = [row.peer.name, show(row.peer, row.unit)] if row.peer else ["", ""]
    ratio = f"{three_digits(row.ratio)}x" if row.ratio else ""
    return [row.work, show(row.ours, row.unit), *peer, ratio, target]


def markdown(setting: dict[str, str], rows: list[Comparison]) -> str:
    heading = ["Work", "icepin", "Peer", "Peer's figure", "Ratio", "Target"]
    table = [heading, ["---"] * len(heading), *map(cells, rows)]
    lines = [f"| {' | '.join(line)} |" for line in table]
    return "\n".join([*lines, "", *(f"- {name}: {text}" for name, text in setting.items())])


def save(path: Path, setting: dict[str, str], rows: list[Comparison]) -> None:
    results = [dataclasses.asdict(row) | {"ratio": row.ratio, "met": row.met} for row in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"setting": setting, "results": results}, indent=2) + "\n")
