"""An engine that runs the tasks of a distributed build as badly as it may."""

import collections
import pickle

import pyarrow as pa

from icepin._job import MESSAGES


def rows_of(batches):
    return pa.Table.from_batches(batches, MESSAGES).to_pylist()


def table_of(rows):
    return pa.Table.from_pylist(rows, MESSAGES)


def merge(job, messages):
    return rows_of(job.tasks.merge(table_of(messages).to_batches()))


def run_badly(job, rng):
    """Tasks die halfway and run twice, and messages come doubled and out of order."""
    if not job.shares:
        return job.commit(None)
    tasks = pickle.loads(pickle.dumps(job.tasks))
    messages, receipts = [], []
    for share in range(job.shares):
        messages += (row for row in rows_of(tasks.sort(share)) if rng.random() < 0.5)
        messages += rows_of(tasks.sort(share))
    messages += rng.sample(messages, len(messages) // 4)
    rng.shuffle(messages)
    groups = collections.defaultdict(list)
    for message in messages:
        groups[message["range"] // 2].append(message)
    for group in (*groups.values(), [], rng.choice(list(groups.values()))):
        receipts += merge(job, group)
    rng.shuffle(receipts)
    return job.commit(table_of(receipts))
