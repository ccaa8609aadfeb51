"""An engine that runs the tasks of a distributed build as badly as it may."""

import collections
import pickle

import pyarrow as pa

from icepin._job import PARCELS


def rows_of(batches):
    return pa.Table.from_batches(batches, PARCELS).to_pylist()


def table_of(rows):
    return pa.Table.from_pylist(rows, PARCELS)


def merge(job, parcels):
    return rows_of(job.tasks.merge(table_of(parcels).to_batches()))


def run_badly(job, rng):
    """Tasks die halfway and run twice, and parcels come doubled and out of order."""
    if not job.shares:
        return job.commit(None)
    tasks = pickle.loads(pickle.dumps(job.tasks))
    parcels, receipts = [], []
    for share in range(job.shares):
        parcels += (row for row in rows_of(tasks.sort(share)) if rng.random() < 0.5)
        parcels += rows_of(tasks.sort(share))
    parcels += rng.sample(parcels, len(parcels) // 4)
    rng.shuffle(parcels)
    groups = collections.defaultdict(list)
    for parcel in parcels:
        groups[parcel["range"] // 2].append(parcel)
    for group in (*groups.values(), [], rng.choice(list(groups.values()))):
        receipts += merge(job, group)
    rng.shuffle(receipts)
    return job.commit(table_of(receipts))
