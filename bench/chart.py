"""The headline results as bars, in SVG. The scale is logarithmic, and a loss points left."""

import math
from html import escape

from bench.measure import Comparison
from bench.report import amount, three_digits

# The title of a group of bars, by the work that it shows beside its peers.
HEADLINES = {
    "Whole row by `order_id`": "A whole row by key",
    "Key to file and position, C, one thread": "A key to its file and position",
    "Spark SQL, one key": "One key in 1,000 files, from stock Spark",
    "The top 10 for three words, warm": "The 10 best rows for three words",
    "Passages: one query": "The 10 nearest of a million embeddings",
    "Images: one query": "The 10 nearest of 60,000 images",
    "Upsert of 1,000 scattered rows": "Upserting 1,000 rows",
    "Build on `order_id`": "Building an index",
    "Full scan of `lineitem`": "A full scan of TPC-H's lineitem",
}
WIDTH, LINE, MARGIN = 760, 22, 16
LEVEL, DECADE = 270, 120  # Where a ratio of 1 stands, and the width of a factor of ten.
INK, WIN, LOSS = "#24292f", "#2b7bba", "#c9510c"


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{style}>{escape(words)}</text>'


def bar(y: int, name: str, ratio: float) -> list[str]:
    end = LEVEL + DECADE * math.log10(ratio)
    return [
        text(2 * MARGIN, y, name),
        f'<rect x="{min(end, LEVEL):.0f}" y="{y - 12}" width="{max(abs(end - LEVEL), 1):.0f}" '
        f'height="15" fill="{WIN if ratio >= 1 else LOSS}"/>',
        text(max(end, LEVEL) + 6, y, f"{three_digits(ratio)}x"),
    ]


def draw(results: list[Comparison]) -> str:
    y = MARGIN + LINE // 2
    parts = [text(MARGIN, y, "Each peer's figure over icepin's, on a logarithmic scale")]
    for work, title in HEADLINES.items():
        rows = [row for row in results if row.work == work]
        if rows:
            y += LINE + LINE // 2
            heading = f"{title}: {amount(rows[0].ours.value, rows[0].unit)}"
            parts.append(text(MARGIN, y, heading, ' font-weight="bold"'))
        for row in sorted(rows, key=lambda row: row.ratio or 0):
            if row.peer and row.ratio and not row.peer.name.startswith("icepin"):
                y += LINE
                parts += bar(y, row.peer.name, row.ratio)
    size = f'width="{WIDTH}" height="{y + MARGIN}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>'
    return "\n".join([start, f'<rect {size} fill="white"/>', *parts, "</svg>\n"])
