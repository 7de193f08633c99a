"""An application's reads and writes of orders and articles, through pymongo."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

from pymongo import DeleteOne, IndexModel, InsertOne, ReplaceOne, UpdateOne
from pymongo.collection import Collection
from servers import Document

from . import data
from .line import Fixture, Line, Side, encoded

#: Takes the collection and one of its documents, as it was loaded.
Use = Callable[[Collection[Any], Document], Any]

#: Ways to name one order, or a few.
ONE = {"by _id": "_id", "by a unique index": "invoice", "with no index": "reference"}
READS: dict[str, Use] = {
    "find a customer's latest": lambda it, one: it.find(by("customer", one)).sort("placed", -1).limit(5).to_list(),
    "find by an array's member": lambda it, one: it.find({"items.sku": one["items"][0]["sku"]}).to_list(),
    "find by a prefix": lambda it, one: it.find({"invoice": {"$regex": f"^{one['invoice'][:-2]}"}}).to_list(),
    "find by $or of two indexes": lambda it, one: it.find({"$or": [by("customer", one), by("invoice", one)]}).to_list(),
    "find the first 20 of a status": lambda it, one: len(it.find(by("status", one)).limit(20).to_list()),
    "find any one": lambda it, _: it.find_one() is not None,
    "find a page after an _id": lambda it, one: it.find({"_id": {"$gte": one["_id"]}}).sort("_id").limit(50).to_list(),
    "find a word in long text": lambda it, _: it.count_documents({"note": {"$regex": data.words()[200]}}),
    "find by a nested field": lambda it, one: it.find({"address.street": one["address"]["street"]}).to_list(),
    "count by an index": lambda it, one: it.count_documents(by("status", one)),
    "count all": lambda it, _: it.count_documents({}),
    "estimated count": lambda it, _: it.estimated_document_count(),
    "distinct by an index": lambda it, _: it.distinct("status"),
    "distinct of many by an index": lambda it, _: it.distinct("customer"),
    "distinct with a filter": lambda it, one: it.distinct("items.sku", by("customer", one)),
    "distinct with no index": lambda it, _: it.distinct("tags"),
    "sort by an index, skip 900": lambda it, _: it.find().sort("invoice", -1).skip(900).limit(20).to_list(),
    "sort with no index, skip 900": lambda it, _: it.find().sort("reference").skip(900).limit(20).to_list(),
    "sort 1,000 by _id": lambda it, _: it.find().sort("_id").limit(1000).to_list(),
    "read a status": lambda it, _: it.find({"status": "returned"}).to_list(),
}
BUMP = {"$inc": {"version": 1}}
WRITES: dict[str, Use] = {
    "update an indexed field": lambda it, one: (
        it.update_one(by("_id", one), {"$set": {"status": "held"}}).matched_count
    ),
    "update with $push": lambda it, one: (
        it.update_one(by("_id", one), {"$push": {"items": one["items"][0]}}).modified_count
    ),
    "update an array's member": lambda it, one: (
        it.update_one(
            {**by("_id", one), "items.sku": one["items"][0]["sku"]}, {"$inc": {"items.$.count": 1}}
        ).modified_count
    ),
    "update many by an index": lambda it, one: it.update_many(by("customer", one), BUMP).modified_count,
    "update many with no index": lambda it, one: (
        it.update_many({"address.city": one["address"]["city"]}, BUMP).modified_count
    ),
    "update a status": lambda it, _: it.update_many({"status": "paid"}, BUMP).modified_count,
    "replace by _id": lambda it, one: it.replace_one(by("_id", one), {**one, "total": -1.0}).matched_count,
    "findAndModify by _id": lambda it, one: it.find_one_and_update(by("_id", one), BUMP, return_document=True),
    "findAndModify, next in a queue": lambda it, _: it.find_one_and_update(
        {"status": "delivered"}, {"$set": {"status": "filed"}}, sort=[("invoice", 1)]
    ),
}
ARTICLE_BYTES = {"10 KB": 10_000, "100 KB": 100_000, "1 MB": 1_000_000}
ARTICLES_BYTES = 30_000_000


def by(name: str, document: Document) -> Document:
    return {name: document[name]}


def using(name: str, fixture: Fixture, use: Use) -> Line:
    return Line(
        f"wire: {name}",
        fixture.size,
        lambda side, one: use(side.db[fixture.name], one),
        [fixture],
        before=lambda _, turn: fixture.make(data.pick(turn, fixture.size, name)),
        is_ordered="sort" in name,
    )


def deleting(name: str, fixture: Fixture, path: str, *, many: bool) -> Line:
    """What a turn deletes is put back after it."""

    def before(side: Side, turn: int) -> tuple[Document, list[Any]]:
        query = by(path, fixture.make(data.pick(turn, fixture.size, name)))
        return query, side.db[fixture.name].find(query).to_list()

    def work(side: Side, given: tuple[Document, list[Any]]) -> tuple[int, list[Any]]:
        collection = side.db[fixture.name]
        return (collection.delete_many if many else collection.delete_one)(given[0]).deleted_count, given[1]

    def after(side: Side, result: tuple[int, list[Any]]) -> int:
        side.db[fixture.name].insert_many(result[1])
        return result[0]

    return Line(f"wire: {name}", fixture.size, work, [fixture], before, after)


def bulk(name: str, fixture: Fixture, count: int, request: Callable[[Document, Document], Any]) -> Line:
    """Each request is made from a loaded document and a new one."""
    first_new = fixture.size + data.pick(0, 9000, name) * 100_000

    def before(_: Side, turn: int) -> list[Any]:
        numbers = range(turn * count, (turn + 1) * count)
        old = [fixture.make((first_new + at * 7919) % fixture.size) for at in numbers]
        return [request(one, fixture.make(first_new + at)) for one, at in zip(old, numbers, strict=True)]

    def work(side: Side, requests: list[Any]) -> int:
        result = side.decoded[fixture.name].bulk_write(requests, ordered=False)
        return result.inserted_count + result.matched_count + result.upserted_count + result.deleted_count

    return Line(f"wire: {name}", fixture.size, work, [fixture], before, turns_max=max(3, 100 // count))


def insert(_: Document, new: Document) -> Any:
    return InsertOne(encoded([new])[0])


def upsert(_: Document, new: Document) -> Any:
    return UpdateOne(by("invoice", new), {"$setOnInsert": new}, upsert=True)


def mixed(old: Document, new: Document) -> Any:
    requests = [insert(old, new), UpdateOne(by("_id", old), BUMP), ReplaceOne(by("_id", old), old), upsert(old, new)]
    return [*requests, DeleteOne(by("_id", new))][new["number"] % 5]


def reads(orders: Fixture) -> Iterator[Line]:
    for way, path in ONE.items():
        yield using(f"find one {way}", orders, functools.partial(find_one, path))
    yield Line(
        "wire: find 100 by _id",
        orders.size,
        lambda side, keys: side.db.orders.find({"_id": {"$in": keys}}).to_list(),
        [orders],
        before=lambda _, turn: [data.key((turn * 100 + at) * 7919 % orders.size) for at in range(100)],
    )
    yield from (using(name, orders, use) for name, use in READS.items())
    middle = orders.size // 2
    yield using("sort by an index, skip half", orders, lambda it, _: it.find().sort("invoice")[middle])


def find_one(path: str, collection: Collection[Any], one: Document) -> Any:
    return collection.find_one(by(path, one))


def update_one(path: str, collection: Collection[Any], one: Document) -> int:
    return collection.update_one(by(path, one), BUMP).modified_count


def writes(orders: Fixture) -> Iterator[Line]:
    for way, path in ONE.items():
        yield using(f"update one {way}", orders, functools.partial(update_one, path))
        yield deleting(f"delete one {way}", orders, path, many=False)
    yield deleting("delete many by an index", orders, "customer", many=True)
    yield deleting("delete many with no index", orders, "total", many=True)
    yield from (using(name, orders, use) for name, use in WRITES.items())
    yield bulk("insert one", orders, 1, insert)
    yield bulk("upsert one", orders, 1, upsert)
    yield bulk("insert 100", orders, 100, insert)
    yield bulk("bulkWrite of 500 updates", orders, 500, lambda old, _: UpdateOne(by("_id", old), BUMP))
    yield bulk("bulkWrite of 500 upserts", orders, 500, upsert)
    yield bulk("bulkWrite of 500 mixed", orders, 500, mixed)
    yield using("after writes, find by _id", orders, functools.partial(find_one, "_id"))
    yield using("after writes, find by a unique index", orders, functools.partial(find_one, "invoice"))
    yield using("after writes, find by an array's member", orders, READS["find by an array's member"])


def articles(label: str, length: int) -> Iterator[Line]:
    def article(number: int) -> Document:
        sections = [
            {"heading": data.text(at, 20), "body": data.text(number * 10 + at, length // 10)} for at in range(10)
        ]
        return {"_id": data.key(number), "author": number % 10, "title": data.text(number, 40), "sections": sections}

    fixture = Fixture(f"articles of {label}", ARTICLES_BYTES // length, article, [IndexModel("author")])
    uses: dict[str, Use] = {
        "find one": functools.partial(find_one, "_id"),
        "list titles": lambda it, one: it.find(by("author", one), {"title": 1}).to_list(),
        "find with no index": functools.partial(find_one, "title"),
        "update a counter": functools.partial(update_one, "_id"),
        "replace": lambda it, one: it.replace_one(by("_id", one), {**one, "title": "Withdrawn"}).matched_count,
    }
    yield from (using(f"{label} documents, {name}", fixture, use) for name, use in uses.items())
    yield bulk(f"{label} documents, insert one", fixture, 1, insert)


def lines(size: int) -> Iterator[Line]:
    yield from reads(data.orders(size))
    yield from writes(data.orders(size))
    for label, length in ARTICLE_BYTES.items() if size > data.SMALL_SIZE else ():
        yield from articles(label, length)
