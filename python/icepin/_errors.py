"""One exception for each status of the library."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from icepin._reports import MaintainStep


class Error(Exception):
    """Any failure of icepin. If `Table.maintain` raised it, `steps` has the steps that ran."""

    steps: tuple[MaintainStep, ...] = ()


class InvalidArgumentError(Error, ValueError):
    """An unknown column, a value that does not fit, or a bad filter."""


class NotFoundError(Error, LookupError):
    """A file, folder or snapshot is missing. Subclasses cover tables, indexes and namespaces."""


class NoSuchTableError(NotFoundError):
    """Nothing has that name or path."""


class NoSuchIndexError(NotFoundError):
    """The table has no index of that name."""


class NoSuchNamespaceError(NotFoundError):
    """The catalog has no namespace of that name."""


class AlreadyExistsError(Error):
    """The name is taken."""


class NotEmptyError(Error):
    """The namespace is not empty."""


class ConflictError(Error):
    """Another writer committed first."""


class OutcomeUnknownError(Error):
    """A commit may or may not have happened."""


class UnsupportedError(Error, NotImplementedError):
    """Valid input with a feature that the message names."""


class CorruptError(Error):
    """A file breaks its format, or is cut short."""


class StorageError(Error, OSError):
    """Reading or writing failed."""


class AccessDeniedError(Error, PermissionError):
    """A server refused the credentials, or refused them this operation."""


class OutOfMemoryError(Error, MemoryError):
    """The library could not allocate."""


class CancelledError(Error):
    """The work was stopped. Ctrl-C itself raises KeyboardInterrupt."""


class ScanLimitError(Error):
    """The query would scan more than its `max_scan_bytes`."""


class IcepinWarning(UserWarning):
    """Something went wrong that did not stop the work."""


BY_STATUS: dict[int, type[Error]] = {
    1: InvalidArgumentError,
    2: NotFoundError,
    3: NoSuchTableError,
    4: NoSuchIndexError,
    5: AlreadyExistsError,
    6: ConflictError,
    7: OutcomeUnknownError,
    8: UnsupportedError,
    9: CorruptError,
    10: StorageError,
    11: OutOfMemoryError,
    12: CancelledError,
    13: ScanLimitError,
    14: NoSuchNamespaceError,
    15: NotEmptyError,
    16: AccessDeniedError,
}

for _class in (Error, IcepinWarning, *BY_STATUS.values()):
    _class.__module__ = "icepin"  # As tracebacks and pickles should name them.
