"""Writes the made-up files that the guides in docs/guides start from, into the current folder."""

import hashlib
import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path

ROWS = 100_000
START = datetime(2026, 1, 1)
# Real embeddings come from a model, and have hundreds of numbers. These have one for each of three
# topics: storage, networks and scheduling.
PAGES = [
    ("The page cache", "en", [0.9, 0.1, 0.1]),
    ("Der Seitencache", "de", [0.9, 0.1, 0.2]),
    ("Network file systems", "en", [0.7, 0.7, 0.0]),
    ("TCP congestion control", "en", [0.0, 0.9, 0.2]),
    ("I/O schedulers", "en", [0.6, 0.0, 0.7]),
    ("Deadline scheduling", "en", [0.1, 0.1, 0.9]),
]
FEED = [
    '{"lsn": 101, "op": "u", "order_id": 42, "amount": 20}',
    '{"lsn": 102, "op": "d", "order_id": 7}',
    '{"lsn": 103, "op": "u", "order_id": 42, "amount": 25}',
    '{"lsn": 104, "op": "c", "order_id": 100000, "day": "2026-01-31", "amount": 12.5}',
]
ERRORS = {
    20_011: "timeout: connection reset by peer",
    45_678: "timeout: connection reset, will retry",
    70_001: "connection refused by the payment gateway",
    91_234: "upload failed after a timeout: connection reset",
}


def order(number: int) -> str:
    """The IDs are scattered over 30 days, so that the bounds of a day's file rule nothing out."""
    order_id = number * 7919 % ROWS
    day = (START + timedelta(days=number * 30 // ROWS)).date()
    customer, amount = order_id % 25_000, order_id % 400 / 4 + 5
    return f"{order_id},{day},{customer},user{customer}@example.com,{amount:.2f}"


def log_line(number: int) -> str:
    request = hashlib.sha256(str(number).encode()).hexdigest()[:12]
    usual = f"request {request} took {number % 97} ms"
    time = (START + timedelta(seconds=number)).isoformat()
    level = "error" if number in ERRORS else "info"
    return json.dumps({"ts": time, "level": level, "message": ERRORS.get(number, usual)})


def page(title: str, lang: str, embedding: list[float]) -> str:
    return json.dumps({"title": title, "lang": lang, "embedding": embedding})


def write(name: str, lines: Iterable[str]) -> None:
    Path(name).write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    write("orders.csv", ["order_id,day,customer_id,email,amount", *map(order, range(ROWS))])
    write("feed.jsonl", FEED)
    write("logs.jsonl", map(log_line, range(ROWS)))
    write("pages.jsonl", (page(*it) for it in PAGES))
