"""Queries as tables of DuckDB, which reads only the columns and the rows that a statement needs."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb
import pyarrow as pa
from bson import DatetimeMS, ObjectId
from duckdb._sources import ArrowScanSource
from duckdb._sources.nodes import Binary, Col, In, Lit, Node, Postfix, Unary, Untranslatable
from pymongo.collection import Collection

from ._query import Query, is_plain
from ._types import PORTABLE_ID, portable

__all__ = ["register"]

_Filter = dict[str, Any]

_OPERATORS = {"=": "$eq", "<": "$lt", "<=": "$lte", ">": "$gt", ">=": "$gte"}
#: SQL orders all the values of a type, NaN included, so each comparison is false just where its opposite is true.
_OPPOSITES = {"=": "!=", "!=": "=", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
#: A filter may have 200 levels, and each of these takes two.
_DEPTH_MAX = 32


def register(connection: duckdb.DuckDBPyConnection, name: str, source: Query | Collection[Any]) -> None:
    """Makes a collection or a query a table of this connection.

    Its schema is settled now, and its rows are read by each statement. An ObjectId is `STRUCT("$oid" VARCHAR)`.
    """
    connection.register(name, _Table(source if isinstance(source, Query) else Query(source)))


class _Table(ArrowScanSource):
    schema_is_stable = True

    def __init__(self, query: Query) -> None:
        super().__init__(query)
        self._query, self._stored = query, pa.struct(query.schema())
        if not self._stored.num_fields:
            raise ValueError("the query has no results to take columns from; give it a schema")
        self._schema = pa.schema(portable(self._stored))

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """DuckDB knows a source of Arrow by this method."""
        return self.stream(None, [])[0]

    def accepts(self, predicate: Node) -> bool:
        try:
            _Translator(self._stored).filter(predicate)
        except (Untranslatable, RecursionError):
            return False
        return True

    def stream(self, columns: Sequence[int] | None, filters: Sequence[Node]) -> tuple[object, bool]:
        wanted = self._schema.names if columns is None else [self._schema.names[column] for column in columns]
        translator, stages = _Translator(self._stored), []
        if filters:
            whole = functools.reduce(lambda left, right: Binary("AND", left, right), filters)
            stages.append({"$match": translator.filter(whole)})
        # A filter also matches an array by its items. Reading its fields makes that an error, not a wrong row.
        names = list(dict.fromkeys([*wanted, *translator.fields]))
        batches = self._query._scan(pa.schema(map(self._schema.field, names)), names, stages)
        schema = pa.schema(map(self._schema.field, wanted))
        reader = pa.RecordBatchReader.from_batches(schema, (batch.select(wanted) for batch in batches))
        return reader.__arrow_c_stream__(), columns is not None


class _Translator:
    """Writes the filter that matches just the rows for which a predicate is true.

    A null makes a comparison neither true nor false, so NOT is carried down to the comparisons, which match no null.
    """

    def __init__(self, stored: pa.StructType) -> None:
        self._stored = stored
        #: The top-level fields that the filters read.
        self.fields: list[str] = []

    def filter(self, node: Node, is_negated: bool = False, depth: int = 0) -> _Filter:
        if depth > _DEPTH_MAX:
            raise Untranslatable(node)
        match node:
            case Unary("NOT", operand):
                return self.filter(operand, not is_negated, depth)
            case Binary("AND" | "OR" as joint):
                terms = [self.filter(term, is_negated, depth + 1) for term in _terms(node, joint)]
                return _all_of(terms) if (joint == "AND") != is_negated else {"$or": terms}
            case Postfix("IS NULL" | "IS NOT NULL" as test, Col(parts)):
                return {self._field(parts)[0]: {"$eq" if (test == "IS NULL") != is_negated else "$ne": None}}
            case Binary(operator, Col(parts), Lit(value)) if operator in _OPPOSITES:
                return _comparison(*self._field(parts), _OPPOSITES[operator] if is_negated else operator, value)
            case In(Col(parts), values):
                path, kind = self._field(parts)
                stored = [_stored(kind, value.value if isinstance(value, Lit) else None) for value in values]
                return {path: {"$nin": [*stored, None]} if is_negated else {"$in": stored}}
        raise Untranslatable(node)

    def _field(self, parts: tuple[str, ...]) -> tuple[str, pa.DataType]:
        """The path and the type of a single value. The digits of an ObjectId stand for it, as they sort alike."""
        kind, path = self._stored, []
        for part in parts:
            if portable(kind) == PORTABLE_ID != kind:
                break
            if not is_plain(part) or not pa.types.is_struct(kind) or kind.get_field_index(part) < 0:
                raise Untranslatable(parts)
            kind = kind.field(part).type
            path.append(part)
        if pa.types.is_nested(kind):
            raise Untranslatable(parts)
        self.fields.append(parts[0])
        return ".".join(path), kind


def _terms(node: Node, joint: str) -> Iterator[Node]:
    pending = [node]
    while pending:
        own = pending.pop()
        if isinstance(own, Binary) and own.op == joint:
            pending += [own.right, own.left]
        else:
            yield own


def _stored(kind: pa.DataType, value: object) -> object:
    """A constant of DuckDB as the stored value that equals it."""
    match value:
        case bool() if pa.types.is_boolean(kind):
            return value
        case int() if pa.types.is_integer(kind) and value < 1 << 63:
            return value
        case int() if pa.types.is_timestamp(kind) and kind.tz and value % 1000 == 0:
            return DatetimeMS(value // 1000)
        case float() if pa.types.is_floating(kind):
            return value
        case str() if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            return value
        case str() if portable(kind) == PORTABLE_ID and ObjectId.is_valid(value) and str(ObjectId(value)) == value:
            return ObjectId(value)
    raise Untranslatable(value)


def _comparison(path: str, kind: pa.DataType, operator: str, value: object) -> _Filter:
    if pa.types.is_timestamp(kind) and isinstance(value, int) and value % 1000 and operator not in ("=", "!="):
        # No date lies between this time and the millisecond before it.
        operator, value = "<=" if operator.startswith("<") else ">", value - value % 1000
    value = _stored(kind, value)
    if operator == "!=":
        return {path: {"$nin": [value, None]}}
    if isinstance(value, float) and math.isnan(value) and operator != "=":
        raise Untranslatable(value)
    plain = {path: {_OPERATORS[operator]: value}}
    # To SQL a NaN is greater than every number, and to a filter it is neither greater nor less.
    return {"$or": [plain, {path: math.nan}]} if isinstance(value, float) and operator.startswith(">") else plain


def _all_of(terms: list[_Filter]) -> _Filter:
    """An upper bound rules out NaN, which leaves a plain range that indexes and shard keys can serve."""
    bounded = {
        path for term in terms for path, own in term.items() if isinstance(own, dict) and {"$lt", "$lte"} & {*own}
    }

    def simplified(term: _Filter) -> _Filter:
        match term:
            case {"$or": [dict() as plain, dict() as last]} if any(last.get(path) is math.nan for path in bounded):
                return plain
        return term

    return {"$and": [simplified(term) for term in terms]}
