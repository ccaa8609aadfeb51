"""Plans from `icepin serve`, asked for by hand and by PyIceberg."""

import functools

from pyiceberg.catalog.rest import RestCatalog

from support.serving import TABLE, metric

JAVA = {"X-Client-Version": "Apache Iceberg 1.12.0 (commit 0)"}
PYICEBERG = {"User-Agent": "PyIceberg/0.12.0"}


def leaf(kind, term, *value):
    """A test in the form that both libraries send."""
    member = "values" if kind in ("in", "not-in") else "value"
    return {"type": kind, "term": term} | ({member: value[0]} if value else {})


def joined(kind, *operands):
    return functools.reduce(lambda a, b: {"type": kind, "left": a, "right": b}, operands)


def negation(child):
    return {"type": "not", "child": child}


def body_of(members):
    return {name.replace("_", "-"): value for name, value in members.items()}


def tasks(served, table=TABLE, headers=None, **members):
    """Those of all pages, each with its delete files under "deletes"."""
    first = served.json("POST", f"{table}/plan", json=body_of(members), headers=headers)
    assert first["status"] == "completed"
    pages = [first] + [
        served.json("POST", f"{table}/tasks", json={"plan-task": task}, headers=headers)
        for task in first.get("plan-tasks", ())
    ]
    return [
        task
        | {"deletes": [page["delete-files"][n] for n in task.get("delete-file-references", ())]}
        for page in pages
        for task in page["file-scan-tasks"]
    ]


def paths(served, table=TABLE, headers=None, **members):
    """A first plan reads manifests and a later one the cache, so this asks twice."""
    once, again = (tasks(served, table, headers, **members) for _ in range(2))
    assert once == again
    found = [task["data-file"]["file-path"] for task in once]
    assert len(found) == len(set(found))
    return set(found)


def refusal(served, status=400, table=TABLE, headers=None, **members):
    answer = served.json("POST", f"{table}/plan", status, json=body_of(members), headers=headers)
    return answer["error"]["message"]


def clients(served, **properties):
    """PyIceberg as it comes, and told to plan for itself."""
    own = properties | {"scan-planning-mode": "client"}
    stock = RestCatalog("stock", uri=served.url, **properties)
    assert stock.supports_server_side_planning()
    return stock, RestCatalog("own", uri=served.url, **own)


def files_planned(served, table):
    return metric(served, "icepin_plan_files_planned_total", table=table) or 0


def plans_made(served, table):
    return metric(served, "icepin_plans_total", table=table) or 0
