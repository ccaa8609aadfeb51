"""Filters as trees, for callers that would rather not write their text."""

import enum
from collections.abc import Iterable, Iterator
from typing import NoReturn, TypeAlias

from icepin._values import Value, convert, is_many

Tree: TypeAlias = tuple[int, str | None, tuple[Value, ...], tuple["Tree", ...]]


class _Op(enum.IntEnum):
    """As icepin_filter_op, under the names of what makes them."""

    all_of = 0
    any_of = 1
    negation = 2
    equal = 3
    not_equal = 4
    less = 5
    less_or_equal = 6
    greater = 7
    greater_or_equal = 8
    like = 9
    is_in = 10
    is_null = 11
    is_nan = 12
    ilike = 13
    has_key = 14
    match = 15


class Filter:
    """A condition on rows, made by the static methods and combined with `&`, `|` and `~`.

    Nulls follow SQL's three-valued logic. NaN is neither less nor greater than any number. A value
    takes the type of its column. In place of a column, "a.b" is a field of a struct,
    "attributes['user']" is a map's value, and "lower(email)" is text in lower case.
    """

    __slots__ = ("_tree",)

    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    @staticmethod
    def equal(column: str, value: object) -> "Filter":
        return _test(_Op.equal, column, [value])

    @staticmethod
    def not_equal(column: str, value: object) -> "Filter":
        return _test(_Op.not_equal, column, [value])

    @staticmethod
    def less(column: str, value: object) -> "Filter":
        return _test(_Op.less, column, [value])

    @staticmethod
    def less_or_equal(column: str, value: object) -> "Filter":
        return _test(_Op.less_or_equal, column, [value])

    @staticmethod
    def greater(column: str, value: object) -> "Filter":
        return _test(_Op.greater, column, [value])

    @staticmethod
    def greater_or_equal(column: str, value: object) -> "Filter":
        return _test(_Op.greater_or_equal, column, [value])

    @staticmethod
    def like(column: str, pattern: str, escape: str | None = None) -> "Filter":
        """SQL's LIKE. `escape` is the ESCAPE character, or "" for none.

        `escape` is required if the pattern has a backslash before %, _ or another backslash.
        """
        return _test(_Op.like, column, [pattern] if escape is None else [pattern, escape])

    @staticmethod
    def ilike(column: str, pattern: str, escape: str | None = None) -> "Filter":
        """As `like`, in any letter case."""
        return _test(_Op.ilike, column, [pattern] if escape is None else [pattern, escape])

    @staticmethod
    def match(column: str, query: str, language: str | None = None) -> "Filter":
        """The text has all words of the query, which may use "phrases", prefix*, OR and -word."""
        return _test(_Op.match, column, [query] if language is None else [query, language])

    @staticmethod
    def has_key(column: str, keys: Iterable[object]) -> "Filter":
        """Matches keys as a lookup does: like `is_in`, but a list passes if any element does."""
        if not is_many(keys):
            raise TypeError(f"has_key takes a list of keys, not {type(keys).__name__}")
        return _test(_Op.has_key, column, keys)

    @staticmethod
    def is_in(column: str, values: Iterable[object]) -> "Filter":
        if not is_many(values):
            raise TypeError(f"is_in takes a list of values, not {type(values).__name__}")
        return _test(_Op.is_in, column, values)

    @staticmethod
    def is_null(column: str) -> "Filter":
        return _test(_Op.is_null, column, [])

    @staticmethod
    def is_nan(column: str) -> "Filter":
        return _test(_Op.is_nan, column, [])

    @staticmethod
    def all_of(*filters: "Filter | Iterable[Filter]") -> "Filter":
        """The AND of filters, or of lists of filters. With no filters, every row passes."""
        return _join(_Op.all_of, filters)

    @staticmethod
    def any_of(*filters: "Filter | Iterable[Filter]") -> "Filter":
        """The OR of filters, or of lists of filters. With no filters, no row passes."""
        return _join(_Op.any_of, filters)

    def __and__(self, other: "Filter") -> "Filter":
        return Filter.all_of(self, other) if isinstance(other, Filter) else NotImplemented

    def __or__(self, other: "Filter") -> "Filter":
        return Filter.any_of(self, other) if isinstance(other, Filter) else NotImplemented

    def __invert__(self) -> "Filter":
        return Filter((_Op.negation, None, (), (self._tree,)))

    def __bool__(self) -> NoReturn:
        raise TypeError("combine filters with &, | and ~, not with `and`, `or` and `not`")

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other) if isinstance(other, Filter) else NotImplemented

    def __hash__(self) -> int:
        return hash(repr(self))

    def __repr__(self) -> str:
        return _show(self._tree)


def _test(op: _Op, column: str, values: Iterable[object]) -> Filter:
    if not isinstance(column, str):
        raise TypeError(f"a column is named by a str, not {type(column).__name__}")
    return Filter((op, column, tuple(map(convert, values)), ()))


def _join(op: _Op, groups: Iterable[Filter | Iterable[Filter]]) -> Filter:
    """A chain of one operator stays flat, however long it grows."""
    operands: list[Tree] = []
    for group in groups:
        for operand in [group] if isinstance(group, Filter) else group:
            if not isinstance(operand, Filter):
                raise TypeError(f"{op.name} takes filters, not {type(operand).__name__}")
            operands += operand._tree[3] if operand._tree[0] == op else [operand._tree]
    return Filter(operands[0] if len(operands) == 1 else (op, None, (), tuple(operands)))


def _show(tree: Tree) -> str:
    op, column, values, operands = tree
    if op == _Op.negation:
        return "~" + _show(operands[0])
    given = [column, list(values)] if op in (_Op.is_in, _Op.has_key) else [column, *values]
    parts = map(_show, operands) if column is None else map(repr, given)
    return f"Filter.{_Op(op).name}({', '.join(parts)})"


def comparisons(tree: Tree) -> Iterator[tuple[str, tuple[Value, ...]]]:
    """Each column that is tested, with the values that it meets there."""
    _, column, values, operands = tree
    if column is not None:
        yield column, values
    for operand in operands:
        yield from comparisons(operand)
