"""Reports on orders, through pymongo."""

from collections.abc import Iterator
from dataclasses import replace

from servers import Document

from . import data
from .line import Line, Side, pipeline

RETURNED = {"$match": {"status": "returned"}}
BUYER = {"$lookup": {"from": "customers", "localField": "customer", "foreignField": "_id", "as": "buyer"}}
BOUGHT = {"from": "orders", "localField": "_id", "foreignField": "customer", "as": "orders"}
SPENT = {"$group": {"_id": "$customer", "spent": {"$sum": "$total"}, "orders": {"$sum": 1}}}
REFERRED = {"from": "customers", "as": "chain"}
OF_ORDERS: dict[str, list[Document]] = {
    "$lookup for one order": [{"$match": {"_id": data.key(7)}}, BUYER],
    "$lookup by _id, then $group": [RETURNED, BUYER, {"$group": {"_id": "$buyer.country", "n": {"$sum": 1}}}],
    "$unwind, then $group": [
        {"$unwind": "$items"},
        {"$group": {"_id": "$items.sku", "sold": {"$sum": "$items.count"}}},
        {"$sort": {"sold": -1, "_id": 1}},
        {"$limit": 10},
    ],
    "$facet": [
        RETURNED,
        {
            "$facet": {
                "cities": [{"$group": {"_id": "$address.city", "n": {"$sum": 1}}}, {"$sort": {"_id": 1}}],
                "prices": [{"$bucket": {"groupBy": "$total", "boundaries": [0, 10, 100, 1000]}}],
                "page": [{"$sort": {"number": -1}}, {"$limit": 10}],
            }
        },
    ],
    "$group, latest of each by an index": [
        {"$sort": {"customer": 1, "placed": -1}},
        {"$group": {"_id": "$customer", "placed": {"$first": "$placed"}}},
    ],
    "$setWindowFields, running total": [
        RETURNED,
        {
            "$setWindowFields": {
                "partitionBy": "$address.city",
                "sortBy": {"placed": 1},
                "output": {"sum": {"$sum": "$total", "window": {"documents": ["unbounded", 0]}}, "at": {"$rank": {}}},
            }
        },
        {"$group": {"_id": "$at", "most": {"$max": "$sum"}}},
    ],
    "$sample of 10": [{"$sample": {"size": 10}}, {"$project": {"_id": 0, "kind": {"$type": "$note"}}}],
    "$unionWith": [RETURNED, {"$unionWith": "customers"}, {"$count": "n"}],
}
OF_CUSTOMERS: dict[str, list[Document]] = {
    "$lookup by an index": [
        {"$match": {"_id": {"$lt": 100}}},
        {"$lookup": BOUGHT},
        {"$project": {"spent": {"$sum": "$orders.total"}}},
    ],
    "$lookup with a pipeline": [
        {"$match": {"_id": {"$lt": 100}}},
        {"$lookup": {**BOUGHT, "pipeline": [{"$sort": {"placed": -1}}, {"$limit": 2}]}},
    ],
    "$lookup with $expr": [
        {"$match": {"_id": {"$lt": 100}}},
        {
            "$lookup": {
                "from": "orders",
                "let": {"own": "$_id"},
                "pipeline": [{"$match": {"$expr": {"$eq": ["$customer", "$$own"]}}}, {"$count": "n"}],
                "as": "orders",
            }
        },
    ],
    "$graphLookup of ancestors": [
        {"$sort": {"_id": -1}},
        {"$limit": 100},
        {
            "$graphLookup": {
                **REFERRED,
                "startWith": "$referrer",
                "connectFromField": "referrer",
                "connectToField": "_id",
            }
        },
        {"$project": {"sum": {"$sum": "$chain._id"}}},
    ],
    "$graphLookup of descendants": [
        {"$match": {"_id": 4}},
        {"$graphLookup": {**REFERRED, "startWith": "$_id", "connectFromField": "_id", "connectToField": "referrer"}},
        {"$project": {"sum": {"$sum": "$chain._id"}}},
    ],
}
WRITING: dict[str, list[Document]] = {
    "$out of whole documents": [RETURNED, {"$out": "report"}],
    "$out of groups": [SPENT, {"$out": "report"}],
    "$merge of groups": [RETURNED, SPENT, {"$merge": "report"}],
}


def written(side: Side, _: object) -> list[Document]:
    summary = {"_id": 0, "n": {"$sum": 1}, "spent": {"$sum": "$spent"}, "total": {"$sum": "$total"}}
    return side.decoded.report.aggregate([{"$group": summary}]).to_list()


def make_view(side: Side, turn: int) -> int:
    if turn == 0:
        side.db.create_collection("buyers", viewOn="orders", pipeline=[{"$unset": "note"}, BUYER])
    return turn


def lines(size: int) -> Iterator[Line]:
    orders, customers = data.orders(size), data.customers(size)
    yield from (pipeline(name, orders, stages, customers) for name, stages in OF_ORDERS.items())
    yield from (pipeline(name, customers, stages, orders) for name, stages in OF_CUSTOMERS.items())
    yield from (replace(pipeline(name, orders, stages), after=written) for name, stages in WRITING.items())
    yield Line(
        "wire: find in a view",
        size,
        lambda side, turn: side.db.buyers.find({"customer": turn % customers.size}).to_list(),
        [orders, customers],
        before=make_view,
    )
