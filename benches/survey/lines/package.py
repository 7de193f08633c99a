"""The Python package, against pymongoarrow on MongoDB."""

from collections.abc import Iterator
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from pymongo import UpdateOne
from pymongoarrow import api
from servers import Document

import stipple
import stipple.duckdb

from . import data
from .line import Fixture, Line, Side

FLAT = pa.schema({"_id": pa.string(), "status": pa.string(), "total": pa.float64(), "number": pa.int64()})
ITEM = pa.struct({"sku": pa.string(), "count": pa.int64(), "price": pa.float64()})
ADDRESS = pa.struct({"street": pa.string(), "city": pa.string(), "zip": pa.int64()})
NESTED = pa.schema({"_id": pa.string(), "items": pa.list_(ITEM), "address": ADDRESS, "note": pa.string()})
GROUPING = "SELECT status, count(*), sum(total) FROM orders GROUP BY status"


def in_order(_: Side, table: pa.Table) -> pa.Table:
    return table.sort_by("_id")


def from_mongodb(side: Side, query: Document, schema: pa.Schema) -> pa.Table:
    return api.find_arrow_all(side.decoded.orders, query, schema=api.Schema.from_arrow(schema))


def reading(name: str, orders: Fixture, query: Document, schema: pa.Schema) -> Line:
    return Line(
        f"python: read {name}",
        orders.size,
        lambda side, _: stipple.Query(side.decoded.orders, query, schema=schema).to_arrow(),
        [orders],
        after=in_order,
        peer_work=lambda side, _: from_mongodb(side, query, schema),
        peer_name="pymongoarrow",
    )


def selecting(name: str, orders: Fixture, statement: str, query: Document, fields: list[str]) -> Line:
    """The package finds the filter and the fields in the statement, and pymongoarrow is given them."""

    def connect(side: Side, _: int) -> duckdb.DuckDBPyConnection:
        sql = duckdb.connect()
        if side.is_stipple:
            stipple.duckdb.register(sql, "orders", stipple.Query(side.decoded.orders, schema=FLAT))
        return sql

    def through_arrow(side: Side, sql: duckdb.DuckDBPyConnection) -> list[Any]:
        table = from_mongodb(side, query, pa.schema(map(FLAT.field, fields)))
        return sql.register("orders", table).sql(statement).fetchall()

    return Line(
        f"python: DuckDB, {name}",
        orders.size,
        lambda _, sql: sql.sql(statement).fetchall(),
        [orders],
        before=connect,
        peer_work=through_arrow,
        peer_name="pymongoarrow",
    )


def measurements(count: int, turn: int) -> pa.Table:
    draw = np.random.default_rng(turn)
    labels = pa.array(data.words()).take(draw.integers(0, 1000, count))
    return pa.table({"_id": np.arange(count), "label": labels, "x": draw.random(count), "y": draw.random(count)})


def stored(side: Side, _: object) -> list[Any]:
    return side.db.frame.aggregate([{"$group": {"_id": "$label", "x": {"$sum": "$x"}}}]).to_list()


def writes(size: int) -> Iterator[Line]:
    def empty(side: Side, turn: int) -> pa.Table:
        side.db.frame.drop()
        side.db.create_collection("frame")
        return measurements(data.share(size, 3), turn)

    def filled(side: Side, turn: int) -> pa.Table:
        if turn == 0:
            side.db.frame.drop()
            side.db.frame.insert_many(measurements(data.share(size, 15), 0).to_pylist())
        return measurements(data.share(size, 15), turn + 1).select(["_id", "x"])

    def update_in_mongodb(side: Side, rows: pa.Table) -> None:
        updates = [UpdateOne({"_id": row["_id"]}, {"$set": {"x": row["x"]}}) for row in rows.to_pylist()]
        side.decoded.frame.bulk_write(updates, ordered=False)

    yield Line(
        "python: insert",
        data.share(size, 3),
        lambda side, rows: stipple.insert(side.decoded.frame, rows),
        before=empty,
        after=stored,
        peer_work=lambda side, rows: api.write(side.decoded.frame, rows),
        peer_name="pymongoarrow",
    )
    yield Line(
        "python: update",
        data.share(size, 15),
        lambda side, rows: stipple.update(side.decoded.frame, rows),
        before=filled,
        after=stored,
        peer_work=update_in_mongodb,
        peer_name="pymongo",
    )


def lines(size: int) -> Iterator[Line]:
    orders = data.orders(size)
    yield reading("four fields", orders, {}, FLAT)
    yield reading("ten rows", orders, {"customer": 7}, FLAT)
    yield reading("nested fields of a status", orders, {"status": "returned"}, NESTED)
    yield selecting("a group", orders, GROUPING, {}, ["status", "total"])
    key = data.key(7)
    yield selecting("one row", orders, f"SELECT total FROM orders WHERE _id = '{key}'", {"_id": key}, ["_id", "total"])
    yield from writes(size)
