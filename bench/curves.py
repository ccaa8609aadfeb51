"""Recall against queries a second, in SVG: a panel for each set of data, a line for each index."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bench.chart import INK, MARGIN, WIDTH, text

COLOURS = {"icepin": "#2b7bba", "FAISS": "#c9510c", "Lance": "#3a8c4f"}
DASHES = ("none", "6 3", "2 3")
PANEL, LEFT, RIGHT, PLOT = 300, 64, 540, 220
LEAST_RECALL, DECADES = 0.8, (1, 5)


class Point(NamedTuple):
    recall: float
    seconds: float  # The mean.


Curves = Mapping[str, Sequence[Point]]  # By a name that starts with its engine's.


def x_of(recall: float) -> float:
    return LEFT + (RIGHT - LEFT) * (recall - LEAST_RECALL) / (1 - LEAST_RECALL)


def y_of(top: int, rate: float) -> float:
    low, high = DECADES
    return top + PLOT * (high - min(max(math.log10(rate), low), high)) / (high - low)


def line(points: Sequence[tuple[float, float]], colour: str, dashes: str = "none") -> str:
    places = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return (
        f'<polyline points="{places}" fill="none" stroke="{colour}" stroke-dasharray="{dashes}"/>'
    )


def axes(top: int) -> list[str]:
    parts = []
    for decade in range(DECADES[0], DECADES[1] + 1):
        y = y_of(top, 10**decade)
        parts.append(line([(LEFT, y), (RIGHT, y)], "#d8dee4"))
        parts.append(text(LEFT - 6, y + 4, f"{10**decade:,}", ' text-anchor="end"'))
    for recall in (0.8, 0.85, 0.9, 0.95, 1):
        parts.append(line([(x_of(recall), top), (x_of(recall), top + PLOT)], "#d8dee4"))
        parts.append(text(x_of(recall), top + PLOT + 16, f"{recall:g}", ' text-anchor="middle"'))
    return parts


def panel(top: int, title: str, curves: Curves) -> list[str]:
    heading = f"{title}: queries a second, by the recall of the top 10"
    parts = [text(MARGIN, top - 16, heading, ' font-weight="bold"'), *axes(top)]
    engines = [name.split()[0] for name in curves]
    for number, (name, points) in enumerate(curves.items()):
        engine, y = engines[number], top + 10 + 20 * number
        colour, dashes = COLOURS[engine], DASHES[engines[:number].count(engine)]
        shown = [point for point in sorted(points) if point.recall >= LEAST_RECALL]
        places = [(x_of(recall), y_of(top, 1 / seconds)) for recall, seconds in shown]
        parts += [line(places, colour, dashes), text(RIGHT + 44, y + 4, name)]
        parts.append(line([(RIGHT + 14, y), (RIGHT + 38, y)], colour, dashes))
        parts += [f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>' for x, y in places]
    return parts


def draw(panels: Mapping[str, Curves]) -> str:
    size = f'width="{WIDTH}" height="{PANEL * len(panels)}"'
    style = f'font-family="sans-serif" font-size="13" fill="{INK}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style}>']
    parts.append(f'<rect {size} fill="white"/>')
    for number, (title, curves) in enumerate(panels.items()):
        parts += panel(PANEL * number + 48, title, curves)
    return "\n".join([*parts, "</svg>\n"])
