"""Iceberg's single-value JSON, read into what other libraries give, for comparing the two."""

import datetime
import decimal
import uuid


def parse(type_name, value):
    """The Python value of a primitive of an Iceberg type."""
    if value is None:
        return None
    kind = type_name.split("(")[0].split("[")[0].removesuffix("_ms")
    readers = {
        "float": float,
        "double": float,
        "decimal": decimal.Decimal,
        "date": datetime.date.fromisoformat,
        "time": datetime.time.fromisoformat,
        "timestamp": datetime.datetime.fromisoformat,
        "timestamptz": datetime.datetime.fromisoformat,
        "uuid": uuid.UUID,
        "binary": bytes.fromhex,
        "fixed": bytes.fromhex,
    }
    return readers[kind](value) if kind in readers else value
