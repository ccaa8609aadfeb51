"""What a search looks for, in the plain types that the native module takes."""

from array import array
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

from icepin._errors import InvalidArgumentError

Metric: TypeAlias = Literal["cosine", "l2", "dot"]
# A sequence of numbers or of such sequences, or an array of NumPy, Arrow, pandas, Polars or Torch.
Vectors: TypeAlias = Any


class Search(NamedTuple):
    on: str | None = None
    text: str | None = None
    language: str | None = None
    near: bytes | None = None  # 32-bit floats.
    query_count: int = 0
    metric: Metric | None = None
    recall: float = 0
    exact: bool = False


def _listed(values: Vectors) -> object:
    for method in ("to_pylist", "to_list", "tolist", "as_py"):
        if hasattr(values, method):
            return getattr(values, method)()
    return values


def _is_sequence(values: object) -> bool:
    return isinstance(values, Sequence) and not isinstance(values, str | bytes)


def _pack_floats(near: Vectors) -> tuple[bytes, int] | None:
    """An array of 32-bit floats needs no conversion."""
    try:
        view = memoryview(near)
    except (TypeError, ValueError):
        return None
    if view.format != "f" or view.ndim not in {1, 2} or not view.nbytes:
        return None
    return view.tobytes(), len(view) if view.ndim > 1 else 0


def pack(near: Vectors) -> tuple[bytes, int]:
    """The numbers, and the count of queries if they are a batch."""
    if hasattr(near, "columns") and hasattr(near, "to_numpy"):  # A data frame of numbers.
        near = near.to_numpy()
    if packed := _pack_floats(near):
        return packed
    near = _listed(near)
    if not _is_sequence(near):
        raise TypeError(f"near takes a vector or a matrix of numbers, not {type(near).__name__}")
    if not near:
        raise InvalidArgumentError("near has no numbers")
    is_batch = _is_sequence(_listed(near[0]))
    numbers = array("f")
    for row, query in enumerate(near if is_batch else [near], 1):
        try:
            numbers.extend(array("f", _listed(query)))  # type: ignore[call-overload]
        except TypeError as error:
            place = f" in row {row}" if is_batch else ""
            raise TypeError(f"the query{place} is not a list of numbers: {error}") from None
        if is_batch and len(query) != len(near[0]):
            raise InvalidArgumentError(
                f"the query in row {row} has {len(query)} numbers, and the first has {len(near[0])}"
            )
    return numbers.tobytes(), len(near) if is_batch else 0


def checked_recall(recall: float | None) -> float:
    """The library takes 0 to mean its default."""
    if recall is not None and not 0 < recall <= 1:
        raise InvalidArgumentError(f"recall must be above 0 and at most 1, not {recall}")
    return recall or 0
