"""Arrow's PyCapsule interface, which needs no Arrow library."""

import importlib
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

from icepin import _native

if TYPE_CHECKING:
    import pyarrow


class ArrowStreamSource(Protocol):
    """A table, data frame or reader of any Arrow library."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowSchemaSource(Protocol):
    """A schema of any Arrow library."""

    def __arrow_c_schema__(self) -> object: ...


class Schema:
    """Columns and their types, in a form that any Arrow library accepts."""

    def __init__(self, export: Callable[[], object]) -> None:
        self._export = export

    def __arrow_c_schema__(self) -> object:
        return self._export()

    @property
    def names(self) -> list[str]:
        return [name for name, _, _ in _native.schema_describe(self._export())[2]]

    def to_arrow(self) -> "pyarrow.Schema":
        return optional_module("pyarrow").schema(self)

    def __repr__(self) -> str:
        return f"<icepin.Schema {', '.join(self.names)}>"


class Collected:
    """A stream that was read to its end without the GIL, for one consumer to take."""

    __slots__ = ("_capsule",)

    def __init__(self, stream: object) -> None:
        self._capsule = _native.stream_collect(stream)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


def stream_of(source: ArrowStreamSource, what: str) -> object:
    if not hasattr(source, "__arrow_c_stream__"):
        raise TypeError(
            f"{what} must offer __arrow_c_stream__, and {type(source).__name__} does not"
        )
    return _without_row_labels(source).__arrow_c_stream__()


def _without_row_labels(source: Any) -> Any:
    """pandas would export the nameless index of a filtered frame as a column."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame) and source.index.names == [None]:
        return source.reset_index(drop=True)
    return source


def optional_module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name == name:
            error.add_note(f"icepin needs it only for this: pip install {name}")
        raise
