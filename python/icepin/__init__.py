"""Key lookups, word search, nearest neighbours and upkeep for Apache Iceberg tables.

Secondary indexes make the queries fast, and the data stays in the table.

>>> orders = icepin.open("shop.orders", catalog="sqlite:///catalog.db")
>>> orders.create_index("by_id", key="order_id", include=["amount"])
>>> orders.lookup({"order_id": [42, 97]}, columns=["amount"]).to_arrow()
>>> orders.search("note", text="late delivery", limit=5).to_arrow()
"""

from icepin._arrow import ArrowSchemaSource, ArrowStreamSource, Schema
from icepin._catalog import Catalog
from icepin._context import Context
from icepin._errors import (
    AccessDeniedError,
    AlreadyExistsError,
    CancelledError,
    ConflictError,
    CorruptError,
    Error,
    IcepinWarning,
    InvalidArgumentError,
    NoSuchIndexError,
    NoSuchNamespaceError,
    NoSuchTableError,
    NotEmptyError,
    NotFoundError,
    OutcomeUnknownError,
    OutOfMemoryError,
    ScanLimitError,
    StorageError,
    UnsupportedError,
)
from icepin._filter import Filter
from icepin._native import version as __version__
from icepin._open import open
from icepin._reports import (
    CatalogIndex,
    ChangeReport,
    ColumnInfo,
    CompactReport,
    EraseReport,
    ExpireReport,
    IndexInfo,
    IndexPart,
    MaintainStep,
    RefreshReport,
    Remnant,
    Stats,
    TableExpireReport,
    TableInfo,
    VerifyReport,
    WriteReport,
)
from icepin._scan import Partition, Result, Scan
from icepin._table import Table
from icepin._text import TextOptions

__all__ = [
    "AccessDeniedError",
    "AlreadyExistsError",
    "ArrowSchemaSource",
    "ArrowStreamSource",
    "CancelledError",
    "Catalog",
    "CatalogIndex",
    "ChangeReport",
    "ColumnInfo",
    "CompactReport",
    "ConflictError",
    "Context",
    "CorruptError",
    "EraseReport",
    "Error",
    "ExpireReport",
    "Filter",
    "IcepinWarning",
    "IndexInfo",
    "IndexPart",
    "InvalidArgumentError",
    "MaintainStep",
    "NoSuchIndexError",
    "NoSuchNamespaceError",
    "NoSuchTableError",
    "NotEmptyError",
    "NotFoundError",
    "OutOfMemoryError",
    "OutcomeUnknownError",
    "Partition",
    "RefreshReport",
    "Remnant",
    "Result",
    "Scan",
    "ScanLimitError",
    "Schema",
    "Stats",
    "StorageError",
    "Table",
    "TableExpireReport",
    "TableInfo",
    "TextOptions",
    "UnsupportedError",
    "VerifyReport",
    "WriteReport",
    "__version__",
    "open",
]
