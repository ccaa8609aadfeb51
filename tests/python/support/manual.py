"""The examples in the README and in docs/, and the table and the files that they speak of."""

import datetime
import os
import re

import pyarrow as pa
import pyarrow.parquet as pq

from support import BUILD, ROOT, run

SERVER = "http://127.0.0.1:8181"
PAGES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("docs/**/*.md"))]


def examples(page, language):
    """All the blocks of a page that are marked as in that language, as one program."""
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL))


def run_python(page, swap=("", ""), **names):
    """Runs a page with one text in place of another, and returns the variables that it leaves."""
    exec(examples(page, "python").replace(*swap), names)
    return names


def run_shell(script, variables):
    """Runs commands with `icepin` on the path, and expects each to succeed."""
    path = f"{BUILD}:{os.environ['PATH']}"
    return run("-ec", script, program="bash", env=variables | {"PATH": path})


def orders(ids):
    return pa.Table.from_pylist(
        [
            {
                "order_id": id,
                "customer_id": id % 10,
                "trace_id": f"ab{id:030}",
                "ts": datetime.datetime(2026, 1, 1 + id % 3),
                "country": "NL",
                "amount": id / 2,
            }
            for id in ids
        ]
    )


def log_lines():
    messages = [
        "Timeout: connection reset by peer",
        "timeout, connection reset, will retry",
        "request 9b7F3A9C01 took 4 ms",
        "page cache writeback is slow",
    ]
    return pa.table(
        {"ts": range(4), "level": ["error", "info", "info", "warn"], "message": messages}
    )


def pages():
    embeddings = [[0.1, -0.4, 0.9], [0.1, -0.5, 0.9], [0.8, 0.1, 0.0], None]
    titles = ["Page cache", "Seitencache", "Scheduler", "Draft"]
    lists = pa.array(embeddings, pa.list_(pa.float32()))
    return pa.table({"title": titles, "lang": ["en", "de", "en", "en"], "embedding": lists})


def furnish(catalog, folder):
    catalog.create_namespace("docs")
    catalog.create_table("docs.pages", pages().schema).append(pages())
    pq.write_table(pages().slice(1, 2), folder / "queries.parquet")
    catalog.create_namespace("logs")
    catalog.create_table("logs.lines", log_lines().schema).append(log_lines())
    catalog.create_table("shop.orders", orders([0]).schema).append(orders(range(300)))
    changes = orders([42, 1000])
    feed = changes.append_column("lsn", [[1, 2]]).append_column("op", [["u", "d"]])
    files = {"changes": changes, "feed": feed, "orders": orders(range(10))}
    files |= {f"{name}/a": changes for name in ("events", "more", "clicks", "lake/year=2026")}
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows, folder / f"{name}.parquet")
    for name in ("ids.csv", "closed.csv"):
        (folder / name).write_text("order_id\n97\n-1\n")
